"""From instructions to Python.

Code is written on demand, starting from the checks and the writes, so work that nothing needs is
dropped. An elementwise formula gets no loop of its own: it is computed inside the first loop that
needs it, and stored only if a later one needs it too.
"""

import math
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import replace

import numpy as np

from ..errors import CompileError
from .instructions import (
    Accumulate,
    Constant,
    Formula,
    Instruction,
    Join,
    Layout,
    MatrixProduct,
    RunningSum,
    View,
    is_packed,
    locate,
)
from .loops import INDENT, Loop, fill, is_atom, literal
from .memory import Field, Names, Record
from .trace import Trace

LONG_SUM = 256  # float32 sums longer than this are carried in float64


def is_elementwise(x: Instruction) -> bool:
    return isinstance(x, Formula) or (isinstance(x, View) and len(x.sources) == 2)


class Generator:
    """Writes the source of one step, and plans its memory."""

    def __init__(self, trace: Trace) -> None:
        self.trace = trace
        self.weights, self.scratch = Record("w"), Record("m")
        self.fields: dict[Instruction, Field] = {}
        self._code: list[str] = []
        self._locals = Names()
        self._ready: set[Instruction] = set()  # whose field has been filled in
        self._numbers: dict[Instruction, str] = {trace.lr: "lr"}  # single numbers, in variables
        self._users: dict[Instruction, list[Instruction | None]] = defaultdict(list)
        self._place_inputs()

        written = [new for group in trace.writes for _, new in group]
        self._order = self._survey([*trace.builder.checks, trace.loss, *written])
        self._place_inside_joins()
        self._load_batch()
        for ok in trace.builder.checks:
            self._check(ok)
        self._code.append(f"losses[step] = {self._number(trace.loss)}")
        self._write_all()
        body = "".join(f"{INDENT * 2}{line}".rstrip() + "\n" for line in self._code)
        self.source = f"{HEADER}{body}{INDENT}return len(losses)\n"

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
        self._ready.update(self.fields)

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
        for join in [x for x in reversed(self._order) if isinstance(x, Join)]:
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

    def _emit(self, title: str, lines: list[str]) -> None:
        self._code += ["", f"# {title}", *lines]

    def _load_batch(self) -> None:
        self._code.append("# this step's batch")
        for name, data in (("x", self.trace.x), ("y", self.trace.y)):
            if data.size:
                self._code.append(f"start = step * {data.size} % len({name})")
                self._code.append(f"for i in range({data.size}):")
                self._code.append(f"{INDENT}{self.fields[data]}[i] = {name}[u64(start + i)]")

    def _plan(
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
        position = self._order.__getitem__
        return sorted(inside, key=position), sorted(first, key=position)

    def _needs(self, x: Instruction) -> list[Instruction]:
        """What must be stored before x can be."""
        if is_elementwise(x) and x.shape:
            needs = self._plan(x.shape, [x])[1]
        elif isinstance(x, Accumulate):
            needs = self._plan(x.sources[0].shape, x.sources, is_total=True)[1]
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
        while needs := [x for x in self._plan(shape, roots)[1] if not self._is_ready(x)]:
            self._compute(needs)
        loop, inside = Loop(shape), self._plan(shape, roots)[0]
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

    def _write(self, x: Instruction) -> None:
        if isinstance(x, Formula) and not x.shape:
            text = fill(x.template, [self._number(source) for source in x.sources])
            self._numbers[x] = self._locals.new(x.name)
            self._code.append(f"{self._numbers[x]} = {text}")
            return
        if isinstance(x, View) and not x.shape and len(x.sources) == 2:
            place = f"{x.layout.offset} + {self._number(x.sources[1])}"
            self._code.append(f"{self._field(x)}[0] = {self._stored(x.sources[0])}[{place}]")
        elif is_elementwise(x):
            self._emit(_title(x), self._begin(x.shape, [x], x)[0].lines())
        elif isinstance(x, Accumulate):
            self._accumulate(x)
        elif isinstance(x, MatrixProduct):
            self._matrix_product(x)
        elif isinstance(x, Join):
            for i, (part, layout) in enumerate(zip(x.sources, x.layouts, strict=True)):
                if (x, i) not in self._in_place:
                    self._copy(part, self._field(x), layout)
        elif isinstance(x, RunningSum):
            self._running_sum(x)
        self._ready.add(x)

    def _copy(self, x: Instruction, field: Field, layout: Layout) -> None:
        loop = Loop(x.shape)
        loop.body.append(f"{loop.element(field, layout)} = {self._read(x, loop)}")
        self._emit(f"copy into {field}", loop.lines())

    def _accumulate(self, x: Accumulate) -> None:
        shape, field = x.sources[0].shape, self._field(x)
        loop, (term, *shift) = self._begin(shape, x.sources, x)
        if x.template.count("{1}") > 1 and not term.isidentifier():
            loop.body.append(f"{(name := self._locals.new('term'))} = {term}")
            term = name
        target = loop.element(field, x.layout, *shift)
        is_summed = [
            not stride for stride, n in zip(x.layout.strides, shape, strict=True) if n != 1
        ]
        totals = tuple(
            n if stride else 1 for stride, n in zip(x.layout.strides, shape, strict=True)
        )
        fills_all = x.layout == Layout.packed(totals) and math.prod(totals) == x.size
        if not shift and fills_all and is_summed == sorted(is_summed) and x.sources[0].size:
            # Each total is finished before the next begins, so it can be kept in a variable.
            is_long = (
                x.dtype.kind == "f" and x.sources[0].size > LONG_SUM * x.size and "+" in x.template
            )
            total, start = (
                self._locals.new(x.name),
                literal(x.initial, np.dtype(float) if is_long else x.dtype),
            )
            loop.body.append(f"{total} = {fill(x.template, [total, term])}")
            lines = loop.lines((f"{total} = {start}", f"{target} = {total}", x.layout))
        else:
            loop.before += [
                f"for i in range({x.size}):",
                f"{INDENT}{field}[i] = {literal(x.initial, x.dtype)}",
            ]
            loop.body.append(
                f"{target} = {fill(x.template, [target, term])}".replace(f"= {target} + ", "+= ")
            )
            lines = loop.lines()
        self._emit(_title(x), lines)

    def _running_sum(self, x: RunningSum) -> None:
        field, layout = self._field(x), Layout.packed(x.shape)
        self._copy(x.sources[0], field, layout)
        loop = Loop(tuple(max(n - (d == x.dim), 0) for d, n in enumerate(x.shape)))
        ahead = replace(layout, offset=layout.strides[x.dim])
        loop.body.append(f"{loop.element(field, ahead)} += {loop.element(field, layout)}")
        self._emit(_title(x), loop.lines())

    def _matrix_product(self, x: MatrixProduct) -> None:
        loop = Loop(x.shape[:-2])
        (a, a_t), (b, b_t), (out, _), *bias = (
            self._matrix(m, loop) for m in (*x.sources[:2], x, *x.sources[2:])
        )
        if x.is_small:
            loop.body.append(
                f"a{a_t[1:]}_b{b_t[1:]}({a}, {b}, {out}, {bias[0][0] if bias else None})"
            )
        else:
            loop.body.append(f"np.dot({a}{a_t}, {b}{b_t}, {out})")
        self._emit(_title(x), loop.lines())

    def _matrix(self, x: Instruction, loop: Loop) -> tuple[str, str]:
        """The current matrix of a batch, as it is stored; and ".T" if that is its transpose."""
        base, layout = locate(x)
        field = self._stored(base) if base in self._numbers else self._field(base)
        flipped = layout.strides[-2:] != Layout.packed(x.shape[-2:]).strides
        shape = x.shape[:-3:-1] if flipped else x.shape[-2:]
        batch = Layout(0, tuple(stride // math.prod(shape) for stride in layout.strides[:-2]))
        count = 1 + sum(step * (n - 1) for step, n in zip(batch.strides, loop.shape, strict=True))
        matrix = field.reshaped(layout.offset, (count, *shape) if count > 1 else shape)
        return loop.element(matrix, batch) if count > 1 else str(matrix), ".T" * flipped

    def _check(self, ok: Instruction) -> None:
        loop, (holds,) = self._begin(ok.shape, [ok], None)
        if ok.shape:
            loop.before.append("ok = True")
            loop.body.append(fill("ok &= {0}", [holds]))
        lines = [*loop.lines(), f"if not {'ok' if ok.shape else holds}:", f"{INDENT}return step"]
        self._emit(f"check: {ok.name}. If it fails, this step is left to the eager engine", lines)

    def _write_all(self) -> None:
        """Overwrite the weights, once everything that reads the old ones has been computed."""
        updates = [
            group
            for group in self.trace.writes
            if group[0][0] in [p.flat for p in self.trace.packs]
        ]
        others = [write for group in self.trace.writes if group not in updates for write in group]
        self._compute(new for _, new in others)
        for group in updates:
            self._compute(self._plan(group[0][0].shape, [new for _, new in group])[1])
        for group in updates:
            shape, targets = group[0][0].shape, {old for old, _ in group}
            if any(isinstance(x, View) and x.sources[0] in targets for x in self._order):
                self._compute(new for _, new in group)  # it reads its neighbours: finish, then copy
            if any(new.shape != shape for _, new in group):
                raise CompileError("the optimizer's update must keep the shapes of its arrays")
            loop, values = self._begin(shape, [new for _, new in group], None)
            names = [self._locals.new(f"new_{old.name}") for old, _ in group]
            loop.body += [f"{name} = {value}" for name, value in zip(names, values, strict=True)]
            loop.body += [
                f"{loop.element(self.fields[old], Layout.packed(shape))} = {name}"
                for (old, _), name in zip(group, names, strict=True)
            ]
            self._emit("the optimizer's update", loop.lines())
        for old, new in others:
            self._copy(new, self.fields[old], Layout.packed(old.shape))


def _as_value(element: str, x: Instruction) -> str:
    """A boolean is stored as a byte."""
    return f"{element} != 0" if x.dtype.kind == "b" else element


def _title(x: Instruction) -> str:
    return f"{Names().new(x.name, numbered=False)}, {x.dtype} of shape {x.shape}"


HEADER = '''\
def train(weights, scratch, x, y, losses, lr):
    """Go round the batches in x and y, a step for each of the losses. Return the steps taken."""
    w, m = weights[0], scratch[0]
    for step in range(len(losses)):
'''
