"""The local judge's checks. A small chat model answers one question at a time, and the cheapest come first."""

import re
from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from itertools import permutations

from ragtrial.judges.protocol import Grounding, GroundingCase, Judge
from ragtrial.models.local import reader
from ragtrial.prompts.template import PlainText, Prompt
from ragtrial.prompts.write import texts
from ragtrial.text.words import share_found, terms

from ..evidence.pool import Pool
from ..evidence.search import Lookup
from .candidate import CALL_FAILED, Candidate, answers
from .rivals import record_other_answer, record_same_answer, rivals_of

_STEP = "Checking questions"
_REVIEW = Prompt("judge/local_review", PlainText)
_LIKELY, _SURE = 0.5, 0.9
# The least probability of a yes. These were chosen on 77 model-labelled drafts from the development corpora.
_BARS = {"realistic": 0.5, "fits_pattern": 0.55, "answerable": 0.3}
# The model doubts any message that describes a thing in place of naming it, as a bridge must.
_BARS_BY_PATTERN = {("fits_pattern", "comparative"): 0.75, ("realistic", "multi_hop"): 0.1}
_READ_BAR = 0.7
_MATCHES = 5  # passages by word, and as many by meaning
_ECHO = 0.6  # share of a reference's terms that its question has too
_OWN_TERMS = 2  # of a question, that only the document left out has
_MOST_OF_THE_ANSWER = 0.7  # share of a reference's terms


def check(answered: Sequence[Candidate], unanswered: Sequence[Candidate], pool: Pool, judge: Judge) -> None:
    lookup, referenced = pool.lookup, [each for each in answered if each.question.reference]
    worded = [each for each in answered if not each.any_wording]
    _names_its_subject(worded, pool)
    for candidate in worded:
        _keeps_to_its_plan(candidate, lookup)
        if candidate.question.origin == "generated":
            _adds_to_its_question(candidate)
    _review("realistic", [*worded, *unanswered], "nobody would send it as it is worded", pool)
    # A bridge is one need if it is one question that hides its link, and code has checked that.
    _review(
        "fits_pattern",
        [each for each in worded if "name_hidden" not in each.passed],
        "it does not do what the task says",
        pool,
    )
    _review("answerable", referenced, "the answer does not give what the message asks for", pool)
    asked = [(each, _grounding(each, each.shown(lookup))) for each in referenced]
    for candidate, _, grounding in answers(judge.ground, asked):
        doubtful = [claim.text for claim in grounding.claims if claim.verdict != "supported"]
        reason = f"the evidence does not support: {doubtful[0]}" if doubtful else "the reference makes no claim"
        candidate.record("supported", _is_supported(grounding), reason)
    for candidate, _, probability in _read([(each, each.shown(lookup)) for each in answered], pool):
        candidate.record("answerable", probability >= _READ_BAR, "the evidence does not answer it")
    needs_each(answered, pool)
    _other_passages([each for each in referenced if each.is_open], pool, judge)


def _keeps_to_its_plan(candidate: Candidate, lookup: Lookup) -> None:
    """A small model can't be trusted to recognise a paraphrase here, so the words themselves must be there."""
    message = candidate.question.input
    if candidate.needs_several_documents:
        candidate.record("fits_pattern", message.count("?") < 2, "it is two questions in one")
        for step, other in permutations(candidate.question.lineage, 2):
            own = set(terms(step.question)) - set(terms(other.answer))
            is_asked = 2 * len(own.intersection(terms(message))) >= len(own)
            candidate.record("needs_each", is_asked, f"it does not also ask: {step.question}")
    if own := set(terms(candidate.condition)) - set(terms(" ".join(map(lookup.topic, candidate.question.evidence)))):
        reason = f"it does not say that this holds: {candidate.condition}"
        candidate.record("fits_pattern", not own.isdisjoint(terms(message)), reason)


def _adds_to_its_question(candidate: Candidate) -> None:
    """A small model tends to turn its answer into a question. A new name or figure is an answer, however short."""
    message, reference = candidate.question.input, candidate.question.reference or ""
    particulars = " ".join(re.findall(r"(?<=[\w,] )[A-Z]\w*|\d\w*|^(?:Yes|No)\b", reference))
    adds = share_found(reference, message) < _ECHO or bool(set(terms(particulars)) - set(terms(message)))
    candidate.record("answer_hidden", adds, "its answer mostly repeats it")


def lacks_a_word(candidate: Candidate, passages: Sequence[str]) -> None:
    """No passage may have every word of what is meant to be missing. A small reader overlooks many answers."""
    is_there = any(share_found(candidate.rewording, passage) == 1 for passage in passages)
    candidate.record("unanswerable", not is_there, f"the documents speak of it: {candidate.rewording}")


def _names_its_subject(candidates: Sequence[Candidate], pool: Pool) -> None:
    """A question that is clear enough leads a search to its document, or at least shares a word with its title."""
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


def _review(name: str, candidates: Sequence[Candidate], reason: str, pool: Pool) -> None:
    asked, checks = [], texts("question_checks")["local"]
    for candidate in candidates:
        question = candidate.question
        fields = [("Message", question.input), *[("Reply", question.reference)] * (name == "answerable")]
        if check := checks["patterns"].get(question.pattern) if name == "fits_pattern" else checks[name]:
            asked.append((candidate, _REVIEW.messages(check=check, fields=fields)))
    for candidate, _, probability in answers(partial(reader.yes_probabilities, calls=pool.calls, step=_STEP), asked):
        bar = _BARS_BY_PATTERN.get((name, candidate.question.pattern or ""), _BARS[name])
        candidate.record(name, probability >= bar, reason)


def _read(asked: Iterable[tuple[Candidate, Sequence[str]]], pool: Pool) -> Iterator[tuple[Candidate, str, float]]:
    """For each candidate and passages: their text, and the probability that it answers the question."""
    pairs = [(each, (each.question.input, "\n\n".join(passages))) for each, passages in asked]
    for each, (_, text), answer in answers(partial(reader.read, calls=pool.calls, step=_STEP, in_words=False), pairs):
        yield each, text, answer.probability


def needs_each(candidates: Sequence[Candidate], pool: Pool) -> None:
    """No document may be left out.

    A small reader guesses an answer from half of a question. So it is not asked where the document left out is the
    only one that has several of the question's words.
    """
    asked = []
    for candidate in candidates:
        wanted = set(terms(candidate.question.input)) & set(terms(" ".join(candidate.shown(pool.lookup))))
        for rest in candidate.with_each_left_out(pool.lookup):
            if len(wanted - set(terms(" ".join(rest)))) < _OWN_TERMS:
                asked.append((candidate, rest))
    for candidate, _, probability in _read(asked, pool):
        candidate.record("needs_each", probability < _LIKELY, "one of its documents alone answers it")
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
    readings = _read([(candidate, [text]) for candidate, text in rivals], pool)
    sure = {(each, text): probability >= _SURE for each, text, probability in readings if probability >= _LIKELY}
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
