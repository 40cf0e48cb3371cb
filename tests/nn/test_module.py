"""Finding, naming, saving and converting a module's parameters."""

import pickle

import numpy as np
import pytest

import tinygrad_edu as tg
from tests.engine.kinds import tracked
from tinygrad_edu import Value, nn


class Holder(nn.Module):
    def __init__(self, **attributes):
        for name, value in attributes.items():
            setattr(self, name, value)


def names(module):
    return [name for name, _ in module.named_parameters()]


def layer():
    return nn.Linear(1, 1, bias=False)


def network():
    return nn.Sequential(nn.Linear(2, 3), nn.BatchNorm1d(3), nn.Dropout())


@pytest.mark.parametrize(
    ("keep", "path"),
    [
        (lambda x: [None, x], "1"),
        (lambda x: (x, "text", 3), "0"),
        (lambda x: {"k": x}, "k"),
        (lambda x: {"k": [(x,)]}, "k.0.0"),
        (lambda x: nn.ModuleList([nn.ReLU(), x]), "1"),
        (lambda x: nn.ModuleDict({"k": x}), "k"),
        (lambda x: nn.Sequential({"k": x}), "k"),
    ],
)
def test_layers_are_found_in_containers(keep, path):
    inner = layer()
    model = Holder(kept=keep(inner))
    assert model.named_parameters() == [(f"kept.{path}.weight", inner.weight)]
    assert isinstance(model.parameters(), list)
    assert not model.eval().training
    assert not inner.training


def test_layers_in_a_set_are_not_silently_missed():
    with pytest.raises(TypeError, match="Use a list"):
        Holder(kept={layer()}).parameters()


def test_a_shared_layer_or_weight_is_listed_once_and_gets_every_gradient():
    first, tied = layer(), layer()
    tied.weight = first.weight
    first.weight.data = [[2.0]]
    model = nn.Sequential(first, first, tied)
    model([1.0]).backward()
    assert (names(model), first.weight.grad) == (["0.weight"], 12)
    assert list(model.state_dict()) == ["0.weight", "1.weight", "2.weight"]


def test_equal_parameters_are_still_different_parameters():
    assert names(Holder(a=Value(1.0), b=Value(1.0), c=nn.Parameter(1.0))) == ["a", "b", "c"]


def test_a_layer_that_points_back_at_its_owner():
    model, visited = Holder(inner=layer()), []
    model.inner.owner = model
    model.apply(visited.append)
    assert (names(model), visited) == (["inner.weight"], [model.inner, model])


def test_results_kept_on_a_module_are_not_parameters():
    with tg.no_grad():
        untracked = Value(1.0) * 2
    assert names(Holder(a=Value(1.0) * 2, b=untracked, c=tracked(1.0), d=layer()([1.0]))) == []


def test_a_parameter_is_not_silently_replaced_by_a_plain_tensor():
    model = nn.Linear(1, 1)
    weight, before = model.weight, model.weight.item()
    with pytest.raises(TypeError, match=r"weight would stop being a parameter.*no_grad"):
        model.weight = model.weight * 2
    with pytest.raises(tg.GraphError, match="no_grad"):
        model.weight *= 2
    with pytest.raises(TypeError, match=r"nn\.Parameter"):
        model.weight = tracked([[1.0]])
    with tg.no_grad():
        model.weight *= 2
    model.bias = None
    assert model.weight is weight
    assert (names(model), weight.item()) == (["weight"], 2 * before)


def test_zero_grad_and_freezing():
    model = Holder(t=nn.Parameter(1.0), v=Value(1.0))
    (model.t * model.v).backward()
    model.zero_grad()
    assert (model.t.grad, model.v.grad) == (None, 0)
    model.requires_grad_(False)
    assert (names(model), (model.t * model.v).requires_grad) == (["t", "v"], False)


