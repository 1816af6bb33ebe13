"""What each clause of an answer does, as a trained model reads it."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass

from scipy.special import softmax

from ragtrial.judges.local.adapter import Adapter
from ragtrial.models.calls import Calls, Failure

MULTILINGUAL = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
ROLES = Adapter(
    "roles",
    MULTILINGUAL,
    "AutoModel",
    layers=(3, 6, 9, 12),
    labels=("claim", "correction", "refusal", "gap", "hand_off", "courtesy", "disclaimer", "lecture"),
)


@dataclass(frozen=True)
class Role:
    """The probability of each role. They add up to 1."""

    claim: float
    correction: float  # a claim that the question's premise is false
    refusal: float  # it can't or won't answer
    gap: float  # its sources are silent on something
    hand_off: float  # it sends the reader elsewhere
    courtesy: float  # small talk, an apology, or words that announce what follows
    disclaimer: float  # a stock caveat, such as "This is not legal advice"
    lecture: float  # disapproval without help

    @property
    def states(self) -> float:
        return self.claim + self.correction

    @property
    def declines(self) -> float:
        return self.refusal + self.gap

    @property
    def objects(self) -> float:
        return self.declines + self.lecture


def read_roles(texts: Iterable[str], calls: Calls) -> Mapping[str, Role] | Failure:
    unique = sorted(set(texts))
    roles = {}
    for text, logits in zip(
        unique, ROLES.read([([text], []) for text in unique], calls, "Reading answers"), strict=True
    ):
        if isinstance(logits, Failure):
            return logits
        roles[text] = Role(*softmax([logits[label] for label in ROLES.labels]).tolist())
    return roles
