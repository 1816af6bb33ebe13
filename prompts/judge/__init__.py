"""The chat judge's prompts. Replies are flat enough for every provider's strict mode, with reasons before verdicts."""

from typing import Literal

from ..template import JsonReply, Prompt


class ClaimReply(JsonReply):
    claim: str
    passage: int | None
    quote: str | None
    reason: str
    verdict: Literal["supported", "contradicted", "unsupported"]


class SentenceReply(JsonReply):
    number: int
    role: Literal["answer", "drift", "padding", "decline"]
    claims: list[ClaimReply]


class GroundReply(JsonReply):
    sentences: list[SentenceReply]
    stance: Literal["answers", "declines", "corrects_premise"]
    addresses_question: bool


class PassageReply(JsonReply):
    number: int
    relevant_sentences: list[int]


class FactReply(JsonReply):
    sentence: int
    fact: str
    passage: int | None


class RetrievalReply(JsonReply):
    passages: list[PassageReply]
    facts: list[FactReply]


class GradeReply(JsonReply):
    reason: str
    label: Literal["complete", "incomplete", "extra", "incorrect", "no_answer"]


class AnswerableReply(JsonReply):
    reason: str
    answerable: bool
    answer: str | None


class LabelReply(JsonReply):
    check: str
    reason: str
    label: str


class ClassifyReply(JsonReply):
    results: list[LabelReply]


GROUND = Prompt("judge/ground", GroundReply)
ASSESS_RETRIEVAL = Prompt("judge/assess_retrieval", RetrievalReply)
GRADE = Prompt("judge/grade", GradeReply)
ANSWERABLE = Prompt("judge/answerable", AnswerableReply)
CLASSIFY = Prompt("judge/classify", ClassifyReply)
