"""What to type, for mathematics that was written as on paper: 2x + 1 is 2*x + 1."""

import re
from collections.abc import Collection

_NUMBER, _NAME = r"(?:\d+\.?\d*|\.\d+)(?:[eE][+-]?\d+)?", r"[^\W\d]\w*"
_SIGNS = str.maketrans(
    {"^": "**", "÷": "/", "√": " sqrt ", "π": " pi ", "–": "-"}
    | dict(zip("[]{}", "()()", strict=True))
)
_DIGITS = str.maketrans("⁻⁰¹²³⁴⁵⁶⁷⁸⁹", "-0123456789")


def as_typed(text: str, variables: Collection[str], functions: Collection[str]) -> str:
    """A guess, to be offered and never used: 1/2x may mean either of two things.

    >>> as_typed("y = 2x² + xy + sin x", ["x", "y"], ["sin"])
    '2*x**2 + x*y + sin(x)'
    """

    def product(name: re.Match[str]) -> str:
        is_product = name[0] not in (*variables, *functions) and set(name[0]) <= set(variables)
        return "*".join(name[0]) if is_product else name[0]

    def joined(pair: re.Match[str]) -> str:
        is_factor = pair[1] in variables or not pair[1].isidentifier()
        return f"{pair[1]}*" if is_factor and pair["next"] is not None else pair[0]

    text = re.sub(r"^[^=<>!]*=(?!=)|\b(np|math|torch|tg|F)\.", "", text).translate(_SIGNS)
    text = re.sub("[⁻⁰¹²³⁴⁵⁶⁷⁸⁹]+", lambda power: f"**{power[0].translate(_DIGITS)}", text)
    text = re.sub(r"\|([^|]+)\|", r" abs(\1)", text)
    text = re.sub(r"\bln\b", "log", re.sub(_NAME, product, text))
    text = re.sub(rf"({_NUMBER}|{_NAME}|\))(?P<next>\s*(?=[\w(]))?", joined, text)
    text = re.sub(rf"\b({'|'.join(functions)}) +([\w.]+)", r"\1(\2)", text)
    return " ".join(text.split())
