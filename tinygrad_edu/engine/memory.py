"""Whose memory a tensor's array is, and how its views keep up with it.

One rule keeps every gradient right: a graph holds only arrays that nothing can write to. A new
array is *sealed*, so graphs share it. The first `.data`, or write to a part, moves the tensor to a
copy, which is ordinary NumPy memory; from then on a graph takes a `snapshot` of it.

A view is NumPy's view of its base's array, and is taken again whenever the base gets another.
"""

from collections.abc import Sequence
from operator import attrgetter, is_
from typing import Any, NamedTuple, Self
from weakref import ref

import numpy as np

from ..functions.shaping import reshape
from ..ops import Op, arithmetic, shapes
from ..ops.arrays import Array, Wrapper
from ..ops.op import Options
from .array_like import ArrayLike
from .handle import Handle, plain
from .interpreter import announce, interpreting
from .logits import note_logit
from .node import NO_OPTIONS
from .operands import own_array

Registry = list["ref[Any]"]  # weak references, so that it keeps nothing alive


class Link(NamedTuple):
    """A view is op(base, **options)."""

    base: Any = None
    op: Any = None
    options: Options = NO_OPTIONS
    refusal: str = ""  # why it cannot be written to, if it cannot


SNAPSHOT = Link(refusal="it is a snapshot from detach(), so the original would not change")
# A view that was made under no_grad must not keep its base's graph alive, so it has no link to it.
UNLINKED = Link()
_SHARED = Link()  # the array is the user's, from from_numpy
_READ_ONLY = Link(refusal="the array that from_numpy was given is read-only")
_LEFT_BEHIND = Link(refusal="it is a view of a tensor that has since been given other .data")
_NO_VIEW = Link(refusal="view() had to copy these elements, so the original would not change")
_EXPANDED = "expand() makes many elements share one number"


class Memory(ArrayLike):
    """A base of `Tensor`."""

    __slots__ = ("_copy", "_handle", "_link", "_sealed", "_users", "_views")
    _sealed: bool
    _copy: "ref[Array] | None"  # the latest snapshot, for as long as some graph holds it
    _handle: tuple[Array, Array] | None  # the array, and what `.data` gave for it
    _link: Link | None
    _views: Registry | None
    _users: Registry | None  # the nodes made from this one; None if it has been a tracked leaf

    @classmethod
    def sharing(cls, array: Array) -> Self:
        """A tensor on the user's own memory."""
        tensor = cls.wrap(array)
        tensor._sealed, tensor._link = False, _SHARED if array.flags.writeable else _READ_ONLY
        return tensor

    @property
    def data(self) -> Array:
        """The numbers, as a NumPy array. Writing to it changes the tensor, and no earlier graph."""
        announce(self)
        root, refusal = self._root()
        if root._link is None and (root._sealed or not _is_writable(root.raw)):
            root.replace(shapes.copied(root.raw), sealed=False)
        if type(self.raw) is not np.ndarray:
            return self.raw  # type: ignore[no-any-return]
        if self._handle is None or self._handle[0] is not self.raw:
            self._handle = self.raw, self.raw.view(Handle)
        return read_only(self._handle[1]) if refusal else self._handle[1]

    @data.setter
    def data(self, data: Any) -> None:
        if data is self.raw or (self._handle and all(map(is_, self._handle, (self.raw, data)))):
            return  # t.data += x
        announce(self)
        array = own_array(data, None)
        if self.dtype.kind == "f" and not (hasattr(data, "dtype") and array.dtype.kind == "f"):
            array = array.astype(self.dtype)
        if not array.shape:
            array = shapes.broadcast(array, shape=self.shape).copy()
        if array.shape != self.shape:
            self.raw_grad = None
        for view in self._own_views():  # as in PyTorch, they stay with the old numbers
            view._link = _LEFT_BEHIND
        self.raw, self._sealed, self._link = array, True, None

    is_sealed = property(attrgetter("_sealed"), doc="Whether nothing will ever write to `raw`.")

    def snapshot(self) -> Any:
        """The numbers, in an array that nothing will ever write to."""
        array = self.raw
        if self._sealed or type(array) is not np.ndarray:
            return array if self._sealed else array.copy()
        # A weight that is used at a hundred time steps is stored once, even as W.T.
        base, op, options, _ = self._link or UNLINKED
        if op is not None and op.kind == "view" and base._link is None:
            return op(base.snapshot(), **options)
        order = "F" if array.flags.fnc else "C"
        content, last = array.tobytes("A"), self._copy() if self._copy else None
        now: Array = np.ndarray(array.shape, array.dtype, content, order=order)  # type: ignore[arg-type]
        if last is not None and _layout(last) == _layout(now) and last.base == content:
            return last
        self._copy = ref(now)
        return now

    def replace(self, array: Any, sealed: bool = True) -> None:
        """Take a new array of the same shape, as an optimizer's step makes a parameter do.

        The views follow. An array that came from `.data` keeps the old numbers, and is read-only.
        `sealed=False` says that the caller will go on writing to the new array's memory.
        """
        if self._sealed and not (self._link or self._views or interpreting()):
            self.raw, self._sealed = array, sealed
            return
        announce(self)
        is_plain = type(array) is type(self.raw) is np.ndarray
        if self._link is _SHARED and is_plain and array.dtype == self.dtype:
            self.raw[...] = array
            return
        for tensor in () if self._sealed else (self, *self._all_views()):
            for lent in (tensor.raw, *(tensor._handle or ())):
                read_only(lent)
            tensor._handle = None
        self._link = _SHARED if self._link is _SHARED and not is_plain else None
        self.hold(laid_out_like(self.raw, array) if self._views and sealed else array, sealed)

    def hold(self, array: Any, sealed: bool) -> None:
        """Take a new array, and the views follow. Nothing is done about the old one."""
        self.raw, self._sealed = array, sealed
        for view in self._all_views() if self._views else ():
            base, op, options, _ = view._link
            view.raw, view._sealed = op(base.raw, **options), sealed

    @property
    def base(self) -> Self:
        """The tensor whose memory this is: itself, unless it is a view."""
        return self if self._link is None else self._root()[0]

    def _root(self) -> tuple[Self, str]:
        """The tensor whose memory this is, and why it cannot be written to from here, if so."""
        tensor, refusal = self, ""
        while (link := tensor._link) is not None:
            refusal = refusal or link.refusal
            if link.base is None:
                break
            tensor = link.base
        return tensor, refusal

    def _own_views(self) -> list[Any]:
        views = [view for view in members(self._views) if view._link and view._link.base is self]
        self._views = list(map(ref, views))
        return views

    def _all_views(self) -> list[Any]:
        """Its views, their views, and so on, each after its base."""
        views = self._own_views()
        for view in views:
            views += view._own_views()
        return views

    def requires_grad_(self, wanted: bool = True) -> Self:
        """Set `requires_grad`, and return the node."""
        if wanted and not self._tracked:
            if self.dtype.kind != "f":
                self.data = self.raw.astype(np.float64)
            elif self._link is not None:  # a parameter has an array of its own
                self.replace(self.snapshot())
            self._users = self._logit = None
        return super().requires_grad_(wanted)

    def detach(self) -> Self:
        """A snapshot of the numbers, as a constant. To write to it, take its `.clone()`."""
        snapshot = arithmetic.detach(self)
        snapshot._link = SNAPSHOT
        return snapshot

    def view(self, *shape: Any) -> Self:
        """`reshape`, except that if the elements had to be copied, a write to them is an error."""
        view: Self = reshape(self, *shape)
        view._link = view._link or _NO_VIEW
        return view

    def contiguous(self) -> Self:
        """The tensor itself if its rows lie one after another in memory, and otherwise a copy."""
        return self if self.raw.flags.c_contiguous else shapes.clone(self, order="C")


