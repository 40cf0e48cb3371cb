"""PyTorch's `utils`, of which there is only `data` here."""

from . import data

__all__ = ["data"]
