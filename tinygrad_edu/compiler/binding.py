"""A program, together with the arrays that it is to run on."""

from collections.abc import Callable, Collection, Sequence
from itertools import starmap
from typing import Any

import numpy as np

from ..ops.arrays import Array
from .guard import Guard
from .native import driver
from .program import Program
from .tracing.ending import Effect
from .tracing.session import Session, draw, rewind


class Binding:
    """The first inputs are the call's arguments. The rest stay, as long as `guard` holds."""

    guard: Guard
    result_of: Callable[[list[Array]], Any]
    mark: object = None  # if the user's Python must be checked, where it got to

    def __init__(
        self, program: Program, session: Session, scratch: Array, effects: list[Effect]
    ) -> None:
        self.program, self.doubts, self.effects = program, session.doubts, [*enumerate(effects)]
        self.repeats = np.array([1, 0, *[driver.SCRATCH, 0, 1] * 3], np.int64)
        self.slots = [
            program.table,
            driver.mailbox,
            self.repeats,
            scratch,
            *session.inputs.values(),
        ]
        self._outputs = slice(len(self.slots), len(self.slots) + len(program.outputs))
        self.slots += [scratch] * len(program.outputs) + program.constants
        slot = {entry: i for i, entry in enumerate(session.inputs, driver.FIRST_INPUT)}
        self.draws: list[Any] = [(slot[entry], *details) for entry, *details in session.draws]
        self.rates = session.rates
        self._run = driver.run_with_help if program.is_shared else driver.runner()

    def give(self, inputs: Collection[Array]) -> None:
        """Put in new first inputs, and today's learning rates."""
        for _, group, rate in self.rates:
            rate[()] = group["lr"]
        self.slots[driver.FIRST_INPUT : driver.FIRST_INPUT + len(inputs)] = inputs

    def run(self, times: int = 1) -> int:
        """Return how many runs passed their checks. One that fails has changed nothing."""
        passed = self._run(self.slots)
        if passed < times:
            self.doubts.add(self.program.doubts[self.repeats[1]])
        return passed

    def outputs(self) -> list[Array] | None:
        arrays = self.slots[self._outputs] = [*starmap(np.empty, self.program.outputs)]
        if not self.run():
            return None
        for i, effect in self.effects:
            effect(arrays[i])
        return arrays

    def repeat(self, arguments: Sequence[Array]) -> list[Array] | None:
        """Run once, on new arguments and new random numbers."""
        self.give([*map(np.ascontiguousarray, arguments)])
        states: dict[Any, Any] = {}
        for slot, *details in self.draws:
            self.slots[slot] = draw(states, *details)
        if (arrays := self.outputs()) is None:
            rewind(states)
        return arrays

    def burst(self, data: Sequence[Array], period: int, losses: Array, rows: int) -> int:
        """Run once for each of `losses`, moving on by so many rows of the data each time."""
        moves = [(driver.FIRST_INPUT + i, x[:rows].nbytes, period) for i, x in enumerate(data)]
        once, self.slots[self._outputs] = self.repeats.copy(), [losses]
        self.give(data)
        try:
            self.repeats[:] = len(losses), 0, *moves[0], *moves[1], self._outputs.start, 8, 2**62
            return self.run(len(losses))
        finally:
            self.repeats[:] = once
