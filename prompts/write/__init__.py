"""The question writer's prompt, its tasks and worked examples, and the checks on what it writes.

A reply gives its lines first, then the answer, and the message last. In that order even a small model keeps to the
documents: it has no question yet that could tempt it to invent an answer.
"""

import json
import tomllib
from collections.abc import Iterable, Mapping, Sequence
from functools import cache
from importlib.resources import files
from itertools import count
from typing import Any, Literal

from pydantic import model_validator

from ..template import JsonReply, Message, Prompt

Need = Literal["how_to", "troubleshooting", "can_i", "code", "information"]
Sections = Iterable[tuple[str, Sequence[str]]]  # titles and lines


class _Draft(JsonReply):
    @model_validator(mode="before")
    @classmethod
    def _refusal_needs_no_other_field(cls, reply: Any) -> Any:
        """Defaults would do this too, but a provider's strict mode wants every field to be required."""
        if not isinstance(reply, dict) or reply.get("message", "") is not None:
            return reply
        blank: dict[str, Any] = dict.fromkeys(("answer", "condition", "link", "missing", "name", "question"), "")
        blank["lines"] = []
        return blank | {"first": blank, "second": blank, "message": None, "type": "information"}


class Answered(_Draft):
    lines: list[int]
    answer: str
    message: str | None  # None where the sections do not suit the task
    type: Need


class AnsweredForACase(_Draft):
    lines: list[int]
    condition: str  # copied from the lines
    answer: str
    message: str | None
    type: Need


class Side(JsonReply):
    name: str
    lines: list[int]
    answer: str


class Hop(JsonReply):
    lines: list[int]
    answer: str
    question: str


class Compared(_Draft):
    first: Side
    second: Side
    message: str | None
    type: Need


class AnsweredInSteps(_Draft):
    first: Hop
    second: Hop
    link: str  # what joins the two, as a plan for the message
    message: str | None
    type: Need


class Unanswered(_Draft):
    missing: str  # what the documents lack, which is also searched for
    message: str | None
    type: Need


Written = Answered | AnsweredForACase | Compared | AnsweredInSteps | Unanswered


@cache
def texts(name: Literal["tasks", "notes", "question_checks"]) -> dict[str, Any]:
    return tomllib.loads((files(__package__) / f"{name}.toml").read_text(encoding="utf-8"))


def numbered(sections: Sections) -> list[dict[str, Any]]:
    """Titles and lines, as the prompt takes them. The numbers run on from one section to the next."""
    numbers = count(1)
    return [{"title": title, "lines": [(next(numbers), line) for line in lines]} for title, lines in sections]


@cache
def writing_prompt(reply: type[Written]) -> Prompt[Written]:
    return Prompt("write/question", reply)


def writing_messages(
    kind: str, sections: Sections, notes: Mapping[str, Any], manner: Sequence[str] = ()
) -> list[Message]:
    """The instructions, each worked example as an exchange, and then the sections to write from."""
    system, request = _turns(kind, sections, notes, manner)
    return [system, *_worked_examples(kind), request]


@cache
def _worked_examples(kind: str) -> tuple[Message, ...]:
    exchanges: list[Message] = []
    for example in texts("tasks")[kind]["examples"]:
        _, asked = _turns(kind, example.get("sections", {}).items(), example)
        exchanges += [asked, {"role": "assistant", "content": json.dumps(example["reply"], ensure_ascii=False)}]
    return tuple(exchanges)


def _turns(kind: str, sections: Sections, notes: Mapping[str, Any], manner: Sequence[str] = ()) -> list[Message]:
    """The system turn and the user's."""
    shown = [
        note[notes[name]] if isinstance(note, dict) else note.format(notes[name])
        for name, note in texts("notes").items()
        if name in notes
    ]
    task = texts("tasks")[kind]["task"]
    return writing_prompt(Answered).messages(
        kind=kind, task=task, manner=manner, sections=numbered(sections), notes=shown
    )
