"""A small problem, and a network with every kind of state that training can change."""

import numpy as np

import tinygrad_edu as tg
from tinygrad_edu import nn, optim
from tinygrad_edu.nn import functional as F

X = np.random.default_rng(0).normal(size=(22, 3))
Y = (X[:, 0] > X[:, 1]).astype(int)


def stateful(seed=0, kind=optim.Adam, **settings):
    """A model with buffers and dropout, and its optimizer, which has a schedule."""
    tg.manual_seed(seed)
    model = nn.Sequential(
        nn.Linear(3, 4), nn.BatchNorm1d(4), nn.Tanh(), nn.Dropout(0.25), nn.Linear(4, 2)
    )
    optimizer = kind(model.parameters(), lr=0.05, **settings)
    optim.StepLR(optimizer, step_size=2, gamma=0.5)
    return model, optimizer


def train(model, optimizer, epochs, x=X, y=Y, **options):
    options = {"loss": F.cross_entropy, "batch_size": 8, **options}
    return tg.fit(model, optimizer, x, y, epochs=epochs, scheduler=optimizer.scheduler, **options)


def everything(model, optimizer):
    """All the state, as plain data whose == compares every bit."""
    saved = optimizer.state_dict()
    return {
        "weights": bits(model.state_dict()),
        "settings": saved["settings"],
        "groups": saved["param_groups"],
        "steps": saved["steps"],
        "averages": [bits(state) for state in saved["state"]],
        "schedule": optimizer.scheduler and optimizer.scheduler.state_dict(),
        "random": tg.engine.random.source().bit_generator.state,
    }


def bits(arrays):
    return {name: (x.dtype.name, x.shape, x.tobytes()) for name, x in arrays.items()}


def after(epochs, **options):
    """`everything` after an undisturbed run."""
    model, optimizer = stateful()
    train(model, optimizer, epochs, **options)
    return everything(model, optimizer)
