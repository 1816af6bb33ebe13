"""Finding gold evidence in retrieved text, however that was chunked, spaced, cased or stripped of markup."""

import html
import re
import unicodedata
from collections.abc import Sequence
from functools import lru_cache, reduce
from operator import or_

from ragtrial.text.sentences import sentences
from ragtrial.text.words import words

_SURE_OVERLAP = 20  # in letters; a shorter overlap at a passage's edge may be chance
_NUMBERING = re.compile(r"\n[ \t]*(?:\d{1,3}[.)]|\(?[a-z]\))[ \t]+")
_GAP = "\x01"  # stands where a tag was, until punctuation is dropped
_TAG = re.compile(rf"<{_GAP}*+/?{_GAP}*+[A-Za-z][^<>\n]*>")
_LINK_ADDRESS = re.compile(r"""\]\((?:[^()\s]|\((?:[^()\s]|\([^()\s]*+\))*+\)){0,2000}+(?: "[^"]{0,300}")?\)""")
_INSIDE_NUMBER = re.compile(rb"[.,:](?=\d)(?<=\d.)")  # kept, so that 12.50 does not match 1250
_ASCII = bytes(range(128))
_PUNCTUATION = bytes(code for code in _ASCII[1:] if not chr(code).isalnum())

Covered = int  # a bit mask: bit n is set if the quote's nth letter was found


@lru_cache(maxsize=4096)
def letters(text: str) -> str:
    """The text's lower-case letters and digits, without markup or spaces, so that it matches even if cut mid-word.

    Every retrieved passage goes through here, so it works on bytes, and skips each step that would find nothing.
    """
    text = _NUMBERING.sub("\n", "\n" + text)
    text = _without_tags(text)
    if "&" in text:  # Markdown's `<name>` was dropped as a tag, so HTML's &lt;name&gt; must be dropped too
        text = _without_tags(html.unescape(text))
    text = _LINK_ADDRESS.sub(" ", text) if "](" in text else text
    folded = unicodedata.normalize("NFKC", text).casefold().replace("\0", " ").encode(errors="ignore")
    kept = _INSIDE_NUMBER.sub(b"\0", folded).translate(None, _PUNCTUATION)
    text = kept.decode().replace("\0", ".")
    for character in filter(_is_no_letter, set(kept.translate(None, _ASCII).decode())):
        text = text.replace(character, "")
    return text


def _without_tags(text: str) -> str:
    return _TAG.sub(_GAP, text) if "<" in text else text


@lru_cache(maxsize=65_536)
def _is_no_letter(character: str) -> bool:
    return not words(character)


def coverage(quote: str, passages: Sequence[str]) -> tuple[int, Sequence[Covered]]:
    """The quote's length in letters, and which of them each passage contains.

    Similar wording does not count. A passage must contain a whole sentence, or begin or end in the middle of it.
    """
    return _coverage(quote, tuple(passages))


@lru_cache(maxsize=256)  # every retrieval metric makes the same call for a row
def _coverage(quote: str, passages: tuple[str, ...]) -> tuple[int, Sequence[Covered]]:
    texts, covered, offset = list(map(letters, passages)), [0] * len(passages), 0
    for sentence in filter(None, map(letters, sentences(quote))):
        found = [_part_in(sentence, text) for text in texts]
        pieced_together = _count_covered(found) == len(sentence)
        for rank, part in enumerate(found):
            if pieced_together or part.bit_count() >= _SURE_OVERLAP:
                covered[rank] |= part << offset
        offset += len(sentence)
    return offset, tuple(covered)


def share_held(quote: str, passages: Sequence[str]) -> float:
    """The share of the quote that the passages hold between them."""
    if any(quote in passage for passage in passages):  # the quick, usual case: the quote is there verbatim
        return 1.0
    if (whole := letters(quote)) and any(whole in letters(passage) for passage in passages):
        return 1.0
    size, covered = coverage(quote, passages)
    return _count_covered(covered) / max(size, 1)


def _count_covered(parts: Sequence[Covered]) -> int:
    """How many letters the parts hold between them."""
    return reduce(or_, parts, 0).bit_count()


def _part_in(sentence: str, passage: str) -> Covered:
    if sentence in passage:
        return _bits(0, len(sentence))
    if len(passage) > 3 and (start := sentence.find(passage)) >= 0:
        return _bits(start, len(passage))
    head, tail = _overlap(passage, sentence), _overlap(sentence, passage)
    return _bits(0, head) | _bits(len(sentence) - tail, tail)


def _bits(start: int, length: int) -> Covered:
    return ((1 << length) - 1) << start


def _overlap(first: str, second: str) -> int:
    """The length of the longest ending of `first` with which `second` begins."""
    opening, start = second[:2], max(len(first) - len(second), 0) - 1
    while second and (start := first.find(opening, start + 1)) >= 0:
        if second.startswith(first[start:]):
            return len(first) - start
    return int(bool(second) and first.endswith(second[0]))
