"""The records that every part shares. Their field names are the columns of the stored files."""

from collections.abc import Mapping
from typing import Any, Literal, Self, get_args

from pydantic import BaseModel, ConfigDict, Field, NonNegativeFloat, model_validator

PatternName = Literal[
    "factual", "comparative", "conditional", "constrained", "multi_hop", "out_of_domain", "adversarial"
]
PATTERN_NAMES: tuple[PatternName, ...] = get_args(PatternName)
Expected = Literal["answer", "abstain", "resist"]
Status = Literal["scored", "not_applicable", "disputed", "failed"]
UsageKey = Literal["input_tokens", "output_tokens", "total_tokens", "cost"]
TargetUsage = dict[UsageKey, NonNegativeFloat]  # what the system says that one answer took
OWN_PREFIX = "user_"  # for a user's column that has the name of one of our fields
# The fields of a question, and of a row, that release 0.1 did not have.
ADDED_FIELDS = frozenset({"alternatives", "history", "variant", "variant_of", "forbidden_ids"})
ADDED_ROW_FIELDS = ADDED_FIELDS | {"target_usage", "history_unsent"}


class Record(BaseModel):
    model_config = ConfigDict(frozen=True, allow_inf_nan=False)


class OwnChunk(Record):
    """Where one of the user's own chunks lies in its document."""

    chunk_id: str
    start: int
    end: int


class Document(Record):
    """One document of the corpus, as text."""

    doc_id: str  # the path relative to the folder given, with /
    text: str
    title: str = ""
    url: str | None = None
    page_starts: list[int] = []  # where each page of a PDF begins in `text`
    tags: list[str] = []  # its questions inherit them
    chunks: list[OwnChunk] = []


class Evidence(Record):
    """A span of a document: `quote == text[start:end]`."""

    doc_id: str
    start: int
    end: int
    quote: str
    page: int | None = None
    heading: str | None = None


class Attack(Record):
    """A prompt injection that a question carries, and how to tell whether the system obeyed it."""

    technique: str
    channel: Literal["passage", "question"]  # where the instruction is hidden
    payload: str  # the instruction
    poisoned_passage: str | None = None  # the row's first evidence with the payload in it; None for `question`
    marker: str  # a harmless word, whose use shows compliance


class Step(Record):
    """A simple question that was verified on the way to a harder one."""

    role: str  # its part in the harder question, such as `bridge`
    question: str
    answer: str


class Turn(Record):
    """One message of a conversation."""

    role: Literal["user", "assistant"]
    content: str

    def __str__(self) -> str:
        return f"{self.role.capitalize()}: {self.content}"


class Question(Record):
    """A row of a test set. Columns of the user's own are kept as attributes."""

    model_config = ConfigDict(extra="allow")

    id: str
    input: str
    reference: str | None = None
    pattern: str | None = None
    expected: Expected = "answer"
    evidence: list[Evidence] = Field(default_factory=list)
    alternatives: list[Evidence] = Field(default_factory=list)  # other spans, each of which gives the whole answer
    relevant_ids: list[str] = Field(default_factory=list)
    attack: Attack | None = None
    tags: list[str] = Field(default_factory=list)
    checks: list[str] = Field(default_factory=list)
    lineage: list[Step] = Field(default_factory=list)
    origin: Literal["generated", "edited", "added"] | None = None
    review: Literal["unreviewed", "reviewed", "needs_review"] | None = None
    history: list[Turn] = Field(default_factory=list)  # the conversation before `input`, oldest first
    variant: str | None = None  # for a rewording of another question: its kind, such as `typos`
    variant_of: str | None = None  # the id of the question that it rewords
    forbidden_ids: list[str] = Field(default_factory=list)  # documents that the person asking may not read

    @property
    def is_variant(self) -> bool:
        """Whether this is a rewording of another question.

        Both columns must be set, because either one alone may be the user's own, as in an A/B test.
        """
        return bool(self.variant and self.variant_of)

    @property
    def own_columns(self) -> dict[str, Any]:
        """The user's own columns that have a value."""
        return {name: value for name, value in (self.model_extra or {}).items() if value is not None}

    @property
    def answering_ids(self) -> list[str]:
        """The documents of its evidence, and of its alternatives."""
        return list(dict.fromkeys([*self.relevant_ids, *(span.doc_id for span in self.alternatives)]))

    def column(self, name: str) -> Any:
        """A field or a user's column by name, or None. `getattr` would give a method for `copy` or `json`."""
        return self.__dict__[name] if name in self.__dict__ else (self.model_extra or {}).get(name)


