"""Reaching an OpenAI-compatible endpoint: its address, its key, and one attempt at a call."""

import json
import logging
import os
import threading
import time
import weakref
from collections.abc import Callable
from contextlib import closing
from dataclasses import replace
from functools import cache
from pathlib import PureWindowsPath
from typing import Any, TypeVar
from urllib.parse import urlsplit

from ragtrial.config.models import ModelConfig
from ragtrial.errors import InputError, RagtrialError, Stopped
from ragtrial.io import limits
from ragtrial.io.files import digest
from ragtrial.io.paths import is_local_path, without_paths
from ragtrial.io.retry import asked_pause
from ragtrial.io.token_command import CommandToken
from ragtrial.models.calls import Failure
from ragtrial.models.endpoint.address import address_of, is_openai, is_url
from ragtrial.models.endpoint.responses import CallResult, Fatal, Rejected, Unavailable, read_response
from ragtrial.secrets import login_of, mask_log, mask_message, remember, secrets_in_url
from ragtrial.text.display import printable

Result = TypeVar("Result")
# For each provider: the variable that overrides its address, the address, and the variable that holds its key.
_PROVIDERS = {
    "openai": ("OPENAI_BASE_URL", "https://api.openai.com/v1", "OPENAI_API_KEY"),
    "azure": ("AZURE_OPENAI_ENDPOINT", "", "AZURE_OPENAI_API_KEY"),
    "anthropic": ("", "https://api.anthropic.com/v1", "ANTHROPIC_API_KEY"),
    "gemini": ("", "https://generativelanguage.googleapis.com/v1beta/openai", "GEMINI_API_KEY"),
    "ollama": ("", "http://localhost:11434/v1", ""),
}
_ACCOUNT_HEADERS = ("OpenAI-Organization", "OpenAI-Project")  # from OPENAI_ORG_ID and OPENAI_PROJECT_ID
_CONNECT_SECONDS = 5
_LONGEST_REASON = 360
_TOKEN_RENEWALS = 3


