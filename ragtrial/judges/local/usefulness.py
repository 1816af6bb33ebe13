"""Whether a passage helps to answer a question, where no reference says what the answer is.

A reranker can't tell: it ranks a passage on the topic as high as one with the answer, and both low for a question in
a customer's own words. So an adapter reads the question against the passage, as another reads a claim.
"""

from collections.abc import Iterable, Mapping, Sequence

from ragtrial.judges.local.adapter import Adapter, Input
from ragtrial.judges.local.claims import Assertion
from ragtrial.judges.local.evidence import Evidence
from ragtrial.judges.local.ranking import Pair
from ragtrial.judges.local.support import SUPPORT, Inquiry, compare
from ragtrial.models.calls import Calls, Failure
from ragtrial.text.words import plain

RELEVANCE = Adapter("relevance", SUPPORT.encoder, SUPPORT.auto_class, SUPPORT.layers, labels=("useless", "useful"))
THRESHOLD = 0.2  # in log-odds; the best on the fitting data
_LONGEST_QUESTION = 400


def inputs(pairs: Sequence[Pair], calls: Calls) -> list[Input] | Failure:
    """Each question, beside the excerpts of its passage that bear on it."""
    asked = [(plain(question)[-_LONGEST_QUESTION:], Evidence([passage])) for question, passage in pairs]
    comparisons = compare([Inquiry(Assertion(text, text), "", evidence) for text, evidence in asked], calls)
    return comparisons if isinstance(comparisons, Failure) else [each.input for each in comparisons]


def useful(pairs: Iterable[Pair], calls: Calls, step: str) -> Mapping[Pair, bool | Failure]:
    """For each question and passage."""
    verdicts: dict[Pair, bool | Failure] = dict.fromkeys(pairs, False)
    readable = [pair for pair in verdicts if Evidence([pair[1]]).excerpts]
    read = inputs(readable, calls)
    if isinstance(read, Failure):
        return dict.fromkeys(verdicts, read)
    for pair, logits in zip(readable, RELEVANCE.read(read, calls, step), strict=True):
        verdicts[pair] = logits if isinstance(logits, Failure) else logits["useful"] - logits["useless"] >= THRESHOLD
    return verdicts
