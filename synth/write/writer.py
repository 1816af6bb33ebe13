"""Asking a model for drafts, and turning the line numbers in its replies into exact spans."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from ragtrial.corpus.passages import evidence_at
from ragtrial.io.files import digest
from ragtrial.models.calls import DRY_RUN, Failure
from ragtrial.models.chat import ChatModel, Request
from ragtrial.prompts.write import Answered, AnsweredInSteps, Need, Unanswered, Written, numbered, texts, worked_example
from ragtrial.records import Evidence, Question, Step
from ragtrial.text.words import terms

from ..checks import CALL_FAILED, Candidate
from ..evidence.languages import ENGLISH
from ..evidence.locate import with_evidence
from ..evidence.pool import Pool
from ..evidence.sections import Line, Section
from ..evidence.seeds import Seed, Sign, mentions
from ..patterns.declaration import Pattern

TURNED_DOWN = "writable"
UNSAID = "The documents do not say."
_STEP_ROLES = {"bridge": ("first_hop", "second_hop"), "breadth": ("half", "half")}
# What a user may want of a section: the sign that the section offers it, and how often it is then asked for.
_NEEDS: Mapping[Need, tuple[Sign, float]] = {
    "code": (lambda section: section.count("code") > 0, 6),
    "troubleshooting": (mentions("error errors fail fails failed troubleshooting problem problems unable"), 6),
    "how_to": (
        lambda section: bool(re.search(r"(?mi)^(?:2[.)]|to) |\bhow to\b", f"{section.title}\n{section.text}")),
        5,
    ),
    "can_i": (mentions("can cannot may must not only"), 1),
    "information": (lambda section: True, 1),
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
        tasks, sections, prompt = texts("tasks"), assignment.seed.sections, assignment.pattern.prompt
        need, details = self._need(sections), dict(assignment.seed.notes)
        if assignment.focus:
            numbers = [number for number, line in enumerate(assignment.lines, 1) if line in assignment.focus]
            details["focus"] = ", ".join(map(str, numbers))
        if (language := self._language(sections)) != ENGLISH:
            details["language"] = language
        notes = [tasks["notes"][name].format(detail) for name, detail in details.items()]
        if need != "information" or assignment.kind == "fact":
            notes += [tasks["needs"][need]["note"]] * (assignment.pattern.expected != "abstain")
        if assignment.rejected:
            notes.append(tasks["notes"]["retry"].format_map(assignment.rejected))
        messages = prompt.messages(
            audience=self.audience,
            manner=self.manner,
            kind=assignment.kind,
            task=tasks["kinds"][assignment.kind]["task"],
            example=worked_example(assignment.kind, need),
            sections=numbered((section.title, [line.text for line in section.lines]) for section in sections),
            notes=notes,
        )
        return Request(prompt, messages, assignment.attempt, likely_tokens=100)

    def _need(self, sections: Sequence[Section]) -> Need:
        """A seeded draw among the needs that a single section shows signs of meeting."""
        if len(sections) != 1:
            return "information"
        offered = [need for need, (sign, _) in _NEEDS.items() if sign(sections[0])]
        return max(offered, key=lambda need: self.pool.chance(need, sections[0].text) ** (1 / _NEEDS[need][1]))

    def _language(self, sections: Sequence[Section]) -> str:
        return self.pool.language((sections or self.pool.sections)[0].doc_id)

    def _candidate(self, assignment: Assignment, reply: Written | Failure) -> Candidate:
        pattern, sections = assignment.pattern, assignment.seed.sections
        candidate = Candidate(Question(id="", input=""), pattern, self._language(sections))
        candidate.thorough = self.pool.calls.dry_run
        if isinstance(reply, Failure):
            candidate.record(CALL_FAILED, False, reply.reason)
        elif not (reply.message or "").strip():
            candidate.record(TURNED_DOWN, False, "the model found nothing to ask of this kind")
        else:
            candidate.question = self._question(assignment, reply)
            candidate.rewording = reply.missing if isinstance(reply, Unanswered) else ""
            candidate.unnamed = assignment.seed.notes.get("link", "")
            candidate.is_off_topic = not sections
        return candidate

    def _question(self, assignment: Assignment, reply: Written) -> Question:
        pattern, documents, message = assignment.pattern, self.pool.lookup.documents, (reply.message or "").strip()
        answer, numbers = (
            (UNSAID, None) if isinstance(reply, Unanswered) else ((reply.answer or "").strip(), reply.lines)
        )
        lines = [] if numbers is None else cited_lines(assignment.lines, numbers, answer, message)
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


def cited_lines(offered: Sequence[Line], numbers: Sequence[int], answer: str, message: str) -> list[Line]:
    """The lines with these numbers, any other that the answer plainly draws on, and their lead-ins."""
    cited = {line for number, line in enumerate(offered, 1) if number in numbers}
    unexplained = set(terms(answer)) - set(terms(" ".join([message, *(line.text for line in cited)])))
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


def _placeholder(assignment: Assignment) -> Written:
    """A reply of the usual size, so that a dry run can count the checks' calls."""
    firsts = [section.lines[:3] for section in assignment.seed.sections]
    text = " ".join(line.text for lines in firsts for line in lines[:1]) or assignment.seed.notes["subject"]
    message = f"{text} {assignment.pattern.name}?"
    if assignment.pattern.expected == "abstain":
        return Unanswered(missing=text, message=message, type="information")
    cited = [number for number, line in enumerate(assignment.lines, 1) if any(line in lines for lines in firsts)]
    return Answered(message=message, answer=text, lines=cited, type="information")
