"""The methods that end in an underscore. Each is an assignment, so it carries gradients as one."""

from collections.abc import Callable
from typing import Any

from ..engine.creation import bernoulli, rand, randn
from ..engine.tensor import Tensor
from ..errors import GraphError, ShapeError
from ..functions.shaping import reshape

# fmt: off
_FROM_PLAIN = [
    "abs", "addcdiv", "addcmul", "clamp", "clip", "exp", "lerp", "log", "masked_fill", "neg",
    "relu", "round", "scatter", "sigmoid", "sqrt", "tanh", "tril", "triu",
]
# fmt: on


def copy_(self: Tensor, src: Any, non_blocking: bool = False) -> Tensor:
    """t[...] = src."""
    self[...] = src
    return self


def _assigning(name: str) -> Callable[..., Tensor]:
    def method(self: Tensor, *arguments: Any, **options: Any) -> Tensor:
        result = getattr(self, name)(*arguments, **options)
        if result.shape != self.shape:
            raise ShapeError(f"{name}_ would change the shape from {self.shape} to {result.shape}")
        self.overwrite(result)
        return self

    return method


def _reshaping(name: str) -> Callable[..., Tensor]:
    def method(self: Tensor, *arguments: Any, **options: Any) -> Tensor:
        if self.requires_grad or self.base is not self:
            raise GraphError(f"{name}_ cannot reshape a view or a tracked tensor. Use {name}")
        self.data = reshape(self.raw, getattr(self, name)(*arguments, **options).shape)
        return self

    return method


def _drawing(draw: Callable[..., Any]) -> Callable[..., Tensor]:
    return lambda self, *arguments, **options: copy_(self, draw(self.shape, *arguments, **options))


def _normal(shape: Any, mean: float = 0.0, std: float = 1.0, *, generator: Any = None) -> Tensor:
    return mean + std * randn(shape, generator=generator)


def _uniform(shape: Any, a: float = 0.0, b: float = 1.0, *, generator: Any = None) -> Tensor:
    return a + (b - a) * rand(shape, generator=generator)


def _bernoulli(shape: Any, p: float = 0.5, *, generator: Any = None) -> Tensor:
    return bernoulli(Tensor(p).expand(shape), generator=generator)


METHODS: dict[str, Callable[..., Any]] = {
    **{f"{name}_": _assigning(name) for name in _FROM_PLAIN},
    **{f"{name}_": _reshaping(name) for name in ("squeeze", "unsqueeze")},
    "add_": lambda self, other, *, alpha=1: self.__iadd__(other if alpha == 1 else alpha * other),
    "sub_": lambda self, other, *, alpha=1: self.__isub__(other if alpha == 1 else alpha * other),
    "mul_": Tensor.__imul__,
    "div_": Tensor.__itruediv__,
    "pow_": Tensor.__ipow__,
    "copy_": copy_,
    "fill_": lambda self, value: copy_(self, value),
    "zero_": lambda self: copy_(self, 0),
    "normal_": _drawing(_normal),
    "uniform_": _drawing(_uniform),
    "bernoulli_": _drawing(_bernoulli),
}
