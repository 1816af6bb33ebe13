"""The prompt with which a chat model plays the system under test."""

from ..template import PlainText, Prompt

ANSWER = Prompt("answer/answer", PlainText, local_tokens=160)
