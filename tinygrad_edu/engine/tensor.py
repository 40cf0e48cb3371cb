"""`Tensor`: an array in the graph."""

from typing import Any

import numpy as np
from numpy import ndarray
from numpy.typing import DTypeLike

from ..errors import GraphError, ShapeError
from ..ops import Op
from ..ops.arrays import Array, Wrapper, is_node
from ..ops.op import Options
from ..ops.quiet import QUIET
from . import memory, operands
from .grad_mode import is_recording
from .handle import Handle
from .interpreter import announce, interpreting
from .node import NO_OPTIONS, Node, next_order
from .shares import as_saved, fitted, pass_back_with
from .sums import NOTHING, Grads, added
from .writes import Writable

_new = object.__new__


class Tensor(Writable):
    """An array that records how it is used, if `requires_grad` is true. The data is copied.

    >>> w = Tensor([1.0, -2.0], requires_grad=True)
    >>> (w * w).sum().backward()
    >>> w.grad
    array([ 2., -4.])
    """

    __slots__ = ("_lent", "given", "inputs", "intermediates", "options", "saved")
    given: tuple[Any, ...]  # the operands themselves, constants too
    intermediates: Options | None  # what the op's `saving` worked out
    _lent: Any  # what `.grad` last gave
    precedence = 3

    def __init__(
        self,
        data: Any,
        requires_grad: bool = False,
        dtype: DTypeLike | None = None,
        label: str = "",
        device: str | None = None,
    ) -> None:
        self._start(operands.first_array(data, requires_grad, dtype, device))
        self.label = label
        if requires_grad:
            self.requires_grad_()

    def _start(self, array: Any) -> None:
        """Be an untracked leaf. The array is sealed: nothing will write to it. See memory.py."""
        self.raw, self.order, self.label = array, next_order(), ""
        self._sealed, self._tracked = True, False
        self.op = self.raw_grad = self.scope = self.intermediates = None
        self._lent = self._link = self._views = self._copy = self._logit = self._handle = None
        self.inputs = self.saved = self.given = ()
        self.options, self._users = NO_OPTIONS, []
        if type(array) is not ndarray:
            announce(self)

    @staticmethod
    def apply(op: Op, given: tuple[Any, ...], options: Options) -> "Tensor":
        """Compute op(*given), and return a node that remembers how, if any operand is tracked."""
        if (other := interpreting()) and (node := other.apply(op, given, options)) is not None:
            return node  # type: ignore[no-any-return]
        inputs: list[Any] = []
        seen, is_tracked, is_ready = [], False, op.builtin
        for x in given:
            if isinstance(x, Tensor) and x._tracked:
                is_tracked, is_ready = True, is_ready and x._sealed and type(x.raw) is ndarray
                inputs.append(x)
                seen.append(x.raw)
            elif type(x) is float or (type(x) is int and abs(x) < 2**63):
                inputs.append(None)
                seen.append(x)
            elif isinstance(x, Tensor) and x._sealed and type(x.raw) is ndarray:
                is_ready = is_ready and (x.raw.dtype.kind == "f" or not op.has_rule(len(seen)))
                inputs.append(None)
                seen.append(x.raw)
            else:  # a list, a Value, or an array that could be written to
                inputs.append(x if isinstance(x, Node) and x._tracked else None)
                is_tracked, is_ready = is_tracked or inputs[-1] is not None, False
        is_recorded = is_tracked and op.rules != () and is_recording()

        forward, worked_out = op.saving or op.forward, None
        if not is_ready:
            forward, seen = operands.prepare(op, given, is_recorded)
        try:
            out = QUIET.copy().run(forward, *seen, **options)
        except ValueError as error:
            operands.blame_shapes(op, seen, error)
        if type(out) is tuple:
            out, worked_out = out

        node = _new(Tensor)
        node._start(out if type(out) is ndarray or isinstance(out, Wrapper) else np.asarray(out))
        if is_recorded:
            node.remember(op, tuple(inputs), (node.raw, *seen), options, given)
            node.intermediates = worked_out
        if op.moves or not is_recorded:
            memory.relate(node, op, given, seen, options)
        return node

    def remember(self, op: Op, inputs: Any, saved: Any, options: Options, given: Any = ()) -> None:
        """Become the result of a call of op."""
        self.op, self.inputs, self.saved = op, inputs, saved
        self.options, self.given, self._tracked = options, given or inputs, True
        for x in self.given:  # a write to x will have to leave this node as it is
            if isinstance(x, Tensor) and x._users is not None:
                memory.enrol(self, x._users)

    def pass_back(self, g: Array, grads: Grads) -> None:
        """One step of the chain rule: add each input's share of g to that input's total."""
        op: Any = self.op
        if not op.builtin or op.joint or op.kind == "pick":
            return pass_back_with(as_saved, self, g, grads)
        saved = self.saved
        options = self.options | self.intermediates if self.intermediates else self.options
        for i, source in enumerate(self.inputs):
            if source in grads and (rule := op.rules[i]):
                share, x = rule(g, *saved, **options), saved[i + 1]
                if type(x) is float or share.shape != x.shape or share.dtype is not x.dtype:
                    share = fitted(share, x)  # x was broadcast, or has another dtype
                total = grads[source]
                grads[source] = share if total is NOTHING else added(total, share)

    def _accumulate(self, g: Any) -> None:
        if g is NOTHING:
            return
        if g.shape != self.raw.shape:
            raise GraphError(
                f"a tensor had shape {g.shape} in the forward pass, but has {self.shape} now"
            )
        if self.raw_grad is not None or g.dtype is not self.raw.dtype:
            total = 0 if self.raw_grad is None else self.raw_grad
            memory.read_only(self._lent)  # it is now stale
            g = QUIET.copy().run(np.add, total, g).astype(self.dtype, copy=False)
        self.raw_grad, self._lent = g, None

    @property
    def grad(self) -> Any:
        """The gradient that `backward` found, as a NumPy array. It starts as None."""
        # Nodes may share one array, as the two sides of a sum do, until it is asked for.
        if self.raw_grad is None:
            return None
        if not self._is_lent():
            self._lent = self.raw_grad = self.raw_grad[...].copy("C")
            self._lent = self._lent.view(Handle) if type(self._lent) is ndarray else self._lent
        return self._lent

    @grad.setter
    def grad(self, gradient: Any) -> None:
        announce(self)
        if gradient is self._lent and self._is_lent():
            return  # the end of `t.grad *= 2`
        if gradient is not None:
            gradient = operands.own_array(gradient, self.dtype)
            if gradient.shape not in (self.shape, ()):
                raise ShapeError(
                    f"the gradient has shape {gradient.shape} but the tensor has {self.shape}"
                )
            gradient = np.broadcast_to(gradient, self.shape)
        self.raw_grad = gradient

    def _is_lent(self) -> bool:
        lent = self._lent
        return lent is not None and (lent.base if type(lent) is Handle else lent) is self.raw_grad

    def forget_graph(self) -> None:
        """If it is an op's result, become a constant."""
        self._tracked, self._logit = self._tracked and self.op is None, None
        self.op = self.scope = self.intermediates = None
        self.inputs = self.saved = self.given = ()

    def retain_grad(self) -> None:
        """Nothing to do: every node keeps its gradient."""


def as_tensor(data: Any) -> Any:
    """A node as it is, and any other data as a constant tensor."""
    return data if is_node(data) else Tensor(data)
