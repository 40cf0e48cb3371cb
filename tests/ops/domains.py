"""Where each built-in op is tested: a strategy for its calls. A new op needs a line in DOMAINS."""

import math

import numpy as np
from hypothesis import strategies as st
from hypothesis.extra import numpy as hnp

from tinygrad_edu.functions.shaping import split_index
from tinygrad_edu.ops.windows import Window
from tinygrad_edu.testing import Call, arrays, calls, elementwise, matmul_calls, numbers, shapes

REAL, POSITIVE, FRACTION = numbers(), numbers(0.25, 3), numbers(0.05, 0.95)
NONZERO = POSITIVE | POSITIVE.map(lambda x: -x)
BOOLEAN, SIGN = st.booleans(), st.sampled_from([np.int8(1), np.int8(-1)])
REDUCTION = st.sampled_from(["mean", "sum", "none"])
TIED = st.sampled_from([0.0, 1.0]) | REAL


def sized(*operands, empty=True, **options):
    """Operands whose shapes are spelled in letters, as "nk", or as ("nk", elements)."""
    operands = [(x, REAL) if isinstance(x, str) else x for x in operands]
    letters = sorted({letter for spelling, _ in operands for letter in spelling})

    def build(sides):
        size = dict(zip(letters, sides, strict=True))
        return calls(*[arrays(tuple(map(size.get, s)), e) for s, e in operands], **options)

    return shapes(len(letters), len(letters), empty).flatmap(build)


def loss(*elements, **options):
    return shapes(max_dims=2).flatmap(
        lambda shape: calls(*[arrays(shape, e) for e in elements], reduction=REDUCTION, **options)
    )


@st.composite
def over_dims(draw, elements=REAL, empty=True, **options):
    x = draw(arrays(shapes(empty=empty), elements))
    dims = tuple(d for d in range(x.ndim) if draw(st.integers(0, 2)) != 2)
    return draw(calls(x, dims=dims, **options))


@st.composite
def along_dim(draw, elements=REAL, empty=True, **options):
    x = draw(arrays(shapes(1, empty=empty) | st.tuples(st.integers(4, 7)), elements))
    return draw(calls(x, dim=st.integers(0, x.ndim - 1), **options))


@st.composite
def reshapes(draw):
    x = draw(arrays())
    return Call(x, shape=draw(st.sampled_from([(x.size,), x.shape[::-1], (1, *x.shape)])))


@st.composite
def permutes(draw):
    x = draw(arrays())
    return Call(x, dims=tuple(draw(st.permutations(range(x.ndim)))))


@st.composite
def broadcasts(draw):
    x, other = draw(elementwise(REAL, REAL)).operands
    return Call(x, shape=np.broadcast_shapes(x.shape, other.shape))


@st.composite
def joins(draw, stacking):
    shape = draw(shapes(1 - stacking, 2))
    dim = draw(st.integers(0, len(shape) - 1 + stacking))
    if not stacking:
        shape = st.integers(0, 2).map(lambda n, s=shape: (*s[:dim], n, *s[dim + 1 :]))
    return Call(*draw(st.lists(arrays(shape), min_size=1, max_size=3)), dim=dim)


def keys(shape):
    """Slices, integer arrays with repeats, masks, and mixtures of them."""
    basic = hnp.basic_indices(shape, allow_newaxis=True)
    if not shape or 0 in shape:
        return basic
    first, last = (arrays(shapes(1, 2), st.integers(-n, n - 1)) for n in (shape[0], shape[-1]))
    mixed = st.tuples(st.just(...), last)
    pointwise = hnp.integer_array_indices(shape, result_shape=shapes(1, 1, empty=False))
    return st.one_of(basic, first, mixed, pointwise, arrays(shape, BOOLEAN))


@st.composite
def picks(draw, scattering=False, putting=False):
    x = draw(arrays())
    key = draw(keys(x.shape))
    indices, pattern = split_index(key, x.ndim)
    if putting:
        return Call(x, draw(arrays(x[key].shape) | arrays(())), *indices, pattern=pattern)
    if scattering:
        return Call(draw(arrays(x[key].shape)), *indices, pattern=pattern, shape=x.shape)
    return Call(x, *indices, pattern=pattern)


