"""Parameter groups: dicts of parameters and the settings that they are trained with."""

import math
from collections.abc import Callable, Iterable, Mapping, MutableMapping
from typing import Any

from ..engine.interpreter import interpreting
from ..engine.node import Node
from ..errors import GraphError

Params = Iterable[Node] | Iterable[Mapping[str, Any]]

# A group may carry notes, such as a "name". These are not notes: PyTorch would act on them.
_UNSUPPORTED = {"amsgrad", "maximize", "differentiable", "decoupled_weight_decay", "line_search_fn"}


def in_range(name: str, value: float, below: float = math.inf) -> float:
    """A setting as a Python float, which leaves float32 arrays as float32."""
    if not 0 <= value < below:
        limit = "finite" if below == math.inf else f"below {below}"
        raise ValueError(f"{name} must be at least 0 and {limit}, not {value}")
    return float(value)


class Setting:
    """An attribute of an optimizer that each group has its own value of.

    Inside `update` it is that of the group being moved, and elsewhere the first group's. Assigning
    to it sets every group's. `check(name, value)` gives the value to keep, or raises.

    >>> from tinygrad_edu import Value, optim
    >>> class Shrink(optim.Optimizer):
    ...     factor = Setting()
    ...     def __init__(self, params, factor):
    ...         super().__init__(params, lr=0)
    ...         self.factor = factor
    >>> groups = [{"params": [Value(1.0)]}, {"params": [Value(1.0)], "factor": 0.9}]
    >>> [group["factor"] for group in Shrink(groups, 0.5).param_groups]
    [0.5, 0.9]
    """

    def __init__(self, check: Callable[[str, Any], Any] = in_range) -> None:
        self.check = check

    def __set_name__(self, owner: type, name: str) -> None:
        self.name = name

    def __get__(self, optimizer: Any, owner: type | None = None) -> Any:
        return self if optimizer is None else optimizer._group[self.name]

    def __set__(self, optimizer: Any, value: Any) -> None:
        name, value = self.name, self.check(self.name, value)
        is_default = name not in optimizer.defaults  # the first value, from the constructor
        optimizer.defaults.setdefault(name, value)
        for group in optimizer.param_groups:
            group[name] = group.get(name, value) if is_default else value


class Group(dict[str, Any]):
    """A dict that checks the settings which are put in it."""

    kind: type = object  # the class of its optimizer
    update = MutableMapping.update  # which, unlike dict's, goes through __setitem__

    def __setitem__(self, name: str, value: Any) -> None:
        if isinstance(setting := getattr(self.kind, name, None), Setting):
            value = setting.check(name, value)
        elif name in _UNSUPPORTED and value:
            raise TypeError(f"{self.kind.__name__} does not support {name}")
        if (other := interpreting()) is not None:
            other.note(self, name)
        super().__setitem__(name, value)

    def __reduce__(self) -> tuple[Any, ...]:
        return new_group, (self.kind, dict(self))


def new_group(kind: type, contents: Mapping[str, Any]) -> Group:
    group = Group()
    group.kind = kind
    group.update(contents)
    return group


def listed(params: Any) -> list[Any]:
    if isinstance(params, Node | Mapping) or hasattr(params, "parameters") or callable(params):
        raise TypeError(
            "an optimizer takes a list of parameters, such as model.parameters() or [w], or a list "
            "of groups"
        )
    return list(params)


def parameters_of(group: Any, taken: Iterable[Node]) -> list[Any]:
    """The parameters of a new group, none of which may be among those already `taken`."""
    if not isinstance(group, Mapping) or "params" not in group:
        raise TypeError('a group is a dict such as {"params": layer.parameters(), "lr": 0.1}')
    params, others = group["params"], set(taken)
    parameters = [params] if isinstance(params, Node) else listed(params)
    for i, p in enumerate(parameters):
        if not isinstance(p, Node):
            raise TypeError(f"parameter {i} is a {type(p).__name__}, not a Value or a Tensor")
        if p.op is not None:
            raise GraphError(
                f"parameter {i} is the result of {p.op.name}, not a leaf. Do the arithmetic first, "
                "then make it a Parameter"
            )
        if p in others:
            raise ValueError(f"parameter {i} of this group is in another group already")
    return list(dict.fromkeys(parameters))  # one that is listed twice still takes one step
