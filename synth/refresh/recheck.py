"""Rechecking questions whose evidence is unchanged, in case other new text contradicts or limits the answer."""

import re
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass, field
from typing import TypeVar

from ragtrial.corpus.search import Search
from ragtrial.judges.protocol import (
    AnswerableCase,
    Check,
    Claim,
    ClassifyCase,
    GroundingCase,
    Judge,
    Verdict,
)
from ragtrial.models.calls import Failure
from ragtrial.records import Evidence, Question
from ragtrial.text.blocks import headings
from ragtrial.text.words import plain, terms, words

from ..changes.anchors import TrackedEvidence
from ..changes.diff import CorpusDiff
from ..changes.tokens import Sentence, TokenizedCorpus, TokenizedDocument, sentences_of
from ..changes.updates import call_failure
from ..evidence.search import overlaps
from ..patterns.adversarial import as_asked

Case = TypeVar("Case")
Result = TypeVar("Result")

_BEST_MATCHES = 5  # how many of a question's top search results are checked for new text
_OLD_MATCHES = 12
_REACH = 2000  # characters; how far from the evidence a sentence of its section may be and still qualify it
_OPENING = 3  # a document's first sentences, where a notice can qualify all of it
# For the local judge, which reads only English and can't tell whether an edit qualifies an answer.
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


@dataclass(eq=False)
class Recheck:
    """The edits that may affect one question, and the judge's verdict on them."""

    question: Question
    before: tuple[str, ...] = ()  # the passages around its evidence, if they changed
    after: tuple[str, ...] = ()
    caveats: list[Sentence] = field(default_factory=list)  # new sentences that could qualify the answer
    new_matches: list[Sentence] = field(default_factory=list)  # new sentences among its top search results
    old_matches: list[Sentence] = field(default_factory=list)  # its search results that are not new
    failure: str | None = None  # why the question is no longer valid
    doubt: str | None = None  # why a person must decide

    @property
    def asked(self) -> str:
        return as_asked(self.question)

    def grounding(self, passages: Sequence[str]) -> GroundingCase:
        return GroundingCase(self.asked, tuple(passages), self.question.reference or "")

    def take_matches(
        self, matches: Sequence[Sentence], evidence: Sequence[Evidence], is_new: Callable[[Sentence], bool]
    ) -> None:
        """Sort the question's search results, other than its evidence, into new and old."""
        others = [match for match in matches if not any(overlaps(match, span) for span in evidence)]
        self.new_matches = list(filter(is_new, others[:_BEST_MATCHES]))
        self.old_matches = [match for match in others if not is_new(match)][:_OLD_MATCHES]


def plan_rechecks(all_tracked: Sequence[TrackedEvidence], diff: CorpusDiff) -> list[Recheck]:
    """Return a recheck for each question that an edit could affect. The others cost no model call."""
    rechecks = [_compare_surroundings(tracked, diff) for tracked in all_tracked]
    new = {sentence for sentences in diff.new_sentences.values() for sentence in sentences}
    found = best_matches([recheck.question for recheck in rechecks] if new else [], diff.new)
    for tracked, recheck, matches in zip(all_tracked, rechecks, found, strict=False):
        recheck.take_matches(matches, [now for _, now in tracked.intact], new.__contains__)
    return [
        recheck
        for recheck in rechecks
        if (recheck.after or recheck.new_matches)
        and (recheck.question.reference or recheck.question.expected == "abstain")
    ]


def _compare_surroundings(tracked: TrackedEvidence, diff: CorpusDiff) -> Recheck:
    """Compare the text around the question's evidence before and after the edit."""
    if all(diff.old.documents[was.doc_id] == diff.new.documents[now.doc_id] for was, now in tracked.intact):
        return Recheck(tracked.question)
    before, after, caveats, changed = [], [], [], False
    for was, now in tracked.intact:
        old, new = diff.old[was.doc_id], diff.new[now.doc_id]
        then, near = old.nearby(was.start, was.end), new.nearby(now.start, now.end)
        changed |= old.key(*then) != new.key(*near) or old.heading_path(was.start) != new.heading_path(now.start)
        before.append(old.passage(*then))
        after.append(new.passage(*near))
        for sentence in diff.new_sentences.get(now.doc_id, []):
            if _may_apply_to(sentence, now, new) and _has_new_words(sentence, diff):
                caveats.append(sentence)
                if not near[0] <= sentence.start < near[1]:
                    after.append(new.passage(sentence.start, sentence.end))
    if not (changed or caveats):
        return Recheck(tracked.question)
    return Recheck(tracked.question, tuple(dict.fromkeys(before)), tuple(dict.fromkeys(after)), caveats)


