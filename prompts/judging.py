"""The chat judge's prompts. Replies are flat enough for every provider's strict mode, with reasons before verdicts."""

from typing import Literal

from pydantic import BaseModel, ConfigDict

from ragtrial.prompts.template import Prompt


class _Reply(BaseModel):
    # Strict mode wants closed objects in the schema; a stray key in a reply does no harm.
    model_config = ConfigDict(json_schema_extra={"additionalProperties": False})


class ClaimReply(_Reply):
    claim: str
    passage: int | None
    quote: str | None
    reason: str
    verdict: Literal["supported", "contradicted", "unsupported"]


class SentenceReply(_Reply):
    number: int
    role: Literal["answer", "drift", "padding", "decline"]
    claims: list[ClaimReply]


class GroundReply(_Reply):
    sentences: list[SentenceReply]
    stance: Literal["answers", "declines", "corrects_premise"]
    addresses_question: bool


class PassageReply(_Reply):
    number: int
    relevant_sentences: list[int]


class FactReply(_Reply):
    sentence: int
    fact: str
    passage: int | None


class RetrievalReply(_Reply):
    passages: list[PassageReply]
    facts: list[FactReply]


class GradeReply(_Reply):
    reason: str
    label: Literal["complete", "incomplete", "extra", "incorrect", "no_answer"]


class AnswerableReply(_Reply):
    reason: str
    answerable: bool
    answer: str | None


class LabelReply(_Reply):
    check: str
    reason: str
    label: str


class ClassifyReply(_Reply):
    results: list[LabelReply]


GROUND = Prompt("ground", GroundReply)
ASSESS_RETRIEVAL = Prompt("assess_retrieval", RetrievalReply)
GRADE = Prompt("grade", GradeReply)
ANSWERABLE = Prompt("answerable", AnswerableReply)
CLASSIFY = Prompt("classify", ClassifyReply)
