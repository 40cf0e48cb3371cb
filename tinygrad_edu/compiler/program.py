"""A tape, made ready to run: its kernels, and a place in memory for every array between them."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any

import numpy as np

from ..ops.quiet import quietly
from .listing import listing
from .native import driver
from .native.cache import addresses
from .native.codegen import KernelWriter
from .native.target import TARGET
from .planning.fusion import Fusion
from .planning.graph import Node
from .planning.kernel import Kernel, kernel_of
from .planning.lowering import Lowering
from .storage import CACHE_LINE
from .tracing.entries import Entry, evaluate, path_to
from .tracing.tracer import Tracer

_WORTH_SHARING = 200_000  # below this much work, waking the other core takes longer


class Program:
    """It runs the tape up to `last`. `writes` are (an input, what to overwrite it with)."""

    @quietly
    def __init__(
        self,
        last: Entry,
        outputs: Sequence[Entry],
        writes: Sequence[tuple[Entry, Entry]],
        names: dict[Entry, str],
    ) -> None:
        low, entries = Lowering(), path_to(last)
        given = {x: low.graph.new("input", *x.form[:2], x) for x in entries if x.op is None}
        values = evaluate(entries, lambda x: Tracer(low, given[x], x.form))
        made = [low.graph.new("input", *x.form[:2], ("output", i)) for i, x in enumerate(outputs)]
        nests = Fusion(
            low.graph,
            [(view, low.view(values[x])) for view, x in zip(made, outputs, strict=True)],
            [(given[x], low.view(values[new], x.form.dtype)) for x, new in writes],
        ).nests
        self.calls = list(map(kernel_of, nests))
        self.doubts = [nest.roots[0].value for nest in nests]
        self.outputs = [x.form[:2] for x in outputs]
        self._names = {
            view.node: names.get(x) or f"{'number' if x.form.is_number else 'input'}{i}"
            for i, (x, view) in enumerate(given.items())
        } | {view.node: f"result{i}" for i, view in enumerate(made)}
        used = dict.fromkeys(x.node for _, arrays in self.calls for x in arrays)
        self.reads = {x for x, view in given.items() if view.node in used}
        constants = [x for x in used if x.op in ("constant", "literal")]
        self.constants = [np.asarray(x.value, x.dtype) for x in constants]
        slots = enumerate([*self._names, *constants], driver.FIRST_INPUT)
        self._link({node: (slot, 0) for slot, node in slots})

    def _link(self, homes: dict[Node, tuple[int, int]]) -> None:
        slots, self.scratch_bytes = driver.FIRST_INPUT + len(homes), 0
        last_use = {x.node: i for i, (_, arrays) in enumerate(self.calls) for x in arrays}
        free: dict[int, list[int]] = defaultdict(list)  # the last freed is likeliest to be cached
        words, starts = list[int](), []
        for i, (_, arrays) in enumerate(self.calls):
            sizes = {
                x.node: -(-x.node.size * x.node.dtype.itemsize // CACHE_LINE) * CACHE_LINE
                for x in arrays
            }
            for node, size in sizes.items():
                if node not in homes and not free[size]:
                    free[size].append(self.scratch_bytes)
                    self.scratch_bytes += size
                homes[node] = homes.get(node) or (driver.SCRATCH, free[size].pop())
            starts.append(len(words))
            for node, layout, _ in arrays:
                words += homes[node][0], homes[node][1] + layout.offset * node.dtype.itemsize
            for node, size in sizes.items():
                if last_use[node] == i and homes[node][0] == driver.SCRATCH:
                    free[size].append(homes[node][1])
        kernels = list(dict.fromkeys(kernel for kernel, _ in self.calls))
        found = dict(zip(kernels, addresses(map(_with_writer, kernels)), strict=True))
        self._arrays = np.array(words, np.int64)
        table = [
            (found[kernel], self._arrays.ctypes.data + 8 * start, kernel.work > _WORTH_SHARING)
            for (kernel, _), start in zip(self.calls, starts, strict=True)
        ]
        self.is_shared = any(is_shared for _, _, is_shared in table)
        self.table = np.array([slots, len(table), *np.ravel(table)], np.int64)

    def source(self) -> str:
        return listing(self.calls, self._names)


def _with_writer(kernel: Kernel) -> tuple[Kernel, Any]:
    return kernel, lambda name: KernelWriter(kernel, TARGET).module(name)
