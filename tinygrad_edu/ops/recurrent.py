"""One time step of a recurrent layer, f(drive + h Wᵀ), as one node: a sequence has many steps.

`drive` is what the step's input adds, and has the shape of the state h.
"""

from typing import Any

from .elementary import tanh
from .numeric import Shaped
from .op import JointOp, Op
from .piecewise import relu
from .products import rows


def summed_input(drive: Shaped, h: Shaped, weight: Shaped) -> Shaped:
    """What the activation f is applied to."""
    return drive + h @ weight.mT


def _step(activation: Any) -> Op:
    def rule(g: Shaped, out: Shaped, drive: Shaped, h: Shaped, weight: Shaped) -> list[Shaped]:
        # The output can stand in for the sum: tanh's rule ignores that, and relu's needs its sign.
        delta = activation.rules[0](g, out, out)
        return [delta, delta @ weight, rows(delta).mT @ rows(h)]

    return JointOp(f"rnn_{activation.name}", lambda *terms: activation(summed_input(*terms)), rule)


rnn_tanh, rnn_relu = _step(tanh), _step(relu)
