"""Splitting text into sentences, with exact offsets."""

import re
from collections.abc import Iterator
from itertools import pairwise

from ragtrial.text.words import Span

LIST_MARKER = re.compile(r"[ \t]*(?:[-*+•◦▪‣]|\d{1,3}[.)]|\(?[a-z]\))[ \t]+")
_STANDS_ALONE = re.compile(r"[ \t]*(?:#{1,6}[ \t]|\||```|[-=*_]{3,}\s*$)")
_SENTENCE_END = re.compile(r"""[.!?؟]+["'”’)\]*_]*(?:\[\d+\])*(?=\s)|[。！？।॥]+["'”’」』）]*""")
_ABBREVIATION = re.compile(
    r"(?:\b(?:[Mm]rs?|Ms|Dr|Prof|St|Mt|Jr|Sr|vs|cf|[Aa]pprox|Fig|Gen|Gov|Sen|Rep|Lt|Col|Sgt|Capt|[Ee]\.g|[Ii]\.e|U\.S)"
    r"|(?<![\w°'’])[A-Z])\.$"
)
_BEFORE_NUMBER = re.compile(r"\b(?:[Nn]o|Nr|Art|Sec|pp?|Jan|Feb|Mar|Apr|Jun|Jul|Aug|Sept?|Oct|Nov|Dec)\.$")
_WRAPPED_LINE = 60  # a shorter line was ended by its writer, not by the margin


def sentence_spans(text: str) -> list[Span]:
    """Where each sentence lies. A heading, a list item and a table row each end one; list markers are left out."""
    spans = []
    for start, end in _blocks(text):
        if marker := LIST_MARKER.match(text, start, end):
            start = marker.end()
        cuts = [] if _STANDS_ALONE.match(text, start, end) else list(_sentence_ends(text, start, end))
        for left, right in pairwise([start, *cuts, end]):
            piece = text[left:right]
            if any(character.isalnum() for character in piece):
                spans.append((right - len(piece.lstrip()), left + len(piece.rstrip())))
    return spans


def sentences(text: str) -> list[str]:
    return [text[start:end] for start, end in sentence_spans(text)]


def _blocks(text: str) -> Iterator[Span]:
    """Runs of lines that belong together, as the wrapped lines of a paragraph do."""
    start = 0
    lines = list(re.finditer(r"[^\n]*\n|[^\n]+", text))
    for line, following in pairwise(lines):
        if _ends_block(line.group().rstrip(), following.group().rstrip()):
            yield start, line.end()
            start = line.end()
    yield start, len(text)


def _ends_block(line: str, following: str) -> bool:
    if not line or not following or LIST_MARKER.match(following):
        return True
    if _STANDS_ALONE.match(line) or _STANDS_ALONE.match(following):
        return True
    return len(line) < _WRAPPED_LINE and not following.lstrip()[0].islower() and not line.endswith(",")


def _sentence_ends(text: str, start: int, end: int) -> Iterator[int]:
    for match in _SENTENCE_END.finditer(text, start, end):
        before = text[max(start, match.end() - 10) : match.end()]
        following = text[match.end() : min(end, match.end() + 20)].lstrip()[:1]
        if match.group().startswith(".") and (
            following.islower()
            or _ABBREVIATION.search(before)
            or (following.isdigit() and _BEFORE_NUMBER.search(before))
        ):
            continue
        yield match.end()
