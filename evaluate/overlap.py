"""Finding gold evidence in retrieved text, however that was chunked, spaced, cased or stripped of markup."""

import html
import re
from collections.abc import Sequence
from functools import lru_cache

from ragtrial.text import plain, sentences, words

_SURE_OVERLAP = 20  # letters; a shorter one at a passage's edge may be chance

Covered = set[int]  # positions in a quote's letters


@lru_cache(maxsize=4096)
def letters(text: str) -> str:
    """Only the letters and digits, so that even a cut in mid-word leaves the rest to match."""
    text = re.sub(r"(?m)^[ \t]*(?:\d{1,3}[.)]|\(?[a-z]\))[ \t]+", "", text)
    return "".join(words(plain(html.unescape(re.sub(r"</?[A-Za-z][^<>\n]*>", " ", text)))))


def coverage(quote: str, passages: Sequence[str]) -> tuple[int, list[Covered]]:
    """The quote's length, and the part of it that each passage holds.

    Similar wording earns nothing: a passage holds a sentence whole, or is cut off inside it.
    """
    covered: list[Covered] = [set() for _ in passages]
    offset = 0
    for sentence in filter(None, map(letters, sentences(quote))):
        found = [_held(sentence, letters(passage)) for passage in passages]
        pieced_together = len(set().union(*found)) == len(sentence)
        for total, part in zip(covered, found, strict=True):
            if pieced_together or len(part) >= _SURE_OVERLAP:
                total.update(offset + position for position in part)
        offset += len(sentence)
    return offset, covered


def _held(sentence: str, passage: str) -> Covered:
    size = len(sentence)
    if sentence in passage:
        return set(range(size))
    if len(passage) > 3 and (start := sentence.find(passage)) >= 0:
        return set(range(start, start + len(passage)))
    head = next((length for length in range(size - 1, 0, -1) if passage.endswith(sentence[:length])), 0)
    tail = next((length for length in range(size - 1, 0, -1) if passage.startswith(sentence[-length:])), 0)
    return {*range(head), *range(size - tail, size)}