def caveats_for(span: Evidence, document: TokenizedDocument) -> list[Sentence]:
    """Return the sentences that stand where they could qualify the span."""
    return [each for each in document.sentences if _may_apply_to(each, span, document)]


def _may_apply_to(sentence: Sentence, span: Evidence, document: TokenizedDocument) -> bool:
    """Whether the sentence opens the document, or is in the span's section and not far from it."""
    start, end = document.section(span.start)
    is_close = max(start, span.start - _REACH) <= sentence.start < min(end, span.end + _REACH)
    return is_close or sentence in document.sentences[:_OPENING]


def _has_new_words(sentence: Sentence, diff: CorpusDiff) -> bool:
    """Whether the edit did more to the sentence than change its numbers, as in a price or a date of revision."""
    was = diff.rewritten_from(sentence)
    return not was or list(filter(str.isalpha, words(sentence.text))) != list(filter(str.isalpha, words(was.text)))


def _restricts(sentence: Sentence, diff: CorpusDiff) -> bool:
    """Whether the edit added or removed an English word of denial or exception."""
    was = diff.rewritten_from(sentence)
    return _QUALIFIES.findall(sentence.text.lower()) != _QUALIFIES.findall(was.text.lower() if was else "")


def best_matches(questions: Sequence[Question], corpus: TokenizedCorpus) -> Iterator[list[Sentence]]:
    """Yield the top search results for each question.

    Sentences are searched rather than passages, because one changed word would make a whole passage count as new.
    """
    if not questions:
        return
    sentences, texts = [], []
    for document in corpus.documents.values():
        heading, heading_starts = "", {each.start for each in headings(document.text)}
        for sentence in sentences_of(document):
            if sentence.start in heading_starts:
                heading = sentence.text
            else:
                sentences.append(sentence)
                texts.append(f"{document.title} {heading} {plain(sentence.text)}")
    queries = [
        f"{as_asked(each)} {each.reference}" if each.expected != "abstain" else as_asked(each) for each in questions
    ]
    for positions in Search(texts).top(queries, 4 * _OLD_MATCHES):
        yield [sentences[position] for position in positions]


def run_rechecks(rechecks: Sequence[Recheck], diff: CorpusDiff, judge: Judge, *, dry_run: bool = False) -> None:
    """Ask the judge, and set `failure` or `doubt` on the rechecks that do not pass."""
    rechecker = _Rechecker(diff, judge, dry_run)
    rechecker.still_unanswered([each for each in rechecks if each.question.expected == "abstain"])
    answered = [each for each in rechecks if each.question.expected != "abstain"]
    rechecker.not_contradicted([each for each in answered if each.new_matches])
    rechecker.still_supported([each for each in answered if each.after and not each.failure])
    rechecker.not_qualified([each for each in answered if each.after and not each.failure])


