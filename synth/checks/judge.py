"""The checks that need a judge."""

from collections.abc import Sequence

from ragtrial.judges.protocol import AnswerableCase, Judge
from ragtrial.text.words import plain

from ..evidence.pool import Pool
from ..evidence.search import Lookup, in_turns
from . import chat_judge, local_judge
from .candidate import Candidate, answers

_MATCHES = 4  # by word, and as many by meaning
_MOST_READ = 8
# Shipping an answerable question as unanswerable marks a right system wrong, while rejecting one costs only a draft.
_DOUBT = 0.35


def check_by_judge(candidates: Sequence[Candidate], pool: Pool, judge: Judge) -> None:
    """A chat judge reviews a question in one call. The local judge has a small model for each check."""
    waiting = [candidate for candidate in candidates if candidate.is_open]
    unanswered = [candidate for candidate in waiting if candidate.question.expected == "abstain"]
    answered = [each for each in waiting if each.question.expected != "abstain" and each.question.evidence]
    for candidate in answered:
        if candidate.needs_several_documents:
            several = len(candidate.question.relevant_ids) > 1
            candidate.record("two_documents", several, "its evidence is all in one document")
    on_topic = [candidate for candidate in unanswered if not (candidate.is_off_topic or candidate.any_wording)]
    (chat_judge if chat_judge.can_review(judge) else local_judge).check(answered, on_topic, pool, judge)
    _unanswerable(unanswered, pool.lookup, judge)


def _unanswerable(candidates: Sequence[Candidate], lookup: Lookup, judge: Judge) -> None:
    by_question = lookup.nearest([candidate.question.input for candidate in candidates], _MATCHES)
    asked = []
    for candidate, nearest in zip(candidates, by_question, strict=True):
        reworded = lookup.nearest([candidate.rewording], _MATCHES)[0] if candidate.rewording else []
        matches = in_turns(nearest, reworded) or lookup.passages  # A small corpus may answer in quite other words.
        passages = tuple(map(lookup.shown, matches[:_MOST_READ]))
        asked.append((candidate, AnswerableCase(candidate.question.input, passages)))
    for candidate, _, found in answers(judge.answerable, asked):
        doubtful = found.answerable or (found.probability or 0) >= _DOUBT
        reason = f"the documents answer it: {plain(found.answer)}" if found.answer else "a passage may answer it"
        candidate.record("unanswerable", not doubtful, reason)
