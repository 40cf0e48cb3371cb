"""Functions that are called before or after a module, to look at its numbers or change them."""

from collections.abc import Callable
from typing import Any, Self


class Hook:
    """It stays on its module until `remove()`, or the end of a `with` block."""

    def __init__(self, module: Any, function: Callable[..., Any], is_early: bool) -> None:
        self.module, self.function, self.is_early = module, function, is_early
        module._hooks = (*module._hooks, self)

    def remove(self) -> None:
        self.module._hooks = tuple(hook for hook in self.module._hooks if hook is not self)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.remove()


def hooked(module: Any, inputs: tuple[Any, ...], options: dict[str, Any]) -> Any:
    for hook in module._hooks:
        if hook.is_early and (other := hook.function(module, inputs)) is not None:
            inputs = other if isinstance(other, tuple) else (other,)
    output = module.forward(*inputs, **options)
    for hook in module._hooks:
        if not hook.is_early and (other := hook.function(module, inputs, output)) is not None:
            output = other
    return output
