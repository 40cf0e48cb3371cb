"""This is a first course, and not all of PyTorch. A name that is not here says what is."""

from collections.abc import Iterable
from typing import Any, NoReturn

_INSTEAD = {
    "Conv1d": "Conv2d with a kernel of (1, k), on x.unsqueeze(2)",
    "MaxPool1d": "MaxPool2d with a kernel of (1, k), on x.unsqueeze(2)",
    "DataParallel": "the module itself",
    "GroupNorm": "LayerNorm",
    "InstanceNorm2d": "BatchNorm2d",
    "ParameterList": "a plain list, which `parameters()` looks inside",
    "ParameterDict": "a plain dict, which `parameters()` looks inside",
    "autocast": "model.to(tg.float32)",
    "distributions": "tg.multinomial, tg.randn and F.log_softmax",
    "func": "tg.grad, tg.jvp, tg.jacobian and tg.hessian",
    "jit": "tg.compile",
    "linalg": "tg.norm, or numpy.linalg on .data",
    "modules": "the layers in nn itself",
    "onnx": "tg.save",
    "register_hook": ".grad, which every node keeps",
    "serialization": "tg.save(model.state_dict(), path)",
    "set_default_dtype": "model.to(tg.float32), and dtype=",
    "vmap": "a batch dimension",
    **dict.fromkeys(["half", "float16", "bfloat16"], "float32"),
}

# Asking a Tensor for any name at all would slow down every other, so these are listed.
METHODS = """acos addmm argwhere asin atan baddbmm bfloat16 byte cholesky cosh cross cumprod
det detach_ diagonal dist fmod half index_add index_add_ index_copy_ index_fill_ inverse
kthvalue logical_and logical_not logical_or masked_select median mode movedim nan_to_num
nanmean pin_memory quantile random_ register_hook remainder resize_ scatter_add scatter_add_
select share_memory_ short sinh stride swapaxes t_ take tile to_sparse trace transpose_ trunc
unflatten unfold"""


def complain(owner: str, names: Iterable[str], name: str) -> NoReturn:
    message = f"{owner} has no attribute {name!r}"
    if name[0] != "_":
        from difflib import get_close_matches

        nearest = get_close_matches(name, [x for x in names if x[0] != "_" and x != name], 1, 0)
        message += (
            ". If that is PyTorch's, it is not among those of a first course that are here. The "
            f"nearest thing is {_INSTEAD.get(name) or nearest[0]}"
        )
    raise AttributeError(message)


class Missing:
    """In place of a method of PyTorch's."""

    def __init__(self, name: str) -> None:
        self.name = name

    def __get__(self, instance: object, owner: Any) -> NoReturn:
        complain(owner.__name__, set(dir(owner)) - set(METHODS.split()), self.name)
