"""`check_optimizer`: a student's update rule, against a reference on the same gradients."""

import inspect
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import numpy as np
from hypothesis import strategies as st

from ..checks.gradcheck.subject import flattened
from ..checks.wording import shown
from ..engine.value import Value
from ..nn.module import Parameter
from ..ops.arrays import Array
from .search import Passed, error_of, raised, require, search
from .strategies import Strategy, arrays, numbers

# The settings that are varied, if both classes take them. The plainest choice comes first.
_CHOICES: dict[str, list[Any]] = {
    "lr": [0.1, 0.5, 0.01],
    "momentum": [0.0, 0.9, 0.5],
    "betas": [(0.9, 0.999), (0.5, 0.75)],
    "alpha": [0.99, 0.5],
    "eps": [1e-8, 0.1],
    "weight_decay": [0.0, 0.1],
    "dampening": [0.0, 0.5],
    "nesterov": [False, True],
    "centered": [False, True],
}


class _Run(NamedTuple):
    settings: dict[str, Any]
    histories: list[Array]  # for each parameter: where it starts, and then each step's gradient

    def spell(self, name: str) -> str:
        starts, grads = zip(*[(x[0].tolist(), x[1:].tolist()) for x in self.histories], strict=True)
        settings = ", ".join(f"{key}={x}" for key, x in self.settings.items())
        return f"{name}({list(starts)}, {settings}), on gradients {' and '.join(map(str, grads))},"

    def moves(self, make: Any, leaf: Any = Parameter) -> Array:
        """How far the parameters have gone after each step: a row for each step."""
        params = [leaf(x[0].copy()) for x in self.histories]
        optimizer, rows = make(list(params), **self.settings), []
        for grads in zip(*[x[1:] for x in self.histories], strict=True):
            for p, g in zip(params, grads, strict=True):
                (p * g.item() if leaf is Value else (p * g).sum()).backward()
            optimizer.step()
            rows.append(flattened([p.data for p in params]))
            _clear(optimizer, params)
        return np.array([row - flattened([x[0] for x in self.histories]) for row in rows])


def _clear(optimizer: Any, params: list[Any]) -> None:
    if hasattr(optimizer, "zero_grad"):
        optimizer.zero_grad()
        stays = any(p.grad is not None and np.any(p.grad) for p in params)
        require(not stays, "zero_grad leaves a gradient, so the next backward will add to it.")
    else:
        for p in params:
            p.grad = None


def check_optimizer(
    kind: Callable[..., Any], reference: Callable[..., Any], *, examples: int | None = None
) -> Passed:
    """Check that `kind(params, lr=...)` takes the same steps as `reference`.

    It needs only a `step` method. The settings that both take under one name are varied; fix any
    other with `functools.partial`.

    >>> from tinygrad_edu import optim
    >>> class Descent(optim.Optimizer):
    ...     def update(self, p, g, state, lr, t):
    ...         return p - lr * g
    >>> print(check_optimizer(Descent, optim.SGD, examples=5))  # doctest: +ELLIPSIS
    Descent passed on ... runs of up to 12 steps on Tensors, varying lr.
    """
    for given in (kind, reference):
        if not callable(given):
            raise TypeError(f"check_optimizer needs classes, such as optim.Adam, not {given!r}")
    name = getattr(getattr(kind, "func", kind), "__name__", "the optimizer")
    mine, theirs = (inspect.signature(x).parameters for x in (kind, reference))
    choices = {key: x for key, x in _CHOICES.items() if key == "lr" or key in mine.keys() & theirs}
    for key in choices.keys() & getattr(kind, "keywords", {}):
        choices[key] = [mine[key].default]
    plain = {key: options[0] for key, options in choices.items()}
    pair = _Run(plain, [np.array([[1.0, -1.0], [2.0, 3.0]])])
    single = _Run(plain, [np.array([1.0, 2.0])])
    refusal = error_of(pair.moves, kind)
    leaf = Value if refusal and not error_of(single.moves, kind, Value) else Parameter

    def check(run: _Run) -> bool:
        if error_of(reference, [Parameter(1.0)], **run.settings):
            return False  # such as Nesterov's method with no momentum
        expected = run.moves(reference)
        try:
            found = run.moves(kind, leaf)
        except ZeroDivisionError as error:
            raise AssertionError(f"{raised(error)}\n{_NOT_FINITE}") from error
        for step, (got, right) in enumerate(zip(found, expected, strict=True), 1):
            if not _close(got, right):
                cause = next(_causes(run, kind, reference, leaf, found, expected))
                seen = f"After step {step}, the parameters have moved by {shown(got, 6)}"
                raise AssertionError(f"{seen}, but should have by {shown(right, 6)}.\n{cause}")
        return True

    # Each setting on its own, on one number; then a tiny gradient, two parameters, a long run.
    variants = [plain | {key: x} for key in choices for x in choices[key][1:]]
    histories: list[Any] = [
        [[1, 2]],
        [[1, 2, -1]],
        [[1, 0]],
        [[1, 1e-6]],
        [[1, 2, -1], [3, -1, 0.5]],
    ]
    classics = [
        _Run(settings, [np.array(x, float) for x in each])
        for settings in [plain, *variants]
        for each in [*histories, [np.arange(13) % 5 - 1]]
    ]
    classics += [pair] * (leaf is Parameter)
    runs = _runs(choices, [()] if leaf is Value else [(), (2,), (2, 3)])
    cases = search(check, lambda run: run.spell(name), classics, runs, examples=examples)
    require(cases, f"the reference accepts none of the settings that were tried, such as {plain}")
    varied = ", ".join(key for key in choices if choices[key][1:]) or "nothing"
    covered = f"runs of up to 12 steps on {'Values' if leaf is Value else 'Tensors'}"
    left_out = [f"Tensors. {raised(refusal)}"] if refusal else []
    left_out += [f"other values of {key}" for key in list(mine)[1:] if key not in choices]
    return Passed(name, cases, f"{covered}, varying {varied}", left_out)


