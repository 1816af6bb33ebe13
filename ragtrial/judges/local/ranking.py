"""How well a text answers a question, by a small reranker."""

from collections.abc import Iterable, Mapping

from ragtrial.judges.local.clauses import windows
from ragtrial.judges.local.verdicts import all_or_failure
from ragtrial.models.calls import Calls, Failure
from ragtrial.models.local.encoders import label_logits

RERANKER = "cross-encoder/ms-marco-MiniLM-L6-v2"
# In characters of English prose.
_LONGEST_QUERY = 400
_LONGEST_TEXT = 800

Pair = tuple[str, str]


def relevances(pairs: Iterable[Pair], calls: Calls, step: str) -> Mapping[Pair, float | Failure]:
    """A logit for each question and text: that of their best windows. Above 0 is an answer; under -8, another topic."""
    windowed = {
        (query, text): [
            (part, piece) for part in _parts(query, _LONGEST_QUERY) for piece in _parts(text, _LONGEST_TEXT)
        ]
        for query, text in pairs
    }
    replies = iter(label_logits([pair for own in windowed.values() for pair in own], calls, step, RERANKER))
    results: dict[Pair, float | Failure] = {}
    for pair, own in windowed.items():
        logits = all_or_failure([next(replies) for _ in own])
        results[pair] = logits if isinstance(logits, Failure) else max(max(each.values()) for each in logits)
    return results


def _parts(text: str, size: int) -> list[str]:
    dense = sum(not (character.isascii() and (character.isalpha() or character == " ")) for character in text)
    # Digits, marks and other scripts may each be a token, where English letters go four to one.
    characters = int(size * len(text) / (len(text) + 2 * dense)) if text else size
    return [text[start:end] for start, end in windows(text, characters, characters // 5)]
