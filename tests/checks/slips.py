"""A student's training loop, into which one slip can be planted. The benchmark uses it too."""

import warnings
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

import tinygrad_edu as tg
from tinygrad_edu import nn, optim
from tinygrad_edu.nn import functional as F
from tinygrad_edu.nn.scalar import MLP

# Each slip, and the kind of finding that must come first.
SLIPS = {
    "no zero_grad": "accumulating",
    "no backward": "no-update",
    "no step": "no-update",
    "zero_grad before step": "no-update",
    "another model's optimizer": "no-update",
    "a cut graph": "no-gradient",
    "not a Parameter": "no-gradient",
    "zero weights": "symmetric",
    "constant weights": "symmetric",
    "no activation": "linear",
    "rate / 10,000": "slow",
    "rate × 300": "diverging",
    "negated loss": "ascending",
    "+= for -=": "ascending",
    "unscaled columns": "unscaled",
    "predicting in train mode": "mode",
    "training in eval mode": "mode",
    "large last layer": "overconfident",
    "softmax over the batch": "axis",
    "no keepdim": "axis",
}
_CLASSIFYING = ("large last layer", "softmax over the batch", "no keepdim")
_ON_TENSORS = (
    "not a Parameter",
    "predicting in train mode",
    "training in eval mode",
    *_CLASSIFYING,
)
RATES = {"SGD": 0.1, "momentum": 0.03, "Adam": 0.01, "RMSprop": 0.003, "hand": 0.1}


@dataclass
class Setup:
    data: tuple  # (x, y), with integer y for classes
    hidden: tuple
    activation: str
    optimizer: str = "SGD"
    batch: int = 32
    steps: int = 100
    extra: str = ""  # "Dropout", "BatchNorm1d" or "LayerNorm"; or "Values" for a scalar network
    own_loss: bool = False
    seed: int = 0
    rate: float = 1.0  # times the optimizer's usual one

    @property
    def classes(self):
        return int(self.data[1].max()) + 1 if self.data[1].dtype.kind == "i" else 0

    def allows(self, slip):
        if slip == "+= for -=":
            return self.optimizer == "hand"
        if slip == "no activation" and self.extra == "LayerNorm":
            return False  # which is not linear
        if self.extra == "Values" and slip in _ON_TENSORS:
            return False
        return bool(self.classes) or slip not in _CLASSIFYING


class Network(nn.Module):
    def __init__(self, setup, slip):
        sizes = [setup.data[0].shape[1], *setup.hidden]
        extra = setup.extra
        if slip.endswith("mode") and extra != "BatchNorm1d":
            extra = "Dropout"
        layers = []
        for inputs, outputs in pairwise(sizes):
            layers += [nn.Linear(inputs, outputs)]
            layers += [getattr(nn, extra)(outputs)] if "Norm" in extra else []
            layers += [getattr(nn, setup.activation)()] * (slip != "no activation")
            layers += [nn.Dropout(0.1)] * (extra == "Dropout")
        self.body, self.head = nn.Sequential(*layers), nn.Linear(sizes[-1], setup.classes or 1)
        self.slip = slip
        self.gain = tg.ones(sizes[-1], requires_grad=True) if slip == "not a Parameter" else 1.0

    def forward(self, x):
        h = self.body(x)
        return self.head((h.detach() if self.slip == "a cut graph" else h) * self.gain)


class Scalars(MLP):
    def __init__(self, setup, slip):
        activation = (lambda z: z) if slip == "no activation" else setup.activation.lower()
        super().__init__(setup.data[0].shape[1], [*setup.hidden, 1], activation)
        for layer in self.layers:
            for w in (w for neuron in layer.neurons for w in neuron.w):
                w.data /= len(layer.neurons[0].w) ** 0.5
        self.slip = slip

    def one_sample(self, x):
        for layer in self.layers[:-1]:
            x = layer(x)
        return self.layers[-1]([h.data for h in x] if self.slip == "a cut graph" else x)


def loss_of(setup, slip, out, y):
    if setup.extra == "Values":
        return sum((z - t) ** 2 for z, t in zip(out, y.tolist(), strict=True)) / len(y)
    if not setup.classes:
        return ((out[:, 0] - y) ** 2).mean() if setup.own_loss else F.mse_loss(out[:, 0], y)
    if slip == "no keepdim" or setup.own_loss:
        c = out.exp()
        dim = 0 if slip == "softmax over the batch" else 1
        p = c / c.sum(dim, keepdim=slip != "no keepdim")
        return -p[np.arange(len(y)), y].log().mean()
    if slip == "softmax over the batch":
        return F.nll_loss(out.log_softmax(0), y)
    return F.cross_entropy(out, y)


def standardised(a):
    return (a - a.mean(0)) / np.where(a.std(0) > 0, a.std(0), 1)


def train(setup, slip=""):
    """Run the loop inside `watch`, and return the findings."""
    tg.manual_seed(setup.seed)
    random = np.random.default_rng(setup.seed)
    x, y = standardised(setup.data[0]), setup.data[1]
    y = y if setup.classes and setup.extra != "Values" else standardised(y)
    if slip == "unscaled columns":
        x = (x + 2) * random.permutation(np.geomspace(0.1, 1000, x.shape[1]))
    make = Scalars if setup.extra == "Values" else Network
    model = make(setup, slip)
    if slip in ("zero weights", "constant weights"):
        for p in model.parameters():
            p.data = p.data * 0 + 0.1 * (slip == "constant weights")
    if slip == "large last layer":
        model.head.weight.data *= 200
    lr = setup.rate * RATES[setup.optimizer]
    lr *= {"rate / 10,000": 1e-4, "rate × 300": 300}.get(slip, 1)
    lr /= 1 if setup.classes and setup.extra != "Values" else 3  # a square has steeper sides
    parameters = (make(setup, slip) if slip == "another model's optimizer" else model).parameters()
    optimizer = None
    if setup.optimizer == "momentum":
        optimizer = optim.SGD(parameters, lr=lr, momentum=0.9)
    elif setup.optimizer != "hand":
        optimizer = getattr(optim, setup.optimizer)(parameters, lr=lr)
    batch = setup.classes if slip == "no keepdim" else setup.batch

    with warnings.catch_warnings(), np.errstate(all="ignore"):
        warnings.filterwarnings("ignore", "step.. changed nothing")
        with tg.watch(model, optimizer) as findings:
            for step in range(setup.steps):
                rows = random.choice(len(x), min(batch, len(x)), replace=False)
                loss = loss_of(setup, slip, model(x[rows]), y[rows])
                if slip not in ("no zero_grad", "zero_grad before step"):
                    (optimizer or model).zero_grad()
                if slip != "no backward":
                    (-loss if slip == "negated loss" else loss).backward()
                if slip == "zero_grad before step":
                    (optimizer or model).zero_grad()
                if slip != "no step" and optimizer:
                    optimizer.step()
                elif slip != "no step":
                    for p in (p for p in parameters if p.grad is not None):
                        p.data -= (-lr if slip == "+= for -=" else lr) * p.grad
                if step % 25 == 24:
                    model.train(slip == "predicting in train mode")
                    with tg.no_grad():
                        model(x[:8])
                    model.train(slip != "training in eval mode")
    return findings
