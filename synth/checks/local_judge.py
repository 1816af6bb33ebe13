"""The local judge's checks. A trained reviewer reads the wording, and a small chat model the evidence."""

import re
from collections.abc import Iterable, Sequence
from functools import partial

from ragtrial.judges.local.reviewer import review
from ragtrial.judges.local.wording import NEGATION
from ragtrial.judges.protocol import AnswerableCase, Grounding, GroundingCase, Judge
from ragtrial.models.local import reader
from ragtrial.text.words import share_found, terms, words

from ..evidence.pool import Pool
from .candidate import CALL_FAILED, Candidate, answers
from .rivals import record_other_answer, record_same_answer, rivals_of

_STEP = "Checking questions"
_LIKELY, _SURE = 0.5, 0.9
# The least probability that the reviewer must give. A doubtful draft is cheap to replace, but a question that someone
# has written or kept fails only for a clear fault. The bars were chosen on model-labelled drafts.
_DRAFT_BAR, _CLEAR_FAULT = 0.8, 0.15
_YES_OR_NO = re.compile(r"(Yes|No)[.,!]")
_RESTRICTS = re.compile(
    r"(?i)\b(?:only|except|unless|limited|restricted|must|required?|within|up to|at (?:least|most))\b"
)
_MATCHES = 5  # passages by word, and as many by meaning
_OWN_TERMS = 2  # of a question, that only the document left out has
_MOST_OF_THE_ANSWER = 0.7  # share of a reference's terms


def check(answered: Sequence[Candidate], unanswered: Sequence[Candidate], pool: Pool, judge: Judge) -> None:
    lookup, referenced = pool.lookup, [each for each in answered if each.question.reference]
    _names_its_subject([each for each in answered if not each.any_wording], pool)
    _lacks_a_word([each for each in unanswered if each.rewording], pool)
    _rules_something_out([each for each in answered if each.is_draft])
    _review([*answered, *unanswered], pool)
    read = [(each, AnswerableCase(each.question.input, each.shown(lookup))) for each in answered]
    for candidate, _, found in answers(judge.answerable, read):
        candidate.record("answerable", found.answerable, "the evidence does not answer it")
        # A small writer may say yes or no to another question than the one that it then asks.
        if candidate.is_draft and (verdict := _verdict(candidate)):
            agrees = words(found.answer or "")[:1] == [verdict]
            candidate.record("answerable", agrees, f"a reader of the evidence answers otherwise: {found.answer}")
    asked = [(each, _grounding(each, each.shown(lookup))) for each in referenced]
    for candidate, _, grounding in answers(judge.ground, asked):
        doubtful = [claim.text for claim in grounding.claims if claim.verdict != "supported"]
        reason = f"the evidence does not support: {doubtful[0]}" if doubtful else "the reference makes no claim"
        candidate.record("supported", _is_supported(grounding), reason)
    needs_each(answered, pool)
    _other_passages([each for each in referenced if each.is_open], pool, judge)


def _lacks_a_word(candidates: Sequence[Candidate], pool: Pool) -> None:
    """No close passage may have every word of what is meant to be missing. A small reader overlooks many answers."""
    nearest = pool.lookup.nearest([each.question.input for each in candidates], _MATCHES)
    for candidate, matches in zip(candidates, nearest, strict=True):
        is_there = any(share_found(candidate.rewording, pool.lookup.shown(each)) == 1 for each in matches[:_MATCHES])
        candidate.record("unanswerable", not is_there, f"the documents speak of it: {candidate.rewording}")


def _rules_something_out(drafts: Sequence[Candidate]) -> None:
    """A limit or a "No" needs evidence that excludes something. The small models take mere silence for that."""
    for draft in drafts:
        stated = " ".join(span.quote for span in draft.question.evidence)
        excludes = bool(NEGATION.search(stated) or _RESTRICTS.search(stated))
        if "limit" in draft.question.tags:
            draft.record("fits_pattern", excludes, "its answer would be the same without the limit")
        if _verdict(draft) == "no" and not excludes:
            draft.record("supported", False, "its answer is no, but the evidence rules nothing out")


def _verdict(candidate: Candidate) -> str | None:
    """The "yes" or "no" with which its reference opens."""
    opening = _YES_OR_NO.match(candidate.question.reference or "")
    return opening[1].lower() if opening else None


