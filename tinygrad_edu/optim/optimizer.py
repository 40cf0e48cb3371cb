"""What all optimizers share. A subclass supplies only `update`."""

import warnings
from collections.abc import Callable, Mapping
from numbers import Real
from operator import is_
from typing import Any, NamedTuple

import numpy as np

from ..engine.grad_mode import enable_grad
from ..engine.interpreter import interpreting
from ..engine.node import Node
from ..engine.value import Value
from ..errors import ShapeError
from ..ops.arrays import Array
from ..ops.piecewise import absolute, gate
from ..ops.quiet import quietly
from .groups import Group, Params, Setting, in_range, listed, new_group, parameters_of
from .pack import Pack, State


class Bookmark(NamedTuple):
    """An optimizer as it once was."""

    attributes: dict[str, Any]
    groups: list[tuple[Group, dict[str, Any]]]  # each with what it held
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
    _has_warned = False
    lr = Setting(lambda _, lr: in_range("the learning rate", lr))

    def __init__(self, params: Params, lr: float) -> None:
        if isinstance(lr, Mapping):
            raise TypeError("Optimizer takes (params, lr) here, and a subclass supplies `update`")
        self.defaults: dict[str, Any] = {}  # the settings of a group that does not give its own
        self.param_groups: list[Group] = []
        given = listed(params)
        for group in given if given and isinstance(given[0], Mapping) else [{"params": given}]:
            self.add_param_group(group)
        if not self.parameters:
            raise ValueError(
                "the optimizer got no parameters. A module's tensors count only if they are "
                "nn.Parameter"
            )
        self._group = self.param_groups[0]  # the one that each `Setting` is read from
        self.lr = lr
        self._packs: list[Pack] = []
        self._active: list[Any] = []  # the parameters that are in the packs
        self._states: dict[Any, tuple[int, State]] = {}  # for the others: (steps taken, state)

    def update(self, p: Array, g: Array, state: State, lr: float, t: int) -> Array:
        """The parameters after step number t (from 1), given their gradient g.

        The arrays are flat. `state` and its arrays may be changed, but p and g may not.
        """
        raise NotImplementedError

    def add_param_group(self, param_group: Mapping[str, Any]) -> None:
        """Train more parameters, given as {"params": ...} with any settings of their own."""
        parameters = parameters_of(param_group, self.parameters)
        group = new_group(type(self), {**self.defaults, **param_group, "params": parameters})
        self.param_groups.append(group)

    @property
    def parameters(self) -> list[Any]:
        """Those of all the groups, in order."""
        return [p for group in self.param_groups for p in group["params"]]

    def zero_grad(self, set_to_none: bool = True) -> None:
        """Forget the gradients, so that the next `backward` does not add to them."""
        for group in self.param_groups:
            for p in group["params"]:
                if set_to_none:
                    p.raw_grad = None
                elif p.raw_grad is not None:
                    p.grad = 0.0

    @quietly
    def step(self, closure: Callable[[], Any] | None = None) -> Any:
        """Update every parameter that has a gradient and is not frozen.

        A `closure` is called first, to find the gradients, and its loss is returned.
        """
        loss = None if closure is None else enable_grad()(closure)()
        groups = self.param_groups
        active = [
            p for x in groups for p in x["params"] if p.raw_grad is not None and p.requires_grad
        ]
        if not (active or self._has_warned) and all(p.raw_grad is None for p in self.parameters):
            self._has_warned = True
            warnings.warn(_why_idle(self.parameters), stacklevel=3)  # past `quietly`
        if (other := interpreting()) is not None:
            other.step(self, active)
            return loss
        for pack in self.packs_of(active):
            group, state, t = groups[pack.group], pack.state, pack.clock.item() + 1
            p, g = pack.values(), pack.gradient()
            pack.assign(self.checked_update(group, p, g, state, group["lr"], t))
            pack.clock[()] = t
            if t % 64 == 0:
                state |= {name: without_subnormals(x) for name, x in state.items()}
        return loss

    def checked_update(self, group: Group, p: Any, g: Any, state: Any, lr: Any, t: Any) -> Any:
        """`update` with a group's settings, and an error for the slips made in writing one."""
        self._group = group
        try:
            moved = self.update(p, g, state, lr, t)
        finally:
            self._group = self.param_groups[0]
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
            for name in vars(self).keys() & set().union(*self.param_groups):
                raise TypeError(f"for a group to set it, the class needs {name} = optim.Setting()")
            self._unpack()
            place = {p: i for i, group in enumerate(self.param_groups) for p in group["params"]}
            alike: dict[Any, list[Any]] = {}
            for p in active:
                key = self._state_of(p)[0], place[p], p.dtype, isinstance(p, Value)
                alike.setdefault(key, []).append(p)
            self._packs = [
                Pack(members, [self._states[p][1] for p in members], steps, group)
                for (steps, group, *_), members in alike.items()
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
        """The learning rate and the other settings: the first group's, if there are several."""
        found = {k: v for k, v in vars(self).items() if k[0] != "_" and isinstance(v, Real | tuple)}
        plain = {k: v.item() if isinstance(v, np.generic) else v for k, v in found.items()}
        return {name: self._group[name] for name in self.defaults} | plain

    def state_dict(self) -> dict[str, Any]:
        """A copy of the settings, and of each parameter's step count and state, by position."""
        self._unpack()
        states = [self._states.get(p, (0, {})) for p in self.parameters]
        place = {p: i for i, p in enumerate(self.parameters)}
        return {
            "settings": self.settings(),
            "param_groups": [
                {**group, "params": [place[p] for p in group["params"]]}
                for group in self.param_groups
            ],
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
        groups = saved.get("param_groups") or [
            {name: saved["settings"][name] for name in self.defaults} | {"params": saved["steps"]}
        ]
        theirs, ours = ([len(x["params"]) for x in each] for each in (groups, self.param_groups))
        if theirs != ours:
            raise ValueError(f"the saved groups had {theirs} parameters, but these have {ours}")
        groups = [new_group(type(self), group) for group in groups]  # which checks the settings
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
        for group, settings in zip(self.param_groups, groups, strict=True):
            group.update(settings, params=group["params"])
        for name, value in saved["settings"].items():
            if name not in self.defaults:
                setattr(self, name, tuple(value) if isinstance(value, list) else value)
        self._packs, self._active, self._states = [], [], states

    def bookmark(self) -> Bookmark:
        """Note the settings and the state, for `return_to`. It costs far less than `state_dict`."""
        # Only the packs' arrays are updated in place, so only they are copied.
        packs = [
            (pack, pack.steps, {name: x.copy() for name, x in pack.state.items()})
            for pack in self._packs
        ]
        groups = [(group, {**group, "params": [*group["params"]]}) for group in self.param_groups]
        return Bookmark({**vars(self), "_states": self._states.copy()}, groups, packs)

    def return_to(self, bookmark: Bookmark) -> None:
        """Go back to a bookmark, any number of times. The parameters are left as they are."""
        vars(self).update(bookmark.attributes)
        self._states = self._states.copy()
        self.param_groups[:] = [group for group, _ in bookmark.groups]
        for group, contents in bookmark.groups:  # the same dicts, which the user may be holding
            group.clear()
            group.update(contents, params=[*contents["params"]])
        for pack, steps, state in bookmark.packs:
            pack.steps, pack.state = steps, state
        self._unpack()  # so the next step makes new packs, and spares the bookmark's arrays

    def __repr__(self) -> str:
        return f"{type(self).__name__}({', '.join(f'{k}={v}' for k, v in self.settings().items())})"


def _why_idle(parameters: list[Any]) -> str:
    if not any(p.requires_grad for p in parameters):
        return "step() changed nothing: every parameter is frozen, with requires_grad = False"
    return (
        "step() changed nothing: no parameter has a gradient. Call zero_grad(), then "
        "loss.backward(), then step(), and give the optimizer the parameters of the model that "
        "computes the loss"
    )


def without_subnormals(x: Array) -> Array:
    """Zero what is about to decay into subnormal numbers, on which a processor is very slow."""
    info = np.finfo(x.dtype)
    return gate(x, ~(absolute(x) < float(info.tiny / info.eps)))  # type: ignore[no-any-return]
