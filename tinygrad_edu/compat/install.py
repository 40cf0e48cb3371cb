"""Giving those names to the package, to Tensor and to the layers."""

import math
import sys
from functools import partial
from operator import attrgetter
from typing import Any

import numpy as np

from .. import nn, optim
from ..engine.tensor import Tensor
from ..engine.value import Value
from . import aliases, autograd, devices, in_place, missing

NAMES: dict[str, Any] = aliases.SHARED | aliases.FUNCTIONS
NAMES |= {name: getattr(devices, name) for name in ("device", "cuda", "mps", "xpu", "accelerator")}
NAMES |= {"backends": devices.backends, "autograd": autograd, "uint8": np.uint8}
NAMES |= {"pi": math.pi, "e": math.e, "inf": math.inf, "nan": math.nan}
sys.modules["tinygrad_edu.autograd"] = autograd

METHODS: dict[str, Any] = aliases.SHARED | aliases.METHODS | in_place.METHODS
METHODS |= {"device": devices.device(), "is_cuda": False, "is_xpu": False}
METHODS |= {"grad_fn": property(attrgetter("op"))}
METHODS |= {name: missing.Missing(name) for name in missing.METHODS.split()}
for _name, _method in METHODS.items():
    setattr(Tensor, _name, _method)

_kinds: Any = Tensor, nn.Module
for _kind in _kinds:
    _kind.to, _kind.cpu, _kind.cuda = devices.to_anything(_kind.to), lambda x: x, devices.no_gpu
_kinds[1].float = lambda module: module.to(np.float32)
_kinds[1].double = lambda module: module.to(np.float64)

for _kind in {base for name in nn.__all__ for base in getattr(vars(nn)[name], "__mro__", ())}:
    if "dtype" in (getattr(vars(_kind).get("__init__"), "__kwdefaults__", None) or ()):
        _kind.__init__ = devices.taking_device(_kind.__init__)
vars(nn)["parallel"] = devices.parallel

# micrograd's own drawing code reads these two.
_SIGNS = {"add": "+", "sub": "-", "mul": "*", "div": "/", "pow": "**", "relu": "ReLU"}
_GRAPH = {
    "_prev": lambda x: set(x.inputs) - {None} if x.op else set(),
    "_op": lambda x: _SIGNS.get(x.op.name, x.op.name) if x.op else "",
}
for _name, _method in _GRAPH.items():
    setattr(Value, _name, property(_method))

# Some programs import this, and use it only if they are asked to.
devices.module("onnx", __getattr__=lambda name: missing.complain("tinygrad_edu", ["save"], "onnx"))

for _module in (nn, nn.functional, nn.init, nn.utils, optim, autograd):
    _owner = f"module {_module.__name__!r}"
    vars(_module)["__getattr__"] = partial(missing.complain, _owner, _module.__all__)
