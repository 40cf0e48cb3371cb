"""Choices that depend only on a student's id. SHA-256 is the same on every machine, for good."""

import hashlib
import json
import re
import unicodedata
from collections.abc import Sequence
from numbers import Integral, Real
from typing import TypeVar

T = TypeVar("T")
Seed = int | float | str

LONGEST_ID = 100  # characters


def shown_id(seed: object) -> str:
    """An id as it is printed: without the spaces, or the ".0", that a spreadsheet adds."""
    if isinstance(seed, bool) or not isinstance(seed, str | Real):
        raise TypeError(f"a seed is a number or a student's id, not a {type(seed).__name__}")
    text = str(seed)
    if len(text) > LONGEST_ID:
        raise ValueError(f"an id has at most {LONGEST_ID} characters, not {len(text):,}")
    text = " ".join(unicodedata.normalize("NFKC", text).strip("\ufeff\u200b").split())
    if not text or seed != seed:
        raise ValueError("the id is blank")
    is_cut = not isinstance(seed, str | Integral) and abs(float(seed)) >= 2**53
    if is_cut or re.fullmatch(r"\d[.,]\d+[eE]\+\d+", text):
        raise ValueError(f"the id {text} has lost some of its digits. Keep the ids as text")
    return re.sub(r"^(-?\d+)[.,]0+$", r"\1", text)


def plain_id(seed: object) -> str:
    """What an id comes to, however it is spelled.

    >>> {plain_id(seed) for seed in (7, 7.0, "7", " 7", "007", "7.0")}, plain_id("S001")
    ({'7'}, 's001')
    """
    text = shown_id(seed).casefold()
    return str(int(text)) if text.isdecimal() else text


class Dice:
    """The same labels always give the same choice, whatever else has been chosen."""

    def __init__(self, seed: Seed, secret: str) -> None:
        if not isinstance(secret, str):
            raise TypeError(f"the secret must be text, not a {type(secret).__name__}")
        self._key = [secret, plain_id(seed)]

    def choose(self, options: Sequence[T], *labels: int | str) -> T:
        digest = hashlib.sha256(json.dumps([*self._key, *labels]).encode()).digest()
        return options[int.from_bytes(digest) % len(options)]


def either_sign(*sizes: float) -> tuple[float, ...]:
    return (*sizes, *(-size for size in sizes))
