"""The prompts that turn a log of users' messages into test questions."""

from typing import Literal

from ..template import JsonReply, Prompt


class Screened(JsonReply):
    kind: Literal["question", "small_talk", "unclear"]
    asks: str  # the question in a few plain words, for search


class SameQuestion(JsonReply):
    reason: str
    same: bool


class Reference(JsonReply):
    lines: list[int]
    answer: str | None  # None if the lines do not answer the message


SCREEN = Prompt("grow/screen_message", Screened)
COMPARE = Prompt("grow/same_question", SameQuestion)
ANSWER = Prompt("grow/write_reference", Reference, local_tokens=300)
