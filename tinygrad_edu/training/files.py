"""Reading and writing safetensors files: named arrays, and a few named strings beside them."""

import errno
import os
import secrets
import shutil
from pathlib import Path

import numpy as np
import safetensors
import safetensors.numpy

from ..ops.arrays import Array

Arrays = dict[str, Array]
Metadata = dict[str, str]


def write(path: Path, arrays: Arrays, metadata: Metadata) -> None:
    """Replace the file all at once: whatever goes wrong, the old one is whole or the new one is."""
    # safetensors writes an array's memory as it lies, which would scramble a transposed one.
    contiguous = {name: np.asarray(array, order="C") for name, array in arrays.items()}
    content = safetensors.numpy.save(contiguous, metadata)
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


def read(path: Path) -> tuple[Arrays, Metadata]:
    """Everything in the file."""
    path.open("rb").close()  # Python's errors say which path is missing, or is a folder
    try:
        with safetensors.safe_open(path, framework="np") as file:
            arrays = {}
            for name in file.keys():  # noqa: SIM118
                kind = file.get_slice(name).get_dtype()
                if kind not in ("F64", "F32", "F16", "BOOL") and kind[0] not in "IU":
                    raise ValueError(f"{name} is of type {kind}. Save it as float32 or float64")
                arrays[name] = file.get_tensor(name)
            return arrays, file.metadata() or {}
    except safetensors.SafetensorError as error:
        raise ValueError(
            f"it is truncated, or is not a safetensors file ({error}). From PyTorch, save with "
            "safetensors.torch.save_file"
        ) from error
