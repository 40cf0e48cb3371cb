import numpy as np

from tinygrad_edu.testing import exercise


@exercise
def check_double(double):
    assert double(2) == 4, "Try it on 2."
    return "It doubles."


def test_a_blank_is_named_and_not_run():
    class Unfinished:
        def step(self):
            raise NotImplementedError

    assert str(check_double(Unfinished)) == "Not answered yet: write the body of step."
    assert str(check_double([1, ...])) == "Not answered yet: replace each `...`."
    assert not check_double(...)


def test_a_wrong_try_gets_the_hint_and_a_right_one_the_remark():
    wrong, right = check_double(lambda x: x), check_double(lambda x: np.array([2 * x])[..., 0])
    assert (bool(wrong), str(wrong).splitlines()[0]) == (False, "Not right yet. Try it on 2.")
    assert (bool(right), str(right)) == (True, "Right. It doubles.")


def test_an_error_is_traced_to_the_students_line():
    def double(x):
        return np.reshape(x, 2)

    assert "ValueError" in str(check_double(double))
    assert str(check_double(double)).endswith("in double, at: return np.reshape(x, 2)")
