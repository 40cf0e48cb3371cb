"""Sliding windows over images. `unfold` copies out what each window sees; a convolution is then
one matrix product, and pooling one maximum. Its adjoint, `fold`, adds the windows back together.

Images have shape (N, C, H, W), and their patches (C, K, H', W', N): for each channel and each of
a window's K places, the pixel that each of the H' × W' windows sees there. The batch comes last,
in the images' memory too, because NumPy is quick only along long runs of neighbouring numbers.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import DTypeLike

from . import products
from .arrays import Array, Shape, shape_of
from .numeric import Shaped
from .op import ArrayOp, Op
from .piecewise import gate
from .reductions import amax, reduce_sum
from .shapes import permute, reshape

Pair = tuple[int, int]  # (down, across)

BATCH_LAST, BATCH_FIRST = (1, 2, 3, 0), (3, 0, 1, 2)


class Window(NamedTuple):
    """The size of a window, and how it moves."""

    kernel: Pair
    stride: Pair
    dilation: Pair  # the distance between the pixels of one window
    before: Pair  # the padding at the top and on the left
    after: Pair  # and at the bottom and on the right

    def reach(self, d: int) -> int:
        """How many pixels the window spans, down (d = 0) or across (d = 1)."""
        return (self.kernel[d] - 1) * self.dilation[d] + 1

    def padded(self, d: int, size: int) -> int:
        return self.before[d] + size + self.after[d]

    def positions(self, d: int, size: int) -> int:
        """At how many positions the window fits."""
        return (self.padded(d, size) - self.reach(d)) // self.stride[d] + 1


def padded_canvas(
    shape: Shape, window: Window, fill: float, dtype: DTypeLike
) -> tuple[Array, Array]:
    """Blank padded images with the batch last, and a view of the part inside the padding."""
    n, channels, height, width = shape
    top, left = window.before
    canvas = np.full((channels, window.padded(0, height), window.padded(1, width), n), fill, dtype)
    return canvas, canvas[:, top : top + height, left : left + width].transpose(BATCH_FIRST)


def windows_of(canvas: Array, shape: Shape, window: Window) -> Array:
    """A view of the canvas, indexed by [channel, row in window, column in window, H', W', N]."""
    n, channels, height, width = shape
    channel, down, across, sample = canvas.strides
    inside = (down * window.dilation[0], across * window.dilation[1])
    between = (down * window.stride[0], across * window.stride[1])
    grid = (window.positions(0, height), window.positions(1, width))
    strides = (channel, *inside, *between, sample)
    return np.ndarray((channels, *window.kernel, *grid, n), canvas.dtype, canvas, 0, strides)


def _unfold(x: Array, window: Window, fill: float) -> Array:
    if window.before == window.after == (0, 0):
        canvas = np.ascontiguousarray(x.transpose(BATCH_LAST))
    else:
        canvas, images = padded_canvas(x.shape, window, fill, x.dtype)
        images[...] = x
    patches = windows_of(canvas, x.shape, window).copy()
    return patches.reshape(x.shape[1], math.prod(window.kernel), *patches.shape[3:])


def _fold(patches: Array, window: Window, shape: Shape) -> Array:
    canvas, images = padded_canvas(shape, window, 0, patches.dtype)
    windows = windows_of(canvas, shape, window)
    patches = patches.reshape(windows.shape)
    if all(window.reach(d) <= window.stride[d] for d in (0, 1)):
        windows[...] = patches  # no pixel is in two windows
    else:
        for row in range(window.kernel[0]):
            for column in range(window.kernel[1]):
                seen = windows[:, row, column]
                seen += patches[:, row, column]
    return images


# Every element of the result is a copy of one pixel, or is `fill` where a window sees padding.
unfold: Op = ArrayOp(
    "unfold",
    _unfold,
    lambda g, out, x, window, fill: fold(g, window=window, shape=shape_of(x)),
    integers=True,
    kind="selection",
)

# Every pixel of the result, which has the given shape, is the sum of all its copies.
fold: Op = ArrayOp(
    "fold",
    _fold,
    lambda g, out, patches, window, shape: unfold(g, window=window, fill=0),
    integers=True,
    kind="linear",
)


def _matrix(x: Shaped, row_dims: int) -> Shaped:
    return reshape(x, shape=(math.prod(x.shape[:row_dims]), math.prod(x.shape[row_dims:])))


def _by_channel(images: Shaped) -> Shaped:
    """A matrix with a row for each channel, and a column for each window of each sample."""
    return _matrix(permute(images, dims=BATCH_LAST), 1)


def _as_images(x: Shaped, patches: Shaped) -> Shaped:
    """The reverse of `_by_channel`."""
    return permute(reshape(x, shape=(x.shape[0], *patches.shape[2:])), dims=BATCH_FIRST)


def _conv2d(patches: Shaped, weight: Shaped, *bias: Shaped) -> Shaped:
    product = _matrix(weight, 1) @ _matrix(patches, 2)
    if bias and bias[0].dtype == product.dtype:
        product += _matrix(bias[0], 1)  # in place, since fresh memory costs more than the sum
    elif bias:
        product = product + _matrix(bias[0], 1)
    return _as_images(product, patches)


# W P + b, where W has a row for each filter and P a column for each window. The bias is optional.
conv2d = ArrayOp(
    "conv2d",
    _conv2d,
    lambda g, out, p, w, *b: reshape(_matrix(w, 1).mT @ _by_channel(g), shape=p.shape),
    lambda g, out, p, w, *b: reshape(
        products.product(_by_channel(g), _matrix(p, 2).mT), shape=w.shape
    ),
    lambda g, out, p, w, b: reduce_sum(_by_channel(g), dims=(1,), keepdim=False),
    kind="product",
)


def _max_pool2d_rule(g: Shaped, out: Shaped, patches: Shaped, priority: Shaped) -> Shaped:
    def per_window(images: Shaped) -> Shaped:
        return reshape(_by_channel(images), shape=(patches.shape[0], 1, *patches.shape[2:]))

    claim = gate(priority, (patches == per_window(out)) | (patches != patches))  # NaN wins too
    return gate(per_window(g), claim == amax(claim, dims=(1,), keepdim=True))


# The largest element of each window. Of those that tie, the one with the highest priority takes all
# the gradient. An argmax would say the same, but NumPy's is slow along a short dimension.
max_pool2d = ArrayOp(
    "max_pool2d",
    lambda patches, priority: permute(amax(patches, dims=(1,), keepdim=False), dims=BATCH_FIRST),
    _max_pool2d_rule,
    None,
)
