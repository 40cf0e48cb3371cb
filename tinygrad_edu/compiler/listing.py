"""A program, written out for people in Python's notation. Every array is flat."""

import re
from collections.abc import Sequence

import numpy as np

from .planning.graph import REDUCTIONS, Node, View
from .planning.kernel import Kernel

_SIGNS = {"add": "+", "sub": "-", "mul": "*", "div": "/", "and": "&", "or": "|"}


def listing(calls: Sequence[tuple[Kernel, list[View]]], given: dict[Node, str]) -> str:
    names: dict[Node, str] = {}
    for node, name in given.items():  # a user's text must stay a name
        name = re.sub(r"\W|^(?=\d)", "_", name)
        names[node] = f"{name}_{len(names)}" if name in names.values() else name
    kernels: dict[Kernel, str] = {}
    steps, temporaries = [], 0
    for kernel, arrays in calls:
        for node, _, _ in arrays:
            if node not in names:
                names[node], temporaries = f"t{temporaries}", temporaries + 1
        given_now = [names[x] + f"[{at.offset}:]" * (at.offset > 0) for x, at, _ in arrays]
        name = kernels.setdefault(kernel, f"kernel{len(kernels)}")
        steps.append(f"    {name}({', '.join(given_now)})")
    functions = [_function(name, kernel) for kernel, name in kernels.items()]
    return "\n\n\n".join([*functions, "\n".join(["def run():", *(steps or ["    pass"])])]) + "\n"


def _function(name: str, kernel: Kernel) -> str:
    sizes, kept, lines = kernel
    counters = [f"i{d}" if d < kept else f"k{d - kept}" for d in range(len(sizes))]
    uses, arrays, texts = kernel.loops_of(), list[str](), list[str]()
    before, within, after = list[str](), list[str](), list[str]()  # the loops over the terms
    for n, (op, dtype, args, strides, literal) in enumerate(lines):
        operands, is_late = [texts[i] for i in args], n > (kernel.reduction or 0)
        body = after if is_late else within if max(uses[n], default=0) >= kept else before
        if strides:
            arrays.append(f"{'a' if op in ('load', 'take') else 'out'}{len(arrays)}")
            terms = [f"{s}*" * (s != 1) + i for s, i in zip(strides, counters, strict=True) if s]
            text = f"{arrays[-1]}[{' + '.join(terms + operands[op != 'take' :]) or 0}]"
            if op not in ("load", "take"):
                body.append(f"{text} {'+=' if op == 'add to' else '='} {_bare(operands[0])}")
        elif op in ("literal", "copy"):
            text = operands[0] if operands else str(np.frombuffer(literal, dtype)[0])
        elif op in REDUCTIONS:
            before.append("terms = []")
            within.append(f"terms.append({' * '.join(operands)})")
            text = f"{op.replace('dot', 'sum')}(terms)"
        elif op == "check":
            body.append(text := f"assert {_bare(operands[0])}")
        elif op in _SIGNS or not op.isidentifier():
            text = f"({operands[0]} {_SIGNS.get(op, op)} {operands[1]})"
        else:
            called = {"cast": dtype, "not": "invert"}.get(op, op)
            text = f"{called}({', '.join(map(_bare, operands))})"
        if "(" in text and sum(line.args.count(n) for line in lines) > 1:  # it needs a name
            (after if op in REDUCTIONS else body).append(f"v{n} = {_bare(text)}")
            text = f"v{n}"
        texts.append(text)

    def nest(loops: range, body: list[str]) -> list[str]:
        for d in reversed(loops):
            body = [f"for {counters[d]} in range({sizes[d]}):", *["    " + row for row in body]]
        return body

    rows = nest(range(kept), before + nest(range(kept, len(sizes)), within) + after)
    return "\n    ".join([f"def {name}({', '.join(arrays)}):", *rows])


def _bare(text: str) -> str:
    return text[1:-1] if text.startswith("(") else text
