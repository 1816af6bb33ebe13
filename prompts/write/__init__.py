"""The question writer's prompt, its tasks and worked examples, and the checks on what it writes."""

import json
import tomllib
from collections.abc import Iterable, Mapping, Sequence
from functools import cache
from importlib.resources import files
from itertools import count
from typing import Any, Literal

from pydantic import model_validator

from ..template import JsonReply, Prompt

Need = Literal["how_to", "troubleshooting", "can_i", "code", "information"]


class _Draft(JsonReply):
    @model_validator(mode="before")
    @classmethod
    def _refusal_needs_no_other_field(cls, reply: Any) -> Any:
        """Defaults would do this too, but a provider's strict mode wants every field to be required."""
        if not isinstance(reply, dict) or reply.get("message", "") is not None:
            return reply
        step = {"question": "", "answer": ""}
        blank: dict[str, Any] = {"type": "information", "message": None, "answer": None, "missing": "", "lines": []}
        return blank | {"first": step, "second": step}


class Answered(_Draft):
    type: Need
    message: str | None  # None where the sections do not suit the task
    answer: str | None
    lines: list[int]


class StepReply(JsonReply):
    question: str
    answer: str


class AnsweredInSteps(_Draft):
    """A simple question for each of two documents comes first, as a plan for the message."""

    first: StepReply
    second: StepReply
    type: Need
    message: str | None
    lines: list[int]

    @property
    def answer(self) -> str:
        return f"{self.first.answer} {self.second.answer}"


class Unanswered(_Draft):
    missing: str  # what the documents lack, which is also searched for
    type: Need
    message: str | None


Written = Answered | AnsweredInSteps | Unanswered

ANSWERED = Prompt("write/question", Answered)
ANSWERED_IN_STEPS = Prompt("write/question", AnsweredInSteps)
UNANSWERED = Prompt("write/question", Unanswered)


@cache
def texts(name: Literal["tasks", "question_checks"]) -> dict[str, Any]:
    return tomllib.loads((files(__package__) / f"{name}.toml").read_text(encoding="utf-8"))


def numbered(sections: Iterable[tuple[str, Sequence[str]]]) -> list[dict[str, Any]]:
    """Titles and lines, as the prompt takes them. The numbers run on from one section to the next."""
    numbers = count(1)
    return [{"title": title, "lines": [(next(numbers), line) for line in lines]} for title, lines in sections]


def worked_example(kind: str, need: Need) -> Mapping[str, Any]:
    example = texts("tasks")["kinds"][kind].get("example") or texts("tasks")["needs"][need]["example"]
    sections = numbered(example.get("sections", {}).items())
    return {"sections": sections, "notes": example.get("notes", []), "reply": json.dumps(example["reply"])}
