"""The checks that decide which drafts stay. Cheap ones come first, and a rejected draft gets no further."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import TypeVar

from ragtrial.judges.protocol import AnswerableCase, Check, ClassifyCase, GradingCase, GroundingCase, Judge
from ragtrial.models.calls import Failure
from ragtrial.synth.drafts import Draft, Pattern, Seed
from ragtrial.synth.facts import Fact
from ragtrial.text import terms, words

Case = TypeVar("Case")
Result = TypeVar("Result")

CALL_FAILED = "call_failed"
_REFERS_TO_SOURCE = re.compile(
    r"(?i)\b(?:the|this|that) (?:given |above |provided )?(?:passage|text|fact|context|excerpt|sentence|statement|"
    r"topic)\b"
    r"(?! (?:of|that|message|editor|field))|\b(?:mentioned|described above|aforementioned)\b"
    r"|\b(?:this|these|those)\b(?! (?:year|month|week|quarter)\b)|^(?:\w+ ){1,3}(?:they|he|she)\b"
)
_STANDS_ALONE = Check(
    "clear",
    "Would someone who has not seen the evidence understand the question, and does it have one right answer?",
    ("yes", "no"),
)


@dataclass
class Candidate:
    pattern: Pattern
    seed: Seed
    draft: Draft
    passed: list[str] = field(default_factory=list)
    rejection: tuple[str, str] | None = None  # the check, and why
    unreadable: list[Fact] = field(default_factory=list)  # facts in which the reader found no answer

    def record(self, check: str, ok: bool, reason: str = "") -> None:
        if self.rejection is None and not ok:
            self.rejection = (check, reason or f"failed the rule {check}")
        elif self.rejection is None and check not in self.passed:
            self.passed.append(check)

    @property
    def quotes(self) -> tuple[str, ...]:
        return tuple(span.quote for span in self.seed.evidence)


def check_by_rule(candidate: Candidate) -> None:
    question, reference = candidate.draft.question, candidate.draft.reference
    one_question = len(re.findall("[?？؟]", question)) == 1 and question[-1] in "?？؟" and "\n" not in question
    well_formed = one_question and 4 <= len(words(question)) <= 60 and bool(words(reference))
    candidate.record("well_formed", well_formed, "not one question with an answer")
    vague = _REFERS_TO_SOURCE.search(question)
    candidate.record("self_contained", not vague, f"leans on unseen text: '{vague and vague.group()}'")
    candidate.record("specific", len(set(terms(question))) >= 3, "too few words to say what it is about")
    if candidate.pattern.expected != "abstain":
        adds_something = bool(set(terms(reference)) - set(terms(question)))
        guessable = words(reference)[:1] in (["yes"], ["no"]) and not re.match(r"No \w", reference)
        candidate.record("open_ended", not guessable, "yes or no can be guessed")
        candidate.record("answer_hidden", adds_something, "the question gives its answer away")
    for rule, ok in candidate.draft.rules.items():
        candidate.record(rule, ok)


def check_by_judge(candidates: Sequence[Candidate], judge: Judge) -> None:
    for stage in (_read, _ground, _classify):
        stage([candidate for candidate in candidates if not candidate.rejection], judge)


def _answers(
    ask: Callable[[Sequence[Case]], list[Result | Failure]], asked: Sequence[tuple[Candidate, Case]]
) -> list[Result | None]:
    """A check that could not be made rejects its candidate, under a cause of its own."""
    results = ask([case for _, case in asked]) if asked else []
    for (candidate, _), result in zip(asked, results, strict=True):
        if isinstance(result, Failure):
            candidate.record(CALL_FAILED, False, result.reason)
    return [None if isinstance(result, Failure) else result for result in results]


def _read(candidates: Sequence[Candidate], judge: Judge) -> None:
    """A reader who has not seen the reference must arrive at it, or find nothing where there should be nothing."""
    probes = [(candidate, probe) for candidate in candidates for probe in candidate.draft.probes]
    found = _answers(judge.answerable, [(owner, AnswerableCase(p.question, p.passages)) for owner, p in probes])
    to_grade = []
    for (candidate, probe), result in zip(probes, found, strict=True):
        if result is None:
            continue
        if probe.answer is None:
            candidate.record(probe.check, not result.answerable, f"the documents answer it: {result.answer}")
        elif not result.answerable:
            candidate.unreadable += probe.facts
            candidate.record(probe.check, False, f"the evidence does not answer: {probe.question}")
        else:
            to_grade.append((candidate, probe.check, GradingCase(probe.question, probe.answer, result.answer or "")))
    to_grade = [entry for entry in to_grade if not entry[0].rejection]
    grades = _answers(judge.grade, [(candidate, case) for candidate, _, case in to_grade])
    for (candidate, check, case), grade in zip(to_grade, grades, strict=True):
        if grade:
            agrees = grade.label not in ("incorrect", "no_answer")
            candidate.record(check, agrees, f"a reader answers '{case.answer}' to: {case.question}")


def _ground(candidates: Sequence[Candidate], judge: Judge) -> None:
    answered = [candidate for candidate in candidates if candidate.pattern.expected != "abstain"]
    asked = [(each, GroundingCase(each.draft.question, each.quotes, each.draft.reference)) for each in answered]
    for candidate, grounding in zip(answered, _answers(judge.ground, asked), strict=True):
        if grounding:
            doubtful = [claim.text for claim in grounding.claims if claim.verdict != "supported"]
            reason = f"the evidence does not support: {doubtful[0]}" if doubtful else "the reference makes no claim"
            candidate.record("supported", bool(grounding.claims) and not doubtful, reason)
            direct = grounding.stance == "answers" and all(part.role == "answer" for part in grounding.sentences)
            candidate.record("direct", direct and grounding.addresses_question, "the reference misses the question")


def _classify(candidates: Sequence[Candidate], judge: Judge) -> None:
    """Checks that the judge can't make reliably are left out, and so are not recorded as passed."""
    asked = []
    for candidate in candidates:
        fits = Check("fits_pattern", f"Is this true of the question? {candidate.pattern.definition}", ("yes", "no"))
        fields = [("question", candidate.draft.question)]
        checks = [fits]
        if candidate.pattern.expected != "abstain":
            fields += [("answer", candidate.draft.reference), *(("passage", quote) for quote in candidate.quotes)]
            checks.append(_STANDS_ALONE)
        if possible := tuple(filter(judge.can_classify, checks)):
            asked.append((candidate, ClassifyCase(possible, tuple(fields))))
    for (candidate, _), labels in zip(asked, _answers(judge.classify, asked), strict=True):
        for check, labelled in (labels or {}).items():
            candidate.record(check, labelled.label == "yes", labelled.reason)