@st.composite
def labelled(draw):
    scores = draw(arrays(shapes(2, 2, empty=False)))
    labels = arrays(scores.shape[:1], st.integers(0, scores.shape[1] - 1))
    return draw(calls(scores, labels, reduction=REDUCTION))


def einsums(equation):
    left, right, result = equation.replace("->", ",").split(",")
    return sized(left, right, left=left, right=right, result=result)


@st.composite
def windows(draw, folding=False):
    def pairs(low, high):
        return draw(st.tuples(*[st.integers(low, high)] * 2))

    window = Window(pairs(1, 2), pairs(1, 2), pairs(1, 2), pairs(0, 1), pairs(0, 1))
    sides = [max(window.reach(d) - window.padded(d, 0), 1) + n for d, n in enumerate(pairs(0, 1))]
    n, channels = draw(st.sampled_from([(1, 1), (2, 1), (1, 2)]))
    shape = (n, channels, *sides)
    if not folding:
        return Call(draw(arrays(shape)), window=window, fill=draw(st.sampled_from([0, -1.5])))
    grid = [window.positions(d, side) for d, side in enumerate(sides)]
    patches = arrays((channels, math.prod(window.kernel), *grid, n))
    return Call(draw(patches), window=window, shape=shape)


@st.composite
def patched(draw, pooling=False):
    sides = st.tuples(*[st.integers(1, 2)] * 6).filter(lambda s: math.prod(s) <= 16)
    channels, places, *grid, filters = draw(sides)
    patches = arrays((channels, places, *grid), TIED if pooling else REAL)
    if pooling:
        return draw(calls(patches, np.arange(places, 0, -1, np.uint8).reshape(-1, 1, 1, 1)))
    bias = [arrays((filters,))] * draw(BOOLEAN)
    return draw(calls(patches, arrays((filters, channels, places, 1)), *bias))


def has_room(call):
    """clamp(0, 0, 0) has slope 1, by the convention at a bound, although it is constant in x."""
    x, low, high = call.operands
    return not np.any((low == x) & (x == high))


def has_spread(call):
    """The std of one number is 0 wherever it is moved. Its second derivative is 0 / 0."""
    (x,), options = call.operands, call.options
    return options["correction"] or math.prod(x.shape[d] for d in options["dims"]) != 1


UNARY, BINARY = elementwise(REAL), elementwise(REAL, REAL)
KINKED, COMPARED = elementwise(TIED), elementwise(TIED, TIED)
SPREAD = over_dims(keepdim=BOOLEAN, correction=st.sampled_from([0, 1]))
EXTREME = over_dims(TIED, empty=False, keepdim=BOOLEAN)
FIRST_EXTREME = along_dim(TIED, empty=False, keepdim=BOOLEAN)
EQUATIONS = ["ij,jk->ik", "ij,kj->ki", "i,i->", "i,j->ji", "bi,bi->b", "bij,bj->ib", ",i->i"]

