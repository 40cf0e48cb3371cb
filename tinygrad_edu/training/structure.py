"""Nested dicts and lists, taken apart into named arrays and JSON, and put together again.

What JSON has no word for becomes an object of one pair, {kind: content}.
"""

import math
from typing import Any

import numpy as np

from ..engine.tensor import Tensor
from ..engine.value import Value
from ..nn.module import Parameter
from .files import Arrays


def taken_apart(x: Any, arrays: Arrays, place: str = "") -> Any:
    """x as JSON. Its arrays are added to `arrays`, each named after its place in x."""

    def inside(key: object, item: object) -> Any:
        return taken_apart(item, arrays, f"{place}/{key}" if place else str(key))

    def stored(array: Any) -> str:
        if array.dtype.kind not in "biuf" or array.itemsize > 8 or np.ma.isMaskedArray(array):
            raise _refusal(f"{type(array).__name__} of {array.dtype}", place)
        name = place or "data"
        while name in arrays or name == "__metadata__":  # which is safetensors' own
            name += "'"
        arrays[name] = np.asarray(array)
        return name

    if type(x) is float and not math.isfinite(x):
        return {"float": str(x)}
    if x is None or type(x) in (bool, int, float, str, np.str_):
        return x
    if isinstance(x, Tensor | Value):
        kind = next(k for k in (Parameter, Tensor, Value) if isinstance(x, k)).__name__
        return {kind: [stored(np.asarray(x.snapshot())), x.requires_grad]}
    if isinstance(x, np.ndarray | np.generic):
        return {"array" if isinstance(x, np.ndarray) else "scalar": stored(x)}
    if isinstance(x, dict):
        return {"dict": [[inside("key", key), inside(key, item)] for key, item in x.items()]}
    if isinstance(x, list | tuple) and not hasattr(x, "_fields"):
        items = [inside(i, item) for i, item in enumerate(x)]
        return items if isinstance(x, list) else {"tuple": items}
    fix = ". Save its .state_dict() instead" * hasattr(x, "state_dict")
    raise _refusal(type(x).__name__, place, fix)


def _refusal(kind: str, place: str, fix: str = "") -> TypeError:
    return TypeError(
        f"cannot save the {kind}{f' at {place}' * bool(place)}. A file holds no code, but only "
        f"tensors, arrays of numbers, numbers, strings, None, dicts, lists and tuples{fix}"
    )


def put_together(x: Any, arrays: Arrays) -> Any:
    """What `taken_apart` was given."""
    if isinstance(x, list):
        return [put_together(item, arrays) for item in x]
    if not isinstance(x, dict):
        return x
    ((kind, content),) = x.items()
    match kind, put_together(content, arrays):
        case "float", text:
            return float(text)
        case "tuple", items:
            return tuple(items)
        case "dict", pairs:
            return dict(pairs)
        case "array", name:
            return arrays[name]
        case "scalar", name:
            return arrays[name][()]
        case "Tensor", [name, is_tracked]:
            return Tensor(arrays[name], is_tracked, arrays[name].dtype)
        case "Parameter", [name, is_tracked]:
            return Parameter(arrays[name], is_tracked)
        case "Value", [name, is_tracked]:
            return Value(arrays[name].item()).requires_grad_(is_tracked)
    raise KeyError(kind)
