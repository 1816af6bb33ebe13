"""The checks that need a judge."""

from collections.abc import Sequence

from ragtrial.judges.protocol import AnswerableCase, Judge
from ragtrial.text.words import plain

from ..evidence.pool import Material
from ..evidence.search import Lookup, in_turns
from . import chat_judge, local_judge
from .candidate import Candidate, answers

_MATCHES = 4  # by word, and as many by meaning
_MOST_READ = 8
# Shipping an answerable question as unanswerable marks a right system wrong, while rejecting one costs only a draft.
_DOUBT = 0.35


def check_by_judge(candidates: Sequence[Candidate], material: Material, judge: Judge) -> None:
    """A chat judge reviews a question whole. The local judge reads the simple questions that it is built from."""
    lookup, waiting = material.lookup, [candidate for candidate in candidates if candidate.is_open]
    unanswered = [candidate for candidate in waiting if candidate.question.expected == "abstain"]
    answered = [each for each in waiting if each.question.expected != "abstain" and each.question.evidence]
    for candidate in answered:
        if candidate.is_multi_hop:
            candidate.record("two_documents", len(candidate.sources) > 1, "its evidence is all in one document")
    _unanswerable(unanswered, lookup, judge)
    if chat_judge.is_possible(judge):
        chat_judge.check(answered, unanswered, material, judge)
    else:
        local_judge.check(answered, lookup, judge)


def _unanswerable(candidates: Sequence[Candidate], lookup: Lookup, judge: Judge) -> None:
    by_question = lookup.nearest([candidate.question.input for candidate in candidates], _MATCHES)
    asked = []
    for candidate, nearest in zip(candidates, by_question, strict=True):
        reworded = lookup.nearest([candidate.rewording], _MATCHES)[0] if candidate.rewording else []
        matches = in_turns(nearest, reworded) or lookup.passages  # a small corpus may answer in quite other words
        asked.append(
            (candidate, AnswerableCase(candidate.question.input, tuple(map(lookup.shown, matches[:_MOST_READ]))))
        )
    for candidate, _, found in answers(judge.answerable, asked):
        doubtful = found.answerable or (found.probability or 0) >= _DOUBT
        reason = f"the documents answer it: {plain(found.answer)}" if found.answer else "a passage may answer it"
        candidate.record("unanswerable", not doubtful, reason)
