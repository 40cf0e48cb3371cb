"""Layers: names and shapes of their state, initial scales, and results in both modes."""

import numpy as np
import pytest
import torch

import tinygrad_edu as tg
from tests.pytorch.compare import (
    Constant,
    assert_same,
    assert_same_distribution,
    call,
    compare,
    each,
    normal,
    numbers,
    rows_of,
    uniform,
)

# A row is call(input, *arguments of the layer).
X, CUBE, TOKENS = normal(5, 3), normal(5, 3, 4), np.array([[0, 3], [3, 1]])
IMAGES = normal(2, 3, 6, 5)

LAYERS = {
    **each("ReLU Sigmoid Tanh Identity SiLU", [call(X)]),
    "Unflatten": [call(CUBE, -1, (2, 2)), call(CUBE, 1, [-1, 1])],
    "Dropout2d": [call(IMAGES, 0.0), call(IMAGES, p=1.0)],
    "BatchNorm2d": [call(IMAGES, 3), call(IMAGES, 3, 0.1, None, False)],
    "AvgPool2d": [call(IMAGES, 2), call(IMAGES[0], 3, (1, 2), 1, count_include_pad=False)],
    **each("AdaptiveAvgPool2d AdaptiveMaxPool2d", [call(IMAGES, n) for n in (1, 3, (None, 7))]),
    "ConvTranspose2d": [
        call(IMAGES, 3, 2, 4, 2, 1, bias=False),
        call(IMAGES[0], 3, 1, (2, 3), (3, 2), (0, 1), (2, 1), dilation=2),
        call(IMAGES[..., :1, :1], 3, 2, 4),
    ],
    "LeakyReLU": [call(X), call(X, 0.2)],
    "ELU": [call(X), call(X, 0.2)],
    "GELU": [call(X), call(X, "tanh")],
    "Softplus": [call(X), call(X, 2, 1)],
    **each("Softmax LogSoftmax", [call(X, 0), call(CUBE, dim=-1)]),
    "Flatten": [call(CUBE), call(CUBE, 0, 1)],
    "Dropout": [call(X, 0.0), call(X, p=1.0)],
    "Linear": [call(X, 3, 2), call(CUBE, 4, 1, False), call(X[0], in_features=3, out_features=3)],
    "Embedding": [call(TOKENS, 4, 2), call(TOKENS, 4, 2, 3), call(TOKENS, 4, 2, padding_idx=-1)],
    "LayerNorm": [
        call(X, 3),
        call(CUBE, (3, 4), 0.1),
        call(X, 3, elementwise_affine=False),
        call(X, [3], bias=False),
    ],
    "BatchNorm1d": [
        call(X, 3),
        call(CUBE, 3, 0.1, 0.5),
        call(X, 3, momentum=None),
        call(X, 3, affine=False),
        call(X, 3, track_running_stats=False),
    ],
}


# A row is call(output, target, *arguments of the loss).
P, LABELS, WEIGHT = uniform(5, 3), np.array([0, 2, 1, 1, 0]), Constant([0.5, 1.0, 2.0])

LOSSES = {
    **each("MSELoss L1Loss", [call(X, P), call(X, P, reduction="none")]),
    "SmoothL1Loss": [call(X, P), call(X, P, reduction="none", beta=0.5), call(X, P, beta=0.0)],
    "HuberLoss": [call(X, P), call(X, P, "sum", 0.5)],
    "BCELoss": [call(P, Constant(X > 0)), call(P, Constant(X > 0), WEIGHT, reduction="sum")],
    "BCEWithLogitsLoss": [call(X, P), call(X, P, WEIGHT, pos_weight=WEIGHT)],
    "NLLLoss": [call(X, LABELS), call(X, LABELS, WEIGHT, ignore_index=1)],
    "CrossEntropyLoss": [call(X, LABELS), call(X, P, weight=WEIGHT, label_smoothing=0.1)],
}

# A row is call(*arguments after the tensor).
KAIMING = [call(), call(0.5, "fan_out"), call(nonlinearity="tanh"), call(nonlinearity="linear")]
INITIALIZERS = {
    **each("zeros_ ones_", [call()]),
    **each("uniform_ normal_", [call(), call(1.0, 2.0)]),
    **each("xavier_uniform_ xavier_normal_", [call(), call(gain=3.0)]),
    **each("kaiming_uniform_ kaiming_normal_", KAIMING),
    "constant_": [call(0.3)],
}


def randomized(lib, model):
    """The model with weights that depend only on their shapes and positions."""
    with lib.no_grad():
        for i, parameter in enumerate(model.parameters()):
            parameter[...] = lib.tensor(normal(*parameter.shape, seed=i))
    return model


