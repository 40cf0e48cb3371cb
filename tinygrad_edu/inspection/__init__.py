"""Reading a graph without changing it: what pictures, explanations and checks have in common."""

from .graph import Inspection
from .network import Network
from .scopes import Scope

__all__ = ["Inspection", "Network", "Scope"]