@pytest.mark.parametrize("make", [network, lambda: nn.scalar.MLP(2, [2, 1])])
def test_a_state_dict_is_a_copy_going_out_and_coming_in(make):
    source, target = make(), make()
    source([[1.0, 2.0], [3.0, 5.0]])
    state = {name: array.copy() for name, array in source.state_dict().items()}
    parameters = target.parameters()
    target.load_state_dict(state)
    for array in state.values():
        array += 1
    np.testing.assert_equal(target.state_dict(), source.state_dict())
    assert not any(np.array_equal(state[name], x) for name, x in source.state_dict().items())
    assert list(map(id, target.parameters())) == list(map(id, parameters))


@pytest.mark.parametrize(
    ("state", "message"),
    [
        ({}, "lack bias"),
        ({"bias": [0.0], "gain": 1.0}, "extra gain"),
        ({"bias": [0.0, 0.0]}, r"bias has shape \(2,\).*\(1,\)"),
        ({"bias": ["zero"]}, "bias: .*'zero'"),
    ],
)
def test_a_state_that_does_not_fit_changes_nothing(state, message):
    model = nn.Linear(1, 1)
    before = model.state_dict()
    with pytest.raises(ValueError, match=message):
        model.load_state_dict({"weight": [[9.0]], **state})
    np.testing.assert_equal(model.state_dict(), before)


def test_a_partial_state_loads_when_not_strict():
    model = nn.Linear(1, 1, dtype=np.float32)
    model.load_state_dict({"weight": [[9]], "gain": 1.0}, strict=False)
    assert (model.weight.item(), model.weight.dtype) == (9, np.float32)


def test_to_converts_weights_gradients_and_float_buffers():
    model, x = network(), np.eye(2, dtype=np.float32)
    model(x).sum().backward()
    assert model.to(tg.float32) is model
    dtypes = {name: array.dtype for name, array in model.state_dict().items()}
    assert dtypes.pop("1.num_batches_tracked") == np.int64
    assert {*dtypes.values(), model[0].weight.grad.dtype, model(x).dtype} == {x.dtype}


@pytest.mark.parametrize(("model", "dtype"), [(layer(), int), (nn.scalar.Neuron(1), np.float32)])
def test_to_refuses_a_dtype_that_cannot_be_held(model, dtype):
    with pytest.raises(TypeError, match="float64"):
        model.to(dtype)


def test_a_module_without_forward_says_so():
    with pytest.raises(NotImplementedError, match="Holder must define forward"):
        Holder()(1.0)


def test_repr_and_children():
    model = Holder(size=(2, 3), parts=[nn.Sequential(nn.Dropout(0.1))], last=nn.Tanh())
    assert model.children() == [model.parts[0], model.last]
    assert repr(model).splitlines() == [
        "Holder(size=(2, 3)",
        "  (parts.0): Sequential(",
        "    (0): Dropout(p=0.1)",
        "  )",
        "  (last): Tanh()",
        ")",
    ]


def test_sequential_is_a_list_of_layers_or_functions():
    model = nn.Sequential(nn.Identity(), lambda x: x + 1, tg.square)
    assert (len(model), model(2.0), model[:2](2.0), model[-1]) == (3, 9, 3, tg.square)
    model[0] = abs
    assert (model(-2.0), model[1:].append(tg.sqrt).append(tg.square)(3.0)) == (9, 16)


def test_a_module_dict_is_a_dict():
    parts = nn.ModuleDict([("a", nn.Tanh())])
    parts["b"] = nn.ReLU()
    assert dict(parts) == dict(parts.items()) == {"a": parts.a, "b": parts.b}
    assert (parts.values(), "a" in parts, "c" in parts) == ([parts.a, parts.b], True, False)


@pytest.mark.parametrize(
    ("argument", "message"),
    [(nn.ReLU, r"write ReLU\(\)"), ([nn.ReLU()], r"\*layers"), ({"train": nn.ReLU()}, "'train'")],
)
def test_sequential_explains_the_usual_slips(argument, message):
    with pytest.raises((TypeError, ValueError), match=message):
        nn.Sequential(argument)


def test_a_pickled_state_dict_holds_plain_arrays():
    saved = pickle.dumps(nn.Linear(2, 1).state_dict())
    assert b"tinygrad_edu" not in saved
    pickle.loads(saved)["weight"][0] = 0
