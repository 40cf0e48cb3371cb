"""The elementwise ops that are not made of others, as Python for one element."""

from functools import cache
from typing import Any

import numpy as np

from ..errors import CompileError
from ..ops import Op, arithmetic, elementary, gaussian, piecewise, powers
from ..ops.arrays import as_array
from ..ops.op import Options
from .builder import Builder, type_name
from .instructions import Constant, Instruction, MatrixProduct
from .native import has_loop_for

# `select` is `a if condition else b` without a jump, so that the loop can use vector instructions.
MAXIMUM = "select(({0} > {1}) | ({0} != {0}), {0}, {1})"  # NaN wins, as in NumPy
MINIMUM = "select(({0} < {1}) | ({0} != {0}), {0}, {1})"

TEMPLATES: dict[Op, str] = {
    arithmetic.neg: "-{0}",
    arithmetic.add: "{0} + {1}",
    arithmetic.sub: "{0} - {1}",
    arithmetic.mul: "{0} * {1}",
    arithmetic.div: "{0} / {1}",
    powers.power: "{0} ** {1}",
    elementary.exp: "exp_TYPE({0})",
    elementary.tanh: "tanh_TYPE({0})",
    elementary.sqrt: "math.sqrt({0})",
    gaussian.normal_cdf: "math.erfc({0} * -0.7071067811865476) / 2",
    piecewise.less: "{0} < {1}",
    piecewise.less_equal: "{0} <= {1}",
    piecewise.greater: "{0} > {1}",
    piecewise.greater_equal: "{0} >= {1}",
    piecewise.equal: "{0} == {1}",
    piecewise.not_equal: "{0} != {1}",
    piecewise.both: "{0} & {1}",
    piecewise.either: "{0} | {1}",
    piecewise.logical_not: "not {0}",
    piecewise.absolute: "abs({0})",
    piecewise.maximum: MAXIMUM,
    piecewise.minimum: MINIMUM,
}
_WHOLE_POWERS = {1.0: "{0}", 2.0: "{0} * {0}", 3.0: "{0} * {0} * {0}"}
_WHOLE_POWERS[0.5] = "select({0} == -np.inf, -{0}, math.sqrt({0}))"


@cache
def ufunc_op(ufunc: Any) -> Any:
    """An op for any of NumPy's elementwise functions, which a custom op's forward may call."""
    if ufunc.nout == 1 and ufunc.signature is None and vars(np).get(ufunc.__name__) == ufunc:
        return Op(ufunc.__name__, ufunc, integers=True)
    return None


def lower_formula(
    builder: Builder,
    op: Op,
    out: Any,
    examples: list[Any],
    sources: list[Instruction],
    options: Options,
) -> Instruction | None:
    """The instruction for an elementwise op, or None if op is not one of them."""
    dtype = as_array(out).dtype
    if op is piecewise.relu:
        return builder.formula(
            "relu", "select({0} <= {1}, {1}, {0})", dtype, builder.cast(sources[0], dtype), 0
        )
    if op is piecewise.gate:
        return _select(builder, "gate", dtype, sources[1], sources[0], builder.constant(0))
    if op is piecewise.where:
        return _select(builder, "where", dtype, *sources)

    if op is arithmetic.add and _takes_bias(*sources):
        product, bias = sources
        row = builder.reshape(builder.packed(bias), (1, *bias.shape))
        return builder.make(
            MatrixProduct, "linear", product.shape, dtype, *product.sources, row, is_small=True
        )

    template = TEMPLATES.get(op)
    if (
        template is None
        and isinstance(op.forward, np.ufunc)
        and ufunc_op(op.forward)
        and not options
    ):
        if not has_loop_for(op.forward):
            raise CompileError(
                f"the op {op.name!r} cannot be compiled: Numba has no {op.forward.__name__}"
            )
        template = f"np.{op.forward.__name__}({', '.join(f'{{{i}}}' for i in range(len(sources)))})"
    if template is None:
        return None
    if op.forward is np.floor_divide and dtype.kind == "f":  # Numba says that 1 // 0.1 is 10, not 9
        template = "select({1} == 0, {0} / {1}, np.rint(({0} - np.mod({0}, {1})) / {1}))"
    exponent = sources[-1]
    if op is powers.power and isinstance(exponent, Constant) and not exponent.shape:
        template = _WHOLE_POWERS.get(float(exponent.values), template)

    # Numba would promote float32 and a Python number to float64, so every type is spelled out.
    common = dtype if dtype.kind == "f" else np.result_type(*examples)
    if not op.rules and dtype.kind == "b" and common.kind in "iu":
        common = np.dtype(np.int64)  # NumPy compares a uint8 with 256 or -1 without wrapping
    if op is gaussian.normal_cdf or (dtype.kind != "f" and dtype != np.int64 and op.rules):
        template = f"{type_name(dtype)}({template})"
    template = template.replace("TYPE", type_name(dtype))
    return builder.formula(op.name, template, dtype, *[builder.cast(x, common) for x in sources])


def _takes_bias(product: Instruction, bias: Instruction) -> bool:
    """A small product can start from a row instead of from zero, which saves a loop."""
    is_bare = isinstance(product, MatrixProduct) and product.is_small and len(product.sources) == 2
    return is_bare and (bias.shape, bias.dtype) == (product.shape[1:], product.dtype)


def _select(
    builder: Builder, name: str, dtype: Any, condition: Instruction, *choices: Instruction
) -> Instruction:
    sources = [builder.cast(condition, bool), *[builder.cast(x, dtype) for x in choices]]
    return builder.formula(name, "select({0}, {1}, {2})", dtype, *sources)
