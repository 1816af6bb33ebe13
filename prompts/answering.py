"""The prompt with which a chat model plays the system under test."""

from ragtrial.prompts.template import PlainText, Prompt

ANSWER = Prompt("answer", PlainText, local_tokens=160)
