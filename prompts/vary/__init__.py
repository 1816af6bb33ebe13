"""The prompts that ask a verified question again in another way."""

import tomllib
from importlib.resources import files

from pydantic import Field

from ..template import JsonReply, PlainText, Prompt


class Exchange(JsonReply):
    user: str
    assistant: str


class Chat(JsonReply):
    # In this order: a small model that writes the earlier turns first goes on to repeat the subject.
    subject: str
    last: str
    earlier: list[Exchange] = Field(min_length=1, max_length=2)


KEYWORDS = Prompt("vary/keywords", PlainText, local_tokens=40)
REWORDED = Prompt("vary/reworded", PlainText, local_tokens=120)
FOLLOW_UP = Prompt("vary/follow_up", Chat, local_tokens=200)
TRANSLATION = Prompt("vary/translation", PlainText, local_tokens=160)
LOCAL_CHECK = Prompt("vary/local_check", PlainText)
CHECKS: dict[str, dict[str, str]] = tomllib.loads((files(__package__) / "checks.toml").read_text(encoding="utf-8"))
