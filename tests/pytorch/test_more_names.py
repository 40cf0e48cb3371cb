"""The names that only a PyTorch program needs: aliases, in-place methods, hooks and autograd."""

import numpy as np
import pytest
import torch

import tinygrad_edu as tg
from tests.pytorch.compare import (
    Constant,
    assert_same_distribution,
    call,
    compare,
    each,
    normal,
    rows_of,
    uniform,
)
from tests.pytorch.test_functions import CUBE, KINKS, PAIRS, POSITIVE, WHOLE, X, Y
from tests.pytorch.test_modules import IMAGES, network

ODD, PLACES = Constant([np.nan, np.inf, -np.inf, 1]), np.array([[2, 0], [1, 3]])
MORE_FUNCTIONS = {
    **each("neg erf tan floor ceil", [call(X), call(KINKS)]),
    **each("reciprocal rsqrt log2", [call(POSITIVE)]),
    "round": [call(3 * X), call(KINKS * 2.5), call(X, decimals=2), call(WHOLE)],
    **each("add sub", [*PAIRS, call(X, 2), call(X, Y, alpha=0.5)]),
    **each("mul eq ne lt le gt ge", [*PAIRS, call(WHOLE, 3)]),
    "div": [call(X, Y), call(X, 2), call(WHOLE, 2, rounding_mode="floor")],
    **each("addcmul addcdiv", [call(X, Y, POSITIVE), call(X, Y, POSITIVE, value=-2)]),
    "lerp": [call(X, Y, 0.3)],
    "clip": [call(X, -0.5, 0.5), call(X, max=0)],
    **each("equal allclose", [call(X, X), call(X, Y)]),
    **each("isnan isinf isfinite", [call(ODD), call(WHOLE)]),
    "is_floating_point": [call(X), call(WHOLE)],
    "mm": [call(X, Y.T)],
    "mv": [call(X, Y[0])],
    "bmm": [call(CUBE, normal(2, 4, 1))],
    **each("dot outer", [call(X[0], Y[0])]),
    "narrow": [call(CUBE, 1, 1, 2), call(CUBE, -1, -3, 2)],
    "index_select": [call(CUBE, -1, np.array([3, 3, 0]))],
    "bincount": [call(abs(WHOLE[0])), call(abs(WHOLE[0]), minlength=9)],
    "histogram": [call(Constant(X), 4), call(Constant(X), bins=3, range=(0, 1), density=True)],
    "nonzero": [call(WHOLE > 2), call(WHOLE, as_tuple=True)],
    "unique": [call(WHOLE), call(WHOLE, return_counts=True)],
    **each("sort argsort", [call(X), call(KINKS, dim=0, descending=True, stable=True)]),
    "flip": [call(CUBE, [0, -1])],
    "roll": [call(X, 5), call(CUBE, -1, 1), call(CUBE, (1, 2), dims=(0, 2))],
    "diag": [call(X), call(X, -1), call(X[0]), call(X[0], 2)],
    "repeat_interleave": [call(X, 2), call(X, np.array([1, 0, 3]), dim=0)],
    "scatter": [
        call(X, 1, PLACES, Y[:2, :2]),
        call(X, 1, PLACES, Constant(Y)),
        call(X, 1, PLACES, 2.0),
        call(X, -1, PLACES, value=1),
    ],
    **each("view_as reshape_as", [call(X, Y.T)]),
    "expand_as": [call(X[0], Y)],
    "type_as": [call(WHOLE, X)],
    **each("new_zeros new_ones", [call(WHOLE, 2, 3), call(X, (1,))]),
    "new_full": [call(WHOLE, (2,), 7)],
    "new_tensor": [call(X, [1, 2])],
    **each("cpu is_tensor", [call(X)]),
    **each("concat vstack hstack", [call([X, Y]), call([X[0], Y[0]])]),
    "meshgrid": [call(X[0], Y[:, 0], indexing=how) for how in ("ij", "xy")],
    "full_like": [call(WHOLE, 2)],
    "as_tensor": [call(X), call([1, 2])],
    **each("LongTensor BoolTensor FloatTensor DoubleTensor", [call([1, 0])]),
}
IN_PLACE = {
    **each("abs_ exp_ neg_ relu_ round_ sigmoid_ tanh_ tril_ triu_ zero_ log_ sqrt_", [call()]),
    **each("add_ sub_", [call(Y), call(2), call(Y[0], alpha=-0.1)]),
    **each("mul_ div_ copy_", [call(Y), call(Y[0])]),
    **each("pow_ fill_", [call(2)]),
    **each("clamp_ clip_", [call(0.3, 0.6)]),
    **each("addcmul_ addcdiv_", [call(X, POSITIVE, value=2)]),
    "lerp_": [call(Y, 0.3)],
    "masked_fill_": [call(X > 0, 2.0)],
    "scatter_": [call(1, PLACES, Y[:2, :2]), call(1, PLACES, 1)],
}
MORE_FUNCTIONAL = {
    "silu": [call(X)],
    "normalize": [call(X), call(CUBE, 1, -1), call(KINKS[:, :1] + 1e-3, eps=0.1)],
    "smooth_l1_loss": [call(X, Y), call(X, Y, reduction="sum", beta=0.3)],
    "pad": [
        call(CUBE, (1, 2)),
        call(CUBE, (0, -1, -1, 2, 1, 0), value=3),
        *[call(CUBE, (2, 1, 0, 2), mode) for mode in ("reflect", "replicate", "circular")],
    ],
    "dropout2d": [call(IMAGES, 1.0), call(IMAGES, training=False)],
    "avg_pool2d": [call(IMAGES, 2), call(IMAGES, (3, 2), 1, 1)],
    **each("adaptive_avg_pool2d adaptive_max_pool2d", [call(IMAGES, (4, 2))]),
    "conv_transpose2d": [call(IMAGES, normal(3, 2, 2, 3), normal(2), 2, 1, 1, 1, (1, 2))],
}


