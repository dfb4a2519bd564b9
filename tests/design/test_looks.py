import json
from dataclasses import asdict

import numpy as np
import pytest

from bandittest.design.looks import MAX_LOOKS, Looks
from bandittest.errors import InputError


@pytest.mark.parametrize(
    "looks",
    [
        Looks("any"),
        Looks("any", futility=np.True_),
        Looks(np.int64(MAX_LOOKS)),
        Looks(np.array([0.3, 0.6, 1]), "kim-demets", np.int64(3), futility=True),
        Looks(3, futility="hwang-shih-decani", futility_gamma=-2, power=0.9),
    ],
)
def test_looks_survive_json(looks):
    again = Looks(**json.loads(json.dumps(asdict(looks))))
    assert again == looks
    assert hash(again) == hash(looks)


def test_equal_designs_are_equal():
    assert Looks(2, futility=False) == Looks([0.5, 1])
    assert Looks(2, "kim-demets", 3, True) == Looks(2, "kim-demets", 3, "kim-demets", 3)
    assert Looks(np.cumsum([0.1] * 10)).at[-1] == 1


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"at": "daily"}, 'must be "any"'),
        ({"at": True}, 'must be "any"'),
        ({"at": None}, 'must be "any"'),
        ({"at": 0}, "from 1 to 50"),
        ({"at": 2.5}, "from 1 to 50"),
        ({"at": 51}, "from 1 to 50"),
        ({"at": []}, "from 1 to 50"),
        ({"at": [0, 1]}, "fraction must be"),
        ({"at": [np.nan, 1]}, "fraction must be"),
        ({"at": [0.3, 0.6]}, r"Add it: \[0.3, 0.6, 1\]"),
        ({"at": [0.6, 0.3, 1]}, "0.3 follows 0.6"),
        ({"at": [0.9999, 1]}, "at least 0.001"),
        ({"at": [100, 200]}, "Divide"),
        ({"spending": "peto"}, "spending must be one of"),
        ({"spending": "kim-demets"}, "gamma, for 'kim-demets', must be"),
        ({"gamma": 2}, "takes no gamma"),
        ({"futility": "peto"}, "futility must be one of"),
        ({"futility": [0.0, 0.5]}, "futility must be one of"),
        ({"futility": np.array([0.0, 0.5])}, "futility must be one of"),
        ({"futility": "kim-demets"}, "futility_gamma, for"),
        ({"futility_gamma": 2}, "no use without"),
        ({"power": 80}, "power must be"),
        ({"at": "any", "spending": "pocock"}, "name the looks"),
        ({"at": "any", "futility": "pocock"}, "only futility=True"),
    ],
)
def test_refusals(arguments, message):
    with pytest.raises(InputError, match=message):
        Looks(**{"at": 3} | arguments)
