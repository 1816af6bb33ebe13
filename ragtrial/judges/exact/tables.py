"""Values that an answer takes from the wrong row or column of a passage's table."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby

from ragtrial.judges.exact.mismatch import Mismatch
from ragtrial.text.blocks import blocks
from ragtrial.text.words import plain, terms, words

_YES = frozenset({"yes", "✓", "✔", "✔️", "✅", "included"})
_NO = frozenset({"no", "✗", "✘", "❌", "not included", "not available"})
_WITHHOLDS = re.compile(
    r"(?i)\b(?:no|not|never|cannot|without|only|lacks?|exclud\w+|except|un\w+able|upgrad\w+|need\w*|requir\w+|but"
    r"|if|unlike|neither|nor|above|higher)\b|n['’]t\b|[✗✘❌]"
)
_LONGEST_VALUE = 4  # in words; a longer cell is prose, and is left to the models


@dataclass(frozen=True)
class Table:
    passage: int
    columns: tuple[str, ...]  # the headers, without the first
    rows: tuple[str, ...]  # the first cell of each row
    cells: dict[tuple[int, int], str]  # by row and column
    lines: tuple[str, ...]  # each row as it is written
    elsewhere: frozenset[str]  # the words of the passages outside the table


def tables_in(passages: Sequence[str]) -> Iterator[Table]:
    for index, passage in enumerate(passages):
        for header, group in groupby(blocks(passage), key=lambda block: block.header):
            if header is None:
                continue
            rows = list(group)
            cells = {
                (row, column): plain(cell)
                for row, block in enumerate(rows)
                for column, cell in enumerate(block.cells[1 : len(header.cells)])
            }
            rest = " ".join(passages).replace(passage[header.start : rows[-1].end], " ")
            labels = tuple(plain(block.cells[0]) if block.cells else "" for block in rows)
            lines = tuple(passage[block.start : block.end] for block in rows)
            yield Table(index, tuple(map(plain, header.cells[1:])), labels, cells, lines, frozenset(words(rest)))


def wrong_cell(text: str, context: Sequence[str], question: str, table: Table) -> Mismatch | None:
    """A value in the text that belongs to another row or column than the one that the text is about.

    `context` is where to look for that row or column when the text names none, nearest first.
    """
    rows, columns = (_named(labels, [text, *context]) for labels in (table.rows, table.columns))
    said = words(text)
    excused = table.elsewhere.union(words(" ".join([question, *table.rows, *table.columns])))
    given = {place for place, cell in table.cells.items() if _gives(said, cell)}
    for row, column in sorted(given):
        value = table.cells[row, column]
        twins = [place for place in given if set(_key(value)) <= set(_key(table.cells[place]))]
        if excused.issuperset(_key(value)):
            continue
        meant = []
        if rows and not any(_mentions(text, table.rows, twin) or twin in rows for twin, _ in twins):
            meant = [(each, column) for each in rows]
        elif columns and not any(_mentions(text, table.columns, twin) or twin in columns for _, twin in twins):
            # Columns hold different kinds of thing, and only a value of the same kind can be mistaken for another.
            meant = [(row, each) for each in columns if _shape(table.cells.get((row, each), "")) == _shape(value)]
        if meant and given.isdisjoint(meant) and _key(table.cells.get(meant[0], "")):
            return _mismatch(table, meant[0], value)
    return _wrong_tick(text, table)


def _wrong_tick(text: str, table: Table) -> Mismatch | None:
    """Return a mismatch if the text says without qualification that something is offered where the table says No."""
    rows, columns = _named(table.rows, [text]), _named(table.columns, [text])
    if min(len(rows), len(columns)) != 1 or _WITHHOLDS.search(text):
        return None
    places = [(row, column) for row in rows for column in columns]
    refused = [place for place in places if table.cells.get(place, "").casefold() in _NO]
    return _mismatch(table, refused[0], "") if refused else None


def _mismatch(table: Table, place: tuple[int, int], value: str) -> Mismatch:
    reason = f"for {table.rows[place[0]]} under {table.columns[place[1]]}, the table has {table.cells[place]}"
    return Mismatch(value, reason, table.passage, table.lines[place[0]])


def _named(labels: Sequence[str], texts: Sequence[str]) -> list[int]:
    """Return the indexes of the row or column labels that a text mentions, using the first text that mentions any.

    A mention of "Pro Plus" does not count as one of "Pro".
    """
    own = _own_terms(labels)
    for text in texts:
        said = {*terms(text), *words(text)}
        if found := [index for index, label in enumerate(own) if label and label <= said]:
            return [index for index in found if not any(own[index] < own[other] for other in found)]
    return []


def _mentions(text: str, labels: Sequence[str], index: int) -> bool:
    """Whether the text has any word that only this label has."""
    own = _own_terms(labels)
    return bool(own[index].difference(*own[:index], *own[index + 1 :]).intersection(terms(text)))


def _own_terms(labels: Sequence[str]) -> list[set[str]]:
    """Each label's terms, without units in brackets and without those that every label has."""
    found = [set(terms(re.sub(r"\(.*?\)", "", label)) or words(label)) for label in labels]
    shared = set.intersection(*found) if len(found) > 1 else set()
    return [label - shared or label for label in found]


def _key(cell: str) -> list[str]:
    """What identifies a cell's value: its numbers, or else its few words."""
    found = words(cell)
    if len(found) > _LONGEST_VALUE or cell.casefold() in _YES | _NO or not terms(cell):
        return []
    return [word for word in found if word[0].isdigit()] or found


def _gives(said: Sequence[str], cell: str) -> bool:
    return bool(key := _key(cell)) and set(key).issubset(said)


def _shape(cell: str) -> str:
    """Reduce a cell to its kind of value, so that "5 days" and "30 days" compare as equal."""
    return re.sub(r"[\d.,]+", "0", cell).rstrip("s") if re.search(r"\d", cell) else "words"
