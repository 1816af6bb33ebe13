"""Asking a model for drafts, and making a candidate of each reply."""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import permutations
from typing import Any

from ragtrial.io.files import digest
from ragtrial.models.calls import DRY_RUN, Failure
from ragtrial.models.chat import ChatModel, Request
from ragtrial.prompts.write import (
    Answered,
    AnsweredInSteps,
    Compared,
    Need,
    Side,
    Unanswered,
    Written,
    texts,
    writing_messages,
    writing_prompt,
)
from ragtrial.records import Question, Step
from ragtrial.text.words import terms

from ..checks import CALL_FAILED, Candidate, check_plan
from ..evidence.cited import cited_lines, spans_of
from ..evidence.languages import ENGLISH
from ..evidence.locate import with_evidence
from ..evidence.pool import Pool
from ..evidence.sections import Line, Section
from ..evidence.seeds import Seed
from ..patterns.declaration import Pattern

TURNED_DOWN = "writable"
UNSAID = "The documents do not say."
_STEP_ROLES = {"bridge": ("first_hop", "second_hop"), "breadth": ("half", "half")}
# What a user may want of a section: the sign that the section offers it, and how often it is then asked for.
_NEEDS: Mapping[Need, tuple[Callable[[Section], object], float]] = {
    "code": (lambda section: section.count("code"), 6),
    "troubleshooting": (lambda each: re.search(r"(?i)\b(?:error|fail|troubleshoot|problem|unable)", each.text), 6),
    "how_to": (lambda each: re.search(r"(?mi)^(?:2[.)]|to) |\bhow to\b", f"{each.title}\n{each.text}"), 5),
    "can_i": (lambda each: re.search(r"(?i)\b(?:can|cannot|may|must|not|only)\b", each.text), 1),
    "information": (lambda _: True, 1),
}


@dataclass(frozen=True)
class Assignment:
    """One request for a draft."""

    pattern: Pattern
    kind: str
    seed: Seed
    attempt: int = 0
    focus: Sequence[Line] = ()  # The answer should rest on one of these. If there are none, any line will do.
    rejected: Mapping[str, str] = field(default_factory=dict)  # the last draft's `message`, and the `reason`

    @property
    def lines(self) -> list[Line]:
        return [line for section in self.seed.sections for line in section.lines]