class Connection:
    def __init__(self, name: str, settings: ModelConfig, need_key: bool) -> None:
        self._name, self._settings = name, settings
        address_variable, hosted, key_variable = _PROVIDERS[settings.provider]
        self.base_url = (settings.base_url or os.environ.get(address_variable) or hosted).strip().rstrip("/")
        if not is_url(self.base_url):
            where = " or ".join(filter(None, ["base_url in ragtrial.toml", address_variable]))
            raise InputError(f"The model '{name}' needs an address such as http://127.0.0.1:8080/v1. Set {where}.")
        self._address = address_of(self.base_url, settings)
        self.host = urlsplit(self.base_url).netloc.rpartition("@")[2]
        # A provider's key is not sent to another server that ragtrial.toml names, unless `api_key_env` asks for it.
        elsewhere = settings.base_url and self._address.url != hosted and settings.provider != "azure"
        self._key_variable = settings.api_key_env or ("" if elsewhere else key_variable)
        self._key = os.environ.get(self._key_variable, "").strip()
        self._token = CommandToken(settings.token_command) if settings.token_command else None
        is_hosted = self._address.url == hosted
        required = settings.api_key_env or settings.provider == "azure" or (is_hosted and key_variable)
        if need_key and required and not (self._key or self._token):
            raise InputError(
                f"The model '{name}' needs a key. Set {self._key_variable}, or use `local`, which has none."
            )
        if not (self._key.isascii() and self._key.isprintable()):
            raise InputError(f"{self._key_variable} holds a line break or a letter that no key has. Set it again.")
        # The SDK sends these headers to every host, so those meant for OpenAI are withheld from other servers.
        lines = (line.partition(":") for line in os.environ.get("OPENAI_CUSTOM_HEADERS", "").splitlines())
        headers = {header.strip(): value.strip() for header, _, value in lines if value.strip()}
        self._withheld = [] if self._key_variable == "OPENAI_API_KEY" else [*headers]
        if not is_openai(self._address):
            self._withheld += [name for name in _ACCOUNT_HEADERS if name not in headers]
        words = (word for value in headers.values() for word in value.split())
        self._secrets = [*secrets_in_url(self.base_url), *(each for each in (self._key, *words) if len(each) >= 6)]
        remember(self._key, *login_of(self.base_url))
        for logger in ("httpx2", "openai._base_client"):  # a Python target may turn logging on
            logging.getLogger(logger).addFilter(mask_log)
        self._client: Any = None
        self._lock = threading.Lock()

    def complete(self, body: dict[str, Any]) -> CallResult:
        """Make one attempt at a chat completion.

        Raises for a failure that would affect every call, such as a bad key.
        """

        def post(client: Any) -> CallResult:
            import httpx2

            deadline, received = time.monotonic() + self._settings.timeout, bytearray()
            # Post directly: `chat.completions` is slow to import, and slow to transform each request.
            options = {"security": {"bearer_auth": True}}  # authenticate with the API key, never OPENAI_ADMIN_KEY
            response = client.post(
                "/chat/completions", body=body, options=options, cast_to=httpx2.Response, stream=True
            )
            with closing(response):
                for chunk in response.iter_bytes():
                    received += chunk
                    if len(received) > limits.REPLY_BYTES:
                        return CallResult(
                            Rejected(f"the reply is over {limits.REPLY_BYTES // limits.MB} MB"), "perhaps"
                        )
                    if time.monotonic() > deadline:  # a reply that never ends
                        raise TimeoutError
            return read_response(200, _decoded(bytes(received)), body.keys())

        outcome = self._attempt(post, body, retries=0)
        if isinstance(outcome.result, Fatal):
            raise self._explained(outcome.result)
        return self.masked(outcome)

    def call(self, request: Callable[[Any], Result], repeatable: bool = True) -> Result | Failure:
        """Call another part of the API with the SDK's client. A missing route gives a Fatal with the cause `model`."""
        result = self._attempt(request, {}, self._settings.retries if repeatable else 0)
        if not isinstance(result, CallResult):
            return result
        if isinstance(result.result, Fatal) and result.result.cause != "model":
            raise self._explained(result.result)
        failure = self.masked(result).result
        return failure if isinstance(failure, Failure) else Failure(failure)

    def masked(self, outcome: CallResult) -> CallResult:
        """The result without secrets or local paths. Servers echo keys in errors, which are printed and stored."""
        if model := outcome.model:
            # llama.cpp and vLLM name a model by its path. A hash keeps two folders' files apart without showing them.
            if is_local_path(model) or model.startswith("/"):
                model = f"{PureWindowsPath(model).name}#{digest(model, 6)}"  # it splits at / and at \
            outcome = replace(outcome, model=printable(self.mask(model)))
        if not isinstance(outcome.result, Failure):
            return outcome
        return replace(outcome, result=replace(outcome.result, reason=self.mask(outcome.result.reason)))

    def mask(self, text: str) -> str:
        return without_paths(mask_message(text, list(self._secrets)))[:_LONGEST_REASON]

    def _attempt(self, request: Callable[[Any], Result], body: dict[str, Any], retries: int) -> Result | CallResult:
        """Run a request, and turn SDK exceptions into results. A traceback could show a key that the server echoed."""
        import httpx2
        import openai

        renewals = 0
        while True:
            token = self._token.get() if self._token else None
            try:
                return request(self._connected(token, retries))
            except openai.APIStatusError as error:
                if error.status_code == 401 and self._token and token and renewals < _TOKEN_RENEWALS:
                    self._token.expire(token)
                    renewals += 1
                    continue
                outcome = read_response(error.status_code, _decoded(error.response.content), body.keys())
                wait = asked_pause(error.response.headers)
                if isinstance(outcome.result, Unavailable) and wait is not None:
                    return replace(outcome, result=replace(outcome.result, wait=wait))
                return outcome
            except (openai.APIConnectionError, httpx2.RequestError, TimeoutError) as error:
                cause = error.__cause__ if isinstance(error, openai.APIConnectionError) else error
                if isinstance(cause, httpx2.ConnectError | httpx2.ConnectTimeout | httpx2.ProxyError):
                    return CallResult(Unavailable(str(cause) or "no connection", "unreachable"))
                if isinstance(cause, httpx2.TimeoutException | TimeoutError):
                    return CallResult(
                        Unavailable(f"no reply within {self._settings.timeout:g} s", "timeout"), "perhaps"
                    )
                return CallResult(Unavailable(f"the connection broke: {cause}"), "perhaps")

    def _connected(self, token: str | None, retries: int) -> Any:
        with self._lock:
            self._client = self._client or self._new_client()
            if token and token not in self._secrets:
                self._secrets.append(token)
        if not (token or retries):
            return self._client
        headers = {"Authorization": f"Bearer {token}"} if token else None
        return self._client.with_options(max_retries=retries, default_headers=headers)

    def _new_client(self) -> Any:
        import openai

        settings, address = self._settings, self._address
        transport = openai.DefaultHttpxClient(
            verify=_ssl_context(*map(os.environ.get, ("SSL_CERT_FILE", "SSL_CERT_DIR")))
        )
        weakref.finalize(self, transport.close)
        options: dict[str, Any] = {
            "http_client": transport,
            "timeout": openai.Timeout(settings.timeout, connect=min(settings.timeout, _CONNECT_SECONDS)),
            "max_retries": 0,
            "default_headers": dict.fromkeys(self._withheld, openai.omit),
            "default_query": address.query,
        }
        if address.azure_version:
            options |= {"azure_ad_token_provider": self._token.get} if self._token else {"api_key": self._key}
            return openai.AzureOpenAI(azure_endpoint=address.url, api_version=address.azure_version, **options)
        return openai.OpenAI(base_url=address.url, api_key=self._key or "none", **options)

    def _explained(self, problem: Fatal) -> RagtrialError:
        said = self.mask(problem.reason)
        if problem.cause == "credit":
            return Stopped(
                f"The account behind '{self._name}' is out of credit ({said}). "
                "Top it up or raise its limit, and run again."
            )
        if problem.cause == "key":
            source = "token_command" if self._token else self._key_variable or "api_key_env in ragtrial.toml"
            return InputError(f"The model '{self._name}' refused the key ({said}). Check {source}.")
        return InputError(f"{self.host} has no model '{self._settings.model}' ({said}). Check its name and the URL.")


@cache
def _ssl_context(*settings: str | None) -> Any:
    """The SSL context, cached by the certificate variables' values, since loading it takes 50 ms."""
    import httpx2

    try:
        return httpx2.create_ssl_context()
    except OSError as error:
        raise InputError(f"Can't load the trusted certificates: {error}. Check SSL_CERT_FILE.") from error


def _decoded(content: bytes) -> Any:
    text = content.decode("utf-8-sig", errors="replace")
    try:
        return json.loads(text)
    except (ValueError, RecursionError):
        return text
