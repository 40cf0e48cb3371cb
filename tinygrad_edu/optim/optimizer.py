"""What all optimizers share. A subclass supplies only `update`."""

import math
from collections.abc import Iterable, Mapping
from numbers import Real
from operator import is_
from typing import Any, NamedTuple

import numpy as np

from ..engine.interpreter import interpreting, note
from ..engine.node import Node
from ..engine.value import Value
from ..errors import GraphError, ShapeError
from ..ops.arrays import Array
from ..ops.piecewise import absolute, gate
from ..ops.quiet import quietly
from .pack import Pack, State


class Bookmark(NamedTuple):
    """An optimizer as it once was."""

    attributes: dict[str, Any]
    packs: list[tuple[Pack, int, State]]  # each with its steps taken, and its state


class Optimizer:
    """Moves parameters against their gradients: Values and Tensors alike.

    >>> class SignDescent(Optimizer):
    ...     def update(self, p, g, state, lr, t):
    ...         return p - lr * np.sign(g)
    >>> w = Value(1.0)
    >>> (w * w).backward()
    >>> SignDescent([w], lr=0.25).step()
    >>> w.data
    0.75
    """

    memory: tuple[str, ...] = ()  # the names of the arrays in `state`, which start as zeros
    scheduler: Any = None  # the latest schedule that was made for this optimizer

    def __init__(self, params: Iterable[Any], lr: float) -> None:
        self.parameters = _checked(params)
        self.lr = lr
        self._packs: list[Pack] = []
        self._active: list[Any] = []  # the parameters that are in the packs
        self._states: dict[Any, tuple[int, State]] = {}  # for the others: (steps taken, state)

    def update(self, p: Array, g: Array, state: State, lr: float, t: int) -> Array:
        """The parameters after step number t (from 1), given their gradient g.

        The arrays are flat. `state` and its arrays may be changed, but p and g may not.
        """
        raise NotImplementedError

    @property
    def lr(self) -> float:
        """The learning rate. It can be assigned at any time."""
        return self._lr

    @lr.setter
    def lr(self, lr: float) -> None:
        note(self, "_lr")
        self._lr = in_range("the learning rate", lr)

    def zero_grad(self, set_to_none: bool = True) -> None:
        """Forget the gradients, so that the next `backward` does not add to them."""
        for p in self.parameters:
            if set_to_none:
                p.raw_grad = None
            elif p.raw_grad is not None:
                p.grad = 0.0

    @quietly
    def step(self) -> None:
        """Update every parameter that has a gradient and is not frozen."""
        active = [p for p in self.parameters if p.raw_grad is not None and p.requires_grad]
        if (other := interpreting()) is not None:
            return other.step(self, active)
        for pack in self.packs_of(active):
            state, t = pack.state, pack.steps + 1
            pack.assign(self.checked_update(pack.values(), pack.gradient(), state, self._lr, t))
            pack.steps = t
            if t % 64 == 0:
                state |= {name: without_subnormals(x) for name, x in state.items()}

    def checked_update(self, p: Any, g: Any, state: dict[str, Any], lr: Any, t: Any) -> Any:
        """`update`, and an error for the slips that are made in writing one."""
        moved = self.update(p, g, state, lr, t)
        if moved is None:
            raise TypeError(f"{type(self).__name__}.update must return the new parameters")
        if len(state) > len(self.memory):
            names = [name for name in state if name not in self.memory]
            raise TypeError(f"{type(self).__name__} must list {names} in its `memory` to keep them")
        return moved

    @property
    def packs(self) -> list[Pack]:
        """The last step's packs. It is a new list whenever they have been made again."""
        return self._packs

    def packs_of(self, active: list[Any]) -> list[Pack]:
        """These parameters in as few packs as possible. Usually they are the last step's packs."""
        same = len(active) == len(self._active) and all(map(is_, active, self._active))
        if not (same and all(map(Pack.fits, self._packs))):
            self._unpack()
            groups: dict[Any, list[Any]] = {}
            for p in active:
                groups.setdefault((self._state_of(p)[0], p.dtype, isinstance(p, Value)), []).append(
                    p
                )
            self._packs = [
                Pack(group, [self._states[p][1] for p in group], key[0])
                for key, group in groups.items()
            ]
            self._active = active
            for p in active:
                del self._states[p]
        return self._packs

    def _unpack(self) -> None:
        """Give each parameter its own part of the state."""
        for pack in self._packs:
            parts = {name: pack.split(x) for name, x in pack.state.items()}
            for i, p in enumerate(pack.parameters):
                self._states[p] = pack.steps, {name: parts[name][i] for name in parts}
        self._packs, self._active = [], []

    def _state_of(self, p: Node) -> tuple[int, State]:
        steps, state = self._states.get(p, (0, {}))
        if any(np.shape(x) != p.shape for x in state.values()):
            steps, state = 0, {}  # the parameter has been given data of another shape
        self._states[p] = (
            steps,
            {
                name: state[name] if name in state else np.zeros(p.shape, p.dtype)
                for name in self.memory
            },
        )
        return self._states[p]

    def settings(self) -> dict[str, Any]:
        """The learning rate and the other numbers that the optimizer was made with."""
        found = {k: v for k, v in vars(self).items() if k[0] != "_" and isinstance(v, Real | tuple)}
        plain = {k: v.item() if isinstance(v, np.generic) else v for k, v in found.items()}
        return {"lr": self.lr, **plain}

    def state_dict(self) -> dict[str, Any]:
        """A copy of the settings, and of each parameter's step count and state, by position."""
        self._unpack()
        states = [self._states.get(p, (0, {})) for p in self.parameters]
        return {
            "settings": self.settings(),
            "steps": [steps for steps, _ in states],
            "state": [{name: np.array(x) for name, x in state.items()} for _, state in states],
        }

    def load_state_dict(self, saved: Mapping[str, Any]) -> None:
        """Go on from where `state_dict` was taken. If it does not fit, nothing changes."""
        if set(saved["settings"]) != set(self.settings()):
            raise ValueError(
                f"the saved settings {list(saved['settings'])} are not those of "
                f"{type(self).__name__}"
            )
        if not len(saved["state"]) == len(saved["steps"]) == len(self.parameters):
            raise ValueError(
                f"the saved optimizer had {len(saved['state'])} parameters, but this one has "
                f"{len(self.parameters)}"
            )
        states = {}
        for i, (p, steps, state) in enumerate(
            zip(self.parameters, saved["steps"], saved["state"], strict=True)
        ):
            for name, x in state.items():
                if np.shape(x) != p.shape:
                    raise ShapeError(
                        f"the saved {name} of parameter {i} has shape {np.shape(x)}, not {p.shape}"
                    )
            states[p] = int(steps), {name: np.array(x, p.dtype) for name, x in state.items()}
        self.lr = saved["settings"]["lr"]
        for name, value in saved["settings"].items():
            setattr(self, name, tuple(value) if isinstance(value, list) else value)
        self._packs, self._active, self._states = [], [], states

    def bookmark(self) -> Bookmark:
        """Note the settings and the state, for `return_to`. It costs far less than `state_dict`."""
        # Only the packs' arrays are updated in place, so only they are copied.
        packs = [
            (pack, pack.steps, {name: x.copy() for name, x in pack.state.items()})
            for pack in self._packs
        ]
        return Bookmark({**vars(self), "_states": self._states.copy()}, packs)

    def return_to(self, bookmark: Bookmark) -> None:
        """Go back to a bookmark, any number of times. The parameters are left as they are."""
        vars(self).update(bookmark.attributes)
        self._states = self._states.copy()
        for pack, steps, state in bookmark.packs:
            pack.steps, pack.state = steps, state
        self._unpack()  # so the next step makes new packs, and spares the bookmark's arrays

    def __repr__(self) -> str:
        return f"{type(self).__name__}({', '.join(f'{k}={v}' for k, v in self.settings().items())})"