def _names_its_subject(candidates: Sequence[Candidate], pool: Pool) -> None:
    """A question that is clear enough leads a search to its document, or has half the words of its title."""
    lookup = pool.lookup
    for candidate, matches in zip(
        candidates, lookup.nearest([each.question.input for each in candidates], _MATCHES), strict=True
    ):
        question = candidate.question
        is_found = any(match.doc_id in question.relevant_ids for match in matches)
        is_named = any(
            share_found(lookup.documents[name].title, question.input) >= 0.5 for name in question.relevant_ids
        )
        candidate.record("clear", is_found or is_named, "it does not name the product, feature or policy that it means")


def _review(candidates: Sequence[Candidate], pool: Pool) -> None:
    def answer(candidate: Candidate) -> str:
        stated = candidate.question.reference or " ".join(candidate.shown(pool.lookup))
        return "" if candidate.question.expected == "abstain" else stated

    asked = [(each, (answer(each), each.question.input)) for each in candidates]
    for candidate, _, odds in answers(partial(review, calls=pool.calls, step=_STEP), asked):
        question, pattern = candidate.question, candidate.pattern
        bar = _DRAFT_BAR if candidate.is_draft else _CLEAR_FAULT
        if not candidate.any_wording:
            candidate.record("realistic", odds["realistic"] >= bar, "nobody would send it as it is worded")
            if pattern and pattern.name in odds:
                reason = f"this is not true of it: {pattern.definition}"
                candidate.record("fits_pattern", odds[pattern.name] >= bar, reason)
        if question.reference and question.expected != "abstain":
            gives_it = odds["answerable"] >= _CLEAR_FAULT  # The reviewer doubts many sound references.
            candidate.record("answerable", gives_it, "the answer does not give what is asked for")


def needs_each(candidates: Sequence[Candidate], pool: Pool) -> None:
    """No document may be left out.

    A small model takes a description for the thing that it describes. So it is not asked where the document left out is
    the only one that has several of the question's words.
    """
    asked = []
    for candidate in candidates:
        wanted = set(terms(candidate.question.input)) & set(terms(" ".join(candidate.shown(pool.lookup))))
        for rest in candidate.with_each_left_out(pool.lookup):
            if len(wanted - set(terms(" ".join(rest)))) < _OWN_TERMS:
                asked.append((candidate, (" ".join(rest), candidate.question.input)))
    for candidate, _, odds in answers(partial(review, calls=pool.calls, step=_STEP), asked):
        candidate.record("needs_each", odds["enough"] < _LIKELY, "one of its documents alone answers it")
    _passed("needs_each", (each for each in candidates if each.with_each_left_out(pool.lookup)))


def _other_passages(candidates: Sequence[Candidate], pool: Pool, judge: Judge) -> None:
    """Another passage that answers the question either supports the reference, or shows the question to be ambiguous.

    Only one that has most of the reference's words, or as many of the question's as the evidence, is read.
    """
    lookup, rivals = pool.lookup, {}
    for candidate in candidates:
        question, reference = candidate.question.input, candidate.question.reference or ""
        own = share_found(question, " ".join(candidate.shown(lookup)))
        for rival in rivals_of(candidate, lookup):
            text = lookup.shown(rival)
            if share_found(question, text) >= own or share_found(reference, text) >= _MOST_OF_THE_ANSWER:
                rivals[candidate, text] = rival
    pairs = [(candidate, (candidate.question.input, text)) for candidate, text in rivals]
    readings = answers(partial(reader.read, calls=pool.calls, step=_STEP, in_words=False), pairs)
    sure = {
        (each, text): said.probability >= _SURE for each, (_, text), said in readings if said.probability >= _LIKELY
    }
    for candidate, case, grounding in answers(judge.ground, [(each, _grounding(each, [text])) for each, text in sure]):
        key = candidate, case.passages[0]
        if _is_supported(grounding):
            record_same_answer(candidate, rivals[key], lookup)
        elif sure[key] and any(claim.verdict == "contradicted" for claim in grounding.claims):
            record_other_answer(candidate, rivals[key], lookup)
    _passed("unique_answer", candidates)


def _grounding(candidate: Candidate, passages: Sequence[str]) -> GroundingCase:
    return GroundingCase(candidate.question.input, tuple(passages), candidate.question.reference or "")


def _is_supported(grounding: Grounding) -> bool:
    return bool(grounding.claims) and all(claim.verdict == "supported" for claim in grounding.claims)


def _passed(check: str, candidates: Iterable[Candidate]) -> None:
    """Record a check that nothing has refuted."""
    for candidate in candidates:
        if CALL_FAILED not in candidate.failures:
            candidate.record(check, True, "")
