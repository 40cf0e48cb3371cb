"""Functions that collapse dimensions: all of them by default, or those in `dim`.

With `keepdim=True` a collapsed dimension stays, with size 1, so the result broadcasts against x.
"""

import math
from typing import Any, NamedTuple

from ..ops import Op, activations, piecewise, reductions, shapes
from ..ops.arrays import shape_of
from ..ops.numeric import Data, Numeric
from .dimensions import Dims, many_dims, numpy_names_too, one_dim


class Extreme(NamedTuple):
    """What `max(dim)` and `min(dim)` return."""

    values: Any
    indices: Any


def _along_one(op: Op, x: Numeric | Data, dim: int | None, keepdim: bool) -> Numeric:
    """Apply an op that collapses exactly one dimension. Without `dim`, flatten x first."""
    ndim = len(shape_of(x))
    if dim is not None and ndim:
        return op(x, dim=one_dim(dim, ndim), keepdim=keepdim)
    out = op(shapes.reshape(x, shape=(-1,)), dim=0, keepdim=False)
    return shapes.reshape(out, shape=(1,) * len(many_dims(dim, x))) if keepdim else out


@numpy_names_too
def sum(x: Numeric | Data, dim: Dims = None, keepdim: bool = False) -> Numeric:
    """Σ xᵢ.

    >>> sum([[1, 2], [3, 4]], dim=0)
    array([4, 6])
    """
    return reductions.reduce_sum(x, dims=many_dims(dim, x), keepdim=keepdim)


@numpy_names_too
def mean(x: Numeric | Data, dim: Dims = None, keepdim: bool = False) -> Numeric:
    """Σ xᵢ / n.

    >>> mean([[1, 2], [3, 4]], dim=1)
    array([1.5, 3.5])
    """
    return reductions.mean(x, dims=many_dims(dim, x), keepdim=keepdim)


@numpy_names_too
def prod(x: Numeric | Data, dim: int | None = None, keepdim: bool = False) -> Numeric:
    """Π xᵢ. The gradient is right at zeros too.

    >>> prod([[1, 2], [3, 4]], dim=1)
    array([ 2, 12])
    """
    return _along_one(reductions.prod, x, dim, keepdim)


def _dispersion(
    op: Op,
    x: Numeric | Data,
    dim: Dims,
    unbiased: bool | None,
    keepdim: bool,
    correction: float | None,
) -> Numeric:
    if isinstance(dim, bool):  # PyTorch's var(unbiased)
        dim, unbiased = None, dim
    if correction is None:
        correction = 1 if unbiased is None or unbiased else 0
    elif unbiased is not None:
        raise TypeError(f"{op.name} takes unbiased or correction, not both")
    return op(x, dims=many_dims(dim, x), keepdim=keepdim, correction=correction)


@numpy_names_too
def var(
    x: Numeric | Data,
    dim: Dims = None,
    unbiased: bool | None = None,
    keepdim: bool = False,
    *,
    correction: float | None = None,
) -> Numeric:
    """Σ (xᵢ - mean)² / (n - correction). The correction is 1 by default, unlike NumPy's.

    >>> var([[1, 2, 3]], dim=1)
    array([1.])
    """
    return _dispersion(reductions.var, x, dim, unbiased, keepdim, correction)


@numpy_names_too
def std(
    x: Numeric | Data,
    dim: Dims = None,
    unbiased: bool | None = None,
    keepdim: bool = False,
    *,
    correction: float | None = None,
) -> Numeric:
    """√var. Where all elements are equal, the gradient is taken as 0.

    >>> std([[1, 3]], dim=1, correction=0)
    array([1.])
    """
    return _dispersion(reductions.std, x, dim, unbiased, keepdim, correction)


@numpy_names_too
def amax(x: Numeric | Data, dim: Dims = None, keepdim: bool = False) -> Numeric:
    """The largest element. Ties share the gradient evenly.

    >>> amax([[1, 5], [3, 2]], dim=1)
    array([5, 3])
    """
    return reductions.amax(x, dims=many_dims(dim, x), keepdim=keepdim)


@numpy_names_too
def amin(x: Numeric | Data, dim: Dims = None, keepdim: bool = False) -> Numeric:
    """The smallest element. Ties share the gradient evenly.

    >>> amin([[1, 5], [3, 2]], dim=1)
    array([1, 2])
    """
    return reductions.amin(x, dims=many_dims(dim, x), keepdim=keepdim)


@numpy_names_too
def argmax(x: Numeric | Data, dim: int | None = None, keepdim: bool = False) -> Numeric:
    """The position of the first largest element.

    >>> argmax([[1, 5], [3, 2]], dim=1)
    array([1, 0])
    """
    return _along_one(reductions.argmax, x, dim, keepdim)


