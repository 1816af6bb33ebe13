"""Putting the documents' own words in place of a small model's answer.

Such a model picks the right lines more often than it retells them whole. It drops a step or a condition, or mistakes
who is bound, and the local checks don't notice.
"""

import re
from collections.abc import Sequence
from itertools import count, pairwise

from ragtrial.text.words import terms

from ..checks import Candidate
from ..evidence.cited import spans_of
from ..evidence.locate import with_evidence
from ..evidence.pool import Pool
from ..evidence.procedures import is_step, procedures
from ..evidence.search import overlaps
from ..evidence.sections import Line, under_each_heading
from ..evidence.seeds import LEANS_BACK

_LONGEST = 1200  # characters of a reference
_VERDICT = re.compile(r"(?:Yes|No)(?=[.,!])")
_EXCEPTION = re.compile(r"(?:However|But|Otherwise|Except)\b")


def quote_reference(candidate: Candidate, pool: Pool) -> None:
    """The reference becomes the sentences that it retells, and the evidence grows to hold them.

    What the model made of a table or of code stays, as that reads badly in a quotation.
    """
    question = candidate.question
    answer, document = question.reference or "", pool.lookup.documents[question.evidence[0].doc_id]

    def is_cited(line: Line) -> bool:
        return any(overlaps(line, span) for span in question.evidence)

    lines = next(each for each in under_each_heading(document) if any(map(is_cited, each)))
    cited = list(filter(is_cited, lines))
    used = _retold(cited, answer)
    steps = _whole_procedures(lines, used, is_how_to="how_to" in question.tags)
    if not steps and any(line.kind not in ("paragraph", "item") for line in used):
        return
    quoted = _with_context(lines, {*used, *steps, *_whole_lists(lines, used)})
    reference = _written(quoted)
    if (verdict := _VERDICT.match(answer)) and not _VERDICT.match(reference):
        reference = verdict[0] + (".\n" if "\n" in reference else ". ") + reference
    candidate.record("well_formed", len(reference) <= _LONGEST, "its answer is only a part of a long list or procedure")
    evidence = spans_of([line for line in lines if line in quoted or line in cited], pool)
    candidate.question = with_evidence(question.model_copy(update={"reference": reference}), evidence, pool.lookup)


def _retold(cited: Sequence[Line], answer: str) -> list[Line]:
    """The lines that the answer's words come from. A model also cites others."""
    unexplained, used = set(terms(answer)), list[Line]()
    while rest := [line for line in cited if line not in used]:
        best = max(rest, key=lambda line: len(unexplained.intersection(terms(line.text))))
        if used and len(unexplained.intersection(terms(best.text))) < 2:
            break
        used.append(best)
        unexplained -= set(terms(best.text))
    return used


def _whole_procedures(lines: Sequence[Line], used: Sequence[Line], is_how_to: bool) -> list[Line]:
    """A how-to needs all of a procedure that it touches. Another answer does if it gives several of the steps."""
    whole = []
    for steps in procedures(lines):
        touched = [line for line in used if line in steps]
        if (is_how_to and touched) or sum(map(is_step, touched)) > 1:
            whole += steps
    return whole


def _whole_lists(lines: Sequence[Line], used: Sequence[Line]) -> list[Line]:
    """The lists of which most items are used, so that the answer would pass for all of them."""
    whole = []
    for lead_in in {line.lead_in for line in used if line.lead_in}:
        items = [line for line in lines if line.lead_in == lead_in and line.marker]
        if 2 * sum(line in used for line in items) > len(items):
            whole += items
    return whole


def _with_context(lines: Sequence[Line], chosen: set[Line]) -> list[Line]:
    """Add the sentence that a line refers back to, an exception that follows one, and both sides of a colon."""
    chosen = chosen | {line.lead_in for line in chosen if line.lead_in}
    added = set()
    for before, line in pairwise(lines):
        is_announced = before.text.endswith(":") and line.kind in ("paragraph", "code")
        leans = before.kind == line.kind and not line.marker and LEANS_BACK.match(line.text)
        if line in chosen and (is_announced or leans):
            added.add(before)
        if before in chosen and (is_announced or _EXCEPTION.match(line.text)):
            added.add(line)
    return [line for line in lines if line in chosen or line in added]


def _written(lines: Sequence[Line]) -> str:
    """Each item and code block starts a line. Steps are counted afresh, as Markdown may give them all the number 1."""
    parts, numbers = [], count(1)
    is_a_list = sum(bool(line.marker or line.text.endswith(":")) for line in lines) > 1
    is_counted = all(line.number in (None, 1) for line in lines)
    for before, line in pairwise([lines[0], *lines]):
        # Bold type that spans several sentences leaves one of its marks on the first, and one on the last.
        text = line.text.removeprefix(line.marker).lstrip().removeprefix("**").removesuffix("**")
        if line.marker and is_a_list:
            marker = f"{next(numbers)}." if line.number and line.level == 1 and is_counted else line.marker
            parts.append(f"\n{'  ' * (line.level - 1)}{marker} {text}")
        else:
            parts += ["\n" if "code" in (before.kind, line.kind) or before.level > line.level else " ", text]
    return "".join(parts).strip()
