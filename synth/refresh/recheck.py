"""Whether questions whose evidence still stands survive the new text around it, and elsewhere."""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TypeVar

from ragtrial.corpus.search import Search
from ragtrial.judges.protocol import AnswerableCase, Check, ClassifyCase, Grounding, GroundingCase, Judge
from ragtrial.models.calls import Failure
from ragtrial.records import Evidence, Question
from ragtrial.text.words import plain, terms

from ..changes.anchors import Trace
from ..changes.edits import Edits
from ..changes.tokens import Sentence, Wording, Wordings, sentences_of
from ..changes.updates import stopped
from ..evidence.search import overlaps
from ..patterns.adversarial import unarmed

Case = TypeVar("Case")
Result = TypeVar("Result")

BEST_MATCHES = 5  # sentences, besides the question's own evidence
LOOK_ALIKES = 12
_OPENING = 3  # sentences; a notice there can qualify a whole document
_QUALIFIES = re.compile(
    r"(?i)\b(?:not|no|never|cannot|except\w*|unless|however|only|exclud\w+|exempt\w*|deprecated|obsolete|discontinued|"
    r"suspended|superseded|withdrawn|outdated|waived|instead)\b|n['’]t\b"
)
_STILL_HOLDS = Check(
    "still_holds",
    "The answer was right by the text called before, which has been edited into the text called after. Is it still a "
    "right and complete answer to the question? Say no if the edit denies it, withdraws it, makes it about something "
    "else, or adds an exception or condition that whoever asks would need to hear.",
    ("yes", "no"),
)


@dataclass
class Recheck:
    """The edits that bear on one question, and what the judge made of them."""

    question: Question
    before: tuple[str, ...] = ()  # the passages around its evidence, if they changed
    after: tuple[str, ...] = ()
    qualifiers: list[Sentence] = field(default_factory=list)  # new sentences there that deny or restrict something
    rivals: list[Sentence] = field(default_factory=list)  # new sentences among its best matches
    look_alikes: list[Sentence] = field(default_factory=list)  # its other matches, which are old
    failure: str | None = None  # why it no longer holds
    doubt: str | None = None  # why a person must decide

    @property
    def asked(self) -> str:
        return unarmed(self.question)

    def grounding(self, passages: Sequence[str]) -> GroundingCase:
        return GroundingCase(self.asked, tuple(passages), self.question.reference or "")


def plan_rechecks(traces: Sequence[Trace], edits: Edits) -> list[Recheck]:
    """Only for the questions that an edit could affect, which is what keeps a refresh cheap."""
    rechecks = [_surroundings(trace, edits) for trace in traces]
    new = {sentence for sentences in edits.new_sentences.values() for sentence in sentences}
    found = best_matches([recheck.question for recheck in rechecks] if new else [], edits.new)
    for trace, recheck, matches in zip(traces, rechecks, found, strict=False):
        others = [match for match in matches if not any(overlaps(match, span) for _, span in trace.standing)]
        recheck.rivals = [match for match in others[:BEST_MATCHES] if match in new]
        recheck.look_alikes = [match for match in others if match not in new][:LOOK_ALIKES]
    return [
        recheck
        for recheck in rechecks
        if (recheck.after or recheck.rivals) and (recheck.question.reference or recheck.question.expected == "abstain")
    ]


def _surroundings(trace: Trace, edits: Edits) -> Recheck:
    if all(edits.old.documents[was.doc_id] == edits.new.documents[now.doc_id] for was, now in trace.standing):
        return Recheck(trace.question)
    before, after, qualifiers, changed = [], [], [], False
    for was, now in trace.standing:
        old, new = edits.old[was.doc_id], edits.new[now.doc_id]
        then, near = old.nearby(was.start, was.end), new.nearby(now.start, now.end)
        changed |= old.key(*then) != new.key(*near) or old.topics(was.start) != new.topics(now.start)
        before.append(old.passage(*then))
        after.append(new.passage(*near))
        for sentence in edits.new_sentences.get(now.doc_id, []):
            if _governs(sentence, now, new) and _restricts(sentence, edits):
                qualifiers.append(sentence)
                if not near[0] <= sentence.start < near[1]:
                    after.append(new.passage(sentence.start, sentence.end))
    if not (changed or qualifiers):
        return Recheck(trace.question)
    return Recheck(trace.question, tuple(dict.fromkeys(before)), tuple(dict.fromkeys(after)), qualifiers)


def caveats_for(span: Evidence, wording: Wording) -> list[Sentence]:
    """The sentences that deny or restrict something, and stand where they could apply to the span."""
    return [each for each in wording.sentences if _QUALIFIES.search(each.text) and _governs(each, span, wording)]


def _governs(sentence: Sentence, span: Evidence, wording: Wording) -> bool:
    start, end = wording.section(span.start)
    return start <= sentence.start < end or sentence in wording.sentences[:_OPENING]


def _restricts(sentence: Sentence, edits: Edits) -> bool:
    """Whether the edit brought in, or took out, a word of denial or exception."""
    was = edits.rewritten_from(sentence)
    return _QUALIFIES.findall(sentence.text.lower()) != _QUALIFIES.findall(was.text.lower() if was else "")


def best_matches(questions: Sequence[Question], wordings: Wordings) -> Iterator[list[Sentence]]:
    """By sentence, not by passage: a passage would count as new for every question near one changed word."""
    if not questions:
        return
    sentences, texts = [], []
    for document in wordings.documents.values():
        heading = ""
        for sentence in sentences_of(document):
            if sentence.text.startswith("#"):
                heading = sentence.text
            else:
                sentences.append(sentence)
                texts.append(f"{document.title} {heading} {plain(sentence.text)}")
    queries = [
        f"{unarmed(each)} {each.reference}" if each.expected != "abstain" else unarmed(each) for each in questions
    ]
    for positions in Search(texts).top(queries, 4 * LOOK_ALIKES):
        yield [sentences[position] for position in positions]


