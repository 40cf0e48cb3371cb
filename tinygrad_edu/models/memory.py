"""What a model remembers of its training table: its scaling, and its names and labels.

All of it is kept in buffers, and so goes wherever the state dict does.
"""

import json
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any

import numpy as np

from ..datasets.columns import in_order
from ..errors import ShapeError
from ..nn import Module
from ..nn.data import float_dtype
from ..nn.functional.arguments import as_node
from ..ops.arrays import shape_of

BUFFERS = ("x_mean", "x_std", "y_mean", "y_std", "names")


class Remembering(Module):
    """A module that takes its inputs, and gives its outputs, in the table's own units."""

    x_mean: Any = None
    x_std: Any = None
    y_mean: Any = None
    y_std: Any = None
    names: Any = None  # JSON, as bytes

    def remember(self, **buffers: Any) -> None:
        """Set some of the buffers. None forgets one."""
        for name, array in buffers.items():
            if array is not None or getattr(self, name) is not None:
                self.register_buffer(name, array)

    def recall(self, what: str) -> Any:
        """The "features", "targets" or "classes", as a list; or None if they had no names."""
        return self._names().get(what)

    def _names(self) -> Any:
        return {} if self.names is None else json.loads(self.names.raw.tobytes())

    def learn_names(self, **lists: Any) -> None:
        """Set some of what `recall` gives."""
        named = {what: x for what, x in (self._names() | lists).items() if x is not None}
        if named != self._names():
            self.remember(
                names=np.frombuffer(json.dumps(named).encode(), np.uint8) if named else None
            )

    @contextmanager
    def unless_it_fails(self) -> Iterator[None]:
        """After bad input, remember just what was remembered before."""
        before = {name: getattr(self, name) for name in BUFFERS}
        try:
            yield
        except (ValueError, TypeError):
            self.remember(**before)
            raise

    @contextmanager
    def afresh(self) -> Iterator[None]:
        """Forget the table, to learn a new one. If that fails, go back to the old weights too,
        since weights make sense only with their own table's scaling."""
        before = self.state_dict()
        self.remember(**dict.fromkeys(BUFFERS))
        try:
            yield
        except BaseException:
            self.load_state_dict(before)
            raise

    def standardized(self, x: Any) -> Any:
        """x as the network sees it."""
        if self.names is not None and hasattr(x, "columns"):
            x = in_order(x, self.recall("features"))
        if self.x_mean is None:
            return x
        x, shape = as_node(x), self.x_mean.shape
        if x.shape[x.ndim - len(shape) :] != shape:
            raise ShapeError(f"the model was fitted to rows of shape {shape}, but x has {x.shape}")
        return (x - self.x_mean) / self.x_std

    def in_units(self, output: Any) -> Any:
        """The network's output, in the targets' units."""
        return output if self.y_mean is None else output * self.y_std + self.y_mean

    def __call__(self, x: Any, *more: Any, **options: Any) -> Any:
        return self.in_units(super().__call__(self.standardized(x), *more, **options))

    def load_state_dict(self, state: Mapping[str, Any], strict: bool = True) -> None:
        """As for any module. The model comes to remember what the saved one did."""
        with self.unless_it_fails():
            for name in [name for name in BUFFERS if strict or name in state]:
                dtype = np.uint8 if name == "names" else float_dtype(self)
                blank = np.zeros(shape_of(state[name]), dtype) if name in state else None
                self.remember(**{name: blank})
            super().load_state_dict(state, strict)
