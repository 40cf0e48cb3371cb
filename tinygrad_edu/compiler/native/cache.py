"""Compiling each function once: for this process in memory, and for later ones on disk."""

import os
import sys
import tempfile
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import suppress
from functools import cache
from hashlib import sha256
from pathlib import Path
from typing import Any

from tqdm import tqdm

from .target import TARGET, Target, llvm, platformdirs

Writer = Callable[[str], str]  # from a function's name to its module, in LLVM's language

_addresses: dict[str, int] = {}


class _Bar(tqdm):  # type: ignore[misc]
    monitor_interval = 0  # no thread, which a fork would warn of


def machine(target: Target) -> Any:
    return llvm.Target.from_triple(target.triple).create_target_machine(
        target.cpu, target.features, opt=2, jit=True
    )


def object_code(text: str, target: Target) -> bytes:
    with llvm.parse_assembly(text) as module, machine(target) as compiler:
        module.triple, module.data_layout = target.triple, str(compiler.target_data)
        module.verify()
        return compiler.emit_object(module)  # type: ignore[no-any-return]


@cache
def _engine() -> Any:
    return llvm.create_mcjit_compiler(llvm.parse_assembly(""), machine(TARGET))


@cache
def _version() -> bytes:
    """Whatever else the machine code depends on. With a change, no old entry is found."""
    sources = sorted(Path(__file__).parents[1].glob("*/*.py"))
    return sha256(b"".join(map(Path.read_bytes, sources)) + bytes(llvm.llvm_version_info)).digest()


def _path(name: str) -> Path:
    folder = os.environ.get("TINYGRAD_EDU_CACHE") or platformdirs.user_cache_dir("tinygrad_edu")
    return Path(folder) / name


def _sealed(name: str, code: bytes) -> bytes:
    return sha256(name.encode() + code).digest() + code


def _read(name: str) -> bytes | None:
    with suppress(OSError):
        entry = _path(name).read_bytes()
        if entry == _sealed(name, entry[32:]):
            return entry[32:]
    return None


def _build(name: str, text: str) -> bytes:
    code, path = object_code(text, TARGET), _path(name)
    with suppress(OSError):  # a cache that cannot be written to only costs time
        path.parent.mkdir(0o700, parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=path.parent) as folder:
            Path(folder, name).write_bytes(_sealed(name, code))
            Path(folder, name).replace(path)  # so no other process sees half of it
    return code


def addresses(functions: Iterable[tuple[object, Writer]]) -> list[int]:
    """Where each function's machine code is. The first of a pair must say all that it does."""
    named = [
        ("f" + sha256(_version() + repr((TARGET, key)).encode()).hexdigest()[:32], write)
        for key, write in functions
    ]
    new = {name: write for name, write in named if name not in _addresses}
    codes = {name: _read(name) for name in new}
    missing = [name for name, code in codes.items() if code is None]
    # LLVM works in another thread, so that Ctrl-C never lands inside it.
    with ThreadPoolExecutor(1) as pool:
        jobs = []
        for name in (
            _Bar(missing, "compiling", leave=False, delay=2) if missing and sys.stderr else missing
        ):
            jobs.append(pool.submit(_build, name, new[name](name)))
            wait(jobs[-2:-1])
    codes |= {name: job.result() for name, job in zip(missing, jobs, strict=True)}
    for name, code in codes.items():
        _engine().add_object_file(llvm.ObjectFileRef.from_data(code))
        _addresses[name] = _engine().get_function_address(name)
    return [_addresses[name] for name, _ in named]