@pytest.mark.parametrize(**rows_of(MORE_FUNCTIONS))
def test_function(name, arguments, options):
    def as_function(lib, *given, **named):
        return getattr(lib, name)(*given, **named)

    def as_method(lib, x, *given, **named):
        return getattr(x, name)(*given, **named)

    forms = [as_function] * (name in dir(tg) and callable(getattr(torch, name, None)))
    forms += [as_method] * (hasattr(tg.Tensor, name) and hasattr(torch.Tensor, name))
    assert forms
    for form in forms:
        compare(form, *arguments, **options)


@pytest.mark.parametrize(**rows_of(IN_PLACE))
@pytest.mark.parametrize("on", ["a view with a graph", "data", "grad"])
def test_in_place(name, arguments, options, on):
    def run(lib, x, *given, **named):
        whole = lib.stack([x, x]) * 1
        if on == "a view with a graph":
            part = whole[1]
            assert getattr(part, name)(*given, **named) is part
            return whole
        x.grad = x.detach() * 1
        getattr(x.data if on == "data" else x.grad.data, name)(*given, **named)
        return x.detach(), x.grad

    compare(run, POSITIVE, *arguments, order=2 if " " in on else 0, **options)


@pytest.mark.parametrize(**rows_of(MORE_FUNCTIONAL))
def test_functional(name, arguments, options):
    def function(lib, *given, **named):
        return getattr(lib.nn.functional, name)(*given, **named)

    compare(function, *arguments, **options)


@pytest.mark.parametrize("name", ["ReLU", "LeakyReLU", "ELU", "SiLU", "Dropout"])
def test_inplace_layers(name):
    def run(lib, x):
        h, options = x * 2, {"p": 1.0} if name == "Dropout" else {}
        assert getattr(lib.nn, name)(inplace=True, **options)(h) is h
        return h

    compare(run, X, order=1)


