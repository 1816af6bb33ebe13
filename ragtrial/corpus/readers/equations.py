"""Writing Office (OMML) and web (MathML) equations on one line, as one would type them: 1/2, 10^4, √(a+b)."""

import re
from typing import Any

from ragtrial.corpus.readers.notation import Kind, Span, running_text
from ragtrial.text.blocks import GAP

Element = Any  # An lxml element. The library has no type annotations.

# How each construct is written. The fields are its children, by position in MathML and by name in OMML.
_FORMS = {
    "mfrac": "{0}/{1}",
    "msup": "{0}^{1}",
    "msub": "{0}_{1}",
    "msubsup": "{0}_{1}^{2}",
    "munder": "{0}_{1}",
    "mover": "{0}^{1}",
    "munderover": "{0}_{1}^{2}",
    "mroot": "{0}^(1/{1})",
    "f": "{num}/{den}",
    "ssup": "{e}^{sup}",
    "ssub": "{e}_{sub}",
    "ssubsup": "{e}_{sub}^{sup}",
    "limlow": "{e}_{lim}",
    "limupp": "{e}^{lim}",
}
_TOKENS = {"mi", "mn", "mo", "mtext", "ms", "t"}
_ROWS = {"math", "mrow", "mstyle", "mpadded", "semantics", "mtd", "omath", "r", "ins", "moveto", "box", "borderbox"}
_ROWS |= {"e", "num", "den", "sup", "sub", "deg", "lim", "fname"}
_STACKS = {"omathpara", "eqarr", "mtable"}  # Several equations, one above the other.
_UNSEEN = {"annotation", "annotation-xml", "mphantom", "phant", "del", "movefrom", "bookmarkstart", "bookmarkend"}
_UNSEEN |= {"prooferr", "lastrenderedpagebreak", "commentrangestart", "commentrangeend", "commentreference"}
_SCRIPTS: dict[str, Kind] = {"superscript": "raised", "subscript": "lowered"}  # set by a font, as in running text
_ATOM = re.compile(r"[-−]?(?:\d+(?:[.,]\d+)*|[^\W\d]+)|\S|\([^()]*\)")


class _UnknownConstruct(Exception):
    """The equation holds something, such as a matrix, that has no faithful form on one line."""


def linear(equation: Element) -> str:
    """Return the equation on one line, or a gap if any part of it can't be written so."""
    try:
        return " ".join(re.sub("[\u2061-\u2064]", " ", _written(equation)).split())
    except (_UnknownConstruct, LookupError):
        return GAP


def _written(element: Element) -> str:
    name = _name(element)
    if name in _TOKENS:
        return "".join(element.itertext())
    if name in ("mspace", "br"):
        return " "
    if name == "r" and any(_setting(element, key, "0") in ("", "1", "true") for key in ("strike", "dstrike")):
        return ""
    children = [child for child in element if _name(child) not in _UNSEEN and not _name(child).endswith("pr")]
    if name in _ROWS or (name == "mtr" and len(children) == 1):
        return _row(children) if children or name != "math" else element.text or ""
    texts = [_written(child).strip() for child in children]
    named = dict(zip(map(_name, children), texts, strict=True))
    if name in _FORMS and _setting(element, "type", "") != "noBar" and element.get("linethickness") not in ("0", "0px"):
        return _FORMS[name].format(*map(_grouped, texts), **{key: _grouped(text) for key, text in named.items()})
    if name in _STACKS:
        return "; ".join(texts)
    return _special(element, name, texts, named) if name != "msqrt" else f"√{_grouped(_row(children))}"


def _special(element: Element, name: str, texts: list[str], named: dict[str, str]) -> str:
    """Write the constructs whose form depends on their settings: roots, brackets, sums, functions and accents."""
    if name == "rad":
        return (
            f"{_grouped(named['e'])}^(1/{_grouped(named['deg'])})" if named.get("deg") else f"√{_grouped(named['e'])}"
        )
    if name == "d":
        inside = _setting(element, "sepchr", "|").join(texts)
        return _setting(element, "begchr", "(") + inside + _setting(element, "endchr", ")")
    if name == "mfenced":
        return str(element.get("open", "(") + ", ".join(texts) + element.get("close", ")"))
    if name == "nary":
        bounds = "".join(sign + _grouped(named[key]) for sign, key in (("_", "sub"), ("^", "sup")) if named.get(key))
        return f"{_setting(element, 'chr', '∫')}{bounds} {named['e']}"
    if name == "func":
        return f"{named['fname']} {_grouped(named['e'])}"
    if name in ("acc", "bar"):
        return _grouped(named["e"]) + _setting(element, "chr", "\u0302" if name == "acc" else "\u0305")
    raise _UnknownConstruct


def _row(children: list[Element]) -> str:
    """Join the parts of a row. Constructs are set apart, so that 2 followed by 1/2 does not read as 21/2."""
    spans: list[Span] = []
    for child in children:
        text, name = _written(child), _name(child)
        is_plain = name in _TOKENS - {"mn"} or name in ("r", "ins", "d", "mfenced")
        if name in ("f", "mfrac") and spans and spans[-1].text.endswith(("/", "÷")):
            text = f"({text})"
        kind: Kind = "plain" if is_plain or (name == "mn" and not _ends_in_digit(spans)) else "apart"
        spans.append(Span(text, _SCRIPTS.get(_setting(child, "vertalign", ""), kind)))
    return running_text(spans)


def _ends_in_digit(spans: list[Span]) -> bool:
    return bool(spans) and spans[-1].text[-1:].isdigit()


def _grouped(text: str) -> str:
    return text if not text or _ATOM.fullmatch(text) else f"({text})"


def _setting(element: Element, key: str, default: str) -> str:
    """Look up a setting among an OMML element's properties."""
    settings = (each for child in element if _name(child).endswith("pr") for each in child)
    return next((next(iter(each.values()), "") for each in settings if _name(each) == key), default)


def _name(element: Element) -> str:
    return re.split("[}:]", str(element.tag))[-1].lower()
