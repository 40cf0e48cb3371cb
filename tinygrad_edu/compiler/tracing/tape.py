"""One call's way through the tree of entries, and the arrays and numbers that it brings along.

Every number and array that meets a tracer is an input, so a new one changes no code.
"""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from ...engine.operands import blame_shapes
from ...errors import CompileError
from ...ops import Op, checks, indexing, powers
from ...ops.arrays import NUMBERS, Array, Wrapper, as_array, unwrap
from ...ops.op import Options, within_int64
from ...ops.quiet import quietly
from .entries import Entry, evaluate, needed_by
from .forms import Form, form_of, prepared, result_form
from .tracer import Recorder, Tracer, in_range

MOST_OPS = 100_000
_INDEXING = {indexing.index: 1, indexing.scatter_add: 1, indexing.put: 2}  # where the arrays start
_MASK = "a boolean mask as an index, which decides the result's shape,"


class Tape(Recorder):
    """`doubts` are the expectations that have failed on some earlier call."""

    has_looked = has_custom_ops = False

    def __init__(self, root: Entry, doubts: set[str]) -> None:
        self.last, self.doubts, self.tracers = root, doubts, []
        self.inputs: dict[Entry, Array] = {}

    def _follow(self, key: object) -> Entry | None:
        for entry in self.last.following:
            if entry.key == key:
                self.last = entry
                return entry
        if self.last.depth >= MOST_OPS:
            raise CompileError(f"a call of more than {MOST_OPS:,} ops is too long to compile")
        return None

    def _branch(self, *details: Any) -> Entry:
        entry = Entry(self.last, *details)
        self.last.following.append(entry)
        self.last = entry
        return entry

    def input(self, array: Array, is_steady: bool = False, is_number: bool = False) -> Tracer:
        """The machine code will read the array where it is, if it can."""
        strides = None if array.flags.c_contiguous else array.strides
        if strides or not array.dtype.isnative:
            array = array.astype(array.dtype.newbyteorder("="), "C")
        key = array.shape, array.dtype, strides, is_number, is_steady
        if (entry := self._follow(key)) is None:
            entry = self._branch(key, Form(*key[:4]))
            entry.is_steady = is_steady
        self.inputs[entry] = array
        return Tracer(self, entry, entry.form)

    def traced(self, x: Any) -> Tracer:
        """A tracer for a number, or for an array as it is now."""
        if type(x) is Tracer:
            return x if x.raw is None else self.traced(x.raw)
        if type(x) in NUMBERS:
            return self.input(np.array(within_int64(x)), True, True)
        return self.input(np.array(as_array(x), order="C"), True)

    def operands(self, op: Op, given: Sequence[Any]) -> list[Any]:
        """Tracers, except for the few operands that decide what kind of work there is."""
        found = []
        for i, x in enumerate(given):
            if i >= _INDEXING.get(op, 99) and x.dtype == bool:
                x = np.array(x.numbers(_MASK) if type(x) is Tracer else x)
            elif op is powers.power and i and type(x) in NUMBERS and 2 * x in range(-8, 9):
                pass
            elif type(x) is not Tracer or x.raw is not None:
                x = self.traced(x)
            found.append(x)
        return found

    def record(self, op: Op, operands: Sequence[Any], options: Options) -> Any:
        if not op.builtin:
            return self._inline(op, operands, options)
        if op is checks.all_below:
            (x,), limit = operands, options["limit"]
            return x.dtype == np.int64 and self.expect("labels", lambda: in_range(x, limit=limit))
        if op is checks.require:  # when it fails, the eager engine finds the words
            return self.expect("", lambda: operands[0])
        return self.write(op, self.operands(op, operands), options)

    def write(self, op: Op, operands: list[Any], options: Options, mark: object = None) -> Tracer:
        """Put a call on the tape. `mark` is anything else that the rest of the tape depends on."""
        sources = [x.entry if type(x) is Tracer else _as_key(x) for x in operands]
        settings = options and {k: x.entry if type(x) is Tracer else x for k, x in options.items()}
        key = op, sources, settings, mark
        if (entry := self._follow(key)) is None:
            if not mark and self._is_moving_slice(op, sources):
                self.has_looked, whole = True, self.inputs[sources[0]]
                result = self.input(np.array(op(whole, **options)), sources[0].is_steady)
                result.be_view_of(operands[0], op, options)
                return result
            forms = list(map(form_of, operands))
            try:
                form = result_form(op, forms, {k: form_of(x) for k, x in options.items()})
            except ValueError as error:
                blame_shapes(op, forms, error)
            arguments = [getattr(x, "entry", x) for x in operands]
            entry = self._branch(key, form, op, arguments, dict(settings))
        result = Tracer(self, entry, entry.form)
        if entry.form.is_view:
            result.be_view_of(operands[0], op, options)
        return result

    def _is_moving_slice(self, op: Op, sources: list[Any]) -> bool:
        """Whether this is data[i : i + 32] with a new i. Then the slice had better be an input."""
        is_slice = op is indexing.index and len(sources) == 1 and sources[0] in self.inputs
        return is_slice and any(x.op is op for x in self.last.following)

    def _inline(self, op: Op, operands: Sequence[Any], options: Options) -> Any:
        """A user's op is whatever its Python does this time."""
        self.has_custom_ops = True
        own = [x if type(x) in NUMBERS else self.traced(x).copy() for x in prepared(op, operands)]
        try:
            out = unwrap(quietly(op.forward)(*own, **options))
        except (CompileError, TypeError, AttributeError) as error:
            raise CompileError(f"the op {op.name!r} cannot be compiled: {error}") from error
        return self.traced(out if isinstance(out, Wrapper) else as_array(out)).copy()

    def expect(self, what: str, condition: Callable[[], Any]) -> bool:
        """Take a condition for true, and have the machine code check; unless it has been false."""
        if what and what in self.doubts:
            return False
        self.write(checks.require, [self.traced(condition()), 0], {"complaint": what})
        return True

    def numbers(self, tracer: Tracer, purpose: str) -> Any:
        if not tracer.entry.is_steady:
            return super().numbers(tracer, purpose)
        self.has_looked = True
        return self.values([tracer.entry])[0]

    @quietly
    def values(self, wanted: Sequence[Entry]) -> list[Any]:
        """Work some entries out with NumPy."""

        def given(x: Entry) -> Any:
            return self.inputs[x].item() if x.form.is_number else self.inputs[x].copy()

        found = evaluate(needed_by(wanted, self.last), given)
        return [found[x] if x.form.is_number else np.array(found[x]) for x in wanted]


def _as_key(constant: Any) -> Any:
    return constant if type(constant) in NUMBERS else (constant.shape, constant.tobytes())
