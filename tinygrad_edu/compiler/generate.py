"""From instructions to Python: the code for each kind, and the step around them."""

import math
from dataclasses import replace

import numpy as np

from ..errors import CompileError
from .fusion import Fusion, is_elementwise
from .instructions import (
    Accumulate,
    Formula,
    Instruction,
    Join,
    Layout,
    MatrixProduct,
    RunningSum,
    View,
    locate,
)
from .loops import INDENT, Loop, fill, literal
from .memory import Field, Names
from .trace import Trace

LONG_SUM = 256  # float32 sums longer than this are carried in float64


class SourceWriter(Fusion):
    """Writes the source of one step."""

    def __init__(self, trace: Trace) -> None:
        super().__init__(trace)
        self._load_batch()
        for ok in trace.builder.checks:
            self._check(ok)
        self._code.append(f"losses[step] = {self._number(trace.loss)}")
        self._write_all()
        body = "".join(f"{INDENT * 2}{line}".rstrip() + "\n" for line in self._code)
        self.source = f"{HEADER}{body}{INDENT}return len(losses)\n"

    def _emit(self, title: str, lines: list[str]) -> None:
        self._code += ["", f"# {title}", *lines]

    def _load_batch(self) -> None:
        self._code.append("# this step's batch")
        for name, data in (("x", self.trace.x), ("y", self.trace.y)):
            if data.size:
                self._code.append(f"start = step * {data.size} % len({name})")
                self._code.append(f"for i in range({data.size}):")
                self._code.append(f"{INDENT}{self.fields[data]}[i] = {name}[u64(start + i)]")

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
            self._compute(self._inside_and_before(group[0][0].shape, [new for _, new in group])[1])
        for group in updates:
            shape, targets = group[0][0].shape, {old for old, _ in group}
            if any(isinstance(x, View) and x.sources[0] in targets for x in self.order):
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


def _title(x: Instruction) -> str:
    return f"{Names().new(x.name, numbered=False)}, {x.dtype} of shape {x.shape}"


HEADER = '''\
def train(weights, scratch, x, y, losses, lr):
    """Go round the batches in x and y, a step for each of the losses. Return the steps taken."""
    w, m = weights[0], scratch[0]
    for step in range(len(losses)):
'''
