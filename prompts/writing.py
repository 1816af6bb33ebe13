"""The question writer's prompts. Each asks for one small step, with worked examples, so that a small model copes."""

from ragtrial.prompts.template import JsonReply, Prompt


class QuestionAndAnswer(JsonReply):
    question: str
    answer: str


class QuestionOnly(JsonReply):
    question: str


class Phrase(JsonReply):
    phrase: str


FACTUAL = Prompt("write_factual", QuestionAndAnswer)
CONDITIONAL = Prompt("write_conditional", QuestionAndAnswer)
CONSTRAINED = Prompt("write_constrained", QuestionAndAnswer)
ABOUT_NAME = Prompt("write_about_name", QuestionAndAnswer)
UNANSWERABLE = Prompt("write_unanswerable", QuestionOnly, local_tokens=40)
NAME_VALUE = Prompt("name_value", Phrase, local_tokens=30)
DESCRIBE_NAME = Prompt("describe_name", Phrase, local_tokens=30)
