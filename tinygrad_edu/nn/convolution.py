"""The layers of a convolutional network. Images have shape (batch, channels, height, width)."""

import math

from numpy.typing import DTypeLike

from ..engine.tensor import Tensor
from ..ops.numeric import Data
from . import functional as F
from .functional.windows import Size, convolution_window, pooling_window
from .layers import check_sizes, initial_weights
from .module import Module


class Conv2d(Module):
    """A linear layer that sees one small window at a time, with the same weights everywhere.

    `weight` has shape (out_channels, in_channels, *kernel_size). `F.conv2d` gives the formula.

    >>> from tinygrad_edu import ones
    >>> Conv2d(1, 6, 3, stride=2, padding=1)(ones(5, 1, 8, 8)).shape
    (5, 6, 4, 4)
    """

    def __init__(
        self,
        in_channels: int,
        out_channels: int,
        kernel_size: Size,
        stride: Size = 1,
        padding: Size | str = 0,
        dilation: Size = 1,
        groups: int = 1,
        bias: bool = True,
        *,
        dtype: DTypeLike | None = None,
    ) -> None:
        check_sizes(self, in_channels=in_channels, out_channels=out_channels)
        window = convolution_window(kernel_size, stride, padding, dilation, groups)
        self.in_channels, self.out_channels = in_channels, out_channels
        self.kernel_size, self.stride = window.kernel, window.stride
        self.padding = padding if isinstance(padding, str) else window.before
        self.dilation = window.dilation
        fan_in = in_channels * math.prod(window.kernel)
        self.weight = initial_weights((out_channels, in_channels, *window.kernel), fan_in, dtype)
        self.bias = initial_weights((out_channels,), fan_in, dtype) if bias else None

    def forward(self, x: Data) -> Tensor:
        return F.conv2d(x, self.weight, self.bias, self.stride, self.padding, self.dilation)


class ConvTranspose2d(Module):
    """A convolution run backwards, which makes images larger. See `F.conv_transpose2d`.

    >>> from tinygrad_edu import ones
    >>> ConvTranspose2d(6, 1, 4, stride=2, padding=1)(ones(5, 6, 4, 4)).shape
    (5, 1, 8, 8)
    """

    def __init__(
        self,
        in_channels: int,
        out_channels: int,
        kernel_size: Size,
        stride: Size = 1,
        padding: Size = 0,
        output_padding: Size = 0,
        groups: int = 1,
        bias: bool = True,
        dilation: Size = 1,
        *,
        dtype: DTypeLike | None = None,
    ) -> None:
        check_sizes(self, in_channels=in_channels, out_channels=out_channels)
        window = convolution_window(kernel_size, stride, padding, dilation, groups)
        self.in_channels, self.out_channels, self.kernel_size = (
            in_channels,
            out_channels,
            window.kernel,
        )
        self.stride, self.padding, self.dilation = window.stride, window.before, window.dilation
        self.output_padding = output_padding
        fan_in = out_channels * math.prod(window.kernel)  # that of the convolution, as in PyTorch
        self.weight = initial_weights((in_channels, out_channels, *window.kernel), fan_in, dtype)
        self.bias = initial_weights((out_channels,), fan_in, dtype) if bias else None

    def forward(self, x: Data) -> Tensor:
        moves = self.stride, self.padding, self.output_padding
        return F.conv_transpose2d(x, self.weight, self.bias, *moves, dilation=self.dilation)


class MaxPool2d(Module):
    """The largest pixel of each window. By default the windows do not overlap.

    >>> from tinygrad_edu import ones
    >>> MaxPool2d(2)(ones(5, 6, 8, 8)).shape
    (5, 6, 4, 4)
    """

    def __init__(
        self, kernel_size: Size, stride: Size | None = None, padding: Size = 0, dilation: Size = 1
    ) -> None:
        pooling_window(kernel_size, stride, padding, dilation)  # refuse a bad one at once
        self.kernel_size, self.stride = kernel_size, kernel_size if stride is None else stride
        self.padding, self.dilation = padding, dilation

    def forward(self, x: Data) -> Tensor:
        return F.max_pool2d(x, self.kernel_size, self.stride, self.padding, self.dilation)


class AvgPool2d(Module):
    """The mean of each window. By default the windows do not overlap."""

    def __init__(
        self,
        kernel_size: Size,
        stride: Size | None = None,
        padding: Size = 0,
        *,
        count_include_pad: bool = True,
    ) -> None:
        pooling_window(kernel_size, stride, padding, 1, "AvgPool2d")
        self.kernel_size, self.stride = kernel_size, kernel_size if stride is None else stride
        self.padding, self.count_include_pad = padding, count_include_pad

    def forward(self, x: Data) -> Tensor:
        window = self.kernel_size, self.stride, self.padding
        return F.avg_pool2d(x, *window, count_include_pad=self.count_include_pad)


class AdaptiveAvgPool2d(Module):
    """Means over windows of whatever size gives images of `output_size`."""

    def __init__(self, output_size: Size) -> None:
        self.output_size = output_size

    def forward(self, x: Data) -> Tensor:
        return F.adaptive_avg_pool2d(x, self.output_size)


class AdaptiveMaxPool2d(AdaptiveAvgPool2d):
    """Maxima over windows of whatever size gives images of `output_size`."""

    def forward(self, x: Data) -> Tensor:
        return F.adaptive_max_pool2d(x, self.output_size)