@numpy_names_too
def argmin(x: Numeric | Data, dim: int | None = None, keepdim: bool = False) -> Numeric:
    """The position of the first smallest element.

    >>> argmin([[1, 5], [3, 2]], dim=1)
    array([0, 1])
    """
    return _along_one(reductions.argmin, x, dim, keepdim)


@numpy_names_too
def max(x: Numeric | Data, dim: Any = None, keepdim: bool = False) -> Any:
    """The largest element; or with `dim`, the largest along it and their positions, the first of
    a tie taking all the gradient; or given a second tensor, `maximum`.

    >>> max([[1, 5], [3, 2]], dim=1)
    Extreme(values=array([5, 3]), indices=array([1, 0]))
    """
    if dim is None:
        return amax(x, keepdim=keepdim)
    if hasattr(dim, "requires_grad") or shape_of(dim):
        return piecewise.maximum(x, dim)
    return Extreme(_along_one(reductions.max_along, x, dim, keepdim), argmax(x, dim, keepdim))


@numpy_names_too
def min(x: Numeric | Data, dim: Any = None, keepdim: bool = False) -> Any:
    """The counterpart of `max`.

    >>> min([[1, 5], [3, 2]], dim=1)
    Extreme(values=array([1, 2]), indices=array([0, 1]))
    """
    if dim is None:
        return amin(x, keepdim=keepdim)
    if hasattr(dim, "requires_grad") or shape_of(dim):
        return piecewise.minimum(x, dim)
    return Extreme(_along_one(reductions.min_along, x, dim, keepdim), argmin(x, dim, keepdim))


@numpy_names_too
def any(x: Numeric | Data, dim: Dims = None, keepdim: bool = False) -> Any:
    """Whether some element is true.

    >>> any([[True, False]], dim=1)
    array([ True])
    """
    return sum(piecewise.not_equal(x, 0), dim, keepdim) > 0


@numpy_names_too
def all(x: Numeric | Data, dim: Dims = None, keepdim: bool = False) -> Any:
    """Whether every element is true.

    >>> all([[True, False]], dim=1)
    array([False])
    """
    return sum(piecewise.equal(x, 0), dim, keepdim) == 0


@numpy_names_too
def norm(x: Numeric | Data, p: float | str = 2, dim: Dims = None, keepdim: bool = False) -> Numeric:
    """(Σ |xᵢ|ᵖ)^(1/p), for p > 0 or inf. At x = 0 the gradient is taken as 0.

    >>> norm([[3, 4]], dim=1)
    array([5.])
    """
    p = 2 if p == "fro" else p
    if isinstance(p, str) or not p > 0:
        raise ValueError(f"norm takes p > 0, inf or 'fro', not {p!r}")
    if p == math.inf:
        return reductions.amax(piecewise.absolute(x), dims=many_dims(dim, x), keepdim=keepdim)
    return reductions.norm(x, p=float(p), dims=many_dims(dim, x), keepdim=keepdim)


@numpy_names_too
def logsumexp(x: Numeric | Data, dim: Dims = None, keepdim: bool = False) -> Numeric:
    """ln Σ exp(xᵢ), without overflow.

    >>> logsumexp([[1000.0, 0.0]], dim=1)
    array([1000.])
    """
    return activations.logsumexp(x, dims=many_dims(dim, x), keepdim=keepdim)


@numpy_names_too
def softmax(x: Numeric | Data, dim: int) -> Numeric:
    """exp(xᵢ) / Σ exp(xⱼ): scores turned into probabilities along `dim`.

    >>> softmax([900.0, 900.0], dim=0)
    array([0.5, 0.5])
    """
    return activations.softmax(x, dims=many_dims([dim] if shape_of(x) else dim, x))


@numpy_names_too
def log_softmax(x: Numeric | Data, dim: int) -> Numeric:
    """xᵢ - ln Σ exp(xⱼ), which stays finite where the softmax itself rounds to 0.

    >>> log_softmax([900.0, -900.0], dim=0)
    array([    0., -1800.])
    """
    return activations.log_softmax(x, dims=many_dims([dim] if shape_of(x) else dim, x))


@numpy_names_too
def cumsum(x: Numeric | Data, dim: int) -> Numeric:
    """The running totals along `dim`.

    >>> cumsum([1, 2, 3], dim=0)
    array([1, 3, 6])
    """
    dims = many_dims(dim, x)
    return reductions.cumsum(x, dim=dims[0]) if dims else shapes.clone(x)
