"""Writing and verifying a reference for each real question, from the documents alone."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache

from ragtrial.io.files import digest
from ragtrial.judges.protocol import Judge
from ragtrial.models.calls import DRY_RUN, Failure
from ragtrial.models.chat import Request
from ragtrial.prompts.grow import ANSWER, Reference
from ragtrial.prompts.write import numbered
from ragtrial.records import Question
from ragtrial.testset.store import FROM_LOG
from ragtrial.text.words import terms

from ..checks import CALL_FAILED
from ..checks.verify import verify
from ..evidence.cited import cited_lines, spans_of
from ..evidence.locate import with_evidence
from ..evidence.pool import Pool
from ..evidence.search import in_turns, overlaps
from ..evidence.sections import Line, Section, sections_of
from ..write.writer import UNSAID, Writer
from .groups import Group

_SECTIONS_READ = (4, 8)  # how many sections the model is shown at the first attempt, and at the second


@dataclass(frozen=True)
class Answered:
    question: Question
    doubt: str = ""  # the checks that it failed, and why


def write_references(groups: Sequence[Group], writer: Writer, judge: Judge) -> dict[Group, Answered | Failure]:
    """Answer each group's message, or find that no document does. A draft that fails a check is written once more."""
    pool, results = writer.pool, dict[Group, Answered | Failure]()
    sections_in = cache(lambda doc_id: list(sections_of(pool.lookup.documents[doc_id])))
    doubts = dict.fromkeys(groups, "")
    for attempt, most in enumerate(_SECTIONS_READ):
        read = {group: _best_sections(group, most, pool, sections_in) for group in doubts}
        requests = [_request(group, sections, doubts[group], attempt) for group, sections in read.items()]
        drafts = {}
        for (group, sections), reply in zip(
            read.items(), writer.model.ask(requests, "Writing references"), strict=True
        ):
            if reply == DRY_RUN:  # Use a placeholder reply, so that a dry run can count the judge's calls.
                reply = Reference(lines=[1], answer=sections[0].lines[0].text if sections else None)
            if isinstance(reply, Failure):
                results.setdefault(group, reply)
            else:
                drafts[group] = _question(group, sections, reply, pool)
        doubts = {}
        for group, verified in zip(drafts, verify(list(drafts.values()), pool, judge, wording=False), strict=True):
            if CALL_FAILED in verified.failures:
                results.setdefault(group, Failure(verified.failures[CALL_FAILED]))
                continue
            doubt = verified.doubt
            results[group] = Answered(verified.question, doubt)
            if doubt and not pool.calls.dry_run:
                doubts[group] = doubt
        if not doubts:
            break
    return results


def _best_sections(group: Group, most: int, pool: Pool, sections_in: Callable[[str], list[Section]]) -> list[Section]:
    """Search by the message and by its restatement, and return the sections of the best passages."""
    passages = in_turns(*pool.lookup.nearest([group.asks, group.message], most))
    # A passage can span several sections. Those with most of the question's words are read first.
    ranked = [
        sorted(
            (each for each in sections_in(passage.doc_id) if any(overlaps(passage, line) for line in each.lines)),
            key=lambda section: -len(group.terms & section.terms),
        )
        for passage in passages
    ]
    best = [section for sections in ranked for section in sections[:2]]
    return list(dict.fromkeys(best))[:most]


def _request(group: Group, sections: Sequence[Section], rejected: str, attempt: int) -> Request[Reference]:
    shown = numbered((section.title, [line.text for line in section.lines]) for section in sections)
    messages = ANSWER.messages(message=group.message, sections=shown, rejected=rejected)
    return Request(ANSWER, messages, attempt, likely_tokens=80)


def _question(group: Group, sections: Sequence[Section], reply: Reference, pool: Pool) -> Question:
    answer, offered = (reply.answer or "").strip(), [line for section in sections for line in section.lines]
    # An answer that cites nothing came from the model's own knowledge, or only says that it found none.
    is_cited = bool(answer) and any(1 <= number <= len(offered) for number in reply.lines)
    lines = cited_lines(offered, reply.lines, answer) if is_cited else []
    lines = _in_needed_documents(lines, answer)
    question = Question(
        id=group.known.id if group.known else f"asked-{digest(group.message, 10)}",
        input=group.message,
        reference=answer if lines else UNSAID,
        expected="answer" if lines else "abstain",
        tags=group.known.tags if group.known else [FROM_LOG],
        origin="added",
        review="unreviewed",
    )
    return with_evidence(question, spans_of(lines, pool), pool.lookup)


def _in_needed_documents(lines: Sequence[Line], answer: str) -> list[Line]:
    """Drop the lines of documents that add nothing to the answer. A small model also cites unrelated search results."""
    held: dict[str, set[str]] = {}
    for line in lines:
        held.setdefault(line.doc_id, set()).update(terms(line.text))
    missing, needed = set(terms(answer)), set[str]()
    for doc_id in sorted(held, key=lambda doc_id: -len(held[doc_id] & missing)):
        if not needed or held[doc_id] & missing:
            needed.add(doc_id)
            missing -= held[doc_id]
    return [line for line in lines if line.doc_id in needed]
