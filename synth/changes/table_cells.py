"""Tracking evidence in a table cell by cell, so that editing one cell keeps the questions about other cells."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

from ragtrial.corpus.passages import evidence_at
from ragtrial.records import Document, Evidence, Question
from ragtrial.text.blocks import Block, blocks
from ragtrial.text.words import terms

from .tokens import TokenizedDocument, token_key

_Column = tuple[str, int]  # the column's heading, and how many earlier columns have the same heading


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
    heading_path: list[str]

    def holds(self, span: Evidence) -> bool:
        return self.start <= span.start and span.end <= self.rows[-1].end


def follow_cells(span: Evidence, question: Question, old: TokenizedDocument, new: TokenizedDocument) -> Evidence | None:
    """Return the span in the edited table, or None if a cell that the question depends on has changed."""
    tables = _tables(old)
    table = next((each for each in tables if each.holds(span)), None)
    if not table or not (successor := _successor(table, tables, _tables(new))):
        return None
    spans = [each for each in question.evidence if each.doc_id == span.doc_id and table.holds(each)]
    successors = {
        row.start: _same_row(row, _asked_columns(row, question), table, successor)
        for each in spans
        for row in _asked_rows(each, table, question)
    }
    if not successors or None in successors.values():
        return None
    rows = [found for row in _asked_rows(span, table, question) if (found := successors[row.start])]
    start = (
        successor.start if span.start < table.header_end else min((row.start for row in rows), default=successor.start)
    )
    return evidence_at(new.document, start, max((row.end for row in rows), default=successor.header_end))


def asked_parts(span: Evidence, question: Question) -> list[Evidence]:
    """Split a quoted table into its header and the rows that the question is about. Other spans are not split."""
    tables = _tables(TokenizedDocument(Document(doc_id=span.doc_id, text=span.quote)))
    if not tables or (tables[0].start, tables[0].rows[-1].end) != (0, len(span.quote.rstrip())):
        return [span]
    table = tables[0]
    rows = _asked_rows(span.model_copy(update={"start": 0, "end": len(span.quote)}), table, question)
    return [
        span.model_copy(update={"start": span.start + start, "end": span.start + end, "quote": span.quote[start:end]})
        for start, end in [(0, table.header_end), *((row.start, row.end) for row in rows)]
    ]


def _tables(document: TokenizedDocument) -> list[_Table]:
    rows_under: dict[Block, list[Block]] = defaultdict(list)
    for block in blocks(document.text):
        if block.header and not document.is_commented_out(block.header.start):
            rows_under[block.header].append(block)
    tables = []
    for header, body in rows_under.items():
        names = list(map(token_key, header.cells))
        columns = [(name, names[:index].count(name)) for index, name in enumerate(names)]
        rows = [_Row(row.start, row.end, dict(zip(columns, map(token_key, row.cells), strict=False))) for row in body]
        header_end = document.text.rindex("\n", 0, rows[0].start)  # includes the line of dashes
        tables.append(_Table(header.start, header_end, rows, document.heading_path(header.start)))
    return tables


def _successor(table: _Table, before: Sequence[_Table], after: Sequence[_Table]) -> _Table | None:
    """Return the new table at the same position. Content is not compared, as two plans' tables can look alike."""
    neighbours, successors = (
        [each for each in side if each.heading_path == table.heading_path] for side in (before, after)
    )
    if len(neighbours) == len(successors):
        return successors[neighbours.index(table)]
    return after[before.index(table)] if len(before) == len(after) and not successors else None


def _asked_rows(span: Evidence, table: _Table, question: Question) -> list[_Row]:
    """Return the quoted rows that the question is about.

    A generated question that quotes a table from its header is about the last quoted row and any row that it names. The
    other rows are quoted only because a span has no gaps.
    """
    rows = [row for row in table.rows if span.start < row.end and row.start < span.end]
    if question.origin == "added" or span.start >= table.header_end:
        return rows
    question_terms = _question_terms(question)
    return [row for row in rows if row is rows[-1] or _is_in(next(iter(row.cells.values()), ""), question_terms)]


def _asked_columns(row: _Row, question: Question) -> list[_Column]:
    """Return the first column, and those whose heading or value the question or answer uses. If unclear, return all."""
    question_terms, asked = _question_terms(question), set(terms(question.input))
    others = list(row.cells)[1:]
    named = [column for column in others if _is_in(column[0], question_terms)]
    taken = {row.cells[column] for column in named}  # an equal value in another column is a coincidence
    stated = [
        column for column in others if _is_in(row.cells[column], question_terms) and row.cells[column] not in taken
    ]
    values = [row.cells[column] for column in (*named, *stated)]
    if not any(_is_in(value, question_terms) and not _is_in(value, asked) for value in values) and not (
        named and not stated
    ):
        return list(row.cells)
    return [*list(row.cells)[:1], *named, *stated]


def _same_row(row: _Row, columns: Sequence[_Column], table: _Table, successor: _Table) -> _Row | None:
    before, after = (
        [each for each in side.rows if all(each.cells.get(column) == row.cells[column] for column in columns)]
        for side in (table, successor)
    )
    if len(before) == len(after):
        return after[before.index(row)]
    return next((each for each in after if each.cells == row.cells), None)


def _question_terms(question: Question) -> set[str]:
    steps = (f"{step.question} {step.answer}" for step in question.lineage)
    return set(terms(" ".join([question.input, question.reference or "", *steps])))


def _is_in(text: str, question_terms: set[str]) -> bool:
    return bool(own := set(terms(text))) and own <= question_terms
