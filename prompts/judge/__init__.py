"""The chat judge's prompts and the types of their replies.

Replies are simple enough for every provider's strict mode, and give a reason before a verdict. Keys that a reply
repeats are short, since each is paid for as output.
"""

from typing import Literal

from ..template import JsonReply, PlainText, Prompt


class SupportReply(JsonReply):
    claim: str  # empty for the whole sentence
    at: list[int]  # the passages' lines that show it


class FaultReply(JsonReply):
    n: int  # the sentence's number
    claim: str
    reason: str
    at: list[int]
    verdict: Literal["contradicted", "unsupported"]


class SentenceReply(JsonReply):
    n: int
    role: Literal["answer", "drift", "courtesy", "padding", "decline"]
    ok: list[SupportReply]


class GroundReply(JsonReply):
    faults: list[FaultReply]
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
FOLLOW_UP = Prompt("judge/follow_up", PlainText)  # takes the place of the question in the other prompts
GRADE = Prompt("judge/grade", GradeReply)
ANSWERABLE = Prompt("judge/answerable", AnswerableReply)
CLASSIFY = Prompt("judge/classify", ClassifyReply)