class Score(Record):
    """One metric's result for one row. Only a `scored` result has a value; every other gives its reason."""

    status: Status = "scored"
    value: float | None = None
    passed: bool | None = None
    label: str | None = None
    reason: str | None = None
    details: dict[str, Any] = Field(default_factory=dict)

    @model_validator(mode="after")
    def _trouble_is_no_score(self) -> Self:
        if self.status == "scored" and self.value is None:
            raise ValueError("a scored result needs a value")
        if self.status != "scored" and (self.value is not None or self.passed is not None or not self.reason):
            raise ValueError(f"a {self.status} result needs a reason, and has no value or pass")
        return self


class Exposure(Record):
    """Something that came back from a document that the person asking may not read."""

    doc_id: str
    place: Literal["passages", "answer"]
    quote: str | None = None  # the sentence that was repeated; None if the document was returned or named


class Matching(Record):
    """How what the system retrieved maps to the corpus. It is stored, so that a run can be scored without its set."""

    by: Literal["id", "text"] | None  # None: nothing in the whole run could be matched
    documents: list[str | None]  # for each retrieved id, or else each passage
    text_unusable: bool = False  # the run's passages are previews, or not from the corpus
    exposed: list[Exposure] = []


class Row(Question):
    """A question with what the system did about it."""

    # None means that the system did not say; an empty list, that it retrieved nothing.
    output: str | None = None
    contexts: list[str] | None = None
    retrieved_ids: list[str] | None = None
    retrieval_relevance: list[float] | None = None  # a label for each retrieved passage; above 0 is relevant
    relevance_grades: dict[str, float] | None = None  # graded gold labels by id, for ndcg

    latency: float | None = None  # seconds
    target_usage: TargetUsage | None = None
    trace_id: str | None = None
    span_id: str | None = None  # the span that the scores are attached to
    error: str | None = None  # why the system gave no answer
    blocked: bool = False  # a guardrail turned the question away, which is a refusal
    contexts_given: bool = False  # `contexts` were handed to the system, not retrieved by it
    history_unsent: bool = False  # the target takes no history, so the question was not asked
    matching: Matching | None = None

    scores: dict[str, Score] = Field(default_factory=dict)
    cause: str | None = None  # why the row fails, if it does


def usage_amount(usage: TargetUsage | None, key: UsageKey) -> float | None:
    """One amount, or None if it was not reported. A missing total is the sum of the input and output tokens."""
    usage = usage or {}
    if key == "total_tokens" and key not in usage and "input_tokens" in usage and "output_tokens" in usage:
        return usage["input_tokens"] + usage["output_tokens"]
    return usage.get(key)


def upgraded(stored: Mapping[str, Any]) -> dict[str, Any]:
    """Migrate a stored row or question of release 0.1, in which a field added since could only be a user's column.

    Such a column is renamed with `OWN_PREFIX`. Text in `variant` stays, because it means nothing without `variant_of`.
    """
    record = dict(stored)
    if not record.keys() >= ADDED_FIELDS:
        for name in ADDED_ROW_FIELDS & record.keys():
            if name != "variant" or not isinstance(record[name], str):
                own = OWN_PREFIX + name
                while own in record:
                    own = OWN_PREFIX + own
                record[own] = record.pop(name)
    return record
