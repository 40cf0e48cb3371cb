"""Which instructions a step needs, and where each one's array is kept."""

from collections import defaultdict

from .instructions import (
    Instruction,
    Join,
    Layout,
    is_packed,
    locate,
)
from .memory import Field, Record
from .trace import Trace


class Plan:
    """The instructions that the checks, the loss and the writes depend on. The rest are dropped."""

    def __init__(self, trace: Trace) -> None:
        self.trace = trace
        self.weights, self.scratch = Record("w"), Record("m")
        self.fields: dict[Instruction, Field] = {}
        self._users: dict[Instruction, list[Instruction | None]] = defaultdict(list)
        self._place_inputs()
        self._inputs = set(self.fields)
        written = [new for group in trace.writes for _, new in group]
        self.order = self._survey([*trace.builder.checks, trace.loss, *written])
        self._place_inside_joins()

    def _place_inputs(self) -> None:
        trace = self.trace
        for pack in trace.packs:
            for x in (pack.flat, *pack.state.values(), pack.steps):
                self.fields[x] = self.weights.add(x, numbered=False)
            offset = 0
            for x in (trace.tensors[parameter] for parameter in pack.parameters):
                self.fields[x] = self.fields[pack.flat].part(
                    x.name, offset, (x.size,), numbered=False
                )
                offset += x.size
        for x in trace.tensors.values():
            if x not in self.fields:
                self.fields[x] = self.weights.add(x, numbered=False)
        for x in (trace.x, trace.y, *[draw.instruction for draw in trace.draws]):
            self.fields[x] = self.scratch.add(x, numbered=False)

    def _survey(self, roots: list[Instruction]) -> dict[Instruction, int]:
        """Find every needed instruction's users, and number them all, each after its sources."""
        order: dict[Instruction, int] = {}
        for root in roots:
            self._users[root].append(None)
            stack = [root]
            while stack:
                waiting = [source for source in stack[-1].sources if source not in order]
                if waiting:
                    stack += reversed(waiting)
                elif (x := stack.pop()) not in order:
                    order[x] = len(order)
                    for source in x.sources:
                        self._users[source].append(x)
        return order

    def _place_inside_joins(self) -> None:
        """Compute a part where it is wanted, as each layer's gradient is, instead of copying it."""
        self._in_place: set[tuple[Instruction, int]] = set()
        for join in [x for x in reversed(self.order) if isinstance(x, Join)]:
            for i, (part, layout) in enumerate(zip(join.sources, join.layouts, strict=True)):
                base = locate(part)[0]
                fits = layout.tidied(part.shape) == Layout.packed(part.shape, layout.offset)
                whole = is_packed(part) and base.size == part.size > 0
                if fits and whole and base.sources and base.shape and base not in self.fields:
                    self.fields[base] = self._field(join).part(
                        base.name, layout.offset, (base.size,)
                    )
                    self._in_place.add((join, i))

    def _field(self, x: Instruction) -> Field:
        if x not in self.fields:
            self.fields[x] = self.scratch.add(x)
        return self.fields[x]
