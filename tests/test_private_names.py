"""A name that starts with an underscore belongs to the top-level folder that defines it."""

import ast
from collections import defaultdict
from pathlib import Path

import tinygrad_edu as tg

PACKAGE = Path(tg.__file__).parent
NAMED_TUPLE = {"_asdict", "_fields", "_make", "_replace"}  # these are public


def is_private(name):
    return name.startswith("_") and not name.endswith("_") and name not in NAMED_TUPLE


def is_own_attribute(node):
    return isinstance(node, ast.Attribute) and getattr(node.value, "id", "") in ("self", "cls")


def defined(tree):
    for node in ast.walk(tree):
        if isinstance(node, ast.FunctionDef | ast.ClassDef):
            yield node.name
        elif isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store):
            yield node.id
        elif is_own_attribute(node) and isinstance(node.ctx, ast.Store):
            yield node.attr


def attributes(tree):
    for node in ast.walk(tree):
        match node:
            case ast.Attribute(attr=name):
                yield name
            case ast.Call(ast.Name("getattr" | "hasattr" | "setattr"), [_, ast.Constant(name), *_]):
                yield name


def imports(path, tree):
    """(folder, name) for each name that the file imports from this package."""
    for node in ast.walk(tree):
        if isinstance(node, ast.ImportFrom) and node.level:
            module = path.split("/")[: -node.level] + (node.module or "").split(".")
            yield from ((module[0], alias.name) for alias in node.names)


def folder_of(path):
    return path.partition("/")[0].removesuffix(".py")


def trespasses(sources):
    """(path, name) for each use of another folder's private name."""
    trees = {path: ast.parse(source) for path, source in sources.items()}
    owners = defaultdict(set)
    for path, tree in trees.items():
        for name in defined(tree):
            owners[name].add(folder_of(path))
    found = set()
    for path, tree in trees.items():
        here = folder_of(path)
        foreign = [name for name in attributes(tree) if owners[name] and here not in owners[name]]
        foreign += [name for folder, name in imports(path, tree) if folder != here]
        found |= {(path, name) for name in foreign if is_private(name)}
    return sorted(found)


def test_no_folder_uses_the_private_names_of_another():
    files = {file.relative_to(PACKAGE).as_posix(): file for file in PACKAGE.rglob("*.py")}
    assert trespasses({path: file.read_text("utf-8") for path, file in files.items()}) == []


def test_each_kind_of_trespass_is_found():
    sources = {
        "a/owner.py": "class A:\n    def _method(self): self._field = 1\ndef _helper(): ...",
        "a/friend.py": "from .owner import _helper\nx._field",
        "b/reads.py": "x._method()",
        "b/writes.py": "x._field = 2",
        "b/asks.py": "getattr(x, '_field', None)",
        "b/imports.py": "from ..a.owner import _helper",
    }
    assert trespasses(sources) == [
        ("b/asks.py", "_field"),
        ("b/imports.py", "_helper"),
        ("b/reads.py", "_method"),
        ("b/writes.py", "_field"),
    ]
