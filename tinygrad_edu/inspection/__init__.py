"""Reading a graph without changing it: what pictures, explanations and checks have in common."""

from .graph import Inspection
from .scopes import Scope

__all__ = ["Inspection", "Scope"]
