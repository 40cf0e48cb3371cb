"""The files that are read, from `assets`, and those that are saved."""

import os
import re
from collections.abc import Collection
from html import escape
from importlib.resources import files
from pathlib import Path

from .formulas.notation import printable


def asset(name: str) -> str:
    """One of the package's CSS, JavaScript or HTML files, without its indentation."""
    content = (files(__package__) / "assets" / name).read_text(encoding="utf-8")
    return re.sub(r"\n\s+", "\n", content).strip()


def page(title: str, body: str) -> str:
    """A whole HTML file, in the reader's light or dark theme."""
    return asset("page.html").format(title=escape(printable(title)), body=body)


def suffix_of(path: str | os.PathLike[str], what: str, known: Collection[str]) -> str:
    suffix = Path(path).suffix.lower()
    if suffix not in known:
        raise ValueError(f"{what} can be saved as {', '.join(known)}, but not as {str(path)!r}")
    return suffix
