"""Convolution and pooling, on images of shape (batch, channels, height, width)."""

import math
from collections.abc import Sequence
from functools import lru_cache
from typing import Any

import numpy as np

from ...engine.tensor import Tensor
from ...errors import ShapeError
from ...functions.dimensions import check_count
from ...functions.shaping import stack
from ...ops import windows
from ...ops.arrays import Array, Shape
from ...ops.numeric import Data
from ...ops.windows import Pair, Window
from .arguments import as_node

Size = int | Sequence[int]  # one number for both directions, or (down, across)


def _pair(layer: str, name: str, size: Size, least: int = 1) -> Pair:
    parts = tuple(size) if isinstance(size, tuple | list) else (size,)
    if len(parts) not in (1, 2) or not all(
        isinstance(part, int | np.integer) and part >= least for part in parts
    ):
        raise ValueError(
            f"{layer} needs an integer of at least {least}, or a pair of them, for {name}, "
            f"not {size!r}"
        )
    return int(parts[0]), int(parts[-1])


def _window(layer: str, kernel_size: Size, stride: Size, padding: Size, dilation: Size) -> Window:
    margin = _pair(layer, "padding", padding, least=0)
    return Window(
        _pair(layer, "kernel_size", kernel_size),
        _pair(layer, "stride", stride),
        _pair(layer, "dilation", dilation),
        margin,
        margin,
    )


