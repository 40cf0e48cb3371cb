"""A module holds parameters and other modules, and computes something with them."""

from collections.abc import Callable, Iterator, Mapping
from types import UnionType
from typing import Any, Self

import numpy as np
from numpy.typing import DTypeLike

from ..engine.interpreter import note
from ..engine.node import Node, next_order
from ..engine.tensor import Tensor
from ..engine.value import Value
from ..errors import DataError, ShapeError
from ..ops.arrays import FLOATS, Array, numbers, unwrap
from ..ops.numeric import Data
from ..ops.quiet import quietly
from .hooks import Hook, hooked
from .snapshot import Snapshot


class Parameter(Tensor):
    """A tensor that a module's `parameters()` lists, and that is tracked by default.

    >>> Parameter([1, 2])
    Tensor([1., 2.], requires_grad=True)
    """

    __slots__ = ()

    def __init__(
        self,
        data: Node | Data,
        requires_grad: bool = True,
        dtype: DTypeLike | None = None,
        label: str = "",
    ) -> None:
        if isinstance(data, Tensor) and not data.shape and data.dtype.kind in "iu":
            raise DataError(
                f"Tensor({data}) is the one number {data}, not a shape. For {data} weights, write "
                f"nn.Parameter(tg.empty({data})); for that one number, nn.Parameter({data}.0)"
            )
        super().__init__(unwrap(data), requires_grad, dtype, label)


# A node that a module returned keeps (module, start, stop, inner), for pictures and diagnosis. The
# call made the nodes numbered between start and stop; inner is a call that returned the same node.
Call = tuple["Module", int, int, Any]


class Listed(list[Any]):
    """A list that `next` works on too, as it does on what PyTorch gives."""

    def __next__(self) -> Any:
        return next(vars(self).setdefault("iterator", iter(self)))


