"""For a while, something other than the engine may decide what ops and writes on tensors mean."""

from contextvars import ContextVar
from typing import Any, Protocol

from ..ops import Op
from ..ops.op import Options


class Interpreter(Protocol):
    def apply(self, op: Op, given: tuple[Any, ...], options: Options) -> Any:
        """The result of an op on tensors, or None to leave it to the engine."""

    def meet(self, tensor: Any) -> None:
        """The tensor is about to be changed or handed out, or has been made from a wrapper."""

    def note(self, attributes: dict[str, Any], name: str) -> None:
        """An attribute of a module, an optimizer or a generator is about to be assigned to."""

    def source(self, generator: Any) -> Any:
        """What to draw random numbers from."""

    def step(self, optimizer: Any, active: list[Any]) -> None:
        """Take the optimizer's step."""


interpreter: ContextVar[Interpreter | None] = ContextVar("interpreter", default=None)
interpreting = interpreter.get


def announce(tensor: Any) -> None:
    if (other := interpreting()) is not None:
        other.meet(tensor)


def note(owner: object, name: str) -> None:
    if (other := interpreting()) is not None:
        other.note(vars(owner), name)