DOMAINS = {
    # arithmetic
    "identity": UNARY,
    "detach": UNARY,
    "neg": UNARY,
    "add": BINARY,
    "sub": BINARY,
    "mul": BINARY,
    "div": elementwise(REAL, NONZERO),
    "pow": elementwise(POSITIVE, REAL) | elementwise(REAL, st.integers(0, 4)),
    "floor_divide": elementwise(REAL, NONZERO),
    "remainder": elementwise(REAL, NONZERO),
    "ratio": elementwise(REAL, NONZERO),
    "weighted_sum": st.sampled_from([3, 5, 1]).flatmap(lambda n: elementwise(*[REAL] * n)),
    # elementary
    "exp": UNARY,
    "expm1": UNARY,
    "log": elementwise(POSITIVE),
    "log1p": elementwise(numbers(-0.75, 3)),
    "sqrt": elementwise(POSITIVE),
    "sin": UNARY,
    "cos": UNARY,
    "tanh": UNARY,
    "sigmoid": UNARY,
    "normal_cdf": UNARY,
    # piecewise
    "less": COMPARED,
    "less_equal": COMPARED,
    "greater": COMPARED,
    "greater_equal": COMPARED,
    "equal": COMPARED,
    "not_equal": COMPARED,
    "and": elementwise(BOOLEAN, BOOLEAN),
    "or": elementwise(BOOLEAN, BOOLEAN),
    "not": elementwise(BOOLEAN),
    "isfinite": elementwise(REAL | st.sampled_from([math.inf, math.nan])),
    "gate": elementwise(REAL, BOOLEAN),
    "where": elementwise(BOOLEAN, REAL, REAL),
    "sign": KINKED,
    "floor": KINKED,
    "rint": KINKED,
    "step": KINKED,
    "abs": KINKED,
    "relu": KINKED,
    "maximum": COMPARED,
    "minimum": COMPARED,
    "clamp": elementwise(TIED, TIED, TIED).filter(has_room),
    # activations
    "leaky_relu": elementwise(TIED, slope=FRACTION),
    "elu": elementwise(TIED, alpha=POSITIVE),
    "gelu": UNARY,
    "softplus": elementwise(REAL, threshold=st.sampled_from([20.0, 1.0])),
    "softmax": over_dims(empty=False),
    "log_softmax": over_dims(empty=False),
    "logsumexp": over_dims(empty=False, keepdim=BOOLEAN),
    "standardize": over_dims(eps=st.sampled_from([0.5, 1e-2])),
    # shapes and indexing
    "reshape": reshapes(),
    "permute": permutes(),
    "broadcast": broadcasts(),
    "expand": broadcasts(),
    "cast": elementwise(REAL, dtype=st.sampled_from([np.dtype(np.float64), np.dtype(np.float32)])),
    "clone": UNARY,
    "cat": joins(stacking=False),
    "stack": joins(stacking=True),
    "index": picks(),
    "scatter_add": picks(scattering=True),
    "put": picks(putting=True),
    # reductions
    "sum": over_dims(keepdim=BOOLEAN),
    "mean": over_dims(keepdim=BOOLEAN),
    "amax": EXTREME,
    "amin": EXTREME,
    "argmax": FIRST_EXTREME,
    "argmin": FIRST_EXTREME,
    "argsort": along_dim(TIED),
    "max": FIRST_EXTREME,
    "min": FIRST_EXTREME,
    "prod": along_dim(TIED, keepdim=BOOLEAN),
    "cumsum": along_dim(),
    "deviation": over_dims(),
    "var": SPREAD,
    "std": SPREAD.filter(has_spread),
    "norm": over_dims(keepdim=BOOLEAN, p=st.sampled_from([2, 1, 3, 1.5])),
    # products
    "matmul": matmul_calls(),
    "linear": st.one_of(sized("ni", "oi", "o"), sized("i", "oi"), sized("bni", "oi", "o")),
    "einsum": st.one_of(*map(einsums, EQUATIONS)),
    "rnn_tanh": sized("nh", "nh", "hh"),
    "rnn_relu": sized("nh", "nh", "hh"),
    # windows
    "unfold": windows(),
    "fold": windows(folding=True),
    "conv2d": patched(),
    "max_pool2d": patched(pooling=True),
    # losses
    "mse_loss": loss(REAL, REAL),
    "l1_loss": loss(TIED, TIED),
    "huber_loss": loss(TIED, TIED, delta=POSITIVE),
    "gaussian_nll_loss": loss(REAL, REAL, POSITIVE),
    "binary_cross_entropy": loss(FRACTION, FRACTION),
    "binary_cross_entropy_with_logits": loss(REAL, numbers(0, 1)),
    "hinge_loss": loss(TIED, SIGN),
    "perceptron_loss": loss(TIED, SIGN),
    "zero_one_loss": loss(TIED, SIGN),
    "nll_loss": labelled(),
    "cross_entropy": labelled(),
    "soft_cross_entropy": sized("nk", ("nk", numbers(0, 1)), empty=False, reduction=REDUCTION),
    # checks
    "require": sized(("n", st.just(True)), "n", complaint=ValueError),
    "all_below": calls(arrays(elements=st.integers(-1, 3)), limit=3),
}