class Module:
    """The base of all layers and models. A subclass sets attributes and defines `forward`.

    Parameters and layers are found among the attributes, also inside lists, tuples and dicts.

    >>> class Scale(Module):
    ...     def __init__(self):
    ...         self.factor = Parameter(2.0)
    ...     def forward(self, x):
    ...         return self.factor * x
    >>> Scale()([1.0, 3.0]).data
    array([2., 6.])
    """

    training = True
    _buffers: tuple[str, ...] = ()
    _unsaved: tuple[str, ...] = ()  # the buffers that `state_dict` leaves out
    _hooks: tuple[Hook, ...] = ()

    def forward(self, *inputs: Any, **options: Any) -> Any:
        """What the module computes. Call the module itself, as in `model(x)`, rather than this."""
        raise NotImplementedError(f"{type(self).__name__} must define forward")

    def __call__(self, *inputs: Any, **options: Any) -> Any:
        start = next_order()
        output = hooked(self, inputs, options) if self._hooks else self.forward(*inputs, **options)
        if isinstance(output, Node):
            if output.op is not None and output.order > start:
                output.scope = (self, start, next_order(), output.scope)
        elif isinstance(output, list | tuple):
            for node in output:
                if isinstance(node, Node) and node.op is not None and node.order > start:
                    node.scope = (self, start, next_order(), node.scope)
        return output

    def __setattr__(self, name: str, value: object) -> None:
        if isinstance(vars(self).get(name), Parameter) and not isinstance(value, Parameter | None):
            raise TypeError(
                f"{name} would stop being a parameter, and so stop learning. Change its .data, "
                "update it under tg.no_grad(), or assign an nn.Parameter"
            )
        note(self, name)
        super().__setattr__(name, value)

    def register_forward_hook(self, function: Callable[..., Any]) -> Hook:
        """Call `function(module, inputs, output)` after each call. It may return another output."""
        return Hook(self, function, is_early=False)

    def register_forward_pre_hook(self, function: Callable[..., Any]) -> Hook:
        """Call `function(module, inputs)` before each call. It may return other inputs."""
        return Hook(self, function, is_early=True)

    def add_module(self, name: str, module: Any) -> None:
        """The same as assigning to the attribute."""
        setattr(self, name, module)

    register_parameter = add_module

    def register_buffer(self, name: str, tensor: Data | None, persistent: bool = True) -> None:
        """Add a tensor that is saved with the module but not trained, such as a running mean."""
        setattr(
            self, name, tensor if tensor is None or isinstance(tensor, Tensor) else Tensor(tensor)
        )
        self._buffers = tuple(dict.fromkeys((*self._buffers, name)))
        if not persistent:
            self._unsaved = (*self._unsaved, name)

    def _members(self) -> list[tuple[str, Any]]:
        """Every module, parameter and buffer in here, under each dotted name that leads to it."""
        found: list[tuple[str, Any]] = []
        _search(self, "", [], found)
        return found

    def _each_once(self, kinds: type | UnionType) -> list[tuple[str, Any]]:
        found: dict[int, tuple[str, Any]] = {}
        for name, member in self._members():
            if isinstance(member, kinds):
                found.setdefault(id(member), (name, member))
        return Listed(found.values())

    def named_parameters(self) -> list[tuple[str, Any]]:
        """Each parameter once, with a name such as "layers.0.weight"."""
        return self._each_once(Parameter | Value)

    def parameters(self) -> list[Any]:
        """Each parameter once."""
        return Listed(parameter for _, parameter in self.named_parameters())

    def named_buffers(self) -> list[tuple[str, Any]]:
        """Each buffer once, with its name."""
        return Listed(x for x in self._each_once(Tensor) if not isinstance(x[1], Parameter))

    def buffers(self) -> list[Any]:
        """Each buffer once."""
        return Listed(buffer for _, buffer in self.named_buffers())

    def named_modules(self) -> list[tuple[str, "Module"]]:
        """This module, named "", and each module inside it once."""
        return [("", self), *self._each_once(Module)]

    def modules(self) -> list["Module"]:
        """This module, and each module inside it once."""
        return [module for _, module in self.named_modules()]

    def named_children(self) -> list[tuple[str, "Module"]]:
        """Each module once that is directly inside this one."""
        found: dict[int, tuple[str, Module]] = {}
        inside: tuple[str, ...] = ()
        for name, member in self._members():  # a child comes just before its own members
            if isinstance(member, Module) and not name.startswith(inside):
                found.setdefault(id(member), (name, member))
                inside = (f"{name}.",)
        return list(found.values())

    def children(self) -> list["Module"]:
        """Each module once that is directly inside this one."""
        return Listed(child for _, child in self.named_children())

    def apply(self, function: Callable[["Module"], object]) -> Self:
        """Call `function` on each module once, the inner ones first."""
        for module in _inner_first(self, set()):
            function(module)
        return self

    def zero_grad(self, set_to_none: bool = True) -> None:
        """Forget the gradients, so that the next `backward` does not add to them."""
        for parameter in self.parameters():
            parameter.grad = None if set_to_none or parameter.raw_grad is None else 0.0

    def requires_grad_(self, wanted: bool = True) -> Self:
        """Freeze every parameter, with False, or thaw them."""
        for parameter in self.parameters():
            parameter.requires_grad_(wanted)
        return self

    def train(self, mode: bool = True) -> Self:
        """Switch layers such as Dropout and BatchNorm1d to their training behaviour."""
        self.training = mode
        switch(self.modules()[1:], mode)
        return self

    def eval(self) -> Self:
        """Switch them to their behaviour for prediction."""
        return self.train(False)

    def to(self, dtype: DTypeLike) -> Self:
        """Convert the parameters and buffers, in place, to float32 or float64."""
        if np.dtype(dtype) not in FLOATS:
            raise DataError(f"a module holds float64 or float32, not {np.dtype(dtype)}")
        if np.dtype(dtype) != np.float64 and self._each_once(Value):
            raise DataError("a network of Values is always float64")
        for _, tensor in self._each_once(Tensor):
            if tensor.dtype.kind == "f":
                tensor.replace(tensor.raw.astype(dtype))
                tensor.grad = None if tensor.raw_grad is None else tensor.raw_grad.astype(dtype)
        return self

    def state_nodes(self) -> dict[str, Node]:
        """The parameters and buffers themselves, under the names that `state_dict` gives them."""
        return {name: member for name, member in self._members() if isinstance(member, Node)}

    def state_dict(self) -> dict[str, Array]:
        """A read-only copy of every parameter and buffer, as NumPy arrays under PyTorch's names."""
        return {name: Snapshot.of(node.raw) for name, node in self._saved_nodes().items()}

    def _saved_nodes(self) -> dict[str, Node]:
        unsaved = {getattr(x, name) for x in self.modules() for name in x._unsaved}
        return {name: node for name, node in self.state_nodes().items() if node not in unsaved}

    def load_state_dict(self, state: Mapping[str, Any], strict: bool = True) -> None:
        """Copy numbers in, all or nothing. Unless `strict`, missing and extra names are allowed."""
        own, needed = self.state_nodes(), self._saved_nodes()
        missing, extra = [n for n in needed if n not in state], [n for n in state if n not in own]
        if strict and (missing or extra):
            problems = [
                f"{what} {', '.join(names)}"
                for what, names in (("lack", missing), ("have an extra", extra))
                if names
            ]
            raise ValueError(
                f"the weights do not fit this {type(self).__name__}: they {' and '.join(problems)}"
            )
        arrays = {
            name: checked_weights(name, state[name], own[name]) for name in own if name in state
        }
        firsts: dict[Node, str] = {}
        for name, array in arrays.items():
            first = firsts.setdefault(own[name], name)
            if first != name and not np.array_equal(array, arrays[first], equal_nan=True):
                raise ValueError(f"{first} and {name} are tied here, but their weights differ")
        for name, array in arrays.items():
            own[name].replace(array)

    def has_buffers(self) -> bool:
        """Whether any is registered, here or below, even if it is None for now."""
        return any(module._buffers for module in self.modules())

    def put_back(self, nodes: Mapping[str, Node]) -> None:
        """Undo assignments to buffers, given what `state_nodes` gave before them."""
        for prefix, module in self.named_modules():
            for name in module._buffers:
                vars(module)[name] = nodes.get(f"{prefix}.{name}".lstrip("."))

    def __repr__(self) -> str:
        settings = [
            f"{name}={value!r}"
            for name, value in vars(self).items()
            if name != "training" and name[0] != "_" and _is_setting(value)
        ]
        children = self.named_children()
        body = "".join(f"\n({name}): {child!r}".replace("\n", "\n  ") for name, child in children)
        return f"{type(self).__name__}({', '.join(settings)}{body}{body[:1]})"


