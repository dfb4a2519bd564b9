import base64
import re
import shlex

import pytest

import bandittest as bt
from bandittest.cli.app import main


def test_a_report_stands_alone_and_its_command_runs(tmp_path, capsys):
    log, page = tmp_path / "my log.csv", tmp_path / "result.html"
    log.write_text("arm,yes,n\ncontrol,50,500\n<script>x</script>,90,500\nb,52,500\n")
    command = ["test", str(log), "yes / n ~ arm", "--assignment", "randomized"]
    main([*command, "--report", str(page)])
    text = page.read_text()
    assert "Verdict: the null is rejected at 0.05 for" in text
    assert "<script" not in text
    assert text.count('.14)"><td') == 1  # the one rejected arm is highlighted
    (source,) = re.findall(r'(?:src|href)="([^"]*)"', text)
    assert b"<svg" in base64.b64decode(source.removeprefix("data:image/svg+xml;base64,"))
    call = re.search("<pre>(.*)</pre>", text)[1].replace("&#x27;", "'")
    assert shlex.split(call)[1:-2] == command


def test_a_report_cannot_replace_the_log(tmp_path, capsys):
    with pytest.raises(SystemExit):
        main(["test", "data/indo_rct.csv", "outcome ~ rx", "--report", str(tmp_path / "log.csv")])
    assert "must end in .html" in capsys.readouterr().err
    assert not (tmp_path / "log.csv").exists()


def test_a_plan_has_a_report_too(tmp_path):
    plan = bt.solve_power(bt.SequentialTwoArmTest(assignment="randomized"), 0.3, 0.05)
    plan.report(tmp_path / "plan.html")
    assert f"{plan.n:,}" in (tmp_path / "plan.html").read_text()
