"""Layers, activations and losses as plain functions, by convention imported as `F`."""

from .activations import (
    elu,
    gelu,
    leaky_relu,
    log_softmax,
    relu,
    sigmoid,
    sign,
    softmax,
    softplus,
    step,
    tanh,
)
from .class_losses import cross_entropy, nll_loss
from .layers import batch_norm, dropout, embedding, layer_norm, linear, one_hot
from .losses import (
    binary_cross_entropy,
    binary_cross_entropy_with_logits,
    gaussian_nll_loss,
    hinge_loss,
    huber_loss,
    l1_loss,
    mse_loss,
    perceptron_loss,
    zero_one_loss,
)
from .windows import conv2d, max_pool2d

__all__ = [
    "batch_norm",
    "binary_cross_entropy",
    "binary_cross_entropy_with_logits",
    "conv2d",
    "cross_entropy",
    "dropout",
    "elu",
    "embedding",
    "gaussian_nll_loss",
    "gelu",
    "hinge_loss",
    "huber_loss",
    "l1_loss",
    "layer_norm",
    "leaky_relu",
    "linear",
    "log_softmax",
    "max_pool2d",
    "mse_loss",
    "nll_loss",
    "one_hot",
    "perceptron_loss",
    "relu",
    "sigmoid",
    "sign",
    "softmax",
    "softplus",
    "step",
    "tanh",
    "zero_one_loss",
]
