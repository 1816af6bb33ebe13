"""Rejoining the words that are hyphenated at the end of a line."""

import re
from collections.abc import Sequence
from itertools import pairwise

from ragtrial.corpus.readers.pdf.glyphs import BROKEN

_CUT = re.compile(rf"(?<![\w-])([\w-]*\w)([-‐\xad{BROKEN}])$")
_UNSPACED = re.compile("[\u3000-\u30ff\u3400-\u9fff\uff00-\uffef]")
# Words that usually keep their hyphen in a compound.
_FIRST_HALVES = "all cross e full half high long low non one open real self short third three two well"
_SECOND_HALVES = "based day free friendly hour level month owned party related specific term year"


class Hyphens:
    """Tells "inter-national" from "long-term", above all by how the document spells them elsewhere."""

    def __init__(self, lines: Sequence[str]) -> None:
        self._whole: set[str] = set()
        follows_cut = False
        for line in lines:
            is_cut = line.endswith(("-", "‐", "\xad", BROKEN))
            words = re.findall(r"\w+(?:-\w+)*", line.lower())
            self._whole.update(words[follows_cut : len(words) - is_cut])
            follows_cut = is_cut

    def mended(self, lines: Sequence[str]) -> list[str]:
        """Return the lines ready to be concatenated: each ends in a space, a true hyphen or half a word."""
        ended = [self._ended(line, following) for line, following in pairwise(lines)]
        return [line.replace(BROKEN, "-").replace("\xad", "") for line in [*ended, *lines[-1:]]]

    def _ended(self, line: str, following: str) -> str:
        cut, rest = _CUT.search(line[-60:]), re.match(r"\w+", following)
        if not cut or not rest or rest[0] in ("and", "or", "und", "oder"):  # As in "pre- and post-sale".
            is_unspaced = _UNSPACED.match(line[-1]) and _UNSPACED.match(following)
            return line if is_unspaced or re.search(r"\w[–—/]$", line[-2:]) else f"{line} "
        return line[:-1] + ("-" if cut[2] != "\xad" and self._is_compound(cut[1], rest[0]) else "")

    def _is_compound(self, first: str, second: str) -> bool:
        one, two = first.lower(), second.lower()
        if one + two in self._whole or f"{one}-{two}" in self._whole:
            return f"{one}-{two}" in self._whole
        if not (first[-1].isalpha() and second[0].isalpha()) or first[-1].isupper() != second[0].isupper():
            return True
        if second.istitle() and len(second) > 1:  # As in "EU-Recht".
            return True
        if "-" in first or one in _FIRST_HALVES.split() or two in _SECOND_HALVES.split():
            return True
        return min(len(one), len(two)) > 3 and one in self._whole and two in self._whole