def without_subnormals(x: Array) -> Array:
    """Zero what is about to decay into subnormal numbers, on which a processor is very slow."""
    info = np.finfo(x.dtype)
    return gate(x, ~(absolute(x) < float(info.tiny / info.eps)))  # type: ignore[no-any-return]


def in_range(name: str, value: float, below: float = math.inf) -> float:
    """A setting as a Python float, which leaves float32 arrays as float32."""
    if not 0 <= value < below:
        limit = "finite" if below == math.inf else f"below {below}"
        raise ValueError(f"{name} must be at least 0 and {limit}, not {value}")
    return float(value)


def _checked(params: Iterable[Any]) -> list[Any]:
    if isinstance(params, Node) or hasattr(params, "parameters") or callable(params):
        raise TypeError(
            "an optimizer takes a list of parameters, such as model.parameters() or [w]"
        )
    parameters = list(params)
    if not parameters:
        raise ValueError(
            "the optimizer got no parameters. A module's tensors count only if they are "
            "nn.Parameter"
        )
    for i, p in enumerate(parameters):
        if not isinstance(p, Node):
            raise TypeError(f"parameter {i} is a {type(p).__name__}, not a Value or a Tensor")
        if p.op is not None:
            raise GraphError(
                f"parameter {i} is the result of {p.op.name}, not a leaf. Do the arithmetic first, "
                "then make it a Parameter"
            )
    return list(dict.fromkeys(parameters))  # one that is listed twice still takes one step
