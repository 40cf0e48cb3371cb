"""`label`: nodes take their names from the variables that hold them."""

from collections.abc import Iterator, Mapping

from ..engine.node import Node
from ..inspection.names import Variable

DEEPEST = 3  # lists in lists


def label(variables: Mapping[str, object] | None = None, /, **more: object) -> None:
    """Name each Value or Tensor after its variable, as in `tg.label(locals())` or `tg.label(h=h)`.

    Those in a list, tuple or dict are called h[0], h[1] and so on. What was computed on the way to
    h is h.1, h.2 and so on. A label that you set yourself is kept, and `_names` are passed over.

    >>> from tinygrad_edu import Value, explain
    >>> w = Value(3.0)
    >>> y = (2 * w).tanh()
    >>> label(locals())
    >>> [step.name for step in explain(y).steps]
    ['∂y/∂y.1', '∂y.1/∂w']
    """
    if not isinstance(variables, Mapping | None):
        raise TypeError(
            "tg.label needs names with their nodes, as in tg.label(locals()) or tg.label(x=x), "
            f"not a {type(variables).__name__}"
        )
    # Out is Jupyter's record of what each cell showed.
    public = {k: v for k, v in (variables or {}).items() if str(k)[:1] != "_" and k != "Out"}
    found = [each for name, x in (public | more).items() for each in _nodes(str(name), x, 0)]
    # After a loop, h is also hs[-1], and is best named like the other steps. W is also params[0].
    names: dict[Node, str] = {}
    for name, node in sorted(found, key=lambda x: x[0].endswith("]") == (x[1].op is None)):
        names.setdefault(node, name)
    for node, name in names.items():
        if not node.label or isinstance(node.label, Variable):
            node.label = Variable(name)


def _nodes(name: str, x: object, depth: int) -> Iterator[tuple[str, Node]]:
    if isinstance(x, Node):
        yield name, x
    elif isinstance(x, list | tuple | dict) and depth < DEEPEST:
        for key, member in x.items() if isinstance(x, dict) else enumerate(x):
            if not isinstance(member, Node | list | tuple | dict) and not isinstance(x, dict):
                break  # a list of data, which may be very long
            yield from _nodes(f"{name}[{key}]", member, depth + 1)
