"""Layers, activations and losses."""

from . import functional, scalar
from .activations import (
    ELU,
    GELU,
    LeakyReLU,
    LogSoftmax,
    Maxout,
    ReLU,
    Sigmoid,
    Sign,
    Softmax,
    Softplus,
    Step,
    Tanh,
)
from .convolution import Conv2d, MaxPool2d
from .layers import Dropout, Embedding, Flatten, Identity, Linear, Sequential
from .module import Module, Parameter
from .normalization import BatchNorm1d, LayerNorm
from .recurrent import RNN

__all__ = [
    "ELU",
    "GELU",
    "RNN",
    "BatchNorm1d",
    "Conv2d",
    "Dropout",
    "Embedding",
    "Flatten",
    "Identity",
    "LayerNorm",
    "LeakyReLU",
    "Linear",
    "LogSoftmax",
    "MaxPool2d",
    "Maxout",
    "Module",
    "Parameter",
    "ReLU",
    "Sequential",
    "Sigmoid",
    "Sign",
    "Softmax",
    "Softplus",
    "Step",
    "Tanh",
    "functional",
    "scalar",
]
