"""Finding two things that a user might weigh against each other."""

import re
from collections.abc import Iterator
from dataclasses import replace
from itertools import pairwise

from ragtrial.text.words import terms, words

from .likeness import COPY, RELATED, likeness, neighbours
from .pool import Pool
from .seeds import OPENING, STATEMENT, Seed, sentences_with

_NAMED_ITEM = re.compile(r"[-*+•] (?:[^\s:.]+ ){0,3}[^\s:.]+(?::| [-–—]) .{20}")
_CONTRAST = r", (?:while|whereas) |^unlike\b|\bdifference between\b|\btwo (?:types|kinds|options|ways)\b"
_NUMBERED = re.compile(r"(?i)(?:step|part) \d")


def things_to_weigh(pool: Pool) -> Iterator[Seed]:
    """Two rows or items, a sentence that contrasts two things, or two sections on subjects of one kind."""
    yield from _parallel_entries(pool)
    yield from (replace(seed, merit=seed.merit - 0.5) for seed in sentences_with(_CONTRAST, required=True)(pool))
    yield from _parallel_sections(pool)


def _parallel_entries(pool: Pool) -> Iterator[Seed]:
    for section in pool.sections:
        rows = [line for line in section.lines if line.kind == "table_row"]
        items = [line for line in section.lines if line.kind == "item" and line.text[0] in "-*+•"]
        for entries in (rows, items):
            if pairs := [(_parallel(a.text, b.text), a, b) for a, b in pairwise(entries)]:
                alike, *two = max(pairs, key=lambda pair: pair[0])
                are_named = entries is rows or all(_NAMED_ITEM.match(line.text) for line in two)
                if are_named or all(len(line.text) in STATEMENT for line in two):
                    yield Seed((section,), are_named * 0.7 + alike + pool.merit(section, "weigh") / 2)


def _parallel_sections(pool: Pool) -> Iterator[Seed]:
    headed = [section for section in pool.sections if not section.continues and section.topic]
    siblings = [(a, b) for a, b in pairwise(headed) if a.doc_id == b.doc_id and a.topic[:-1] == b.topic[:-1]]
    for one, other in {frozenset(pair): pair for pair in [*siblings, *neighbours(pool)]}.values():
        names = [" ".join(each.topic[-1:]) for each in (one, other)]
        one, other = one.opening(OPENING), other.opening(OPENING)
        is_related = likeness(one.text, other.text) > RELATED and one.text != other.text
        if is_related and one.topic != other.topic and not any(map(_NUMBERED.match, names)):
            are_prose = not any(each.continues or each.count("code") for each in (one, other))
            are_siblings = one.doc_id == other.doc_id and one.topic[:-1] == other.topic[:-1]
            signs = 0.5 * _name_two_of_a_kind(*names) + 0.2 * (are_prose + are_siblings)
            yield Seed((one, other), signs + 0.7 * _parallel(one.text, other.text) + pool.merit(one, "weigh") / 3)


def _name_two_of_a_kind(one: str, other: str) -> bool:
    """As "City plan" and "Touring plan" do. "Adding a user" and "Removing a user" are two tasks."""
    these, those = set(terms(one)), set(terms(other))
    own = [word for word in words(f"{one} {other}") if set(terms(word)) & (these ^ those)]
    is_swapped = all(0 < len(part) <= min(2, len(these & those) + 1) for part in (these - those, those - these))
    return is_swapped and bool(these & those) and not all(word.endswith("ing") for word in own[:1] + own[-1:])


def _parallel(one: str, other: str) -> float:
    """Highest for texts that are worded alike, but are not copies."""
    return COPY - abs(likeness(one, other) - COPY) if set(terms(one)) != set(terms(other)) else 0