def relate(
    result: Any, op: Op, given: Sequence[Any], seen: Sequence[Any], options: Options
) -> None:
    """Note how a new tensor stands to its first operand, x, whose memory it may share."""
    x = given[0]
    if result.op is None:
        note_logit(result, op, given, seen, options)
    if op.aliases and len(given) == 1 and isinstance(x, Memory):
        _attach(result, x, op, options, saw_snapshot=seen[0] is not x.raw)
    elif op.moves and result.op is None and not getattr(x, "_sealed", False):
        result.raw = shapes.copied(result.raw) if _is_view(result.raw, seen[0]) else result.raw


def _attach(view: Any, base: Memory, op: Op, options: Options, saw_snapshot: bool) -> None:
    array = op(base.raw, **options) if saw_snapshot else view.raw
    if not _is_view(array, base.raw):
        return  # a reshape that had to copy
    if view.op is not None and not base._sealed and not saw_snapshot:
        view.saved = (array.copy(), *view.saved[1:])
    if view.op is None and base._tracked and base._root()[0].op is not None:
        view.raw, view._sealed = op(plain(base.data), **options), False
        is_shared = type(view.raw) is np.ndarray and _is_writable(view.raw)
        view._link = UNLINKED if is_shared else _NO_VIEW
        return
    view.raw, view._sealed = array, base._sealed
    view._link = Link(base, op, options, _EXPANDED if op is shapes.expand else "")
    base._views = base._views or []
    enrol(view, base._views)


def laid_out_like(old: Any, array: Any) -> Any:
    """The array, with its dimensions in old's order in memory: a view must stay possible."""
    if not type(old) is type(array) is np.ndarray or old.strides == array.strides:
        return array
    moved = np.empty_like(old, array.dtype)
    moved[...] = array
    return moved


def enrol(tensor: Any, registry: Registry) -> None:
    registry.append(ref(tensor))
    if len(registry) > 64 and registry[len(registry) // 2]() is None:
        registry[:] = [member for member in registry if member() is not None]


def members(registry: Registry | None) -> list[Any]:
    found = dict.fromkeys([member() for member in registry or ()])
    return [tensor for tensor in found if tensor is not None]


def _is_view(array: Any, of: Any) -> bool:
    if isinstance(array, Wrapper):
        return array.base is not None  # type: ignore[attr-defined]
    return not array.size or np.may_share_memory(array, of)


def _is_writable(array: Any) -> bool:
    return type(array) is not np.ndarray or array.flags.writeable


def _layout(array: Array) -> tuple[Any, ...]:
    return array.shape, array.strides, array.dtype


def read_only(array: Any) -> Any:
    if isinstance(array, np.ndarray):
        array.flags.writeable = False
    return array
