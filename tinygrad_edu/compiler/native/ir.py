"""Writing LLVM's language, in which every value is named once, and may be a short vector."""

import struct
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import DTypeLike


def type_of(dtype: np.dtype[Any]) -> str:
    if dtype.kind == "f":
        return "float" if dtype.itemsize == 4 else "double"
    return "i1" if dtype.kind == "b" else f"i{8 * dtype.itemsize}"


class Code:
    """The text of one function."""

    def __init__(self) -> None:
        self.lines, self.declarations, self._block = ["entry:"], set[str](), "entry"

    def module(self, header: str) -> str:
        return "\n".join([*sorted(self.declarations), f"define {header} {{", *self.lines, "}"])

    def do(self, text: str) -> None:
        self.lines.append(text)

    def let(self, text: str) -> str:
        """Add an instruction, and return its result's name."""
        self.do(f"%v{len(self.lines)} = {text}")
        return f"%v{len(self.lines) - 1}"

    def at(self, pointer: str, count: object, of: str = "i64") -> str:
        return self.let(f"getelementptr {of}, ptr {pointer}, i64 {count}") if count else pointer

    def read(self, pointer: str, count: object = 0, of: str = "i64") -> str:
        return self.let(f"load {of}, ptr {self.at(pointer, count)}")

    def _start(self, block: str) -> None:
        self.do(f"{block}:")
        self._block = block

    def label(self) -> str:
        """A place to jump back to."""
        block = f"here{len(self.lines)}"
        self.do(f"br label %{block}")
        self._start(block)
        return f"%{block}"

    @contextmanager
    def when(self, condition: str) -> Iterator[None]:
        """The body may end by returning or jumping."""
        then, after = f"then{len(self.lines)}", f"after{len(self.lines)}"
        self.do(f"br i1 {condition}, label %{then}, label %{after}")
        self._start(then)
        yield
        if not self.lines[-1].startswith(("ret ", "br ")):
            self.do(f"br label %{after}")
        self._start(after)

    @contextmanager
    def loop(self, start: object, stop: object, step: int = 1, carried: Any = ()) -> Iterator[str]:
        """It runs at least once. The body may replace the vectors in the list `carried`."""
        before, firsts = self._block, list(carried)
        top, place = self.label(), len(self.lines)
        index, *names = (self.let("") for _ in range(1 + len(firsts)))  # finished below
        for i, x in enumerate(firsts):
            carried[i] = Vector(self, names[i], x.dtype, x.width)
        yield index
        following = self.let(f"add nsw i64 {index}, {step}")
        choices = [(x.type, x.name, y.name) for x, y in zip(firsts, carried, strict=True)]
        for i, (kind, first, later) in enumerate([("i64", start, following), *choices]):
            self.lines[place + i] += f"phi {kind} [{first}, %{before}], [{later}, %{self._block}]"
        again = self.let(f"icmp slt i64 {following}, {stop}")
        self.do(f"br i1 {again}, label {top}, label {top}.end")
        self._start(f"{top[1:]}.end")

    def constant(self, number: Any, dtype: DTypeLike, width: int = 1) -> "Vector":
        value = np.array(number).astype(dtype)
        bits = "0x" + struct.pack(">d", value).hex() if value.dtype.kind == "f" else int(value)
        return Vector(self, f"splat ({type_of(value.dtype)} {bits})", value.dtype, width)


def _operator(*instructions: str, compares: bool = False) -> Callable[["Vector", Any], "Vector"]:
    """One instruction for floats, one for signed integers, and one for the others."""

    def method(x: "Vector", y: Any) -> "Vector":
        x, y = x.beside(y)
        instruction = instructions[{"f": 0, "i": 1}.get(x.dtype.kind, -1)]
        return x.then(f"{instruction} {x}, {y.name}", bool if compares else None)

    return method


