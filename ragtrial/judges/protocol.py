"""The `Judge` protocol and its types. Each method takes a list of cases and returns a result for each, in order."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, Protocol

from ragtrial.models.calls import Failure
from ragtrial.records import Turn

Verdict = Literal["supported", "contradicted", "unsupported"]
Stance = Literal["answers", "declines", "corrects_premise"]
# padding: filler, repetition or a needless disclaimer. courtesy: a greeting, an offer of help or a hand-off.
Role = Literal["answer", "padding", "drift", "courtesy"]
GradeLabel = Literal["complete", "incomplete", "extra", "incorrect", "no_answer"]


class WrongLanguage(Failure):
    """The case is in a language that the judge can't read."""


@dataclass(frozen=True)
class Source:
    """What an answer may call a passage when it cites it."""

    number: int | None  # its rank in the retrieval, from 1; None for text that was not retrieved
    names: tuple[str, ...] = ()  # its id, URL or file name


@dataclass(frozen=True)
class GroundingCase:
    question: str
    passages: tuple[str, ...]
    answer: str
    sources: tuple[Source, ...] = ()  # one for each passage; if empty, the passages are numbered in order
    history: tuple[Turn, ...] = ()  # the conversation before the question


@dataclass(frozen=True)
class Citation:
    """One reference to one source: `[1, 3]` is two. Several claims share a citation that covers them all."""

    marker: str
    offset: int  # where the answer has it
    # The passages that it names. Empty if it points at nothing; None if the passages have no names to compare with.
    passages: tuple[int, ...] | None


def cited_passages(citations: Sequence[Citation]) -> list[int]:
    """The indexes of the passages that any of the citations names, in order."""
    return sorted({index for citation in citations for index in citation.passages or ()})


@dataclass(frozen=True)
class Claim:
    text: str
    verdict: Verdict
    passage: int | None = None  # index of the passage that supports or contradicts it
    quote: str | None = None  # text from that passage
    reason: str = ""
    citations: tuple[Citation, ...] = ()  # the citations of the sentence that the claim comes from
    cited_support: tuple[int, ...] = ()  # the cited passages that support it
    unsupported_words: tuple[str, ...] = ()  # the words at fault, where the judge can name them


@dataclass(frozen=True)
class AnswerSentence:
    text: str
    role: Role


@dataclass(frozen=True)
class Grounding:
    claims: tuple[Claim, ...]  # none for a pure refusal
    sentences: tuple[AnswerSentence, ...]
    addresses_question: bool
    stance: Stance  # an answer that follows a hedge still counts as "answers"


@dataclass(frozen=True)
class RetrievalCase:
    question: str
    passages: tuple[str, ...]
    reference: str | None = None
    history: tuple[Turn, ...] = ()


@dataclass(frozen=True)
class PassageAssessment:
    relevant: bool
    sentence_count: int
    relevant_sentences: tuple[int, ...]  # indexes into `text.sentences(passage)`


@dataclass(frozen=True)
class Fact:
    text: str
    found: bool
    passage: int | None = None


@dataclass(frozen=True)
class RetrievalAssessment:
    passages: tuple[PassageAssessment, ...]
    facts: tuple[Fact, ...]  # the facts of the reference, if there is one


@dataclass(frozen=True)
class GradingCase:
    question: str
    reference: str
    answer: str
    history: tuple[Turn, ...] = ()


@dataclass(frozen=True)
class Grade:
    label: GradeLabel
    reason: str = ""


@dataclass(frozen=True)
class AnswerableCase:
    question: str
    passages: tuple[str, ...]


@dataclass(frozen=True)
class Answerability:
    answerable: bool
    answer: str | None = None
    probability: float | None = None  # that the passages answer it, where the judge has one


@dataclass(frozen=True)
class Check:
    """A classification task. A chat judge follows the instruction; the local judge knows a few tasks by name."""

    name: str
    instruction: str
    labels: tuple[str, ...]


@dataclass(frozen=True)
class ClassifyCase:
    checks: tuple[Check, ...]
    fields: tuple[tuple[str, str], ...]  # the name and text of each field to classify


@dataclass(frozen=True)
class Labelled:
    label: str
    reason: str = ""
    probability: float | None = None  # of the check's first label, where the judge has one


class Judge(Protocol):
    @property
    def name(self) -> str:
        """The spec that the user gave."""

    @property
    def fingerprint(self) -> str:
        """Changes whenever verdicts might: with the model, its settings, the prompts or the coefficients."""

    @property
    def classify_fingerprint(self) -> str:
        """Like `fingerprint`, but it changes only when the results of `classify` might."""

    def can_classify(self, check: Check) -> bool:
        """Whether this judge can make the check reliably. `classify` is given no others."""

    def ground(self, cases: Sequence[GroundingCase]) -> list[Grounding | Failure]:
        """Split each answer into claims, and check them and their citations against the passages."""

    def assess_retrieval(self, cases: Sequence[RetrievalCase]) -> list[RetrievalAssessment | Failure]:
        """Find the passages that help to answer each question, and the reference's facts that they state."""

    def grade(self, cases: Sequence[GradingCase]) -> list[Grade | Failure]:
        """Compare each answer with its reference."""

    def answerable(self, cases: Sequence[AnswerableCase]) -> list[Answerability | Failure]:
        """Decide whether the passages answer each question."""

    def classify(self, cases: Sequence[ClassifyCase]) -> list[dict[str, Labelled] | Failure]:
        """For each case, a label by the name of each check."""
