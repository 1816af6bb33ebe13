"""Turning an HTTP response into a reply or a typed failure. Servers differ, so any field may be missing."""

import json
import re
from collections.abc import Collection
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, Literal

from ragtrial.io.retry import TEMPORARY_STATUSES
from ragtrial.models.calls import Failure
from ragtrial.models.chat import Filtered, TooLong

TOKEN_CAPS = ("max_completion_tokens", "max_tokens")
# The parameters that a call can do without, and the words by which errors name them.
_OPTIONAL = {
    "temperature": "temperature",
    "response_format": "response.format|json.schema|structured.output|grammar|guided.decoding",
    **{name: name for name in TOKEN_CAPS},
}
_NO_CREDIT = (
    "insufficient_quota|credit.balance|credits are depleted|spend.limit|usage_limit|specified (workspace )?api usage "
    "limits|billing_(not_active|hard_limit)|budget.(has been )?exceeded"
)
_CUT_OFF = "max completion tokens reached|max_tokens or model output limit was reached"
_CUT_OFF_REASON = "the reply was cut off at the token limit; raise max_tokens in ragtrial.toml"
_BAD_KEY = r"api.key.(is.)?(not.valid|invalid|expired)|(invalid|incorrect).api.key|valid api key"
_NO_MODEL = r"model_not_found|(invalid|unknown|not a valid|no such) model|model\W+\S+\s+(does not exist|not found)"
_OVERFLOW = "context.(length|size|window)|(?<!took )too long|request too large|exceeds the maximum number of tokens"
_FILTER = "content.(filter|policy|management)|moderation|invalid_prompt"
_TOO_LARGE = "too large|at most|less than|greater than|exceeds|maximum (allowed|value)"


@dataclass(frozen=True)
class Unavailable(Failure):
    """The same call may work a little later."""

    cause: Literal["busy", "error", "timeout", "unreachable"] = "error"
    wait: float | None = None  # seconds, as the server asks


@dataclass(frozen=True)
class Rejected(Failure):
    """An HTTP error that a retry won't fix."""


@dataclass(frozen=True)
class Unsupported(Rejected):
    """The server refuses a parameter that the request can do without."""

    parameter: str


@dataclass(frozen=True)
class QueueFull(Rejected):
    """The account may not queue a batch of this size."""


@dataclass(frozen=True)
class Fatal(Failure):
    """A failure that would affect every call: no credit, a bad key or an unknown model."""

    cause: Literal["credit", "key", "model"]


@dataclass(frozen=True)
class CutOff(Failure):
    """The reply reached a token limit."""


@dataclass(frozen=True)
class CallResult:
    """One attempt's reply text or failure, and what it was billed."""

    result: str | Failure
    billed: Literal["yes", "no", "perhaps"] = "no"
    input_tokens: int | None = None  # as the server counts them
    output_tokens: int | None = None
    model: str | None = None  # the model that answered, as the reply names it


def read_response(status: int, body: Any, sent: Collection[str] = _OPTIONAL.keys()) -> CallResult:
    """Interpret a response. `body` is its JSON value, or else its text. `sent` names the request's parameters."""
    if status != 200:
        return _failed(status, body, sent)
    tokens_in, tokens_out, total = (_count(body, f"{kind}_tokens") for kind in ("prompt", "completion", "total"))
    if tokens_in and total:  # some servers count reasoning in the total alone
        tokens_out = max(tokens_out or 0, total - tokens_in)
    if isinstance(_at(body, "choices", 0, "message"), dict) or _at(body, "choices", 0, "finish_reason"):
        model = body["model"] if isinstance(body.get("model"), str) else ""
        return CallResult(_text(body["choices"][0]), "yes", tokens_in, tokens_out, model.strip() or None)
    # Gateways send the upstream's error with status 200.
    if isinstance(code := _at(body, "error", "code"), int) and code >= 400:
        return _failed(code, body, sent)
    problem = Unavailable(f"the endpoint's reply holds no message: {_message(body)}")
    return CallResult(problem, "yes" if tokens_in else "perhaps", tokens_in, tokens_out)


def _text(choice: dict[str, Any]) -> str | Failure:
    content, refusal, ending = _at(choice, "message", "content"), _at(choice, "message", "refusal"), "finish_reason"
    if isinstance(content, list):  # a list of parts, of which only the text is the reply
        content = "".join(str(_at(part, "text") or "") for part in content if _at(part, "type") == "text")
    if choice.get(ending) == "length":
        return CutOff(_CUT_OFF_REASON)
    if refusal or str(choice.get(ending)).startswith("content_filter"):
        return Filtered(f"the model declined: {refusal or 'content filter'}")
    if choice.get(ending) == "error":
        return Unavailable("the model failed part-way through its reply")
    return content if isinstance(content, str) else ""