@dataclass(frozen=True)
class _Rechecker:
    diff: CorpusDiff
    judge: Judge
    dry_run: bool

    def still_unanswered(self, rechecks: Sequence[Recheck]) -> None:
        """Fail the unanswerable questions that the new text answers."""

        def case(recheck: Recheck) -> AnswerableCase:
            places = [(self.diff.new[match.doc_id], match) for match in recheck.new_matches]
            passages = (new.passage(*new.nearby(match.start, match.end)) for new, match in places)
            return AnswerableCase(recheck.asked, tuple(dict.fromkeys([*passages, *recheck.after])))

        for recheck, found in self._ask(self.judge.answerable, rechecks, case):
            if found.answerable:
                recheck.failure = f"the documents now answer it: “{plain(found.answer or '')}”"

    def not_contradicted(self, rechecks: Sequence[Recheck]) -> None:
        """Fail the questions that a new sentence contradicts, unless similar old sentences seem to do so too."""
        for recheck, claim in self._faults(
            rechecks, ["contradicted"], lambda each: self._new(each.new_matches), self._similar_old_text
        ):
            match = recheck.new_matches[claim.passage or 0]
            recheck.failure = f"{match.doc_id} now contradicts it: “{plain(match.text)}”"

    def still_supported(self, rechecks: Sequence[Recheck]) -> None:
        """Fail the questions whose reference the judge finds supported by the old text but not by the new."""
        unsupported: list[Verdict] = ["contradicted", "unsupported"]
        for recheck, claim in self._faults(rechecks, unsupported, lambda each: each.after, lambda each, _: each.before):
            recheck.failure = f"the text around its evidence no longer supports “{plain(claim.text)}”"

    def not_qualified(self, rechecks: Sequence[Recheck]) -> None:
        """Fail the questions whose answer gained an exception.

        The support check misses these, because the old statement is still there.
        """

        def case(recheck: Recheck) -> ClassifyCase:
            fields = {"question": recheck.asked, "answer": recheck.question.reference or ""}
            fields |= {"before": "\n\n".join(recheck.before), "after": "\n\n".join(recheck.after)}
            return ClassifyCase((_STILL_HOLDS,), tuple(fields.items()))

        if not self.judge.can_classify(_STILL_HOLDS):
            for recheck in rechecks:
                if caveat := next((each for each in recheck.caveats if _restricts(each, self.diff)), None):
                    recheck.doubt = f"new text near its evidence may qualify it: “{plain(caveat.text)}”"
            return
        for recheck, labels in self._ask(self.judge.classify, rechecks, case):
            if (verdict := labels[_STILL_HOLDS.name]).label != "yes":
                recheck.failure = f"the text around its evidence changed the answer: {plain(verdict.reason)}"

    def _faults(
        self,
        rechecks: Sequence[Recheck],
        verdicts: Collection[Verdict],
        passages: Callable[[Recheck], Sequence[str]],
        control: Callable[[Recheck, Claim], Sequence[str]],
    ) -> list[tuple[Recheck, Claim]]:
        """Return each reference's first claim that gets one of `verdicts` from the passages.

        The `control` passages are from before the edit. A fault that the judge finds with them too is its own mistake.
        """

        def first_faults(some: Sequence[Recheck], texts: Callable[[Recheck], Sequence[str]]) -> dict[Recheck, Claim]:
            grounded = self._ask(self.judge.ground, some, lambda each: each.grounding(texts(each)))
            return {each: it for each, found in grounded for it in reversed(found.claims) if it.verdict in verdicts}

        faults = first_faults(rechecks, passages)
        controls = {each: texts for each, claim in faults.items() if (texts := control(each, claim))}
        mistaken = first_faults(list(controls), controls.__getitem__)
        return [(each, claim) for each, claim in faults.items() if each not in mistaken]

    def _similar_old_text(self, recheck: Recheck, claim: Claim) -> list[str]:
        """Return old text, other than the evidence, that is as close to the question as what contradicts the claim."""
        match = recheck.new_matches[claim.passage or 0]
        wanted = set(terms(recheck.asked))
        needed = len(wanted.intersection(terms(self._new([match])[0])))
        was = self.diff.rewritten_from(match)
        old = [self.diff.old[was.doc_id].passage(was.start, was.end)] if was else []
        passages = [*old, *self._new(recheck.old_matches)]
        return [passage for passage in passages if len(wanted.intersection(terms(passage))) >= needed][:3]

    def _new(self, sentences: Sequence[Sentence]) -> list[str]:
        return [self.diff.new[sentence.doc_id].passage(sentence.start, sentence.end) for sentence in sentences]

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
                raise call_failure(f"Question {recheck.question.id} could not be rechecked", result.reason, "--judge")
        return answers
