"""What `.data` and `.grad` give: a NumPy array that also has the Tensor methods which NumPy lacks,
such as `zero_` and `norm`. Wherever NumPy has the name, it is NumPy's."""

from typing import Any

import numpy as np

from .grad_mode import no_grad


def tensor_method(array: Any, name: str) -> Any:
    """A Tensor's method, done on the array's own memory, and giving arrays."""
    from .tensor import Tensor

    if name[0] == "_" or name in ("apply", "backward") or not callable(getattr(Tensor, name, None)):
        raise AttributeError(f"a NumPy array has no attribute {name!r}")

    @no_grad()
    def method(*arguments: Any, **options: Any) -> Any:
        tensor = Tensor.sharing(plain(array))
        result = getattr(tensor, name)(*arguments, **options)
        if result is tensor or not isinstance(result, Tensor):
            return array if result is tensor else result
        return _borrowing(result.data)

    return method


def plain(x: Any) -> Any:
    return np.asarray(x) if isinstance(x, Handle | np.generic) else x


class Handle(np.ndarray[Any, Any]):
    __getattr__ = tensor_method
    data = property(lambda self: self)

    def __array_wrap__(self, array: Any, context: Any = None, return_scalar: bool = False) -> Any:
        return _borrowing(array) if return_scalar or type(array) is np.ndarray else array

    def __setattr__(self, name: str, value: Any) -> None:
        if name != "data":
            super().__setattr__(name, value)
        elif value is not self:  # as it is after `p.grad.data *= 2`
            self[...] = value

    def __reduce_ex__(self, protocol: Any) -> Any:
        return np.array(self).__reduce_ex__(protocol)  # a saved file must not need this class

    def __repr__(self) -> str:
        return repr(plain(self))


def _statistic(name: str) -> Any:
    return lambda self, *given, **more: _borrowing(getattr(plain(self), name)(*given, **more))


for _name in ("mean", "std", "var"):  # NumPy would give these as plain floats
    setattr(Handle, _name, _statistic(_name))


def _number_type(kind: type) -> type:
    """The same for a NumPy float, so that `(a.std() / b.std()).log10()` works."""

    def arithmetic(name: str) -> Any:
        return lambda self, other: _borrowing(getattr(kind, name)(kind(self), other))

    names = [f"__{side}{op}__" for op in ("add", "sub", "mul", "truediv") for side in ("", "r")]
    methods = {name: arithmetic(name) for name in names} | {
        "__getattr__": tensor_method,
        "__reduce__": lambda self: kind(self).__reduce__(),
    }
    return type(kind.__name__, (kind,), methods)


_NUMBERS = {kind: _number_type(kind) for kind in (np.float32, np.float64)}


def _borrowing(x: Any) -> Any:
    if isinstance(x, np.ndarray):
        x = x.view(Handle) if x.shape else x[()]
    return _NUMBERS[type(x)](x) if type(x) in _NUMBERS else x