def _failed(status: int, body: Any, sent: Collection[str]) -> CallResult:
    """Interpret an error response.

    Groq, and at times OpenAI, send a 400 for a billed reply that is cut off or invalid.
    """
    if status == 400:
        written = _at(_error_in(body), "failed_generation")
        if re.search(_CUT_OFF, f"{_message(body)} {written}", re.IGNORECASE):
            return CallResult(CutOff(_CUT_OFF_REASON), "yes")
        if isinstance(written, str):
            return CallResult(written, "yes")
    return CallResult(_error(status, body, sent), "perhaps" if status in (408, 504, 524) else "no")


def _error(status: int, body: Any, sent: Collection[str]) -> Failure:
    message = _message(body)
    error = _error_in(body)
    # Search only the error's own fields: some servers repeat the request, with the user's text, in the body.
    said = " ".join([*(str(_at(error, key) or "") for key in ("param", "code", "type")), message]).lower()
    reason = f"HTTP {status}: {message}"
    # OpenRouter sends this 402 while our running calls have reserved all of the credit, so it is temporary.
    if _at(error, "metadata", "reason") == "in_flight_budget_exhausted":
        return Unavailable(reason, "busy")
    if _at(error, "code") == "token_limit_exceeded" and not sent:  # about a batch, which has no parameters
        return QueueFull(reason)
    if status == 402 or re.search(_NO_CREDIT, said):
        return Fatal(reason, "credit")
    if status in (400, 403, 422) and re.search(_FILTER, said):
        return Filtered("the provider's content filter blocked the prompt")
    if status in (401, 403) or (status == 400 and re.search(_BAD_KEY, said)):
        return Fatal(reason, "key")
    if status in (404, 405) or (status in (400, 422) and re.search(_NO_MODEL, said)):
        return Fatal(reason, "model")
    if status == 413 or (status in (400, 422, 429, 500) and re.search(_OVERFLOW, said)):
        return TooLong(f"the prompt is too long for the model: {message}")
    if status in (400, 422, 500, 501):
        # Blame the first parameter that the error names. A later one may be its suggested replacement.
        named = [(found.start(), name) for name in _OPTIONAL if (found := re.search(_OPTIONAL[name], said))]
        if faulty := min((entry for entry in named if entry[1] in sent), default=None):
            about_size = faulty[1] in TOKEN_CAPS and re.search(_TOO_LARGE, said)
            return Rejected(reason) if about_size else Unsupported(reason, faulty[1])
    if status in TEMPORARY_STATUSES or status > 501:
        return Unavailable(reason, "busy" if status in (409, 429, 503, 529) else "error", _retry_delay(error))
    return Rejected(reason)


def _error_in(body: Any) -> Any:
    error = _at(body, "error") or _at(body, 0, "error") or _at(body, "detail") or body
    if not (upstream := _at(error, "metadata", "raw")):
        return error
    # OpenRouter says only "Provider returned error", and passes on the provider's own reply as text.
    with suppress(TypeError, ValueError, RecursionError):
        upstream = json.loads(upstream)
    return _error_in(upstream)


def _retry_delay(error: Any) -> float | None:
    """Gemini gives the seconds to wait in the body, as "22s", rounded down."""
    details = _at(error, "details")
    for detail in details if isinstance(details, list) else ():
        if delay := re.fullmatch(r"(\d+)(\.\d+)?s", str(_at(detail, "retryDelay"))):
            return float(delay[0][:-1]) + (not delay[2])
    return None


def _message(body: Any) -> str:
    error = _error_in(body)
    if isinstance(_at(error, 0, "loc"), list):  # FastAPI's list of invalid fields
        error = "; ".join(f"{_at(entry, 'loc')}: {_at(entry, 'msg')}" for entry in error)
    message = _at(error, "message") or error
    return " ".join((message if isinstance(message, str) else json.dumps(message)).split())


def _count(body: Any, name: str) -> int | None:
    count = _at(body, "usage", name)
    return count if type(count) is int and count > 0 else None


def _at(value: Any, *path: str | int) -> Any:
    """The value at a path in parsed JSON, or None."""
    for step in path:
        if isinstance(value, dict):
            value = value.get(step)
        else:
            value = value[step] if isinstance(value, list) and isinstance(step, int) and step < len(value) else None
    return value
