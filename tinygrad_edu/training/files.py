"""Reading and writing safetensors files: named arrays, and a few named strings beside them."""

import errno
import io
import json
import os
import secrets
import shutil
from pathlib import Path
from typing import IO

import numpy as np
import safetensors
import safetensors.numpy

from ..ops.arrays import Array

Arrays = dict[str, Array]
Metadata = dict[str, str]
File = str | os.PathLike[str] | IO[bytes]

_LONGEST_HEADER = 100_000_000  # that safetensors will read
_TYPES = {"BOOL": "?", "F16": "<f2", "F32": "<f4", "F64": "<f8"} | {
    f"{kind}{8 * size}": f"<{kind.lower()}{size}" for kind in "IU" for size in (1, 2, 4, 8)
}
_PICKLES = (b"PK\3\4", b"\x80\2", b"\x80\3", b"\x80\4", b"\x80\5")  # in a zip archive, or bare


def check(file: object, method: str) -> None:
    """Raise unless this is a path, or a binary file that has the method."""
    if isinstance(file, io.TextIOBase):
        raise TypeError(f'the file is open as text. Open it with "{method[0]}b"')
    if not (isinstance(file, str | os.PathLike) or hasattr(file, method)):
        raise TypeError(f"expected a path or a binary file, not a {type(file).__name__}")


def name_of(file: File) -> object:
    return os.fspath(file) if isinstance(file, str | os.PathLike) else getattr(file, "name", "file")


def write(file: File, arrays: Arrays, metadata: Metadata) -> None:
    check(file, "write")
    # safetensors writes an array's memory as it lies, which would scramble a transposed one.
    contiguous = {name: np.asarray(array, order="C") for name, array in arrays.items()}
    content = safetensors.numpy.save(contiguous, metadata)
    if _header_length(content) > _LONGEST_HEADER:
        raise ValueError("there is too much text to read back. Make long lists of numbers arrays")
    if isinstance(file, str | os.PathLike):
        return _replace(Path(file), content)
    while content:  # an unbuffered file may take only a part
        content = content[file.write(content) or len(content) :]
    file.flush()


def _header_length(content: bytes) -> int:
    return int.from_bytes(content[:8], "little")


def _replace(path: Path, content: bytes) -> None:
    """Replace the file all at once: whatever goes wrong, the old one is whole or the new one is."""
    target = path.resolve()  # a link should go on pointing at the file
    if target.exists() and not (target.is_file() and os.access(target, os.W_OK)):
        raise OSError(errno.EACCES, "cannot save over a folder or a read-only file", str(path))
    draft = target.with_name(f".tinygrad_edu-{secrets.token_hex(8)}.tmp")
    try:
        with draft.open("xb") as file:
            if target.exists():
                shutil.copymode(target, draft)
            file.write(content)
            file.flush()
            os.fsync(file.fileno())  # or a power cut could keep the new name and lose the content
        draft.replace(target)
    except OSError as error:
        raise OSError(error.errno, error.strerror, str(path)) from error
    finally:
        draft.unlink(missing_ok=True)


def read(file: File) -> tuple[Arrays, Metadata]:
    """Everything in the file."""
    check(file, "read")
    content = Path(file).read_bytes() if isinstance(file, str | os.PathLike) else file.read()
    try:
        found = dict(safetensors.deserialize(content))  # type: ignore[no-untyped-call]
    except safetensors.SafetensorError as error:
        raise ValueError(_why_unreadable(content, error)) from error
    arrays = {}
    for name, x in sorted(found.items()):
        if x["dtype"] not in _TYPES:
            raise ValueError(f"{name} is of type {x['dtype']}. Save it as float32 or float64")
        arrays[name] = np.frombuffer(x["data"], _TYPES[x["dtype"]]).reshape(x["shape"])
    header = json.loads(content[8 : 8 + _header_length(content)])
    return arrays, header.get("__metadata__") or {}


def _why_unreadable(content: bytes, error: Exception) -> str:
    if not content:
        return "it is empty or truncated. An open file is read from where it stands: try .seek(0)"
    if content.startswith(_PICKLES) and content[8:9] != b"{":
        return (
            "it is not a safetensors file but a pickle or a zip archive, as PyTorch's torch.save "
            "writes, and reading one can run code. In PyTorch, convert its state dict with "
            'safetensors.torch.save_file(torch.load(path), "weights.safetensors"), or make the '
            "file again with this library's save"
        )
    return f"it is truncated, or is not a safetensors file ({error})"