@dataclass(frozen=True)
class Writer:
    model: ChatModel
    pool: Pool
    audience: str | None = None
    manner: Sequence[str] = ()  # real questions to imitate

    def write(self, assignments: Sequence[Assignment]) -> list[Candidate]:
        """A draft for each. One that the model turned down, or failed to write, has that as its failure."""
        replies = self.model.ask(list(map(self._request, assignments)), "Writing questions")
        return [
            self._candidate(assignment, _placeholder(assignment) if reply == DRY_RUN else reply)
            for assignment, reply in zip(assignments, replies, strict=True)
        ]

    def _request(self, assignment: Assignment) -> Request[Written]:
        sections, notes = assignment.seed.sections, dict[str, Any](assignment.seed.notes)
        if assignment.focus:
            numbers = [number for number, line in enumerate(assignment.lines, 1) if line in assignment.focus]
            notes["focus"] = ", ".join(map(str, numbers))
        if (language := self._language(sections)) != ENGLISH:
            notes["language"] = language
        if assignment.pattern.reply is Answered:
            notes["need"] = self._need(sections[0])
        if angles := texts("tasks")[assignment.kind].get("angles"):
            notes["angle"] = max(angles, key=lambda each: self.pool.chance(each, sections[0].text, assignment.attempt))
        if self.audience:  # A small model heeds it here, and not among the instructions.
            notes["audience"] = self.audience
        if assignment.rejected:
            notes["retry"] = assignment.rejected
        shown = [(section.title, [line.text for line in section.lines]) for section in sections]
        messages = writing_messages(assignment.kind, shown, notes, self.manner)
        return Request(writing_prompt(assignment.pattern.reply), messages, assignment.attempt, likely_tokens=80)

    def _need(self, section: Section) -> Need:
        """A seeded draw among the needs that the section shows signs of meeting."""
        offered = [need for need, (sign, _) in _NEEDS.items() if sign(section)]
        return max(offered, key=lambda need: self.pool.chance(need, section.text) ** (1 / _NEEDS[need][1]))

    def _language(self, sections: Sequence[Section]) -> str:
        return self.pool.language((sections or self.pool.sections)[0].doc_id)

    def _candidate(self, assignment: Assignment, reply: Written | Failure) -> Candidate:
        pattern, sections = assignment.pattern, assignment.seed.sections
        candidate = Candidate(Question(id="", input=""), pattern, self._language(sections), is_draft=True)
        candidate.thorough = self.pool.calls.dry_run
        if isinstance(reply, Failure):
            candidate.record(CALL_FAILED, False, reply.reason)
        elif not (reply.message or "").strip():
            candidate.record(TURNED_DOWN, False, "the model found nothing to ask of this kind")
        else:
            candidate.question = self._question(assignment, reply)
            candidate.rewording = reply.missing if isinstance(reply, Unanswered) else ""
            candidate.is_off_topic = not sections
            check_plan(candidate, reply, assignment.seed)
        return candidate

    def _question(self, assignment: Assignment, reply: Written) -> Question:
        pattern, documents, message = assignment.pattern, self.pool.lookup.documents, (reply.message or "").strip()
        parts = _answers(reply)
        answer = "\n\n".join(dict.fromkeys(text.strip() for _, text in parts)).strip() if parts else UNSAID
        cited = {line for numbers, text in parts for line in cited_lines(assignment.lines, numbers, text)}
        lines = [line for line in dict.fromkeys(assignment.lines) if line in cited]
        evidence = spans_of(lines, self.pool)
        steps = [reply.first, reply.second] if isinstance(reply, AnsweredInSteps) else []
        question = Question(
            id=f"{pattern.name}-{digest([message, [span.doc_id for span in evidence]], 10)}",
            input=message,
            reference=answer,
            pattern=pattern.name,
            expected=pattern.expected,
            tags=[
                *([assignment.kind] if len(pattern.kinds) > 1 else []),
                reply.type,
                *(["table"] if any(line.kind == "table_row" for line in lines) else []),
                *(tag for section in assignment.seed.sections[:1] for tag in documents[section.doc_id].tags),
            ],
            lineage=[
                Step(role=role, question=step.question, answer=step.answer)
                for role, step in zip(_STEP_ROLES.get(assignment.kind, ()), steps, strict=False)
            ],
            origin="generated",
            review="unreviewed",
        )
        return with_evidence(question, evidence, self.pool.lookup)


def _answers(reply: Written) -> list[tuple[list[int], str]]:
    """The line numbers and the text of each part of the reply's answer."""
    if isinstance(reply, Compared):
        return [(side.lines, _named(side, other)) for side, other in permutations((reply.first, reply.second))]
    if isinstance(reply, AnsweredInSteps):
        return [(step.lines, step.answer) for step in (reply.first, reply.second)]
    return [] if isinstance(reply, Unanswered) else [(reply.lines, reply.answer)]


def _named(side: Side, other: Side) -> str:
    """Half of a comparison must say which of the two things it is about."""
    own = set(terms(side.name)) - set(terms(other.name))
    return f"{side.name}: {side.answer}" if own and own.isdisjoint(terms(side.answer)) else side.answer


def _placeholder(assignment: Assignment) -> Written:
    """A reply of the usual size, so that a dry run can count the checks' calls."""
    firsts = [section.lines[:3] for section in assignment.seed.sections]
    text = " ".join(line.text for lines in firsts for line in lines[:1]) or assignment.seed.notes["subject"]
    message = f"{text} {assignment.pattern.name}?"
    if assignment.pattern.expected == "abstain":
        return Unanswered(missing=text, message=message, type="information")
    cited = [number for number, line in enumerate(assignment.lines, 1) if any(line in lines for lines in firsts)]
    return Answered(message=message, answer=text, lines=cited, type="information")
