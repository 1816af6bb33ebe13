"""Following evidence in a table by its cells, so that editing one cell leaves the questions about the others."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from ragtrial.corpus.passages import evidence_at
from ragtrial.records import Document, Evidence, Question
from ragtrial.text.words import terms

from ..evidence.facts import TABLE
from .tokens import Wording

_ROW = re.compile(r"[^\n]*\|")

_Column = tuple[str, int]  # its heading, and how many columns before it have the same one


@dataclass(frozen=True)
class _Row:
    start: int
    end: int
    cells: dict[_Column, str]


@dataclass(frozen=True)
class _Table:
    start: int
    header_end: int
    rows: list[_Row]
    topics: list[str]

    def holds(self, span: Evidence) -> bool:
        return self.start <= span.start and span.end <= self.rows[-1].end


def follow_cells(span: Evidence, question: Question, old: Wording, new: Wording) -> Evidence | None:
    """The span in the edited table, if every cell of that table that the question rests on is unchanged."""
    tables = _tables(old)
    table = next((each for each in tables if each.holds(span)), None)
    if not table or not (heir := _successor(table, tables, _tables(new))):
        return None
    spans = [each for each in question.evidence if each.doc_id == span.doc_id and table.holds(each)]
    heirs = {
        row.start: _same_row(row, _asked_columns(row, question), table, heir)
        for each in spans
        for row in _asked_rows(each, table, question)
    }
    if not heirs or None in heirs.values():
        return None
    rows = [found for row in _asked_rows(span, table, question) if (found := heirs[row.start])]
    start = heir.start if span.start < table.header_end else min((row.start for row in rows), default=heir.start)
    return evidence_at(new.document, start, max((row.end for row in rows), default=heir.header_end))


def asked_parts(span: Evidence, question: Question) -> list[Evidence]:
    """Of a quoted table, the header and the rows that the question is about. Any other span stays whole."""
    if not TABLE.fullmatch(span.quote):
        return [span]
    [table] = _tables(Wording(Document(doc_id=span.doc_id, text=span.quote)))
    rows = _asked_rows(span.model_copy(update={"start": 0, "end": len(span.quote)}), table, question)
    return [
        span.model_copy(update={"start": span.start + start, "end": span.start + end, "quote": span.quote[start:end]})
        for start, end in [(0, table.header_end), *((row.start, row.end) for row in rows)]
    ]


def _tables(wording: Wording) -> list[_Table]:
    tables = []
    for match in TABLE.finditer(wording.text):
        if wording.key(match.start(), match.start() + 1) != "|":  # it is commented out
            continue
        names = _cells(match["header"])
        columns = [(name, names[:index].count(name)) for index, name in enumerate(names)]
        rows = [
            _Row(*line.span(), dict(zip(columns, _cells(line[0]), strict=False)))
            for line in _ROW.finditer(wording.text, *match.span("rows"))
        ]
        tables.append(_Table(match.start(), match.start("rows") - 1, rows, wording.topics(match.start())))
    return tables


def _cells(line: str) -> list[str]:
    return [Wording.key_of(cell) for cell in re.split(r"(?<!\\)\|", line.strip())[1:-1]]


def _successor(table: _Table, before: Sequence[_Table], after: Sequence[_Table]) -> _Table | None:
    """The table in the same place. One that only looks alike, such as another plan's, must not be taken for it."""
    neighbours, heirs = ([each for each in side if each.topics == table.topics] for side in (before, after))
    if len(neighbours) == len(heirs):
        return heirs[neighbours.index(table)]
    return after[before.index(table)] if len(before) == len(after) and not heirs else None


def _asked_rows(span: Evidence, table: _Table, question: Question) -> list[_Row]:
    """A written question is about the last row of its quote and those that it names. Others only fill the gap."""
    rows = [row for row in table.rows if span.start < row.end and row.start < span.end]
    if question.origin == "added" or span.start >= table.header_end:
        return rows
    said = _said(question)
    return [row for row in rows if row is rows[-1] or _is_in(next(iter(row.cells.values()), ""), said)]


def _asked_columns(row: _Row, question: Question) -> list[_Column]:
    """The first, and those whose heading or value the question or its answer uses. If that is unclear, all."""
    said, asked = _said(question), set(terms(question.input))
    others = list(row.cells)[1:]
    named = [column for column in others if _is_in(column[0], said)]
    taken = {row.cells[column] for column in named}  # an equal value in another column is a coincidence
    stated = [column for column in others if _is_in(row.cells[column], said) and row.cells[column] not in taken]
    values = [row.cells[column] for column in (*named, *stated)]
    if not any(_is_in(value, said) and not _is_in(value, asked) for value in values) and not (named and not stated):
        return list(row.cells)
    return [*list(row.cells)[:1], *named, *stated]


def _same_row(row: _Row, columns: Sequence[_Column], table: _Table, heir: _Table) -> _Row | None:
    before, after = (
        [each for each in side.rows if all(each.cells.get(column) == row.cells[column] for column in columns)]
        for side in (table, heir)
    )
    if len(before) == len(after):
        return after[before.index(row)]
    return next((each for each in after if each.cells == row.cells), None)


def _said(question: Question) -> set[str]:
    steps = (f"{step.question} {step.answer}" for step in question.lineage)
    return set(terms(" ".join([question.input, question.reference or "", *steps])))


def _is_in(text: str, said: set[str]) -> bool:
    return bool(own := set(terms(text))) and own <= said
