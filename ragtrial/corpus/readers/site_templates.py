"""Removing the template tags of site generators (Liquid, Jinja, Hugo) from Markdown."""

import re
from collections.abc import Callable, Mapping

from ragtrial.corpus.readers.mdx import END_OF_TAB, label, tab_label
from ragtrial.text.blocks import GAP

_TAG = re.compile(r"\{%((?:[^{%]|%(?!\})|\{(?!%)){0,1000}+)%\}|(?<!style=)\{\{([^{}]{1,1000}+)\}\}")
_VERBATIM = {"raw", "highlight", "codeblock"}
_HIDDEN = {"comment", "for", "capture", "macro", "mermaid", "mermaid_diagram"}
_CONDITIONS = {"if", "ifversion", "unless", "case"}
_ELSE = {"else", "elif", "elsif"}
_LABELLED = re.compile(
    r"(?:\w*[-_])?tab|details|expand|collaps\w*|accordion\w*|faq|alert|hint|notice|admonition|callout|step"
)
_SILENT = {"assign", "set", "when", "import", "extends", "load", "octicon", "figure", "toc"}


def without_templates(text: str, settings: Mapping[str, str], keep: Callable[[str], str]) -> str:
    """Remove template tags, keeping the first branch of each condition. `keep` protects verbatim text."""
    tags = list(_TAG.finditer(text)) if "{" in text else []
    closings = _closings(tags)
    parts, done, index = [], 0, 0
    while index < len(tags):
        tag, name, closing = tags[index], _name(tags[index]), closings.get(index)
        parts.append(text[done : tag.start()])
        if closing is not None and name in _VERBATIM | _HIDDEN | _ELSE:
            inside = text[tag.end() : tags[closing].start()].strip("\n")
            if name in _VERBATIM:
                parts.append(keep(inside if name == "raw" else f"```\n{inside}\n```"))
            index = closing
        elif closing is not None and _LABELLED.fullmatch(name):
            parts.append((tab_label if name.endswith("tab") else label)(_title(tag[1] or tag[2], name)))
        elif name.startswith("end") and name.endswith("tab"):
            parts.append(END_OF_TAB)
        elif closing is None and not name.startswith("end") and name not in _SILENT | _CONDITIONS | _ELSE:
            parts.append(_value(tag, settings))
        done = tags[index].end()
        index += 1
    return "".join(parts) + text[done:]


def _name(tag: re.Match[str]) -> str:
    """A tag's name. It is empty for a variable, and starts with `end` for a closing tag."""
    named = re.match(r"-?\s*()(\w+)", tag[1]) if tag[1] is not None else re.match(r"[<%]\s*(/?)\s*([\w-]+)", tag[2])
    return "" if not named else f"end{named[2]}" if named[1] else named[2]


def _title(tag: str, name: str) -> str:
    """Return the title in a tag such as `tab title="Free"`, `tab "Free"` or `details Can I cancel?`."""
    arguments = tag.partition(name)[2].strip(" ->%")
    if named := re.search(r"""\b(?:title|name|header|label|summary|tabName)=(["'])(.*?)\1""", arguments):
        return named[2]
    if "=" in arguments or name in ("alert", "hint", "notice", "admonition", "callout"):  # These name a style.
        return ""
    quoted = re.match(r"""(["'])(.*?)\1""", arguments)
    return quoted[2] if quoted else arguments


def _closings(tags: list[re.Match[str]]) -> dict[int, int]:
    """Map the index of each opening tag, and of each `else`, to the index of the tag that closes its block."""
    closings: dict[int, int] = {}
    opened: dict[str, list[list[int]]] = {}
    for index, tag in enumerate(tags):
        name = _name(tag)
        if name in _ELSE and opened.get("if"):
            opened["if"][-1].append(index)
        elif not name.startswith("end"):
            opened.setdefault("if" if name in _CONDITIONS else name, []).append([index])
        elif blocks := opened.get("if" if name[3:] in _CONDITIONS else name[3:]):
            closings |= dict.fromkeys(blocks.pop(), index)
    return closings


def _value(tag: re.Match[str], settings: Mapping[str, str]) -> str:
    """The text that replaces a variable or an include: its value if the front matter has it, or else a gap."""
    if re.fullmatch(r"\w+", tag[2] or ""):  # A bare {{first_name}} is usually an example in the text.
        return tag[0]
    own = re.fullmatch(r"\s*page\.([\w-]+)\s*", tag[2] or "")
    if own and settings.get(own[1].lower()):
        return settings[own[1].lower()]
    return GAP
