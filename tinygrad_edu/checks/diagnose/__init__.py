"""Why is the loss NaN, or why does the network not learn?

Start at `search`. Each kind of fault has a file: `non_finite`, `units`, `depth` and `misuse`.
"""

from .findings import Diagnosis, Finding
from .search import diagnose

__all__ = ["Diagnosis", "Finding", "diagnose"]
