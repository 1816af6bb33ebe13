"""A trained reader of a message and the text that goes with it. benchmarks/train_reviewer.py makes its weights.

The local chat model's own yes or no is close to chance on these questions.
"""

import re
from collections.abc import Sequence

from scipy.special import expit

from ragtrial.judges.local.adapter import Adapter, Input
from ragtrial.judges.local.support import SECOND_READER, SUPPORT
from ragtrial.models.calls import Calls, Failure
from ragtrial.text.words import terms

# A pattern's label says that the message is true to that pattern. The text is the message's reference, with two
# exceptions. For `enough` it is evidence, and for `same_meaning` it is the question that the message is a variant of.
_PATTERNS = ("comparative", "conditional", "constrained", "multi_hop")
REVIEWER = Adapter(
    "reviewer",
    SECOND_READER,
    SUPPORT.auto_class,
    layers=(15, 21, 24),
    labels=("answerable", "realistic", *_PATTERNS, "enough", "same_meaning"),
)
LONGEST_TEXT, _LONGEST_MESSAGE = 1400, 500  # characters, so that both fit in the encoder


def review(pairs: Sequence[tuple[str, str]], calls: Calls, step: str) -> list[dict[str, float] | Failure]:
    """For each text and message, the probability of each label."""
    return [
        logits if isinstance(logits, Failure) else {label: float(expit(logits[label])) for label in REVIEWER.labels}
        for logits in REVIEWER.read([reviewer_input(*pair) for pair in pairs], calls, step)
    ]


def reviewer_input(text: str, message: str) -> Input:
    """Both on one line each, with a mark on the message's words that the text lacks."""
    text, message = " ".join(text.split())[:LONGEST_TEXT], " ".join(message.split())[-_LONGEST_MESSAGE:]
    known = set(terms(text))
    return (text, message), [[word.span() for word in re.finditer(r"\w+", message) if set(terms(word[0])) - known]]
