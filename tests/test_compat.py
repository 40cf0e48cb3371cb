"""What PyTorch programs need, as far as it can be checked without PyTorch."""

import copy
import importlib
import json
import pickle

import numpy as np
import pytest

import tinygrad_edu as tg
from tests.compiler.agreement import Function, Twins
from tests.engine.kinds import tracked
from tinygrad_edu import nn, optim
from tinygrad_edu.nn import functional as F


@pytest.mark.parametrize(
    "ask",
    [
        lambda: tg.device("cuda:0"),
        lambda: tg.ones(1).cuda(),
        lambda: tg.ones(1).to("mps"),
        lambda: tg.ones(1).to(0),
        lambda: nn.Linear(1, 1).to(device="cuda"),
        lambda: nn.BatchNorm2d(1, device="cuda"),
        lambda: nn.Linear(1, 1, True, "cuda"),
    ],
)
def test_asking_for_a_gpu_is_an_error(ask):
    with pytest.raises(RuntimeError, match="only on the CPU"):
        ask()


@pytest.mark.parametrize(
    ("owner", "name", "nearest"),
    [
        (tg, "vmap", "a batch dimension"),
        (tg, "cumprod", "prod"),
        (nn, "Conv3d", "Conv2d"),
        (F, "max_pool3d", "max_pool2d"),
        (optim, "Adamax", "Adam"),
        (tg.ones(1), "register_hook", ".grad"),
    ],
)
def test_a_missing_name_gives_the_nearest(owner, name, nearest):
    with pytest.raises(AttributeError, match=f"first course.*nearest thing is {nearest}"):
        getattr(owner, name)


@pytest.mark.parametrize("name", ["backends.cudnn", "nn.parallel", "autograd", "onnx", "cuda"])
def test_modules_can_be_imported(name):
    assert importlib.import_module(f"tinygrad_edu.{name}").__name__.endswith(name)


def test_data_and_grad_are_still_numpys():
    w = tracked([3.0, 4.0])
    (w * w).sum().backward()
    assert (repr(w.data), repr(w.grad.sum())) == ("array([3., 4.])", "np.float64(14.0)")
    assert json.dumps([w.grad.mean(), w.data.std(), round(w.data.max())]) == "[7.0, 0.5, 4]"
    assert b"tinygrad_edu" not in pickle.dumps([w.data, w.grad, w.grad.sum()])
    assert (w.grad.norm() / w.data.norm() * 5).log10().item() == 1
    assert type(copy.deepcopy(w).raw) is np.ndarray


def test_an_in_place_method_is_never_lost():
    w = tracked([3.0, 4.0])
    w.sum().backward()
    before = w.data
    optim.SGD([w], 1.0).step()
    with pytest.raises(tg.GraphError, match="read-only"):
        before.add_(1)
    with pytest.raises(tg.GraphError, match="no_grad"):
        w.add_(1)
    with pytest.raises(tg.ShapeError, match="would change the shape"):
        tg.ones(2).masked_fill_(tg.ones(3, 2) > 0, 0)
    w.grad.data *= 2
    w.grad.data.clamp_(max=1.5)
    assert (w.tolist(), w.grad.tolist()) == ([2, 3], [1.5, 1.5])


def test_micrograds_own_drawing_code_finds_the_graph():
    a, b = tg.Value(1.0), tg.Value(1.0)
    y = (a * b + 2).relu()
    (total,) = y._prev
    (product,) = total._prev
    assert [x._op for x in (y, total, product, a)] == ["ReLU", "+", "*", ""]
    assert set(map(id, product._prev)) == {id(a), id(b)}


class Cube(tg.autograd.Function):
    forward = staticmethod(lambda ctx, x: ctx.save_for_backward(x) or x**3)
    backward = staticmethod(lambda ctx, g: g * 3 * ctx.saved_tensors[0] ** 2)


def first(out):
    return out[0]


SEQUENCE, IMAGES = (5, 2, 4), (2, 4, 6, 5)
LAYERS = {
    "LSTM": (lambda: [nn.LSTM(4, 3, 2, dropout=0.3, bidirectional=True), first], SEQUENCE),
    "GRU": (lambda: [nn.GRU(4, 3, batch_first=True), first], SEQUENCE),
    "encoder": (lambda: [nn.TransformerEncoderLayer(4, 2, 6, activation="gelu")], SEQUENCE),
    "causal": (
        lambda: [
            nn.Linear(4, 4),
            lambda x: F.scaled_dot_product_attention(x, x, x, is_causal=True),
        ],
        SEQUENCE,
    ),
    "generator": (
        lambda: [
            nn.ConvTranspose2d(4, 3, 4, 2, 1),
            nn.BatchNorm2d(3),
            nn.ReLU(True),
            nn.Dropout2d(),
        ],
        IMAGES,
    ),
    "pooling": (
        lambda: [nn.Conv2d(4, 3, 1), nn.SiLU(), nn.AvgPool2d(2, 1, 1), nn.AdaptiveMaxPool2d(4)],
        IMAGES,
    ),
    "functions": (
        lambda: [
            Function(lambda x, w: F.pad((x * w).roll(1, 0).flip(1), (1, 2), "reflect"), (4,)),
            lambda x: (
                Cube.apply(x[0].diag()).clamp_(max=2) + x.round().sum() + x[0].mm(x[1].T).sum()
            ),
        ],
        SEQUENCE,
    ),
}


@pytest.mark.parametrize("name", LAYERS)
def test_new_layers_compile_save_draw_and_explain(name, tmp_path):
    layers, shape = LAYERS[name]
    model, x = nn.Sequential(*layers()), np.random.default_rng(0).normal(size=shape)
    twins = Twins(model, optim.SGD(model.parameters(), 0.01), lambda out, y: out.sin().mean())
    twins.step(x, 0.0, times=3)
    assert twins.eager_steps == 0
    tg.save(model.state_dict(), tmp_path / "weights")
    fresh = nn.Sequential(*layers())
    fresh.load_state_dict(tg.load(tmp_path / "weights"))
    assert fresh.eval()(tg.tensor(x)).tolist() == model.eval()(tg.tensor(x)).tolist()
    loss = model(tg.tensor(x)).sum()
    assert "<svg" in tg.draw(loss).svg()
    assert "∂" in str(tg.explain(loss))


def test_a_step_written_with_in_place_methods_compiles():
    def run(wrap):
        w = tracked([1.0, -2.0])

        @wrap
        def step(x):
            (w * x).square().sum().backward()
            w.data.add_(w.grad.data, alpha=-0.1).clamp_(-1, 1)
            w.grad.zero_()

        for i in range(3):
            step(np.array([1.0, i]))
        return [*w.data, *w.grad]

    assert run(tg.compile) == pytest.approx(run(lambda f: f), rel=1e-12)