def run_rechecks(rechecks: Sequence[Recheck], edits: Edits, judge: Judge, *, dry_run: bool = False) -> None:
    """Sets each one's `failure` or `doubt`."""
    rechecker = _Rechecker(edits, judge, dry_run)
    rechecker.still_unanswered([each for each in rechecks if each.question.expected == "abstain"])
    answered = [each for each in rechecks if each.question.expected != "abstain"]
    rechecker.not_contradicted([each for each in answered if each.rivals])
    rechecker.still_supported([each for each in answered if each.after and not each.failure])
    rechecker.not_qualified([each for each in answered if each.after and not each.failure])


@dataclass(frozen=True)
class _Rechecker:
    edits: Edits
    judge: Judge
    dry_run: bool

    def still_unanswered(self, rechecks: Sequence[Recheck]) -> None:
        def case(recheck: Recheck) -> AnswerableCase:
            places = [(self.edits.new[rival.doc_id], rival) for rival in recheck.rivals]
            passages = (new.passage(*new.nearby(rival.start, rival.end)) for new, rival in places)
            return AnswerableCase(recheck.asked, tuple(dict.fromkeys([*passages, *recheck.after])))

        for recheck, found in self._ask(self.judge.answerable, rechecks, case):
            if found.answerable:
                recheck.failure = f"the documents now answer it: “{plain(found.answer or '')}”"

    def not_contradicted(self, rechecks: Sequence[Recheck]) -> None:
        """A judge that finds the same conflict in old sentences is confusing look-alikes, and is not believed."""
        controls: dict[str, list[str]] = {}
        for recheck, found in self._ask(
            self.judge.ground, rechecks, lambda each: each.grounding(self._new(each.rivals))
        ):
            if claim := next((claim for claim in found.claims if claim.verdict == "contradicted"), None):
                rival = recheck.rivals[claim.passage or 0]
                recheck.failure = f"{rival.doc_id} now contradicts it: “{plain(rival.text)}”"
                controls[recheck.question.id] = self._controls(recheck, rival)
        for recheck, found in self._second_opinions(rechecks, controls):
            if any(claim.verdict == "contradicted" for claim in found.claims):
                recheck.failure = None

    def still_supported(self, rechecks: Sequence[Recheck]) -> None:
        """The edit is blamed only if the judge accepts the answer by the old text."""
        controls: dict[str, Sequence[str]] = {}
        for recheck, found in self._ask(self.judge.ground, rechecks, lambda each: each.grounding(each.after)):
            if claim := next((claim for claim in found.claims if claim.verdict != "supported"), None):
                recheck.failure = f"the text around its evidence no longer supports “{plain(claim.text)}”"
                controls[recheck.question.id] = recheck.before
        for recheck, found in self._second_opinions(rechecks, controls):
            if any(claim.verdict != "supported" for claim in found.claims):
                recheck.failure = None

    def not_qualified(self, rechecks: Sequence[Recheck]) -> None:
        """An exception leaves the answer's own words supported, so it takes a question of its own."""

        def case(recheck: Recheck) -> ClassifyCase:
            fields = {"question": recheck.asked, "answer": recheck.question.reference or ""}
            fields |= {"before": "\n\n".join(recheck.before), "after": "\n\n".join(recheck.after)}
            return ClassifyCase((_STILL_HOLDS,), tuple(fields.items()))

        if not self.judge.can_classify(_STILL_HOLDS):
            for recheck in (each for each in rechecks if each.qualifiers):
                recheck.doubt = f"new text near its evidence may qualify it: “{plain(recheck.qualifiers[0].text)}”"
            return
        for recheck, labels in self._ask(self.judge.classify, rechecks, case):
            if (verdict := labels[_STILL_HOLDS.name]).label != "yes":
                recheck.failure = f"the text around its evidence changed the answer: {plain(verdict.reason)}"

    def _controls(self, recheck: Recheck, rival: Sentence) -> list[str]:
        """Old sentences, other than the evidence, that have as many of the question's words as the rival has."""
        wanted = set(terms(recheck.asked))
        needed = len(wanted.intersection(terms(self._new([rival])[0])))
        was = self.edits.rewritten_from(rival)
        old = [self.edits.old[was.doc_id].passage(was.start, was.end)] if was else []
        passages = [*old, *self._new(recheck.look_alikes)]
        return [passage for passage in passages if len(wanted.intersection(terms(passage))) >= needed][:3]

    def _new(self, sentences: Sequence[Sentence]) -> list[str]:
        return [self.edits.new[sentence.doc_id].passage(sentence.start, sentence.end) for sentence in sentences]

    def _second_opinions(
        self, rechecks: Sequence[Recheck], controls: Mapping[str, Sequence[str]]
    ) -> list[tuple[Recheck, Grounding]]:
        doubted = [each for each in rechecks if controls.get(each.question.id)]
        return self._ask(self.judge.ground, doubted, lambda each: each.grounding(controls[each.question.id]))

    def _ask(
        self,
        ask: Callable[[Sequence[Case]], list[Result | Failure]],
        rechecks: Sequence[Recheck],
        case: Callable[[Recheck], Case],
    ) -> list[tuple[Recheck, Result]]:
        answers = []
        for recheck, result in zip(rechecks, ask([case(each) for each in rechecks]) if rechecks else [], strict=True):
            if not isinstance(result, Failure):
                answers.append((recheck, result))
            elif not self.dry_run:
                raise stopped(f"Question {recheck.question.id} could not be rechecked", result.reason, "--judge")
        return answers
