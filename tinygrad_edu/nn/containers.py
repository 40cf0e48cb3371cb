"""Modules that only hold other modules. A plain list or dict does as well; PyTorch needs these."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from itertools import count
from typing import Any, Self

from .module import Module

Layer = Callable[..., Any]  # a module, or a plain function


class _Container(Module):
    """Keeps each layer as an attribute, and the attributes' names in order."""

    def __init__(self, named: Mapping[Any, Layer]) -> None:
        self._names: list[str] = []
        for name, layer in named.items():
            self._add(str(name), layer)

    def _add(self, name: str, layer: Layer) -> None:
        kind = type(self).__name__
        if isinstance(layer, type):
            raise TypeError(f"{kind} needs layers, not classes: write {layer.__name__}()")
        if not callable(layer):
            raise TypeError(
                f"{kind} needs layers, not {type(layer).__name__}. For a list, write *layers"
            )
        if hasattr(type(self), name):
            raise ValueError(f"{kind} uses the name {name!r} itself. Give the layer another")
        if name not in vars(self):
            self._names.append(name)
        setattr(self, name, layer)

    def add_module(self, name: str, module: Layer) -> None:
        """Add a layer at the end, under this name."""
        self._add(name, module)

    def __len__(self) -> int:
        return len(self._names)


class ModuleList(_Container):
    """A list of layers, named "0", "1", and so on.

    >>> from tinygrad_edu import nn
    >>> list(ModuleList([nn.Tanh(), nn.Linear(3, 2)]).state_dict())
    ['1.weight', '1.bias']
    """

    def __init__(self, modules: Iterable[Layer] = ()) -> None:
        super().__init__(dict(enumerate(modules)))

    def append(self, layer: Layer) -> Self:
        """Add a layer at the end."""
        self._add(next(str(n) for n in count(len(self)) if str(n) not in vars(self)), layer)
        return self

    def extend(self, layers: Iterable[Layer]) -> Self:
        """Add several layers at the end."""
        for layer in layers:
            self.append(layer)
        return self

    def _part(self, names: list[str]) -> "ModuleList":
        return ModuleList(getattr(self, name) for name in names)

    def __iter__(self) -> Iterator[Any]:
        return (getattr(self, name) for name in self._names)

    def __getitem__(self, position: int | slice) -> Any:
        if isinstance(position, slice):
            return self._part(self._names[position])
        return getattr(self, self._names[position])

    def __setitem__(self, position: int, layer: Layer) -> None:
        self._add(self._names[position], layer)


class ModuleDict(_Container):
    """Layers by name. Each is also an attribute.

    >>> from tinygrad_edu import nn
    >>> parts = ModuleDict({"squash": nn.Tanh()})
    >>> parts["squash"] is parts.squash
    True
    """

    def __init__(self, modules: Mapping[str, Layer] | Iterable[tuple[str, Layer]] = ()) -> None:
        super().__init__(dict(modules))

    def items(self) -> list[tuple[str, Any]]:
        """The pairs (name, layer)."""
        return [(name, getattr(self, name)) for name in self._names]

    def keys(self) -> list[str]:
        """The names."""
        return list(self)

    def values(self) -> list[Any]:
        """The layers."""
        return [layer for _, layer in self.items()]

    def __iter__(self) -> Iterator[str]:
        return iter(self._names)

    def __getitem__(self, name: str) -> Any:
        return vars(self)[name]

    __setitem__ = _Container._add
