"""Why is the loss NaN, or why does the network not learn?

Start at `search`. Each family of faults has a file: `non_finite`, `units`, `depth`, `wiring`,
`scale` and `misuse`. `costs` reads the loss for them.
"""

from .findings import Diagnosis, Finding
from .search import diagnose

__all__ = ["Diagnosis", "Finding", "diagnose"]
