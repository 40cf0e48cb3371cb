"""Random programs of views, writes, ops, `no_grad` blocks, optimizer steps and backward passes.

Every step runs here and in PyTorch. It may be refused here, with a clear error and no change.
Otherwise all the tensors and gradients must agree, but for what docs/conventions.md lists under
"Writes and copies"; `World` gives PyTorch those same ways, each where it says "listed".
"""

import operator

import numpy as np
import pytest
import torch
from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, invariant, rule

import tinygrad_edu as tg

VIEWS = {
    "row": lambda t: t[-1],
    "column": lambda t: t[..., 0],
    "slice": lambda t: t[1:],
    "every other": lambda t: t[::2],
    "new axis": lambda t: t[None],
    "transpose": lambda t: t.transpose(0, -1),
    "view": lambda t: t.view(-1),
    "reshape": lambda t: t.reshape(-1),
    "squeeze": lambda t: t.squeeze(),
    "expand": lambda t: t.expand(2, *t.shape),
    "contiguous": lambda t: t.contiguous(),
    "iterated": lambda t: list(t)[0],  # noqa: RUF015
}
OPS = {
    "clone": lambda a, b: a.clone(),
    "tanh": lambda a, b: a.tanh(),
    "picked": lambda a, b: a[[0, 0]],
    "product": lambda a, b: a * b.sum().sin(),
    "square": lambda a, b: a * a - b.sum() / 8,
}
KEYS = {
    "all": lambda t: ...,
    "first": lambda t: 0,
    "last column": lambda t: (..., -1),
    "slice": lambda t: slice(1, None),
    "list": lambda t: [-1],
    "mask": lambda t: t.detach() > 0.3,
}
UPDATES = [operator.iadd, operator.isub, operator.imul]
REFUSALS = (tg.GraphError, tg.ShapeError, IndexError)
# What PyTorch refuses and we do: it keeps no record that it could bring up to date.
PYTORCH_CANNOT = ("view was created in no_grad", "returns multiple views", "view size is not")


class World:
    def __init__(self, lib):
        self.lib, self.arrays = lib, []
        a, b, c = np.cos(np.arange(18.0)).reshape(3, 2, 3)
        self.parameters = [lib.tensor(x, requires_grad=True) for x in (a, b[0])]
        self.optimizer = lib.optim.SGD(self.parameters, lr=0.1, momentum=0.5)
        self.shared = c.copy()
        self.tensors = [*self.parameters, lib.tensor(b), lib.from_numpy(self.shared)]
        self.tensors.append(self.parameters[0] * 2)

    def run(self, recording, action, i, j, choice):
        a, b = (self.tensors[-1 - n % len(self.tensors)] for n in (i, j))
        # Listed: a gradient is that of the forward pass as it ran.
        hooks = torch.autograd.graph.saved_tensors_hooks(lambda x: x.detach().clone(), lambda x: x)
        with hooks, self.lib.enable_grad() if recording else self.lib.no_grad():
            made = getattr(self, action)(a, b, choice)
        if made is not None:
            self.tensors.append(made)

    def view(self, a, b, name):
        view = VIEWS[name](a)
        is_cut = self.lib is torch and a.requires_grad and not torch.is_grad_enabled()
        return view.detach() if is_cut and view is not a else view  # no gradient flows there either

    def op(self, a, b, name):
        return OPS[name](a, b)

    def detach(self, a, b, _):
        a = a.contiguous()
        return a.detach() if self.lib is tg else a.detach().clone()  # listed: a snapshot

    def update(self, a, b, function):
        function(a, b.sum().cos() if a.shape != b.shape else b.clone())

    def assign(self, a, b, key):
        a[KEYS[key](a)] = b.sum().sin()

    def fill(self, a, b, key):
        a[KEYS[key](a)] = 0.25

    def add_to_part(self, a, b, key):
        a[KEYS[key](a)] += b.sum() / 8

    def write_data(self, a, b, _):
        a.data -= 0.125

    def take_array(self, a, b, _):
        array = a.data if self.lib is tg else a.detach().numpy()
        array[...] *= -1
        self.arrays.append(array)

    def write_arrays(self, a, b, _):
        for array in (self.shared, *self.arrays):
            array *= 0.5

    def step(self, a, b, _):
        self.arrays = []  # listed: an array from before a step keeps that step's numbers
        self.optimizer.step()

    def zero_grad(self, a, b, _):
        self.optimizer.zero_grad()

    def backward(self, a, b, _):
        with self.lib.enable_grad():
            y = (a * a).sum() + b.sin().sum() + sum(p.sum() for p in self.parameters)
        y.backward(**({} if self.lib is tg else {"retain_graph": True}))


