"""[models.NAME]: an OpenAI-compatible endpoint."""

import re
from typing import Literal

from pydantic import JsonValue, NonNegativeFloat, NonNegativeInt, PositiveFloat, PositiveInt, field_validator

from ragtrial.config.section import Section

Provider = Literal["openai", "azure", "anthropic", "gemini", "ollama"]
# Request fields that `extra_body` may not set, because cost caps and reply parsing depend on them.
_OURS = {"model", "messages", "response_format", "temperature", "max_tokens", "max_completion_tokens", "n", "stream"}


class ModelConfig(Section):
    model: str
    provider: Provider = "openai"
    base_url: str | None = None
    api_key_env: str | None = None
    token_command: str | list[str] | None = None
    api_version: str | None = None
    timeout: PositiveFloat = 120
    retries: NonNegativeInt = 5
    concurrency: PositiveInt | None = None
    requests_per_minute: PositiveInt | None = None
    tokens_per_minute: PositiveInt | None = None
    context_tokens: PositiveInt | None = None
    max_tokens: PositiveInt | None = None
    max_tokens_parameter: Literal["max_tokens", "max_completion_tokens"] | None = None
    temperature: NonNegativeFloat | None = None
    json_schema: bool = True
    extra_body: dict[str, JsonValue] | None = None
    input_price: NonNegativeFloat | None = None  # per million tokens
    output_price: NonNegativeFloat | None = None

    @field_validator("api_key_env")
    @classmethod
    def _names_a_variable(cls, name: str) -> str:
        """Refuse a key given in place of its variable's name, since error messages quote that name."""
        if not (found := re.fullmatch(r"\$?\{?([A-Za-z_]\w*)\}?", name)) or re.search(r"(?=[a-z])[^\W_]{20}", name):
            raise ValueError("give the name of the variable that holds the key, such as TEAM_API_KEY, not the key")
        return found[1]

    @field_validator("extra_body")
    @classmethod
    def _leaves_ours_alone(cls, body: dict[str, JsonValue] | None) -> dict[str, JsonValue] | None:
        if taken := sorted(_OURS.intersection(body or ())):
            raise ValueError(f"leave out '{taken[0]}', which ragtrial sets itself or from this table's own keys")
        return body