def test_devices_and_constants():
    def run(lib, x):
        has_gpu = lib.cuda.is_available() or lib.accelerator.is_available()
        has_gpu = has_gpu or lib.backends.mps.is_available() or lib.xpu.is_available()
        cpu = lib.device("cuda" if has_gpu or lib.mps.is_available() else "cpu")
        layer = lib.nn.Linear(2, 1, device=cpu).to(cpu).float().cpu()
        moved = [x.to(cpu), x.to("cpu", lib.int32), x.to(x.long()), x.to(device=x.device)]
        return [
            [str(cpu), cpu.type, x.device == cpu, x.is_cuda, x.is_xpu, *moved],
            [layer.weight.dtype == lib.float32, layer.double().weight.dtype == lib.float64],
            [lib.zeros(2, device="cpu", dtype=lib.uint8), x.type(lib.LongTensor)],
            [x.type(lib.int32), x.new_empty(2).shape, lib.empty_like(x).shape, lib.numel(x)],
            [lib.pi, lib.e, lib.inf, lib.nan, lib.finfo(x.dtype).eps, x.shape == lib.Size([3, 4])],
            [lib.get_default_dtype() == x.dtype, lib.LongTensor(2, 3).zero_()],
            lib.ones(2).unsqueeze_(0).unsqueeze_(2).squeeze_(0),
            [x.grad_fn is None, (x * 2).grad_fn is None],
            lib.inference_mode()(lambda: (x * 2).requires_grad)(),
        ]

    compare(run, X, order=0)


@pytest.mark.parametrize(
    "draw",
    [
        lambda lib, x: x.normal_(1, 2),
        lambda lib, x: x.data.uniform_(-1, 3),
        lambda lib, x: x.bernoulli_(0.2),
        lambda lib, x: lib.bernoulli(x + 0.7),
        lambda lib, x: lib.rand_like(x),
        lambda lib, x: lib.normal(x + 1, 3),
        lambda lib, x: lib.normal(2, 0.5, x.shape),
        lambda lib, x: lib.arange(4.0).multinomial(len(x), True),
        lambda lib, x: lib.nn.functional.dropout2d(x.view(1, -1, 1, 1) + 1, 0.3).flatten(),
    ],
)
def test_random_numbers(draw):
    ours, theirs = (lib.manual_seed(1) and draw(lib, lib.zeros(20_000)) for lib in (tg, torch))
    assert_same_distribution(*[np.asarray(x).round(9) for x in (ours, theirs)])


def test_modules_and_hooks():
    def run(lib, x):
        model, seen = network(lib), []
        model.head.add_module("squash", lib.nn.Tanh())
        model.head.extend([lib.nn.ReLU()])
        model.register_parameter("extra", lib.nn.Parameter(lib.ones(1)))
        model.register_buffer("mask", lib.ones(1), persistent=False)
        early = model.body.register_forward_pre_hook(lambda module, inputs: inputs[0] * 2)
        model.body.register_forward_hook(lambda module, inputs, out: seen.append(inputs[0]))
        with model.head.register_forward_hook(lambda module, inputs, out: out + 1):
            first = model(x)
        early.remove()
        first.sum().backward()
        model.zero_grad(set_to_none=False)
        names = sorted(model.state_dict()), sorted(name for name, _ in model.named_buffers())
        return (
            first,
            model(x),
            seen,
            names,
            len(list(model.buffers())),
            next(model.parameters()).grad,
        )

    compare(run, uniform(5, 3), order=0)


def test_autograd():
    def run(lib, x, y):
        class Pair(lib.autograd.Function):
            @staticmethod
            def forward(ctx, a, power, b):
                ctx.power, grown = power, a.exp()
                ctx.save_for_backward(a, b, grown)
                return grown, a**power * b

            @staticmethod
            def backward(ctx, g, h):
                a, b, grown = ctx.saved_tensors
                return g * grown + h * ctx.power * a ** (ctx.power - 1) * b, None, h * a**ctx.power

        class StraightThrough(lib.autograd.Function):
            forward = staticmethod(lambda a: a.round())
            setup_context = staticmethod(lambda ctx, inputs, output: None)
            backward = staticmethod(lambda ctx, g: g.clamp(-0.5, 0.5))

        grown, mixed = Pair.apply(x, 3, y)
        ones = lib.ones_like(x)
        slopes = lib.autograd.grad([grown, mixed], (x, y), [ones, y.detach()], create_graph=True)
        unused = lib.autograd.grad(
            grown.sum() + 0, [x, ones.requires_grad_()], None, True, allow_unused=True
        )
        return grown, mixed, *slopes, *unused, StraightThrough.apply(x)

    compare(run, X, Y)
