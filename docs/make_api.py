"""Write api.md from the signatures and docstrings: `python docs/make_api.py`."""

import inspect
import textwrap
from importlib import import_module
from pathlib import Path
from typing import Any

from tinygrad_edu import History, Tensor, Value, datasets, models, nn, optim
from tinygrad_edu.compat import install

INTRODUCTION = """\
# API reference

Every public name, with the first paragraph of its docstring. `help(name)` gives the rest, and an
example. `docs/make_api.py` writes this page.

The functions from `abs` to `where` take numbers, arrays or nodes, and return the same kind of
thing. Most are also methods: `x.exp()`, `t.sum(0)`. Reductions take `axis` and `keepdims` too. The
dtypes are NumPy's: `tg.float32` (or `tg.float`), `tg.float64` (`tg.double`), `tg.int32`
(`tg.int`), `tg.int64` (`tg.long`) and `tg.bool`.
"""
MODULES = ["", ".nn", ".nn.functional", ".nn.scalar", ".nn.init", ".nn.utils", ".optim", ".models"]
MODULES += [".utils.data", ".datasets", ".plot", ".sklearn", ".testing", ".homework"]
# The package's folders call these on one another. docs/architecture.md describes them.
PLUMBING = {
    "apply",
    "as_it_was",
    "is_sealed",
    "overwrite",
    "pass_back",
    "pass_back_wide",
    "remember",
}
PLUMBING |= {"remember", "replace", "sharing", "snapshot", "wrap", "packs", "packs_of"}
PLUMBING |= {"base", "checked_update", "forget_graph", "hold"}
CLASSES = [Value, Tensor, nn.Module, optim.Optimizer, optim.Scheduler, History]
CLASSES += [models.ProbabilisticClassifier, models.Regressor, models.Autoencoder, datasets.Dataset]


def arguments(thing: Any, is_method: bool) -> str:
    if not callable(thing) or (isinstance(thing, type) and issubclass(thing, Exception)):
        return ""
    texts = []
    for p in inspect.signature(thing).parameters.values():
        stars = {p.VAR_POSITIONAL: "*", p.VAR_KEYWORD: "**"}.get(p.kind, "")
        if p.kind == p.KEYWORD_ONLY and not any(text.startswith("*") for text in texts):
            texts.append("*")
        is_plain = isinstance(p.default, int | float | str | tuple | None)
        default = repr(p.default) if is_plain else getattr(p.default, "__name__", "...")
        texts.append(stars + p.name + (f"={default}" if p.default is not p.empty else ""))
    return f"({', '.join(texts[is_method:])})"


def table(title: str, things: dict[str, Any], are_methods: bool = False) -> str:
    rows = [f"\n## `{title}`\n\n| Name | What it is |\n|---|---|\n"]
    for name in sorted(things, key=lambda name: (name[0].islower(), name.lower())):
        summary = " ".join((inspect.getdoc(things[name]) or "").split("\n\n")[0].split())
        summary = summary.replace("|", "\\|")
        rows.append(f"| `{name}{arguments(things[name], are_methods)}` | {summary} |\n")
    return "".join(rows)


def page() -> str:
    parts, listed = [INTRODUCTION], []
    for module in (import_module(f"tinygrad_edu{suffix}") for suffix in MODULES):
        things = {name: getattr(module, name) for name in module.__all__}
        things = {k: v for k, v in things.items() if "tinygrad_edu" in getattr(v, "__module__", "")}
        parts.append(table(module.__name__, things))
        listed += things.values()
    for kind in CLASSES:
        names = [name for name in dir(kind) if name[0] != "_"]
        names = [name for name in names if kind is not Tensor or name not in install.METHODS]
        members = {name: getattr(kind, name) for name in names}
        members = {k: v for k, v in members.items() if callable(v) or isinstance(v, property)}
        new = {k: v for k, v in members.items() if v not in listed and k not in PLUMBING}
        parts.append(table(kind.__name__, new, are_methods=True))
        listed += members.values()
    parts.append("\n## More of PyTorch's names\n\nEach means what it does [there](pytorch.md).\n")
    methods = [name for name in install.METHODS if hasattr(Tensor, name)]
    for owner, names in (("tg", install.NAMES), ("Tensor", methods)):
        listed = ", ".join(f"`{name}`" for name in sorted(names))
        parts.append("\n" + textwrap.fill(f"On `{owner}`: {listed}.", 120) + "\n")
    return "".join(parts)


if __name__ == "__main__":
    Path(__file__).with_name("api.md").write_text(page(), encoding="utf-8")
