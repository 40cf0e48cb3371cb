"""The course's figures, in matplotlib.

Each function draws on `ax`, or else on a new figure, and returns the axes. None calls `show`.
"""

from .animation import Animation, animate
from .curves import derivative, gradient_sizes, margin_losses, training_curves
from .images import reconstructions
from .regions import decision_regions
from .surface import loss_surface
from .units import hidden_units

__all__ = [
    "Animation",
    "animate",
    "decision_regions",
    "derivative",
    "gradient_sizes",
    "hidden_units",
    "loss_surface",
    "margin_losses",
    "reconstructions",
    "training_curves",
]