def switch(modules: list[Module], training: bool) -> None:
    """Set the modules' mode. One that has a `train` of its own has the last word."""
    for module in modules:
        module.training = training
    for module in modules:
        if type(module).train is not Module.train:
            module.train(training)


def _is_setting(value: object) -> bool:
    parts = value if isinstance(value, tuple) else (value,)
    return all(isinstance(part, int | float | str) for part in parts)


def _inner_first(module: Module, seen: set[int]) -> Iterator[Module]:
    if id(module) not in seen:
        seen.add(id(module))
        for child in module.children():
            yield from _inner_first(child, seen)
        yield module


def _search(owner: Any, prefix: str, above: list[int], found: list[tuple[str, Any]]) -> None:
    """Add what a module or a container holds to `found`. `above` holds the ids of its owners."""
    buffers, above = getattr(owner, "_buffers", ()), [*above, id(owner)]
    holder = vars(owner) if isinstance(owner, Module) else owner
    for key, member in holder.items() if isinstance(holder, dict) else enumerate(holder):
        if isinstance(member, Node):
            if isinstance(member, Parameter) or key in buffers or _is_scalar_parameter(member):
                found.append((f"{prefix}{key}", member))
        elif isinstance(member, _HOLDERS) and id(member) not in above:  # it may point back up
            if isinstance(member, Module):
                found.append((f"{prefix}{key}", member))
            _search(member, f"{prefix}{key}.", above, found)
        elif isinstance(member, set | frozenset) and any(
            isinstance(x, Module | Parameter) for x in member
        ):
            raise TypeError(
                f"{prefix}{key} keeps layers in a set, which has no order. Use a list or a dict"
            )


def _is_scalar_parameter(node: Node) -> bool:
    return isinstance(node, Value) and node.op is None and not node.saved


_HOLDERS = (Module, list, tuple, dict)


@quietly
def checked_weights(name: str, data: Data, node: Node) -> float | Array:
    """A copy of `data` that can replace the node's numbers."""
    try:
        array = numbers(data)
    except DataError as error:
        raise DataError(f"{name}: {error}") from error
    if array.shape != node.shape:
        raise ShapeError(f"{name} has shape {array.shape}, but the model needs {node.shape}")
    held = array.astype(node.dtype, order="C")
    lost = np.isinf(held) & np.isfinite(array) if node.dtype.kind == "f" else held != array
    if lost.any():
        raise DataError(
            f"{name} has {array[lost][0]}, which {node.dtype} cannot hold. Make it of float64"
        )
    return float(held) if isinstance(node, Value) else held
