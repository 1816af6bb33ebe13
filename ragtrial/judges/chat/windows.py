"""Splits passages that don't fit a model's context into windows, one for each call, without dropping any text."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache

from ragtrial.text.sentences import sentence_spans
from ragtrial.text.words import Span


@dataclass(frozen=True)
class Piece:
    """A passage, or a run of its sentences."""

    passage: int
    text: str
    sentences: tuple[tuple[int, str], ...]  # each with its index in the whole passage


def size(text: str) -> int:
    """The text's length in bytes, which predicts its tokens better than characters do outside English."""
    return len(text.encode(errors="replace"))


def windows(passages: Sequence[str], limit: int) -> list[list[Piece]]:
    """Group the passages into windows of at most `limit` bytes. With no passages, there is one empty window."""
    groups: list[list[Piece]] = [[]]
    used = 0
    for number, passage in enumerate(passages):
        for piece in _pieces(number, passage, limit):
            if groups[-1] and used + size(piece.text) > limit:
                groups.append([])
                used = 0
            groups[-1].append(piece)
            used += size(piece.text)
    return groups


@lru_cache(maxsize=4096)
def sentences_of(passage: str) -> tuple[Span, ...]:
    """The spans of a passage's sentences. They are cached, as many rows retrieve the same passage."""
    return tuple(sentence_spans(passage))


def _pieces(number: int, passage: str, limit: int) -> Iterator[Piece]:
    spans = [(index, start, end) for index, (start, end) in enumerate(sentences_of(passage))]

    def piece(run: Sequence[tuple[int, int, int]], text: str) -> Piece:
        return Piece(number, text, tuple((index, " ".join(passage[start:end].split())) for index, start, end in run))

    if size(passage) <= limit:
        yield piece(spans, passage)
        return
    step = max(1, limit * len(passage) // size(passage) // 3)
    parts = [(index, cut, min(cut + step, end)) for index, start, end in spans for cut in range(start, end, step)]
    run: list[tuple[int, int, int]] = []
    for part in parts:
        if len(run) > 1 and size(passage[run[0][1] : part[2]]) > limit:
            yield piece(run, passage[run[0][1] : run[-1][2]])
            run = run[-1:]  # an overlap, so that a fact across the cut is seen whole
        run.append(part)
    if run:
        yield piece(run, passage[run[0][1] : run[-1][2]])
