"""Settings whose value is in the passages, but belongs to another setting or to another example."""

import re
from collections.abc import Sequence
from itertools import pairwise

from ragtrial.judges.answer import Part
from ragtrial.judges.exact.mismatch import Mismatch
from ragtrial.text.blocks import blocks
from ragtrial.text.words import plain, terms, words

_LABELLED = re.compile(r"(.+?)(?:[:,(]| [-–—] )(.*)")
_FIGURE = re.compile(r"(?<![\w.])\d+(?:[.,]\d+)*")
_SWITCH = re.compile(r"(?i)(\w+)[\"']?\s*[=:]\s*(true|false)\b")


def wrong_item(part: Part, passages: Sequence[str]) -> Mismatch | None:
    """In "Pool size: 20", a figure that a passage's list gives to another item than `pool_size`."""
    label, value = _labelled(f"{part.cells[0][1]}: {part.text.partition(', ')[2]}" if part.cells else part.text)
    for index, passage in enumerate(passages) if part.listed and len(value) == 1 else ():
        written = [passage[block.start : block.end] for block in blocks(passage) if block.kind == "item"]
        items = {item: _labelled(plain(item)) for item in written}
        own = [item for item, (name, figures) in items.items() if name == label and figures]
        owners = [name for name, figures in items.values() if value <= figures]
        if own and owners and label not in owners:
            return Mismatch(min(value), f"the passage gives {min(value)} to another item", index, own[0])
    return None


def _labelled(text: str) -> tuple[str, set[str]]:
    """An item's label, without spaces or marks, and the figures after it."""
    found = _LABELLED.match(text)
    return ("".join(words(found[1])), set(_FIGURE.findall(found[2]))) if found else ("", set())


def flipped_example(code: str, purpose: str, passages: Sequence[str]) -> Mismatch | None:
    """A `true` or `false` in code, where the passages' examples for the same purpose have only the other."""
    shown: dict[tuple[str, str], tuple[int, str]] = {}
    for index, passage in enumerate(passages) if len(_meaning(purpose)) > 1 else ():
        for lead, block in pairwise(blocks(passage)):
            if block.kind == "code" and _meaning(purpose) <= _meaning(passage[lead.start : lead.end]):
                shown |= {(each[1], each[2].lower()): (index, each[0]) for each in _SWITCH.finditer(block.content)}
    for switch in _SWITCH.finditer(code):
        name, value = switch[1], switch[2].lower()
        other = shown.get((name, "false" if value == "true" else "true"))
        if other and (name, value) not in shown:
            return Mismatch(switch[0], f"the passage's example has `{other[1]}`", *other)
    return None


def _meaning(text: str) -> set[str]:
    return set(terms(text)) | {"on", "off"}.intersection(words(text))
