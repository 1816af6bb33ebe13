"""Splitting text into sentences, with exact offsets."""

import re
from collections.abc import Iterator
from itertools import pairwise

from sentencex import get_sentence_boundaries

from ragtrial.text.blocks import Block, blocks, lines_of
from ragtrial.text.words import Span

_UNSPLIT = ("heading", "table_header", "table_row")
_MARKS = re.compile(r"[*_-]")
_FENCE_LINE = re.compile(r"\s*(?:```+|~~~+)\s*\S*\s*")


def sentence_spans(text: str) -> list[Span]:
    """Where each sentence lies. A heading and a table row each count as one, and list markers are left out."""
    return [span for block in blocks(text) for span in sentences_in(text, block)]


def sentences(text: str) -> list[str]:
    return [text[start:end] for start, end in sentence_spans(text)]


def sentences_in(text: str, block: Block) -> Iterator[Span]:
    """Where each sentence of one of the text's blocks lies."""
    if block.kind == "code":
        # Split code into sentences too. In a chunk that begins inside a code block the fences are inverted, so what
        # looks like code is prose.
        stretches = [line for line in lines_of(text, block) if not _FENCE_LINE.fullmatch(text, *line)]
    else:
        stretches = [(block.start, block.end)]
    for first, last in stretches:
        cuts = [] if block.kind in _UNSPLIT else [first + cut for cut in _cuts(text[first:last])]
        for start, end in pairwise([first, *cuts, last]):
            piece = text[start:end]
            if any(character.isalnum() for character in piece):
                yield end - len(piece.lstrip()), start + len(piece.rstrip())


def _cuts(prose: str) -> Iterator[int]:
    """Where one sentence ends and the next begins."""
    # Replace emphasis marks, hyphens and invalid Unicode, one character for one so that offsets hold. sentencex misses
    # an abbreviation that touches a mark, and fails on invalid Unicode.
    masked = _MARKS.sub(" ", prose).encode(errors="replace").decode()
    for sentence in get_sentence_boundaries("en", masked)[:-1]:
        start, end = sentence["start_index"], sentence["end_index"]
        cut = start + len(prose[start:end].rstrip("*_-"))
        before, after = prose[cut - 1 : cut], prose[cut : cut + 20]
        inside_a_word = before.isascii() and not before.isspace() and not after[:1].isspace()
        after_an_abbreviation = sentence["boundary_symbol"] == "." and after.lstrip()[:1].islower()
        if not (inside_a_word or after_an_abbreviation):
            yield cut
