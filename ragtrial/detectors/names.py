"""Finding people's names with a named-entity model."""

from collections.abc import Iterator, Sequence
from typing import Any

from ragtrial.models.calls import Calls, Failure
from ragtrial.models.local.batches import run_batched
from ragtrial.models.local.encoders import Window, token_windows
from ragtrial.text.words import Span

NAME_RECOGNISER = "dslim/bert-base-NER"
_MIN_CONFIDENCE = 0.8  # product names are often taken for people, but seldom with confidence
_WITHIN_A_NAME = ("", " ", "-", "'", "’", ".", ". ")


def name_spans(texts: Sequence[str], calls: Calls) -> list[list[Span] | Failure]:
    """Return the start and end of each person's name in each text."""
    auto_class = "AutoModelForTokenClassification"
    found = run_batched(calls, auto_class, NAME_RECOGNISER, "person-words", list(texts), _forward, "Finding names")
    return [
        words if isinstance(words, Failure) else _joined(text, words) for text, words in zip(texts, found, strict=True)
    ]


def _forward(tokenizer: Any, network: Any, texts: list[str]) -> list[list[tuple[int, int, float]]]:
    person = [index for index, label in network.config.id2label.items() if label.endswith("PER")]
    words: list[list[tuple[int, int, float]]] = [[] for _ in texts]
    for window in token_windows(tokenizer, network, texts):
        words[window.owner] += _person_words(window, person)
    return words


def _person_words(window: Window, person_labels: list[int]) -> Iterator[tuple[int, int, float]]:
    """Yield the start, end and probability of each word that is probably part of a name.

    Only a word's first token is read, because the model was trained that way.
    """
    probabilities = window.logits.softmax(-1)[:, person_labels].sum(-1).tolist()
    previous = None
    for word, probability in zip(window.encoding.word_ids, probabilities, strict=True):
        if word is not None and word != previous and probability > 0.5:
            start, end = window.encoding.word_to_chars(word)
            yield start, end, probability
        previous = word


def _joined(text: str, words: Sequence[tuple[int, int, float]]) -> list[Span]:
    """Join neighbouring words into full names, and keep the confident ones."""
    names: list[tuple[int, int, float]] = []
    for start, end, probability in sorted(words):
        if names and _continues(text[names[-1][0] : names[-1][1]], text[names[-1][1] : start]):
            start, earlier_end, earlier_probability = names.pop()
            end, probability = max(end, earlier_end), max(probability, earlier_probability)
        names.append((start, end, probability))
    return [(start, end) for start, end, probability in names if probability >= _MIN_CONFIDENCE and end - start > 1]


def _continues(name: str, gap: str) -> bool:
    ends_in_initial = len(name.replace(".", " ").rpartition(" ")[2]) == 1
    return gap in _WITHIN_A_NAME and ("." not in gap or ends_in_initial)
