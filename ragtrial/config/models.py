"""[models.NAME]: an OpenAI-compatible endpoint."""

from typing import Literal

from pydantic import NonNegativeFloat, NonNegativeInt, PositiveFloat, PositiveInt

from ragtrial.config.section import Section

Provider = Literal["openai", "azure", "anthropic", "gemini", "ollama"]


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
    input_price: NonNegativeFloat | None = None  # per million tokens
    output_price: NonNegativeFloat | None = None
