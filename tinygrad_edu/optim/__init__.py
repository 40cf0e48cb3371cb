"""Optimizers and learning-rate schedules."""

from . import schedulers as lr_scheduler
from .optimizer import Optimizer
from .schedulers import CosineAnnealingLR, Scheduler, StepLR
from .updates import SGD, Adam, AdamW, RMSprop

__all__ = [
    "SGD",
    "Adam",
    "AdamW",
    "CosineAnnealingLR",
    "Optimizer",
    "RMSprop",
    "Scheduler",
    "StepLR",
    "lr_scheduler",
]