def convolution_window(
    kernel_size: Size, stride: Size, padding: Size | str, dilation: Size, groups: int
) -> Window:
    """The window that these arguments of a convolution describe, if they are valid."""
    if groups != 1:
        raise ValueError(f"Conv2d supports only groups=1, not {groups!r}")
    if not isinstance(padding, str):
        return _window("Conv2d", kernel_size, stride, padding, dilation)
    window = _window("Conv2d", kernel_size, stride, 0, dilation)
    if padding == "valid":
        return window
    if padding != "same":
        raise ValueError(f'Conv2d\'s padding is a number, "same" or "valid", not {padding!r}')
    if window.stride != (1, 1):
        raise ValueError(f'padding="same" needs stride=1, not {stride}. Give it as a number')
    down, across = window.reach(0), window.reach(1)  # an odd pixel of padding goes after the image
    return window._replace(
        before=((down - 1) // 2, (across - 1) // 2), after=(down // 2, across // 2)
    )


def pooling_window(
    kernel_size: Size, stride: Size | None, padding: Size, dilation: Size, layer: str = "MaxPool2d"
) -> Window:
    """The window that these arguments of a pooling describe, if they are valid."""
    stride = kernel_size if stride is None else stride
    window = _window(layer, kernel_size, stride, padding, dilation)
    if any(2 * window.before[d] > window.kernel[d] for d in (0, 1)):
        raise ValueError(
            f"{layer}'s padding can be at most half of kernel_size={kernel_size}, not {padding}"
        )
    return window


def _batch(layer: str, x: Tensor, window: Window) -> Tensor:
    """x as a batch of images in which the window fits."""
    shape = x.shape
    if len(shape) not in (3, 4):
        raise ShapeError(
            f"{layer} expects shape (batch, channels, height, width), or one image without the "
            f"batch, but the input has {shape}. Use .reshape(-1, channels, height, width)"
        )
    height, width = shape[-2:]
    if min(height, width, window.positions(0, height), window.positions(1, width)) < 1:
        raise ShapeError(
            f"{layer}'s window spans {window.reach(0)} x {window.reach(1)} pixels, which does not "
            f"fit in an image of {height} x {width} (shape {shape}). Use a smaller kernel, more "
            "padding or less pooling"
        )
    return x if len(shape) == 4 else x.unsqueeze(0)


def conv2d(
    x: Data,
    weight: Data,
    bias: Data | None = None,
    stride: Size = 1,
    padding: Size | str = 0,
    dilation: Size = 1,
    groups: int = 1,
) -> Tensor:
    """out[n, o, i, j] = bias[o] + Σ weight[o, c, u, v] · x[n, c, i + u, j + v], over c, u and v.

    The window moves by `stride` pixels and sees every `dilation`-th one. `padding` is the width of
    a border of zeros, or "valid" for none, or "same" for one that keeps the image's size.

    >>> conv2d([[[1.0, 4.0, 9.0]]], [[[[-1.0, 1.0]]]]).tolist()
    [[[3.0, 5.0]]]
    """
    x, weight = as_node(x), as_node(weight)
    if len(weight.shape) != 4:
        raise ShapeError(
            f"Conv2d needs a weight of shape (filters, channels, height, width), not {weight.shape}"
        )
    filters, channels, *kernel = weight.shape
    window = convolution_window(kernel, stride, padding, dilation, groups)
    batch = _batch("Conv2d", x, window)
    if batch.shape[1] != channels:
        raise ShapeError(
            f"Conv2d expects {channels} channel{'s' * (channels != 1)} but the input has "
            f"{batch.shape[1]} (shape {x.shape}). The order is (batch, channels, height, width)"
        )
    biases = [] if bias is None else [as_node(bias)]
    if biases and biases[0].shape != (filters,):
        raise ShapeError(f"Conv2d needs a bias of shape ({filters},), not {biases[0].shape}")
    out = windows.conv2d(windows.unfold(batch, window=window, fill=0), weight, *biases)
    return out if batch is x else out.squeeze(0)


def conv_transpose2d(
    x: Data,
    weight: Data,
    bias: Data | None = None,
    stride: Size = 1,
    padding: Size = 0,
    output_padding: Size = 0,
    groups: int = 1,
    dilation: Size = 1,
) -> Tensor:
    """The transpose of `conv2d`: each pixel adds a copy of the kernel, scaled, to a larger image.

    `weight` has shape (channels, filters, height, width). `output_padding` says which of the sizes
    that `conv2d` would shrink to x's is meant.

    >>> conv_transpose2d([[[1.0, 2.0]]], [[[[1.0, 10.0]]]], stride=2).tolist()
    [[[1.0, 10.0, 2.0, 20.0]]]
    """
    x, weight = as_node(x), as_node(weight)
    if x.ndim not in (3, 4) or weight.ndim != 4 or x.shape[-3] != weight.shape[0]:
        raise ShapeError(
            f"ConvTranspose2d's weight of {weight.shape} does not fit images of {x.shape}"
        )
    channels, filters, *kernel = weight.shape
    window = convolution_window(kernel, stride, padding, dilation, groups)
    extra = _pair("ConvTranspose2d", "output_padding", output_padding, least=0)
    batch: Any = x if x.ndim == 4 else x.unsqueeze(0)
    n, _, *sides = batch.shape
    size = [
        (sides[d] - 1) * window.stride[d] + window.reach(d) + extra[d] - window.padded(d, 0)
        for d in (0, 1)
    ]
    if min(size) < 1 or any(extra[d] >= window.stride[d] for d in (0, 1)):
        raise ValueError(
            "ConvTranspose2d needs less padding, or an output_padding below its stride"
        )
    copies = weight.reshape(channels, -1).T @ batch.permute(windows.BATCH_LAST).reshape(
        channels, -1
    )
    out = windows.fold(
        copies.reshape(filters, -1, *sides, n), window=window, shape=(n, filters, *size)
    )
    out = out if bias is None else out + as_node(bias).reshape(filters, 1, 1)
    return out if batch is x else out.squeeze(0)  # type: ignore[no-any-return]


def avg_pool2d(
    x: Data,
    kernel_size: Size,
    stride: Size | None = None,
    padding: Size = 0,
    *,
    count_include_pad: bool = True,
) -> Tensor:
    """The mean of each window, channel by channel. `stride` defaults to the window's size.

    >>> avg_pool2d([[[1.0, 2.0], [4.0, 5.0]]], 2).tolist()
    [[[3.0]]]
    """
    x, window = as_node(x), pooling_window(kernel_size, stride, padding, 1, "AvgPool2d")
    batch = _batch("AvgPool2d", x, window)
    out: Any = windows.unfold(batch, window=window, fill=0).mean(1)
    if not count_include_pad:
        out = out / windows.unfold(
            np.ones((1, 1, *x.shape[-2:]), out.dtype), window=window, fill=0
        ).mean(1)
    out = out.permute(windows.BATCH_FIRST)
    return out if batch is x else out.squeeze(0)  # type: ignore[no-any-return]


def _adaptive(x: Data, size: Any, pool: Any) -> Tensor:
    """Pool the rows, then the columns. Window i of n spans ⌊i L / n⌋ to ⌈(i + 1) L / n⌉."""
    out: Any = as_node(x)
    if out.ndim not in (3, 4):
        raise ShapeError(f"pooling expects shape (batch, channels, height, width), not {out.shape}")
    for n in reversed(size if isinstance(size, tuple | list) else (size, size)):
        length = out.shape[-1]
        n = length if n is None else check_count("adaptive pooling", "its size", n)
        if length % n:
            spans = [slice(i * length // n, -(-(i + 1) * length // n)) for i in range(n)]
            out = stack([pool(out[..., span]) for span in spans], -1).mT
        else:
            out = pool(out.reshape(*out.shape[:-1], n, -1)).mT
    return out  # type: ignore[no-any-return]


def adaptive_avg_pool2d(x: Data, output_size: Size) -> Tensor:
    """Means over windows of whatever size gives images of `output_size`.

    >>> adaptive_avg_pool2d([[[1.0, 2.0], [4.0, 5.0]]], 1).tolist()
    [[[3.0]]]
    """
    return _adaptive(x, output_size, lambda part: part.mean(-1))


def adaptive_max_pool2d(x: Data, output_size: Size) -> Tensor:
    """The same with maxima.

    >>> adaptive_max_pool2d([[[1.0, 2.0], [4.0, 5.0]]], 1).tolist()
    [[[5.0]]]
    """
    return _adaptive(x, output_size, lambda part: part.max(-1).values)


@lru_cache(maxsize=32)
def _priority(window: Window, size: Shape) -> Array:
    """K, K - 1, ..., 1 for the places of a window, so that the first of a tie wins. Padding has 0,
    and loses even to a pixel of -∞."""
    places = math.prod(window.kernel)
    ranks = np.arange(places, 0, -1, dtype=np.min_scalar_type(places)).reshape(-1, 1, 1, 1)
    if window.before != (0, 0):
        ranks = ranks * windows.unfold(np.ones((1, 1, *size), bool), window=window, fill=0)
    return ranks


def max_pool2d(
    x: Data, kernel_size: Size, stride: Size | None = None, padding: Size = 0, dilation: Size = 1
) -> Tensor:
    """The largest pixel of each window, channel by channel. `stride` defaults to the window's size.

    The first of the largest pixels gets all of a window's gradient. Padding is never the largest.

    >>> max_pool2d([[[1.0, 2.0, 0.0, 0.0], [4.0, 3.0, 0.0, 5.0]]], 2).tolist()
    [[[4.0, 5.0]]]
    """
    x, window = as_node(x), pooling_window(kernel_size, stride, padding, dilation)
    batch = _batch("MaxPool2d", x, window)
    pixels = batch if batch.dtype.kind == "f" else batch.double()
    patches = windows.unfold(pixels, window=window, fill=-math.inf)
    out = windows.max_pool2d(patches, _priority(window, x.shape[-2:]))
    return out if batch is x else out.squeeze(0)
