"""Splitting an endpoint's URL, in any form that people paste, into the parts that the SDK takes."""

import re
from dataclasses import dataclass
from urllib.parse import parse_qsl, unquote, urlsplit

from ragtrial.config.models import ModelConfig
from ragtrial.errors import InputError

_ROUTE = re.compile(r"/(?:chat/completions|responses)$")
_AZURE_PATH = re.compile(r"/openai(?:(?P<v1>/v1)|/deployments(?:/(?P<deployment>[^/]+))?)?$")


@dataclass(frozen=True)
class Address:
    url: str
    query: dict[str, str]  # sent with every request
    azure_version: str | None = None  # if set, `url` is the resource, and the SDK adds the deployment's path


def is_url(url: str) -> bool:
    try:
        parts = urlsplit(url)
        return parts.scheme in ("http", "https") and bool(parts.hostname) and parts.port != 0
    except ValueError:
        return False


def is_openai(address: Address) -> bool:
    """Whether it is OpenAI's own API, in any region."""
    return f".{urlsplit(address.url).hostname}".endswith(".api.openai.com")


def address_of(url: str, settings: ModelConfig) -> Address:
    parts = urlsplit(url)
    origin, path = f"{parts.scheme}://{parts.netloc}", _ROUTE.sub("", parts.path.rstrip("/"))
    query = dict(parse_qsl(parts.query))
    if settings.provider != "azure":
        return Address(origin + path, query)
    pasted_version = query.pop("api-version", None)
    version = settings.api_version or pasted_version
    if known := _AZURE_PATH.search(path):
        path = path[: known.start()]
        if (deployment := unquote(known["deployment"] or settings.model)) != settings.model:
            raise InputError(
                f"The Azure address names the deployment '{deployment}', but the model is '{settings.model}'. "
                f"Give azure:{deployment}, or end the address before /openai."
            )
        if known["v1"]:  # this API has no dated versions
            version = None
    elif "/openai" in path and not version:  # a gateway's own path
        return Address(origin + path, query)
    return Address(origin + path, query, version) if version else Address(f"{origin}{path}/openai/v1", query)
