"""Graphviz's SVG, made small, able to shrink to its page, and free of ids that could clash."""

import re
from xml.etree.ElementTree import Element, fromstring, tostring

from ..formulas.notation import printable
from .dot import FONT, FONT_SIZE, INK

# Said once, on the root, instead of on every piece of text.
_INHERITED = {"font-family": FONT, "font-size": str(FONT_SIZE), "fill": INK, "text-anchor": "start"}
_MEASURES = ("d", "points", "x", "y", "cx", "cy", "rx", "ry", "font-size")
_NEEDLESS_DIGITS = re.compile(r"\.0\d*|(?<=\.\d)\d+")  # a tenth of a point is fine enough


def compact(svg: bytes, description: str) -> str:
    """The ids that we gave to nodes, edges and cells become data-key attributes."""
    root = fromstring(svg)
    _tidy(root)
    width, height = (root.attrib[side].removesuffix("pt") for side in ("width", "height"))
    root.attrib |= _INHERITED | {
        "xmlns": "http://www.w3.org/2000/svg",
        "width": width,
        "height": height,
        "style": "max-width:100%;height:auto",
        "xml:space": "preserve",
        "role": "img",
        "aria-label": printable(description),
    }
    return tostring(root, encoding="unicode")


def _tidy(element: Element) -> None:
    element.tag = element.tag.rpartition("}")[2]
    element.tail, attributes = None, element.attrib
    key = attributes.pop("id", "").removeprefix("a_")
    if "-" in key:
        attributes["data-key"] = key
    for name in list(attributes):
        if name in _MEASURES:
            attributes[name] = _NEEDLESS_DIGITS.sub("", attributes[name])
        if name[0] == "{" or attributes[name] == _INHERITED.get(name):
            del attributes[name]
    if element.tag != "text":
        element.text = None
    for child in element:
        _tidy(child)
    kept = [child for child in element if child.tag != "title"]
    element[:] = [part for child in kept for part in (child if child.tag == "a" else [child])]
