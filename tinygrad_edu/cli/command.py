"""The `explain` command."""

import argparse
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NoReturn

from .. import __version__
from ..viz.draw import draw
from ..viz.explain import explain
from ..viz.files import suffix_of
from ..viz.pictures.picture import FORMATS
from ..viz.stepper import stepper
from .expression import FUNCTIONS, Mistake, evaluate, read_variables

PROGRAM = "tinygrad-edu"
MAKERS: dict[str, Any] = dict.fromkeys(FORMATS, draw) | {
    ".html": stepper,
    ".tex": explain,
    ".txt": explain,
}


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise Mistake(f"{message}. See {PROGRAM} --help")


def run(arguments: Sequence[str]) -> None:
    """Print the explanation, and write the files that were asked for."""
    parser = _parser()
    # With a space before it, "-x" is an expression to argparse, and not an option.
    words = [
        w if re.fullmatch(r"-h|-o|-o.*\.[a-zA-Z]+|--.*|[^-].*", w) else f" {w}" for w in arguments
    ]
    options = parser.parse_intermixed_args(words)
    result = evaluate(options.expression, read_variables(options.values))
    makers = [MAKERS[suffix_of(path, "the result", MAKERS)] for path in options.out]
    explanation = explain(result)
    for make, path in zip(makers, options.out, strict=True):
        make(result).save(path)
    print(explanation)
    for path in options.out:
        print(f"\nWrote {path}")


def _parser() -> _Parser:
    parser = _Parser(
        prog=PROGRAM,
        description="Explain the gradients of an expression. With no arguments, run the demo.",
        epilog=f'For example: {PROGRAM} explain "tanh(w*x + b)" w=0.5 x=2 b=-1 --out neuron.svg',
        allow_abbrev=False,
    )
    parser.add_argument("--version", action="version", version=__version__)
    parser.add_argument("command", choices=["explain"], help="print the chain rule, with numbers")
    parser.add_argument(
        "expression", help=f"numbers, names, pi, e, + - * / ** and {', '.join(sorted(FUNCTIONS))}"
    )
    parser.add_argument(
        "values", nargs="*", default=[], metavar="name=value", help="each variable's value"
    )
    parser.add_argument(
        "-o",
        "--out",
        action="append",
        default=[],
        type=Path,
        metavar="FILE",
        help="also write the graph (.svg .png .pdf .dot), the stepper (.html) or the explanation "
        "(.tex .txt)",
    )
    return parser