def named(action, choices=(None,)):
    return st.tuples(st.just(action), st.sampled_from(list(choices)))


PLACE = st.integers(0, 7)
WRITES = named("update", UPDATES) | st.one_of(
    named(n, KEYS) for n in ("assign", "fill", "add_to_part")
)
OTHERS = st.one_of(
    map(named, ["detach", "write_data", "take_array", "write_arrays", "step", "zero_grad"])
)


class Programs(RuleBasedStateMachine):
    def __init__(self):
        super().__init__()
        self.program = []
        self.ours, self.theirs = World(tg), World(torch)

    def take(self, recording, action, i, j):
        step = (recording, action[0], i, j, action[1])
        try:
            self.ours.run(*step)
        except (*REFUSALS, TypeError, ValueError) as error:
            if not (isinstance(error, REFUSALS) or "read-only" in str(error)):
                with pytest.raises((TypeError, IndexError)):  # such as iterating over a number
                    self.theirs.run(*step)
            return
        try:
            self.theirs.run(*step)
            self.program.append(step)
        except RuntimeError as error:
            message, target = str(error), self.theirs.tensors[-1 - i % len(self.theirs.tensors)]
            # It can take a view for a leaf, if the view's base has only since been given a graph.
            base = target if target._base is None else target._base
            is_mistaken = "a leaf" in message and all(base is not p for p in self.theirs.parameters)
            assert is_mistaken or any(reason in message for reason in PYTORCH_CANNOT), message
            self.ours, self.theirs = World(tg), World(torch)
            for earlier in self.program:
                self.ours.run(*earlier)
                self.theirs.run(*earlier)

    @rule(recording=st.booleans(), action=named("view", VIEWS), i=PLACE)
    def view(self, recording, action, i):
        self.take(recording, action, i, 0)

    @rule(recording=st.booleans(), action=named("op", OPS), i=PLACE, j=PLACE)
    def op(self, recording, action, i, j):
        self.take(recording, action, i, j)

    @rule(action=WRITES, i=PLACE, j=PLACE)
    def write(self, action, i, j):
        self.take(True, action, i, j)

    @rule(action=WRITES, i=PLACE, j=PLACE)
    def write_under_no_grad(self, action, i, j):
        self.take(False, action, i, j)

    @rule(action=OTHERS, i=PLACE)
    def other(self, action, i):
        self.take(True, action, i, 0)

    @rule(i=PLACE, j=PLACE)
    def backward(self, i, j):
        self.take(True, ("backward", None), i, j)

    @invariant()
    def everything_agrees(self):
        ours, theirs = self.ours, self.theirs
        for a, b in zip(ours.tensors, theirs.tensors, strict=True):
            assert_close(a.tolist(), b.tolist())  # `.data` would change how the tensor is held
        for a, b in zip([ours.shared, *ours.arrays], [theirs.shared, *theirs.arrays], strict=True):
            assert_close(a, b)
        for p, q in zip(ours.parameters, theirs.parameters, strict=True):
            assert (p.grad is None) == (q.grad is None)
            if p.grad is not None:
                assert_close(p.grad, q.grad)


def assert_close(found, wanted):
    np.testing.assert_allclose(found, wanted, rtol=1e-7, atol=1e-9)


Programs.TestCase.settings = settings(
    max_examples=10 * settings().max_examples, stateful_step_count=30
)
TestPrograms = pytest.mark.filterwarnings("ignore:step.. changed nothing")(Programs.TestCase)
