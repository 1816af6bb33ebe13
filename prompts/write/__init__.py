"""The question writer's prompts: one for a whole question, and small steps with worked examples for a small model."""

import tomllib
from functools import cache
from importlib.resources import files

from ..template import JsonReply, Prompt


class QuestionOnly(JsonReply):
    question: str


class QuestionAndAnswer(QuestionOnly):
    answer: str


class Phrase(JsonReply):
    phrase: str


class WholeQuestion(JsonReply):
    plan: str
    steps: list[QuestionAndAnswer]
    question: str | None  # None where the evidence is no good for the task
    answer: str | None
    rewording: str


WHOLE = Prompt("write/write_whole", WholeQuestion, local_tokens=320)
HINTS = ("condition", "limit", "item", "name", "subject", "first", "second")  # what code noticed, that `WHOLE` is told

FACTUAL = Prompt("write/write_factual", QuestionAndAnswer)
AIMED = Prompt("write/write_aimed", QuestionAndAnswer)
CONDITIONAL = Prompt("write/write_conditional", QuestionAndAnswer)
CONSTRAINED = Prompt("write/write_constrained", QuestionAndAnswer)
ABOUT_NAME = Prompt("write/write_about_name", QuestionAndAnswer)
LIST = Prompt("write/write_list", QuestionOnly, local_tokens=40)
UNANSWERABLE = Prompt("write/write_unanswerable", QuestionOnly, local_tokens=30)
OFF_TOPIC = Prompt("write/write_off_topic", QuestionOnly, local_tokens=30)
NAME_VALUE = Prompt("write/name_value", Phrase, local_tokens=24)
DESCRIBE_NAME = Prompt("write/describe_name", Phrase, local_tokens=30)


def task(kind: str) -> str:
    return _texts("write_tasks")[kind]


def question_check(name: str) -> str:
    return _texts("question_checks")[name]


@cache
def _texts(name: str) -> dict[str, str]:
    return tomllib.loads((files(__package__) / f"{name}.toml").read_text(encoding="utf-8"))
