"""Whether passages answer a question, and with what.

A reranker picks the likeliest text. A chat model reads it, unless the reviewer finds that it is not enough.
"""

from collections.abc import Sequence
from itertools import chain

from ragtrial.corpus.passages import split
from ragtrial.judges.local.ranking import relevances
from ragtrial.judges.local.reviewer import LONGEST_TEXT, review
from ragtrial.judges.protocol import Answerability, AnswerableCase
from ragtrial.models.calls import Calls, Failure
from ragtrial.models.local.reader import Answer, read
from ragtrial.records import Document

_STEP = "Reading passages"
_WINDOW = LONGEST_TEXT  # characters read at once
_QUESTION = 600
_WINDOWS_READ = 3
_WORTH_READING = 0.2  # the reviewer's probability
# As the reranker's logits.
_LEAST_RELEVANCE = -8.0
_RELEVANCE_GAP = 3.0


def answerable(cases: Sequence[AnswerableCase], calls: Calls) -> list[Answerability | Failure]:
    candidates = _likeliest(cases, calls)
    best: list[Answer | Failure] = [each if isinstance(each, Failure) else Answer("", 0.0) for each in candidates]
    for turn in range(_WINDOWS_READ):  # Reading is slow, so it stops at the first answer.
        waiting = {
            number: pairs[turn]
            for number, (pairs, so_far) in enumerate(zip(candidates, best, strict=True))
            if isinstance(pairs, list) and pairs[turn:] and isinstance(so_far, Answer) and not so_far.text
        }
        for number, answer in zip(waiting, _read(list(waiting.values()), calls), strict=True):
            best[number] = max(best[number], answer, key=_precedence)
    return [
        each if isinstance(each, Failure) else Answerability(bool(each.text), each.text or None, each.probability)
        for each in best
    ]


def _read(pairs: Sequence[tuple[str, str]], calls: Calls) -> list[Answer | Failure]:
    """Left to itself, the chat model finds an answer in almost any text on the question's subject."""
    found: dict[tuple[str, str], Answer | Failure] = {}
    for pair, odds in zip(pairs, review([(text, question) for question, text in pairs], calls, _STEP), strict=True):
        if isinstance(odds, Failure) or odds["enough"] < _WORTH_READING:
            found[pair] = odds if isinstance(odds, Failure) else Answer("", odds["enough"])
    left = [pair for pair in pairs if pair not in found]
    found |= zip(left, read(left, calls, _STEP), strict=True)
    return [found[pair] for pair in pairs]


def _precedence(answer: Answer | Failure) -> tuple[bool, float]:
    return (True, 1.0) if isinstance(answer, Failure) else (bool(answer.text), answer.probability)


def _likeliest(cases: Sequence[AnswerableCase], calls: Calls) -> list[list[tuple[str, str]] | Failure]:
    """For each case, its question with each window that may hold the answer, best first."""
    pairs = [[(case.question[-_QUESTION:], window) for window in _windows(case.passages)] for case in cases]
    ranks = relevances(chain(*(own for own in pairs if len(own) > 1)), calls, _STEP)
    likeliest: list[list[tuple[str, str]] | Failure] = []
    for own in pairs:
        logits = {pair: ranks[pair] if len(own) > 1 else 0.0 for pair in own}
        ranked = {pair: logit for pair, logit in logits.items() if not isinstance(logit, Failure)}
        least = max(_LEAST_RELEVANCE, max(ranked.values(), default=0.0) - _RELEVANCE_GAP)
        failure = next((logit for logit in logits.values() if isinstance(logit, Failure)), None)
        likeliest.append(
            failure or sorted((pair for pair in ranked if ranked[pair] >= least), key=lambda p: -ranked[p])
        )
    return likeliest


def _windows(passages: Sequence[str]) -> list[str]:
    """All the text if it is short. Otherwise each passage, and a long one in pieces."""
    if len(whole := "\n\n".join(passages).strip()) <= _WINDOW:
        return [whole] if whole else []
    long = [Document(doc_id="", text=passage) for passage in passages if len(passage) > _WINDOW]
    pieces = [piece.text for piece in split(long, _WINDOW, _WINDOW // 8)]
    return list(dict.fromkeys([*(passage for passage in passages if len(passage) <= _WINDOW), *pieces]))