@pytest.mark.parametrize(**rows_of(LAYERS))
def test_layer(name, arguments, options):
    def run(lib, x):
        layer = randomized(lib, getattr(lib.nn, name)(*arguments[1:], **options))
        layer(x).sin().sum().backward()
        trained = layer(x * 2 if x.requires_grad else x)
        slopes = [p.grad for p in layer.parameters()]
        return [trained, layer.eval()(x), slopes, dict(layer.state_dict())]

    compare(run, arguments[0])


@pytest.mark.parametrize(
    "make",
    [
        lambda nn: nn.Linear(25, 4000),
        lambda nn: nn.Linear(400, 4000, bias=False),
        lambda nn: nn.Embedding(400, 100),
        lambda nn: nn.Embedding(2, 20_000, padding_idx=0),
        lambda nn: nn.LayerNorm(5),
        lambda nn: nn.ConvTranspose2d(3, 900, 3),
        lambda nn: nn.LSTM(30, 200, bidirectional=True),
        lambda nn: nn.GRUCell(30, 200),
        lambda nn: nn.MultiheadAttention(100, 2),
        lambda nn: nn.BatchNorm1d(5),
    ],
)
def test_initial_weights_have_the_same_distribution(make):
    torch.manual_seed(0)
    ours, theirs = make(tg.nn).state_dict(), make(torch.nn).state_dict()
    assert list(ours) == list(theirs)
    for name, weights in ours.items():
        assert_same_distribution(weights, numbers(theirs[name]))


@pytest.mark.parametrize(**rows_of(INITIALIZERS))
def test_initializer(name, arguments, options):
    def filled(lib):
        lib.manual_seed(0)
        weight = lib.nn.Parameter(lib.zeros(100, 25, 2, 2) - 5)
        assert getattr(lib.nn.init, name)(weight, *arguments, **options) is weight
        return numbers(weight)

    assert_same_distribution(filled(tg), filled(torch))


@pytest.mark.parametrize("name", ["linear", "conv2d", "sigmoid", "tanh", "relu", "leaky_relu"])
def test_gain(name):
    compare(lambda lib: [float(lib.nn.init.calculate_gain(name, slope)) for slope in (None, 0.2)])


@pytest.mark.parametrize(**rows_of(LOSSES))
def test_loss(name, arguments, options):
    def run(lib, output, target, *given, **named):
        loss = getattr(lib.nn, name)(*given, **named)
        return loss(output, target), dict(loss.state_dict())

    compare(run, *arguments, **options)


@pytest.mark.parametrize("arguments", [(0.1,), (1e3,), (0.1, 1), (0.1, np.inf)])
def test_clipping(arguments):
    def run(lib, x):
        model = network(lib)
        model.scale.requires_grad = False
        model(x).sin().sum().backward()
        before = lib.nn.utils.clip_grad_norm_(model.parameters(), *arguments)
        return before, [p.grad for p in model.parameters()]

    compare(run, X)


def network(lib):
    nn = lib.nn

    class Network(nn.Module):
        def __init__(self):
            super().__init__()
            self.scale = nn.Parameter(lib.ones(2))
            self.register_buffer("shift", lib.arange(2.0))
            self.body = nn.Sequential(nn.Linear(3, 3), nn.BatchNorm1d(3), nn.Tanh())
            self.again = self.body[0]
            self.head = nn.Sequential(nn.LayerNorm(3)).append(nn.Linear(3, 2))
            self.parts = nn.ModuleDict({"last": nn.ModuleList([nn.ELU(), nn.Linear(2, 2)])})

        def forward(self, x):
            x = self.head(self.again(self.body(x))) * self.scale + self.shift
            for layer in self.parts.last:
                x = layer(x)
            return x

    return randomized(lib, Network())


def test_names_in_a_nested_module():
    def names(lib):
        model, visited = network(lib), []
        model.parts.apply(lambda module: visited.append(type(module).__name__))
        return [
            visited,
            [name for name, _ in model.named_children()],
            len(list(model.body.children())),
            list(model.parts["last"][1:].state_dict()),
            list(model.state_dict()),
            list(model.body[1:].state_dict()),
            [name for name, _ in model.named_parameters()],
            [name for name, _ in model.named_modules()],
            [type(module).__name__ for module in model.modules()],
        ]

    compare(names)


def test_module_methods():
    def run(lib, x):
        model = network(lib).to(lib.float32).to(lib.float64)
        model.head.requires_grad_(False)
        model.forward(x).sum().backward()
        model.body.zero_grad()
        modes = [model.eval().body[1].training, model.train().body[1].training]
        return [model(x), modes, [p.grad for p in model.parameters()]]

    compare(run, X)


def test_a_pytorch_state_dict_loads_as_it_is():
    theirs, ours = network(torch), network(tg)
    theirs(torch.tensor(X))
    ours.load_state_dict(theirs.state_dict())
    assert_same(ours.eval()(X), theirs.eval()(torch.tensor(X)))
