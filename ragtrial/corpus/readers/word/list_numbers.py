"""Word's automatic numbers, which a file holds only as rules. Without them, "see clause 4.2" would lead nowhere."""

import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace

from ragtrial.corpus.readers.markdown_writer import list_number
from ragtrial.corpus.readers.symbols import telling_bullet
from ragtrial.corpus.readers.word.package import Element, W, value

_LONGEST_PATTERN = 60


@dataclass(frozen=True)
class _Level:
    start: int = 1
    form: str = "bullet"
    pattern: str = ""  # Such as "%1.%2".
    style: str | None = None
    is_legal: bool = False  # True if the higher levels are shown as digits too.
    font: str | None = None


class Numbering:
    """Counts the items of a document's lists, in the order in which they are read."""

    def __init__(self, definitions: Sequence[Element]) -> None:
        shared = {each.get(W + "abstractNumId"): each for each in definitions if each.tag == W + "abstractNum"}
        by_style = {value(each, "styleLink"): each for each in shared.values()}
        self._levels: defaultdict[str, dict[int, _Level]] = defaultdict(dict)
        self._counts: dict[str, dict[int, int]] = {}  # Lists that share a definition share their counters.
        self._restarts: defaultdict[str, set[int]] = defaultdict(set)
        counts: defaultdict[Element, dict[int, int]] = defaultdict(dict)
        for listed in (each for each in definitions if each.tag == W + "num"):
            if (definition := shared.get(value(listed, "abstractNumId"))) is None:
                continue
            if link := value(definition, "numStyleLink"):
                definition = by_style.get(link, definition)
            name = listed.get(W + "numId")
            self._counts[name] = counts[definition]
            levels = self._levels[name]
            for level in [*definition.iter(W + "lvl"), *listed.iter(W + "lvl")]:
                levels[_whole(level.get(W + "ilvl"), 0)] = _level(level)
            for override in listed.iter(W + "lvlOverride"):
                depth, start = _whole(override.get(W + "ilvl"), 0), value(override, "startOverride")
                if start and depth in levels:
                    levels[depth] = replace(levels[depth], start=_whole(start, 1))
                    self._restarts[name].add(depth)

    def depth_of(self, name: str, styles: Sequence[str | None]) -> int:
        """Return the list level that is linked to one of these paragraph styles."""
        return next((depth for depth, level in self._levels[name].items() if level.style and level.style in styles), 0)

    def count(self, name: str, depth: int) -> str | None:
        """Count one more item, and return its label, such as "4.2" or "(b)". A plain bullet gives None."""
        levels = self._levels[name]
        if depth not in levels:
            return None
        counts, level = self._counts[name], levels[depth]
        for lower in [each for each in counts if each > depth or (each == depth and each in self._restarts[name])]:
            del counts[lower]
        self._restarts[name].discard(depth)
        for upper in (each for each in levels if each < depth):
            counts.setdefault(upper, levels[upper].start)
        counts[depth] = counts.get(depth, level.start - 1) + 1

        def spelled(mark: re.Match[str]) -> str:
            at = int(mark[1]) - 1
            return list_number(counts.get(at, 1), "decimal" if level.is_legal else levels.get(at, level).form)

        if level.form == "bullet":
            sign = telling_bullet(level.pattern, level.font)
            return f"- {sign}" if sign else None
        return re.sub(r"%([1-9])", spelled, level.pattern).strip()


def _level(element: Element) -> _Level:
    fonts = element.find(f"{W}rPr/{W}rFonts")
    return _Level(
        font=None if fonts is None else fonts.get(W + "ascii"),
        start=_whole(value(element, "start"), 0),
        form=value(element, "numFmt") or "decimal",
        pattern=(value(element, "lvlText") or "")[:_LONGEST_PATTERN],
        style=value(element, "pStyle"),
        is_legal=value(element, "isLgl") in ("", "1", "true"),
    )


def _whole(text: str | None, default: int) -> int:
    return int(text) if text and text.isdecimal() and len(text) < 6 else default
