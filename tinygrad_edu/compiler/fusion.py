"""Deciding what is computed in which loop.

Code is written on demand. An elementwise formula gets no loop of its own: it is computed inside the
first loop that needs it, and stored only if a later one needs it too.
"""

from collections.abc import Iterable, Sequence

from .instructions import (
    Accumulate,
    Constant,
    Formula,
    Instruction,
    Layout,
    View,
    locate,
)
from .loops import Loop, fill, is_atom, literal
from .memory import Field, Names
from .plan import Plan
from .trace import Trace


def is_elementwise(x: Instruction) -> bool:
    return isinstance(x, Formula) or (isinstance(x, View) and len(x.sources) == 2)


class Fusion(Plan):
    """Keeps track of what has been computed so far, and writes the code to get the rest."""

    def __init__(self, trace: Trace) -> None:
        super().__init__(trace)
        self._code: list[str] = []
        self._locals = Names()
        self._ready = set(self._inputs)  # the instructions whose field has been filled in
        self._numbers: dict[Instruction, str] = {trace.lr: "lr"}  # single numbers, in variables

    def _write(self, x: Instruction) -> None:
        """Write the code for x, all that it needs being ready."""
        raise NotImplementedError

    def _inside_and_before(
        self, shape: tuple[int, ...], roots: Iterable[Instruction], is_total: bool = False
    ) -> tuple[list[Instruction], list[Instruction]]:
        """For a loop over these roots: what can be computed inside it, and what must come first."""
        inside, first, stack = set(), set(), list(roots)
        while stack:
            x = stack.pop()
            if x in inside or x in self._numbers or (isinstance(x, Constant) and not x.shape):
                continue
            fits = is_elementwise(x) and x.shape == shape and x not in self._ready and shape
            # A running total would keep a costly function from working on several numbers at once.
            if fits and not (is_total and x.name in ("exp", "tanh")):
                inside.add(x)
                if isinstance(x, View):
                    first.add(x.sources[0])
                stack += x.sources[isinstance(x, View) :]
            else:
                first.add(x)
        position = self.order.__getitem__
        return sorted(inside, key=position), sorted(first, key=position)

    def _needs(self, x: Instruction) -> list[Instruction]:
        """What must be stored before x can be."""
        if is_elementwise(x) and x.shape:
            needs = self._inside_and_before(x.shape, [x])[1]
        elif isinstance(x, Accumulate):
            needs = self._inside_and_before(x.sources[0].shape, x.sources, is_total=True)[1]
        else:
            needs = list(x.sources)
        return [source for source in needs if not self._is_ready(source)]

    def _is_ready(self, x: Instruction) -> bool:
        return x in self._ready or x in self._numbers

    def _compute(self, goals: Iterable[Instruction]) -> None:
        """Write the code for these, and first for all that they need. A stack allows any depth."""
        stack = list(goals)[::-1]
        while stack:
            x = stack[-1]
            if self._is_ready(x):
                stack.pop()
            elif needs := self._needs(x):
                stack += reversed(needs)
            else:
                self._write(stack.pop())

    def _stored(self, x: Instruction) -> Field:
        """The field of an array that has been computed."""
        if x not in self._ready:  # a single number, in a variable
            self._code.append(f"{self._field(x)}[0] = {self._numbers[x]}")
            self._ready.add(x)
        return self._field(x)

    def _number(self, x: Instruction) -> str:
        """A variable that holds x, which has one element, or the same one everywhere."""
        if isinstance(x, Constant):
            return literal(x.values.item(), x.dtype)
        if x not in self._numbers:
            self._compute([x])
        if x not in self._numbers:
            base, layout = locate(x)
            if base in self._numbers or (isinstance(base, Constant) and base.size == 1):
                return self._number(base)
            element = _as_value(f"{self._field(base)}[{layout.offset}]", x)
            self._numbers[x] = self._locals.new(base.name)
            self._code.append(f"{self._numbers[x]} = {element}")
        return self._numbers[x]

    def _read(self, x: Instruction, loop: Loop) -> str:
        base, layout = locate(x)
        if x.size and not any(layout.strides):
            return self._number(x)
        return _as_value(loop.element(self._stored(base), layout), x)

    def _begin(
        self, shape: tuple[int, ...], roots: Sequence[Instruction], user: Instruction | None
    ) -> tuple[Loop, list[str]]:
        """Start a loop that computes the roots for `user`. Return it, and their expressions."""
        while needs := [
            x for x in self._inside_and_before(shape, roots)[1] if not self._is_ready(x)
        ]:
            self._compute(needs)
        loop, inside = Loop(shape), self._inside_and_before(shape, roots)[0]
        known: dict[Instruction, str] = {}

        def value(x: Instruction, times: int = 1) -> str:
            text = known[x] if x in known else self._read(x, loop)
            if times > 1 and not text.isidentifier() and (x.shape or not is_atom(text)):
                known[x] = self._locals.new(locate(x)[0].name)
                loop.body.append(f"{known[x]} = {text}")
                return known[x]
            return text

        for x in inside:
            if isinstance(x, View):
                base, shift = x.sources
                known[x] = _as_value(loop.element(self._stored(base), x.layout, value(shift)), x)
            elif isinstance(x, Formula):
                uses = [x.template.count(f"{{{i}}}") for i in range(len(x.sources))]
                known[x] = fill(x.template, list(map(value, x.sources, uses)))
            later = [u for u in self._users[x] if u not in inside]
            if x in roots and user in later:
                later.remove(user)
            wanted_later = bool(later) or x is user
            if len(self._users[x]) > 1 or len(known[x]) > 70:
                value(x, times=2)
            if wanted_later:
                loop.body.append(
                    f"{loop.element(self._field(x), Layout.packed(shape))} = {known[x]}"
                )
                self._ready.add(x)
        return loop, [value(x) for x in roots]


def _as_value(element: str, x: Instruction) -> str:
    """A boolean is stored as a byte."""
    return f"{element} != 0" if x.dtype.kind == "b" else element