@st.composite
def _runs(draw: st.DrawFn, choices: dict[str, list[Any]], shapes: list[Any]) -> _Run:
    steps, sizes = draw(st.integers(1, 5)), st.sampled_from([1, 1, 1, 2.0**-20, 2.0**10])
    elements: Strategy = st.builds(lambda x, size: x * size, numbers(), sizes)
    histories = st.sampled_from(shapes).flatmap(lambda x: arrays((1 + steps, *x), elements))
    settings = {key: draw(st.sampled_from(options)) for key, options in choices.items()}
    return _Run(settings, draw(st.lists(histories, min_size=1, max_size=2)))


def _close(found: Array, expected: Array) -> bool:
    return np.allclose(found, expected, rtol=1e-6, atol=1e-8, equal_nan=True)


_NOT_FINITE = "It divides by zero. Steps count from t = 1, and eps keeps a denominator above 0."


def _causes(
    run: _Run, kind: Any, reference: Any, leaf: Any, found: Array, expected: Array
) -> Iterator[str]:
    """The classic faults that would explain these moves, the likeliest first."""

    def passes(other: _Run) -> bool:
        return _close(other.moves(kind, leaf), other.moves(reference))

    if not np.isfinite(found).all():
        yield _NOT_FINITE
    if not found.any():
        yield "Nothing moves. `p = p - ...` makes a new node: change p.data, or return the new p."
    if _close(-found, expected):
        yield "The sign is wrong: a step goes against the gradient."
    if not _close(found, run.moves(kind, leaf)):
        yield "A new optimizer inherits the last one's state. Make the state in __init__."
    if run.histories[1:] and all(passes(run._replace(histories=[x])) for x in run.histories):
        yield "Each parameter needs a state of its own, and t counts steps, not parameters."
    apart = [column for x in run.histories for column in x.reshape(len(x), -1).T]
    if len(apart) > len(run.histories) and passes(run._replace(histories=apart)):
        yield "It is right for single numbers. Each element needs an update of its own: no sums."
    settings = vars(reference([Parameter(1.0)], **run.settings)).get("defaults", run.settings)
    starts_well = _close(found[0], expected[0])
    for factor, cause in () if starts_well else _factors(settings):
        if np.allclose(found[0], factor * expected[0], rtol=1e-3, atol=0):
            yield cause
    if starts_well and not settings.get("weight_decay"):
        afresh = [[x[[0, t + 1]] for x in run.histories] for t in range(len(found))]
        steps = [run._replace(histories=each).moves(reference)[0] for each in afresh]
        if _close(found, np.cumsum(steps, axis=0)):
            yield "Every step is like a first step: the state is not kept from one to the next."
    if "eps" in settings and passes(run._replace(histories=[x * 1e9 for x in run.histories])):
        yield "It is right for large gradients, so eps is misplaced: add it after the square root."
    for key, setting in run.settings.items():
        plain = _CHOICES[key][0]
        if setting != plain and passes(run._replace(settings=run.settings | {key: plain})):
            yield f"It is right with {key}={plain}, so look at how {key} is used."
    if starts_well and expected[0].any():
        yield "The first step is right, so look at what is carried on: the state, and the count t."
    yield "The formula of the update is wrong."


def _factors(settings: dict[str, Any]) -> Iterator[tuple[float, str]]:
    """The slips that make the first step too long or too short, each with its factor."""
    yield 1 / settings["lr"], "The step is not multiplied by lr."
    if "betas" in settings:
        m, v = 1 - settings["betas"][0], (1 - settings["betas"][1]) ** -0.5
        for factor in (m, v, m * v):
            yield factor, "A bias correction is missing: divide each running average by 1 - βᵗ."
    if momentum := settings.get("momentum"):
        yield 1 - momentum, "The velocity is an average. It should be a sum: v ← momentum · v + g."
