import subprocess
import sys

import pytest

import tinygrad_edu as tg
from tests.testing.engines import CLOSURES, FLOAT32, PATHS, SLOTS, engine
from tinygrad_edu.testing import check_engine


@pytest.mark.parametrize(
    ("kind", "operations"),
    [
        (engine(CLOSURES), "+, *, **, negation, -, /, numbers, exp, tanh, sigmoid, relu."),
        (engine(SLOTS), "+, *, **, numbers, log, sqrt, relu, sin, cos, abs."),
        (engine(SLOTS, "(other.data, self.data))", "(other, self))"), "+, *"),  # grads are nodes
        (engine(FLOAT32), "+, *, **, numbers, log"),
        (engine(PATHS, "= data,", "= np.ravel(data),"), "+, *."),
        (engine(PATHS), "+, *.\nNot checked: kinks and poles; plain numbers"),
        (tg.Value, "exp, log, sqrt, tanh, sigmoid, relu, sin, cos, abs."),
    ],
)
def test_a_right_engine_passes_and_is_told_what_was_covered(kind, operations):
    with tg.no_grad():
        assert operations in str(check_engine(kind))


ORDER, ADD_UP = "The order is wrong", r"= in place of \+="
BY_NUMBER = """
    def __eq__(self, other): return self.data == other.data
    def __hash__(self): return hash(self.data)
"""
SLIPS = [
    (CLOSURES, "(1 - t**2)", "(1 - t)", r"rule of `x.tanh\(\)` is wrong\."),
    (CLOSURES, "n * self.data ** (n - 1)", "n * self.data", r"rule of `x \*\* 3` is wrong"),
    (CLOSURES, "self.data >= 0", "1", r"rule of `x.relu\(\)` is wrong"),
    (CLOSURES, "+= other.data * out", "+= self.data * out", r"rule of `x \* y` is wrong"),
    (SLOTS, "(-math.sin", "(math.sin", r"`x.cos\(\)` is wrong: it has the wrong sign"),
    (CLOSURES, "other.grad += out.grad", "pass", r"`x \+ y` is wrong: it sends nothing"),
    (CLOSURES, "(1 - t**2) * out.grad", "1 - t**2", r"`x.tanh\(\)` is right only when"),
    (CLOSURES, "other.grad += out.grad", "other.grad += 1", r"`x \+ y` is right only when"),
    (SLOTS, "slope * node.grad", "slope", "is right only when"),
    (CLOSURES, ".grad += ", ".grad = ", rf"J = x \+ x;.*{ADD_UP}"),
    (CLOSURES, "+= (1 - t**2)", "= (1 - t**2)", rf"{ADD_UP}.*tanh"),
    (CLOSURES, "self.grad += other.data", "self.grad = other.data", ADD_UP),
    (SLOTS, "x.grad +=", "x.grad =", ADD_UP),
    (CLOSURES, "reversed(order)", "order", f"{ORDER}: the gradient does not get past"),
    (CLOSURES, "reversed(order)", "[self]", f"{ORDER}: the gradient does not get past"),
    (CLOSURES, "seen.add(node)", "pass", f"{ORDER}: a node passes"),
    (CLOSURES, "order.append(node)", "order.insert(len(order) // 2, node)", ORDER),
    (SLOTS, "if waiting[id(x)] == 0: ready", "ready", f"{ORDER}: a node passes"),
    (PATHS, "g * slope", "self.grad * slope", f"{ORDER}: a node passes"),
    (CLOSURES, "self.grad = 1", "pass", "result's own gradient to 1"),
    (CLOSURES, "def __rmul__", "def other", r"J = 3 \* x.*reflected.*x.__rmul__\(3\)"),
    (CLOSURES, "def __rsub__", "def other", r"reflected operator is missing.*__rsub__"),
    (CLOSURES, "other + (-self)", "self - other", r"`3 - x` is wrong. In a reflected"),
    (CLOSURES, "other = other if isinstance(other, V) else V(other)  # add", "", "wrap it in a V"),
    (CLOSURES, "max(self.data, 0)", "abs(self.data)", r"forward pass of `x.relu\(\)` is wrong"),
    (SLOTS, "return self**0.5", "return self.data**0.5", r"`x.sqrt\(\)` must return a V"),
    (CLOSURES, "    def backward", f"{BY_NUMBER}    def backward", "taken for one"),
    (CLOSURES, "V(t, (self,))", "V(t)", r"past the last operation. The result of `x.tanh"),
    (CLOSURES, "* other.data, (self, other)", "* other.data, (self,)", r"`x \* y` must record"),
    (CLOSURES, "t**2) * out.grad", "t**2) * max(out.grad, 0)", r"`x.tanh\(\)` is right only"),
    (SLOTS, "node = ready.pop()", "node = ready[0]", "it never ends"),
    (PATHS, "self.edges: x", "self.edge: x", "AttributeError.*look at backward"),
]


@pytest.mark.parametrize(("source", "right", "wrong", "named"), SLIPS, ids=[x[2] for x in SLIPS])
def test_a_planted_slip_is_named_in_a_counterexample_that_runs(source, right, wrong, named):
    with pytest.raises(AssertionError, match=f"(?s){named}") as caught:
        check_engine(engine(source, right, wrong))
    program = str(caught.value).split(" fails.\n")[0]
    assert program.count(";") <= 6
    exec(program, {"V": engine(source)})


def test_a_fault_that_only_a_random_graph_shows_is_shrunk():
    deep = engine(
        PATHS,
        "def backward(self, g=1.0):",
        "def backward(self, g=1.0):\n" + 8 * " " + "g = min(g, 6)",
    )
    with pytest.raises(AssertionError) as caught:
        check_engine(deep, examples=300)
    assert str(caught.value).splitlines()[0].count(";") <= 5


@pytest.mark.parametrize(
    ("kind", "needs", "error", "message"),
    [
        (engine(PATHS), ["+", "tanh", "numbers"], AssertionError, "lacks tanh, numbers. It has"),
        (engine(PATHS, "def __", "def _"), (), AssertionError, r"V\(1.0\) fails"),
        (engine(PATHS, "def backward", "def back"), (), AssertionError, "has no .backward"),
        (engine(PATHS, "= data,", "= int(data),"), (), AssertionError, "data is 0, but should"),
        (engine(PATHS, "data, None", "data, 1"), (), AssertionError, "should start at 0"),
        (tg.Value, ["pow"], ValueError, "not 'pow'"),
        (tg.Value(1.0), (), TypeError, "the class itself"),
    ],
)
def test_an_unfinished_class(kind, needs, error, message):
    with pytest.raises(error, match=message):
        check_engine(kind, needs=needs)


def test_it_is_repeatable_and_leaves_no_files(tmp_path):
    script = tmp_path / "grade.py"
    script.write_text(
        "import tinygrad_edu as tg; from tinygrad_edu.testing import check_engine\n"
        "a, b = ([x.spell('V') for x in check_engine(tg.Value, examples=9).cases] for _ in 'ab')\n"
        "assert a == b"
    )
    subprocess.run([sys.executable, script], cwd=tmp_path, check=True)
    assert list(tmp_path.iterdir()) == [script]
