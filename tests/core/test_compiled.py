from bandittest.core.compiled import WORTHWHILE_ROWS, compiled, when_worthwhile


def test_a_function_is_compiled_once_its_work_adds_up():
    def double(x):
        return 2 * x

    def triple(x):
        return 3 * x

    half = WORTHWHILE_ROWS // 2
    assert [when_worthwhile(double, half) for _ in range(2)] == [double, double]
    assert when_worthwhile(double, 1) is compiled(double)
    assert when_worthwhile(double, 0)(4) == 8
    assert when_worthwhile(triple, 1) is triple
