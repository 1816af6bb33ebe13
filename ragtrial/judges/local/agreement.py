"""Whether an answer agrees with its reference, as a trained adapter reads the two."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise

from ragtrial.judges.local.adapter import Adapter, Input
from ragtrial.judges.local.evidence import Evidence, premise
from ragtrial.judges.local.questions import asked_part
from ragtrial.judges.local.references import has_key, keys
from ragtrial.judges.local.support import SUPPORT, softmax
from ragtrial.judges.local.wording import spoken, wording
from ragtrial.models.calls import Calls, Failure
from ragtrial.text.words import Span, plain

CORRECTNESS = Adapter("correctness", SUPPORT.encoder, SUPPORT.auto_class, SUPPORT.layers, labels=("wrong", "right"))
THRESHOLD = 0.5  # in log-odds; 0.25 to 0.5 is best on the fitting data
LONGEST_WHOLE = 600  # characters; of a longer text, the model reads the sentences that bear on the other
_TOKEN = re.compile(r"\w+")


@dataclass(frozen=True)
class Pairing:
    """A question, its reference and an answer, short enough for the model to read together."""

    question: str
    expected: str
    given: str

    @classmethod
    def of(cls, question: str, reference: str, answer: str) -> "Pairing":
        asked = asked_part(question)
        asked += "" if asked.endswith(("?", ".")) else "?"
        return cls(asked, _narrowed(plain(reference), f"{asked} {answer}"), _narrowed(answer, f"{asked} {reference}"))

    def input(self, *, answer_first: bool) -> Input:
        """Both texts as one, with the encoder's own separator, so that the adapter sees the tokens of both."""
        first, second = (self.given, self.expected) if answer_first else (self.expected, self.given)
        text = f"{self.question} {first} [SEP] {self.question} {second}"
        starts = (len(self.question) + 1, len(text) - len(second))
        given_at, expected_at = starts if answer_first else starts[::-1]
        return [text], [
            *self._marks(self.expected, self.given, expected_at),
            *self._marks(self.given, self.expected, given_at),
        ]

    def _marks(self, text: str, other: str, start: int) -> list[list[Span]]:
        """Where the text lies, and which of its words the other text has or lacks, leaving out the question's."""
        found, new_words, new_numbers = list[Span](), list[Span](), list[Span]()
        for key, span in _placed_keys(text):
            if key not in keys(self.question):
                (found if has_key(other, key) else new_words if key.isalpha() else new_numbers).append(span)
        its_pairs, tokens = set(pairwise(_TOKEN.findall(other.lower()))), _TOKEN.finditer(text)
        in_order = [(a.start(), b.end()) for a, b in pairwise(tokens) if (a[0].lower(), b[0].lower()) in its_pairs]
        marks = ([(0, len(text))], found, new_words, new_numbers, in_order)
        return [[(start + left, start + right) for left, right in spans] for spans in marks]


@dataclass(frozen=True)
class Agreement:
    odds: float  # the log-odds that the answer is right
    entails: bool  # the answer says all that the reference does


def agreements(pairings: Sequence[Pairing], calls: Calls) -> Iterator[Agreement | Failure]:
    """Each pairing is read in both orders, since a right answer may say more than the reference, or less."""
    inputs = [each.input(answer_first=first) for each in pairings for first in (True, False)]
    logits = CORRECTNESS.read(inputs, calls, "Grading answers")
    for ahead, back in zip(logits[::2], logits[1::2], strict=True):
        if isinstance(ahead, Failure):
            yield ahead
        elif isinstance(back, Failure):
            yield back
        else:
            shares = softmax({label: ahead[label] for label in ("entailment", "neutral", "contradiction")})
            yield Agreement(
                sum(each["right"] - each["wrong"] for each in (ahead, back)) / 2, shares["entailment"] > 0.5
            )


def _narrowed(text: str, to: str) -> str:
    if len(text) > LONGEST_WHOLE and (evidence := Evidence([text])).excerpts:
        return spoken(premise(evidence.bearing_on(to, [0.0] * len(evidence.excerpts))))
    return spoken(" ".join(text[:LONGEST_WHOLE].split()))


def _placed_keys(text: str) -> Iterator[tuple[str, Span]]:
    for word in re.finditer(r"[^\W\d_]+", text):
        yield from ((key, word.span()) for key in keys(word[0]) if wording(word[0]).stems)
    for number in wording(text).quantities:
        yield from ((number.value, at.span()) for at in re.finditer(re.escape(number.written), text, re.IGNORECASE))
