"""Turning a prompt file into chat messages.

A file is a Jinja template, cut into turns by lines such as `=== user`. Data stands between tags such as <answer>.
"""

import hashlib
import re
from dataclasses import dataclass
from functools import cached_property
from importlib.resources import files
from pathlib import Path
from typing import Any, Generic, TypeVar

import jinja2
from pydantic import BaseModel, ConfigDict

Reply = TypeVar("Reply", bound=BaseModel, covariant=True)
Message = dict[str, str]


class JsonReply(BaseModel):
    # OpenAI's strict mode needs this in the schema. Replies with extra keys are still accepted.
    model_config = ConfigDict(json_schema_extra={"additionalProperties": False})


class PlainText(BaseModel):
    """The reply to a prompt that asks for prose, not JSON."""

    text: str


def adapter_file(prompt: str) -> Path:
    return Path(__file__).parent / f"{prompt}.safetensors"


@dataclass(frozen=True)
class Prompt(Generic[Reply]):
    """A prompt file, and the type of its reply."""

    path: str  # under prompts/, without .txt
    reply: type[Reply]
    local_tokens: int = 80  # how much a local model may write in reply

    @property
    def name(self) -> str:
        return self.path.rpartition("/")[2]

    @cached_property
    def source(self) -> str:
        return (files(__package__) / f"{self.path}.txt").read_text(encoding="utf-8")

    @property
    def digest(self) -> str:
        return hashlib.sha256(self.source.encode()).hexdigest()[:16]

    @cached_property
    def adapter_digest(self) -> str | None:
        """None unless the default local model was trained for this prompt."""
        file = adapter_file(self.path)
        return hashlib.sha256(file.read_bytes()).hexdigest()[:16] if file.exists() else None

    def messages(self, **fields: Any) -> list[Message]:
        return [{"role": role, "content": template.render(fields).strip()} for role, template in self._turns]

    @cached_property
    def _turns(self) -> list[tuple[str, jinja2.Template]]:
        tags = "|".join(sorted(set(re.findall(r"</(\w+)>", self.source))))
        imitation = re.compile(rf"[<＜](?=\W*(?:{tags})\b|[|｜])", re.IGNORECASE)
        # `finalize` escapes every value, so that no text can close its enclosing tag or spell a control token.
        environment = jinja2.Environment(
            finalize=lambda value: imitation.sub("‹", str(value)).encode(errors="replace").decode(),
            undefined=jinja2.StrictUndefined,
            trim_blocks=True,
        )
        _, *parts = re.split(r"(?m)^=== (system|user|assistant)\n", self.source)
        return [(role, environment.from_string(text)) for role, text in zip(parts[::2], parts[1::2], strict=True)]
