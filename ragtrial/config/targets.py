"""[targets.NAME]: a system under test."""

import re
from typing import Annotated, Literal, Self

from pydantic import AfterValidator, BeforeValidator, NonNegativeInt, PositiveFloat, PositiveInt, model_validator

from ragtrial.config.section import PathText, Section, Texts, listed


def _compiles(pattern: str) -> str:
    try:
        if re.search(pattern, ""):
            raise ValueError(f"'{pattern}' matches every answer. Give words that only a refusal has")
    except re.error as error:
        raise ValueError(f"'{pattern}' is no regular expression ({error}). Put \\ before ( [ ? and the like") from error
    return pattern


class AllowedWording(Section):
    """The system's built-in facts and its own wordings of a refusal, which judges must not count against it."""

    static_context: Texts = []
    refusals: Annotated[list[Annotated[str, AfterValidator(_compiles)]], BeforeValidator(listed)] = []


class Blocked(Section):
    """How to recognise a guardrail's refusal. Every condition that is given must match."""

    status: int | None = None
    contains: str | None = None

    @model_validator(mode="after")
    def _says_something(self) -> Self:
        if self.status is None and not self.contains:
            raise ValueError("give status, contains, or both")
        return self


class TargetConfig(AllowedWording):
    spec: str | None = None  # in place of a url: anything else that --target takes
    url: str | None = None
    method: Literal["GET", "POST", "PUT", "PATCH"] | None = None
    headers: dict[str, str] = {}
    body: str | None = None
    stream: Literal["sse", "ndjson"] | None = None
    answer_path: str | None = None
    answer_event: str | None = None
    contexts_path: str | None = None
    ids_path: str | None = None
    usage_path: str | None = None
    error_path: str = "$.error"
    done: str | None = None  # the event or data that ends a stream
    blocked: Annotated[list[Blocked], BeforeValidator(listed)] = []
    token_command: str | list[str] | None = None
    replay: bool = True  # before a follow-up, send the earlier user messages with the same {{uuid}}
    timeout: PositiveFloat = 60
    retries: NonNegativeInt = 2
    concurrency: PositiveInt | None = None
    chunks: PathText | None = None  # a file with the full text of each chunk that the system may retrieve

    @model_validator(mode="after")
    def _is_one_kind(self) -> Self:
        if (self.url is None) == (self.spec is None):
            raise ValueError('give either url, or spec (such as "python:module:function")')
        if self.spec and (
            stray := self.model_fields_set - {"spec", "concurrency", "chunks", *AllowedWording.model_fields}
        ):
            raise ValueError(f"{', '.join(sorted(stray))} can be set only with a url")
        return self
