"""The arrays of a `state_dict`. In PyTorch a write to one changes the model; here it is refused."""

from typing import Any, Self

import numpy as np

from ..errors import DataError
from ..ops.arrays import Array


class Snapshot(np.ndarray[Any, Any]):
    """A read-only array that says why it is. What is computed from it is an ordinary array."""

    @classmethod
    def of(cls, data: Array | float) -> Self:
        snapshot = np.array(data, order="C").view(cls)
        snapshot.flags.writeable = False
        return snapshot

    def _check_writable(self) -> None:
        if not self.flags.writeable:
            raise DataError(
                "an array of state_dict() is a read-only snapshot, so the model would not change. "
                "Write to the parameter's .data, or to a .copy() for load_state_dict"
            )

    def __setitem__(self, key: Any, value: Any) -> None:
        self._check_writable()
        super().__setitem__(key, value)

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *inputs: object, **options: Any) -> Any:
        for out in options.get("out", ()):
            if isinstance(out, Snapshot):
                out._check_writable()
        if "out" in options:
            options["out"] = tuple(map(_plain, options["out"]))
        return getattr(ufunc, method)(*map(_plain, inputs), **options)

    def copy(self, order: Any = "C") -> Any:
        return np.array(self, order=order)

    def __reduce_ex__(self, protocol: Any) -> Any:
        return self.copy().__reduce_ex__(protocol)  # a saved file must not need this class

    def __repr__(self) -> str:
        return repr(_plain(self))


def _plain(x: object) -> object:
    return x.view(np.ndarray) if isinstance(x, Snapshot) else x