@dataclass(eq=False)
class Vector:
    """Some numbers in a register. Computing with it writes the instructions."""

    code: Code
    name: str
    dtype: np.dtype[Any]
    width: int

    @property
    def type(self) -> str:
        return f"<{self.width} x {type_of(self.dtype)}>"

    @property
    def suffix(self) -> str:
        """Its type, as in the name of one of LLVM's functions."""
        return f"v{self.width}{type_of(self.dtype)}".replace("float", "f32").replace(
            "double", "f64"
        )

    def __str__(self) -> str:
        return f"{self.type} {self.name}"

    def then(self, text: str, dtype: DTypeLike | None = None, width: int = 0) -> "Vector":
        dtype = self.dtype if dtype is None else np.dtype(dtype)
        return Vector(self.code, self.code.let(text), dtype, width or self.width)

    def shuffled(self, lanes: Iterable[int], other: "Vector | None" = None) -> "Vector":
        """The given lanes. Those of `other` are numbered on from its own."""
        mask = [f"i32 {lane}" for lane in lanes]
        text = f"shufflevector {self}, {other or self}, <{len(mask)} x i32> <{', '.join(mask)}>"
        return self.then(text, width=len(mask))

    def spread(self, width: int) -> "Vector":
        """One number in every lane."""
        return self if self.width == width else self.shuffled([0] * width)

    def padded(self, width: int, fill: Any) -> "Vector":
        lanes = [min(lane, self.width) for lane in range(width)]
        return self if self.width == width else self.shuffled(lanes, self.beside(fill)[1])

    def beside(self, *others: Any) -> list["Vector"]:
        """It and the others, which may be Python numbers, as vectors of one width."""
        width = max(getattr(x, "width", 1) for x in (self, *others))
        return [
            x.spread(width) if isinstance(x, Vector) else self.code.constant(x, self.dtype, width)
            for x in (self, *others)
        ]

    def call(self, function: str, *others: Any) -> "Vector":
        x, *_ = operands = self.beside(*others)
        name = f"{x.type} @llvm.{function}.{x.suffix}"
        self.code.declarations.add(f"declare {name}({', '.join(y.type for y in operands)})")
        return x.then(f"call {name}({', '.join(map(str, operands))})")

    def choose(self, x: "Vector", y: Any) -> "Vector":
        """x where this is true, and y elsewhere."""
        x, y, condition = x.beside(y, self)
        return x.then(f"select {condition}, {x}, {y}")

    def converted(self, instruction: str, dtype: DTypeLike) -> "Vector":
        to = f"<{self.width} x {type_of(np.dtype(dtype))}>"
        return self.then(f"{instruction} {self} to {to}", dtype)

    def astype(self, dtype: DTypeLike) -> "Vector":
        old, new = self.dtype, np.dtype(dtype)
        if old == new or new.kind == "b":
            return self if old == new else self.differs(0)
        if old.kind == new.kind == "f":
            return self.converted("fpext" if new.itemsize == 8 else "fptrunc", new)
        if old.kind == "f":  # out of range, it is some number, though not always NumPy's
            whole = self.converted("fptosi", np.int64)
            return whole.then(f"freeze {whole}").astype(new)
        sign = "s" if old.kind == "i" else "z"
        if new.kind == "f":
            return self.converted("sitofp" if sign == "s" else "uitofp", new)
        grows = new.itemsize - old.itemsize + (old.kind == "b")
        return self.converted(f"{sign}ext" if grows > 0 else "trunc" if grows else "bitcast", new)

    __add__ = _operator("fadd", "add")
    __sub__ = _operator("fsub", "sub")
    __mul__ = _operator("fmul", "mul")
    __truediv__ = _operator("fdiv", "sdiv", "udiv")
    __mod__ = _operator("frem", "srem", "urem")
    __and__, __or__ = _operator("and", "and"), _operator("or", "or")
    __xor__ = _operator("xor", "xor")
    __lshift__, __rshift__ = _operator("shl", "shl"), _operator("ashr", "ashr")
    __lt__ = _operator("fcmp olt", "icmp slt", "icmp ult", compares=True)
    __le__ = _operator("fcmp ole", "icmp sle", "icmp ule", compares=True)
    __gt__ = _operator("fcmp ogt", "icmp sgt", "icmp ugt", compares=True)
    __ge__ = _operator("fcmp oge", "icmp sge", "icmp uge", compares=True)
    equals = _operator("fcmp oeq", "icmp eq", compares=True)
    differs = _operator("fcmp une", "icmp ne", compares=True)
