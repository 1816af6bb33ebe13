"""Turning the line numbers in a model's reply into exact spans."""

import re
from collections.abc import Sequence

from ragtrial.corpus.passages import evidence_at
from ragtrial.records import Evidence
from ragtrial.text.words import terms

from .pool import Pool
from .sections import Line


def cited_lines(offered: Sequence[Line], numbers: Sequence[int], answer: str) -> list[Line]:
    """The lines with these numbers, any other that the answer plainly draws on, and their lead-ins."""
    cited = {line for number, line in enumerate(offered, 1) if number in numbers}
    unexplained = set(terms(answer)) - set(terms(" ".join(line.text for line in cited)))
    for line in sorted(offered, key=lambda line: -len(unexplained.intersection(terms(line.text)))):
        if len(unexplained.intersection(terms(line.text))) > 1:
            cited.add(line)
            unexplained -= set(terms(line.text))
    cited |= {line.lead_in for line in cited if line.lead_in}
    return [line for line in dict.fromkeys(offered) if line in cited]


def spans_of(lines: Sequence[Line], pool: Pool) -> list[Evidence]:
    """Lines that follow each other make one span. A table's rows stay apart, so that each can be edited alone."""
    spans: list[Evidence] = []
    for before, line in zip([None, *lines], lines, strict=False):
        document, start = pool.lookup.documents[line.doc_id], line.start
        if before and before.doc_id == line.doc_id and "table" not in before.kind + line.kind:
            between = document.text[before.end : line.start]
            if before.end <= line.start and re.fullmatch(r"\s*(?:\S{1,4}\s+)?", between):  # at most a list's marker
                start = spans.pop().start
        spans.append(evidence_at(document, start, line.end))
    return spans
