"""What an untracked result must remember, although it records no graph.

A view remembers what it is a view of, so that `counts[i][j] += 1` reaches `counts`. A sigmoid
remembers its input, so that a loss can work from the logit when the probability rounds to 0 or 1.
"""

from typing import Any, NamedTuple

from ..ops import Op
from ..ops.op import Options


class Origin(NamedTuple):
    op: Op
    base: Any  # the node that this is a view of; None for a sigmoid
    saved: tuple[Any, ...]  # (out, *operands)
    options: Options
