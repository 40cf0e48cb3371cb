"""The comparison itself: it notices differences, and it leaves no shared name out."""

import ast
from pathlib import Path

import pytest
import torch

import tinygrad_edu as tg
import tinygrad_edu.utils.data
from tests.pytorch.compare import compare, normal
from tests.pytorch.test_functional import FUNCTIONAL
from tests.pytorch.test_functions import CREATION, FUNCTIONS
from tests.pytorch.test_modules import INITIALIZERS, LAYERS, LOSSES
from tests.pytorch.test_more_names import IN_PLACE, MORE_FUNCTIONAL, MORE_FUNCTIONS
from tests.pytorch.test_optim import OPTIMIZERS, SCHEDULERS
from tests.pytorch.test_sequences import SEQUENCE_LAYERS


@pytest.mark.parametrize(
    ("impostor", "where"),
    [
        (lambda x: x * x + 1e-7, "value"),
        (lambda x: (x * x)[None], "value"),
        (lambda x: (x * x).detach(), "derivative 1"),
        (lambda x: x * x.detach(), "derivative 1"),
        (lambda x: 2 * x * x.detach() - x.detach() ** 2, "derivative 2"),
    ],
)
def test_a_difference_is_noticed(impostor, where):
    with pytest.raises(AssertionError, match=where):
        compare(lambda lib, x: impostor(x) if lib is tg else x * x, normal(3))


def used_on(owners):
    """The attributes that this folder's tests take from something with one of these names."""
    return {
        node.attr
        for path in Path(__file__).parent.glob("test_*.py")
        for node in ast.walk(ast.parse(path.read_text("utf-8")))
        if isinstance(node, ast.Attribute)
        and (owners is None or ast.unparse(node.value).split(".")[-1] in owners)
    }


NAMESPACES = {"nn", "optim", "functional", "init", "utils", "lr_scheduler"}
SAME_NAME_ONLY = {"Value", "compile", "save", "load"}  # PyTorch's take other arguments


@pytest.mark.parametrize(
    ("ours", "theirs", "tables", "owners"),
    [
        (tg, torch, FUNCTIONS | MORE_FUNCTIONS | CREATION, {"lib"}),
        (tg.Tensor, torch.Tensor, FUNCTIONS | MORE_FUNCTIONS | IN_PLACE, None),
        (tg.nn, torch.nn, LAYERS | LOSSES | SEQUENCE_LAYERS, {"nn"}),
        (tg.nn.init, torch.nn.init, INITIALIZERS, {"init"}),
        (tg.nn.utils, torch.nn.utils, {}, {"utils"}),
        (tg.nn.Module, torch.nn.Module, {}, None),
        (tg.nn.functional, torch.nn.functional, FUNCTIONAL | MORE_FUNCTIONAL, {"F", "functional"}),
        (tg.optim, torch.optim, OPTIMIZERS, {"optim"}),
        (tg.optim, torch.optim.lr_scheduler, SCHEDULERS, {"optim"}),
        (tg.optim.lr_scheduler, torch.optim.lr_scheduler, SCHEDULERS, {"optim", "lr_scheduler"}),
        (tg.utils.data, torch.utils.data, {}, {"data"}),
    ],
    ids=[
        "functions",
        "methods",
        "layers",
        "init",
        "utils",
        "Module",
        "functional",
        "optimizers",
        "schedulers",
        "lr_scheduler",
        "data",
    ],
)
def test_every_shared_name_is_compared(ours, theirs, tables, owners):
    listed = dir(ours) if ours is tg else getattr(ours, "__all__", dir(ours))
    public = [name for name in listed if not name.startswith("_") and hasattr(ours, name)]
    shared = {name for name in public if hasattr(theirs, name)}
    assert shared
    assert not sorted(shared - NAMESPACES - SAME_NAME_ONLY - set(tables) - used_on(owners))
