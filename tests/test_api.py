"""The names that users' programs depend on, and what importing them costs."""

import subprocess
import sys
from inspect import signature
from operator import attrgetter
from pathlib import Path

import pytest

import tinygrad_edu as tg

ELEMENTWISE = "exp log log1p expm1 sqrt abs sin cos tanh sigmoid relu sign clamp"
PROMISED = {
    "": f"""{ELEMENTWISE} maximum minimum where cat stack einsum zeros ones full eye arange linspace
        rand randn randint zeros_like ones_like multinomial no_grad manual_seed gradients grad
        value_and_grad jacobian hessian Op fit compile save load draw explain stepper diagnose
        check_by_hand gradcheck GradientMismatch models datasets plot""",
    "Value.": f"{ELEMENTWISE} item backward data grad label",
    "Tensor.": f"""{ELEMENTWISE} item backward data grad label matmul sum mean prod var std max min
        amax amin argmax argmin logsumexp softmax log_softmax cumsum norm reshape view flatten
        transpose permute T squeeze unsqueeze expand detach clone to shape ndim dtype""",
    "nn.": """Parameter Sequential Linear Embedding Dropout BatchNorm1d LayerNorm Flatten Conv2d
        MaxPool2d RNN Sign Step Sigmoid Tanh ReLU LeakyReLU ELU GELU Softplus Softmax Maxout""",
    "nn.Module.": """forward parameters named_parameters zero_grad train eval to state_dict
        load_state_dict""",
    "nn.functional.": """linear relu one_hot mse_loss l1_loss huber_loss gaussian_nll_loss
        binary_cross_entropy binary_cross_entropy_with_logits cross_entropy nll_loss hinge_loss
        perceptron_loss zero_one_loss""",
    "nn.scalar.": "Neuron Layer MLP",
    "optim.": "SGD Adam AdamW RMSprop StepLR CosineAnnealingLR",
}


@pytest.mark.parametrize("owner", PROMISED)
def test_the_promised_names_exist(owner):
    assert None not in attrgetter(*[owner + name for name in PROMISED[owner].split()])(tg)


@pytest.mark.parametrize(
    ("name", "start"),
    [
        ("Value", "data label=''"),
        ("Tensor", "data requires_grad=False dtype=None label=''"),
        ("Tensor.backward", "self gradient=None"),
        ("gradients", "output inputs create_graph=False"),
        ("grad", "f argnums=0"),
        ("nn.Maxout", "in_features out_features pieces=2"),
        ("nn.functional.hinge_loss", "score target"),
        ("nn.scalar.Neuron", "nin nonlin=True"),
        ("nn.scalar.MLP", "nin nouts"),
        ("compile", "model optimizer=None loss=None frozen=False"),
        ("save", "model path optimizer=None"),
        ("load", "model path=None optimizer=None"),
        (
            "fit",
            "model optimizer x y=None loss=None epochs=100 batch_size=None shuffle=True "
            "validation=None patience=None progress=None compile=False",
        ),
    ],
)
def test_the_promised_arguments_come_first(name, start):
    parameters = signature(attrgetter(name)(tg)).parameters.values()
    found = [str(p.replace(annotation=p.empty)) for p in parameters]
    assert found[: len(start.split())] == start.split()


@pytest.mark.parametrize("module", [tg, tg.nn, tg.nn.functional, tg.nn.init, tg.optim])
def test_every_listed_name_exists(module):
    assert [name for name in module.__all__ if not hasattr(module, name)] == []


def test_an_unknown_name_is_an_attribute_error():
    with pytest.raises(AttributeError, match=r"no attribute 'onnx'.*nearest thing is tg.save"):
        _ = tg.onnx


def test_importing_and_training_load_nothing_third_party_but_numpy():
    program = """
import sys
import numpy.random
before = set(sys.modules)
import tinygrad_edu as tg
layer = tg.nn.Linear(1, 1)
layer([1.0]).backward()
tg.optim.Adam(layer.parameters()).step()
loaded = {name.partition(".")[0] for name in set(sys.modules) - before}
print(*loaded - sys.stdlib_module_names - {"numpy"})
"""
    root = Path(tg.__file__).parents[1]
    printed = subprocess.check_output([sys.executable, "-c", program], cwd=root, text=True)
    assert printed.split() == ["tinygrad_edu"]
