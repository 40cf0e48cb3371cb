"""Everything is on the CPU. A program may say so, and may ask whether there is anything else."""

import sys
from collections.abc import Callable
from functools import wraps
from types import ModuleType
from typing import Any, NoReturn

from ..engine.operands import check_device


class device(str):
    """The CPU. Asking for any other device is an error.

    >>> device("cpu")
    device(type='cpu')
    """

    type, index = "cpu", None  # type: ignore[assignment]

    def __new__(cls, type: str = "cpu", index: int | None = None) -> "device":
        check_device(type)
        return super().__new__(cls, "cpu")

    def __repr__(self) -> str:
        return "device(type='cpu')"


def no_gpu(*arguments: Any, **options: Any) -> NoReturn:  # type: ignore[misc]
    """An error, since there is no GPU."""
    check_device("cuda")


def to_anything(to_dtype: Callable[[Any, Any], Any]) -> Callable[..., Any]:
    """Let `to` take a device too, or a tensor whose dtype is wanted."""

    def to(
        self: Any, *wanted: Any, device: Any = None, dtype: Any = None, non_blocking: bool = False
    ) -> Any:
        check_device(device)
        for x in wanted:
            if isinstance(x, int) or (isinstance(x, str) and x.startswith(_DEVICES)):
                check_device(x)
            elif x is not None:
                dtype = x.dtype if hasattr(x, "requires_grad") else x
        return self if dtype is None else to_dtype(self, dtype)

    to.__doc__ = to_dtype.__doc__
    return to


_DEVICES = ("cpu", "cuda", "mps", "xpu", "meta")


def taking_device(make: Callable[..., None]) -> Callable[..., None]:
    """PyTorch's layers end with the arguments `device` and `dtype`."""
    count = make.__code__.co_argcount

    @wraps(make)
    def on_the_cpu(*arguments: Any, **options: Any) -> None:
        last = arguments[count:]
        options |= dict(zip(("device", "dtype")[: len(last)], last, strict=True))
        check_device(options.pop("device", None))
        make(*arguments[:count], **options)

    return on_the_cpu


def module(name: str, **contents: Any) -> ModuleType:
    """A small module that can be imported from the package."""
    made = ModuleType(f"tinygrad_edu.{name}")
    vars(made).update(contents, __path__=[])
    sys.modules[made.__name__] = made
    return made


def _nothing(*arguments: Any, **options: Any) -> None:
    """There is no such device, so there is nothing to do."""


def _absent(name: str, **more: Any) -> ModuleType:
    idle = dict.fromkeys(["manual_seed", "manual_seed_all", "synchronize", "empty_cache"], _nothing)
    return module(name, is_available=lambda: False, device_count=lambda: 0, **idle, **more)


cuda, mps, xpu = map(_absent, ["cuda", "mps", "xpu"])
accelerator = _absent("accelerator", current_accelerator=_nothing)
backends = module(
    "backends",
    mps=_absent("backends.mps", is_built=lambda: False),
    cudnn=_absent("backends.cudnn", benchmark=False, deterministic=True, enabled=False),
)
parallel = module("nn.parallel", data_parallel=no_gpu)
