"""Calling a program's kernels one after another, on two threads, without coming back to Python.

For each large kernel, the caller offers the second half to a helper and does the first. If the
offer is still there afterwards, it does that half too. So it never waits for a helper that is not
running, and the bits of a result do not depend on who did what.
"""

import _thread
import ctypes
import os
import threading
from collections.abc import Callable
from functools import cache
from typing import Any

import numpy as np

from .cache import addresses
from .ir import Code
from .target import TARGET

# A program's slots are a list of arrays. These come first, and then its inputs and outputs.
CALLS = 0  # (how many slots, how many calls), then (kernel, its arrays, whether shared) for each
MAILBOX = 1  # see below
REPEATS = 2  # (how many runs, the call that failed), then three of (slot, bytes to move on, period)
SCRATCH = 3
FIRST_INPUT = 4

# The offer and the answer each have a cache line of the mailbox, apart from the two flags.
_OFFER, _BASES, _ANSWER, _HAS_HELPER, _IS_RUNNING = 0, 1, 16, 32, 33
_PATIENCE = 2**17  # how often an idle helper looks for work before it ends: a few milliseconds
mailbox = np.zeros(48, np.int64)
lock = threading.RLock()  # there is one mailbox, so one program runs at a time


def _after_fork() -> None:
    """The other threads are gone."""
    mailbox.fill(0)
    lock._at_fork_reinit()  # type: ignore[attr-defined]


if hasattr(os, "fork"):
    os.register_at_fork(after_in_child=_after_fork)


def _data(code: Code, array: str) -> str:
    """In NumPy's C struct, the address of the elements comes straight after Python's header."""
    return code.read(code.at(array, object.__basicsize__, "i8"), of="ptr")


def _call(code: Code, call: str, bases: str, first: object, second: object) -> str:
    kernel, arrays = code.read(call, 0, "ptr"), code.read(call, 1, "ptr")
    return code.let(f"call i64 {kernel}(ptr {arrays}, ptr {bases}, i1 {first}, i1 {second})")


def _look(code: Code, box: str, word: int) -> str:
    """Whether another thread has put something there."""
    if TARGET.triple.startswith("x86"):
        code.declarations.add("declare void @llvm.x86.sse2.pause()")
        code.do("call void @llvm.x86.sse2.pause()")
    seen = code.let(f"load atomic i64, ptr {code.at(box, word)} acquire, align 8")
    return code.let(f"icmp ne i64 {seen}, 0")


def _take(code: Code, box: str, word: int) -> str:
    return code.let(f"atomicrmw xchg ptr {code.at(box, word)}, i64 0 acq_rel")


def _tell(code: Code, box: str, word: int, number: object) -> None:
    code.do(f"store atomic i64 {number}, ptr {code.at(box, word)} release, align 8")


def _helper(name: str) -> str:
    code = Code()
    afresh = code.label()
    with code.loop(0, _PATIENCE), code.when(_look(code, "%box", _OFFER)):
        call = code.let(f"inttoptr i64 {_take(code, '%box', _OFFER)} to ptr")
        with code.when(code.let(f"icmp ne ptr {call}, null")):
            failed = _call(code, call, code.read("%box", _BASES, "ptr"), 0, 1)
            _tell(code, "%box", _ANSWER, code.let(f"add i64 {failed}, 1"))
            code.do(f"br label {afresh}")
    with code.when(_look(code, "%box", _IS_RUNNING)):  # however long the other half takes
        code.do(f"br label {afresh}")
    _tell(code, "%box", _HAS_HELPER, 0)
    code.do("ret void")
    return code.module(f"void @{name}(ptr %box)")


def _runner(name: str) -> str:
    """It returns how many runs passed their checks."""
    code = Code()
    slots = code.read(code.at("%list", object.__basicsize__, "i8"), 1, "ptr")  # after its length
    table, box, repeats = (_data(code, code.read(slots, i, "ptr")) for i in range(SCRATCH))
    bases = code.let(f"alloca ptr, i64 {code.read(table)}")
    with code.loop(0, code.read(table)) as slot:
        code.do(
            f"store ptr {_data(code, code.read(slots, slot, 'ptr'))}, ptr {code.at(bases, slot)}"
        )
    code.do(f"store ptr {bases}, ptr {code.at(box, _BASES)}")

    def stop_if(failed: str) -> None:
        with code.when(code.let(f"icmp ne i64 {failed}, 0")):
            code.do(f"store i64 {i}, ptr {code.at(repeats, 1)}")
            code.do(f"ret i64 {run}")

    with code.loop(0, code.read(repeats)) as run:
        for start in (2, 5, 8):
            slot, size, period = (code.read(repeats, start + word) for word in range(3))
            shift = code.let(f"mul i64 {size}, " + code.let(f"urem i64 {run}, {period}"))
            moved = code.at(_data(code, code.read(slots, slot, "ptr")), shift, "i8")
            code.do(f"store ptr {moved}, ptr {code.at(bases, slot)}")
        calls = code.read(table, 1)
        with code.when(code.let(f"icmp ne i64 {calls}, 0")), code.loop(0, calls) as i:
            call = code.at(code.at(table, 2), i, "[3 x i64]")
            is_shared = code.let(f"icmp ne i64 {code.read(call, 2)}, 0")
            is_alone = code.let(f"xor i1 {is_shared}, 1")
            with code.when(is_shared):
                _tell(code, box, _OFFER, code.let(f"ptrtoint ptr {call} to i64"))
            failed = _call(code, call, bases, 1, is_alone)
            with code.when(is_shared):
                with code.when(code.let(f"icmp ne i64 {_take(code, box, _OFFER)}, 0")):
                    answer = code.let(f"add i64 {_call(code, call, bases, 0, 1)}, 1")
                    _tell(code, box, _ANSWER, answer)
                waiting = code.label()
                with code.when(code.let(f"xor i1 {_look(code, box, _ANSWER)}, 1")):
                    code.do(f"br label {waiting}")
                stop_if(code.let(f"sub i64 {_take(code, box, _ANSWER)}, 1"))
            stop_if(failed)
    code.do(f"ret i64 {code.read(repeats)}")
    return code.module(f"i64 @{name}(ptr %list)")


@cache
def runner() -> Callable[[Any], int]:
    (address,) = addresses([("runner", _runner)])
    return ctypes.CFUNCTYPE(ctypes.c_int64, ctypes.py_object)(address)


@cache
def _help() -> Callable[[int], None] | None:
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    if cores == 1 or os.environ.get("OMP_NUM_THREADS") == "1":  # as joblib and Dask set it
        return None
    ctypes.pythonapi.Py_IncRef(ctypes.py_object(mailbox))  # a helper may outlive the interpreter
    return ctypes.CFUNCTYPE(None, ctypes.c_void_p)(*addresses([("helper", _helper)]))


def run_with_help(slots: Any) -> int:
    try:
        mailbox[_IS_RUNNING] = 1
        if not mailbox[_HAS_HELPER] and (helper := _help()):
            mailbox[_HAS_HELPER] = 1
            _thread.start_new_thread(helper, (mailbox.ctypes.data,))
        return runner()(slots)
    finally:
        mailbox[_IS_RUNNING] = 0
