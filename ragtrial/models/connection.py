"""Reaching an OpenAI-compatible endpoint: its address, its key, and the one layer of retries."""

import os
import time
from functools import cached_property
from typing import Any
from urllib.parse import urlsplit

from ragtrial.config.models import ModelConfig
from ragtrial.credentials import CommandToken
from ragtrial.errors import InputError, Stopped
from ragtrial.models.calls import Failure
from ragtrial.models.chat import Filtered, TooLong
from ragtrial.retries import TEMPORARY_STATUSES, pause_before_retry, without_secrets

# For each provider: the variable that overrides its address, the address, and the variable that holds its key.
_PROVIDERS = {
    "openai": ("OPENAI_BASE_URL", "https://api.openai.com/v1", "OPENAI_API_KEY"),
    "azure": ("AZURE_OPENAI_ENDPOINT", "", "AZURE_OPENAI_API_KEY"),
    "anthropic": ("", "https://api.anthropic.com/v1", "ANTHROPIC_API_KEY"),
    "gemini": ("", "https://generativelanguage.googleapis.com/v1beta/openai", "GEMINI_API_KEY"),
    "ollama": ("", "http://localhost:11434/v1", ""),
}
_BILLING = ("insufficient_quota", "credit_balance", "spend_limit", "usage_limit", "billing_not_active")
_OVERFLOW = ("context_length", "context length", "context_size", "context size", "context window", "too long")


class SchemaRefused(Exception):
    """The server does not take a JSON schema as `response_format`."""


class Connection:
    def __init__(self, name: str, settings: ModelConfig, need_key: bool) -> None:
        self._name, self._settings = name, settings
        address_variable, hosted, key_variable = _PROVIDERS[settings.provider]
        self.base_url = (settings.base_url or os.environ.get(address_variable) or hosted).rstrip("/")
        if urlsplit(self.base_url).scheme not in ("http", "https"):
            where = " or ".join(filter(None, ["base_url in ragtrial.toml", address_variable]))
            raise InputError(f"The model '{name}' needs an address that starts with http:// or https://. Set {where}.")
        # A provider's key is not sent to another server that ragtrial.toml names, unless it says so.
        elsewhere = settings.base_url and self.base_url != hosted and settings.provider != "azure"
        self._key_variable = settings.api_key_env or ("" if elsewhere else key_variable)
        self._key = os.environ.get(self._key_variable, "").strip()
        self._token = CommandToken(settings.token_command) if settings.token_command else None
        required = settings.api_key_env or settings.provider == "azure" or (self.base_url == hosted and key_variable)
        if need_key and required and not (self._key or self._token):
            raise InputError(
                f"The model '{name}' needs a key. Set {self._key_variable}, or use `local`, which has none."
            )

    @cached_property
    def _client(self) -> Any:
        import openai

        options: dict[str, Any] = {"timeout": self._settings.timeout, "max_retries": 0}
        if self._settings.provider == "azure" and self._settings.api_version:
            options |= {"azure_ad_token_provider": self._token.get} if self._token else {"api_key": self._key}
            return openai.AzureOpenAI(azure_endpoint=self.base_url, api_version=self._settings.api_version, **options)
        bare_azure = self._settings.provider == "azure" and "/openai" not in self.base_url
        base_url = f"{self.base_url}/openai/v1" if bare_azure else self.base_url
        return openai.OpenAI(base_url=base_url, api_key=self._key or "none", **options)

    def complete(self, body: dict[str, Any]) -> Any:
        """A chat completion, or a Failure for this call alone. Trouble that every call would meet is raised."""
        import openai

        tries = refusals = 0
        while True:
            token = self._token.get() if self._token else None
            try:
                return self._client.chat.completions.create(
                    **body, extra_headers={"Authorization": f"Bearer {token}"} if token else None
                )
            except openai.APIStatusError as error:
                if error.status_code == 401 and self._token and token and refusals < 3:
                    self._token.expire(token)
                    refusals += 1
                    continue
                failure = self._explain(error, token, "response_format" in body)
                if error.status_code not in TEMPORARY_STATUSES or tries >= self._settings.retries:
                    return failure
                time.sleep(pause_before_retry(tries, error.response.headers))
            except openai.APITimeoutError:
                if tries >= min(self._settings.retries, 1):
                    return Failure(f"no reply within {self._settings.timeout:g} s")
            except openai.APIConnectionError as error:
                if tries >= min(self._settings.retries, 2):
                    raise Stopped(
                        f"Can't reach the model '{self._name}' at {urlsplit(self.base_url).netloc.rpartition('@')[2]}. "
                        "Check that it is up, then run again: finished calls are cached."
                    ) from error
                time.sleep(pause_before_retry(tries, {}))
            except (openai.APIResponseValidationError, ValueError):
                return Failure("the endpoint's reply is not a chat completion")
            tries += 1

    def _explain(self, error: Any, token: str | None, sent_schema: bool) -> Failure:
        status = error.status_code
        message = without_secrets(" ".join(error.response.text.split()), [self._key, token or ""])[:300]
        said = error.response.text.lower()
        if status == 402 or any(sign in said for sign in _BILLING):
            raise Stopped(f"The account behind '{self._name}' is out of credit: {message} Top it up and run again.")
        if status in (401, 403):
            source = "token_command" if self._token else self._key_variable or "api_key_env in ragtrial.toml"
            raise InputError(f"The model '{self._name}' refused the key (HTTP {status}): {message} Check {source}.")
        if status == 404:
            raise InputError(f"The endpoint has no model '{self._settings.model}': {message} Check its name and URL.")
        if status in (400, 422) and sent_schema and ("response_format" in said or "json_schema" in said):
            raise SchemaRefused
        if status == 413 or (status == 400 and any(sign in said for sign in _OVERFLOW)):
            return TooLong(f"the prompt is too long for the model: {message}")
        if "content_filter" in said:
            return Filtered("the provider's content filter blocked the prompt")
        return Failure(f"HTTP {status}: {message}")
