"""Recognising keys, tokens and passwords, and masking them.

In a message, such as an error, anything that may be a secret is masked. In content that is scored, such as an
answer or a source's URL, only what is surely a secret is masked, so that scores don't change.
"""

import json
import logging
import os
import re
from base64 import b64encode
from collections.abc import Iterable, Iterator, Mapping
from functools import lru_cache
from hashlib import sha256
from html import escape
from urllib.parse import quote, quote_plus, unquote

from ragtrial.text.words import Span

MASK = "***"

# Keys and tokens, recognised by the prefixes that their issuers give them.
_KEYS = re.compile(
    r"(?<![A-Za-z0-9])(?:"
    r"-----BEGIN [A-Z ]{0,30}PRIVATE KEY(?: BLOCK)?-----"
    r"|(?:AKIA|ASIA)[0-9A-Z]{16}"  # AWS
    r"|gh[pousr]_[A-Za-z0-9]{30,}|github_pat_\w{30,}|glpat-[\w-]{20,}"
    r"|sk-(?=[\w-]{0,200}?[A-Za-z0-9]{16})[\w-]{20,}"  # OpenAI, Anthropic
    r"|(?:hf|npm|gsk)_[A-Za-z0-9]{30,}|pypi-[\w-]{50,}"
    r"|[sr]k_(?:live|test)_[A-Za-z0-9]{16,}|whsec_[A-Za-z0-9]{24,}"  # Stripe
    r"|xox[abeprs]-[\w-]{10,}|hooks\.slack\.com/services/[\w/]{20,}"
    r"|AIza[\w-]{35}|ya29\.[\w-]{30,}"  # Google
    r"|SG\.[\w-]{20,}\.[\w-]{20,}"  # SendGrid
    r"|eyJ[\w-]{8,2000}\.eyJ[\w-]{8,}\.[\w-]{8,}"  # a signed JSON Web Token
    r")",
    re.ASCII,
)
_NAMED = re.compile(
    r"(?i)(?:(?:passw(?:or)?[dt]|passphrase|pwd|secret|token|(?:api|access|account|private|secret)[ _-]?key)"
    r"[\"'`*]{0,3}(?: ?[:=|]|\s+is:?)|\bbearer|authorization: basic|[?&](?:key|sig)=)"
    r"(?![ \t\"'`]{0,5}\*\*\*)[ \t\"'`*]{0,5}(?P<value>[^\s\"'`,;&|]{6,300})",
)
# Values that documentation writes in place of a secret, such as <password>, $TOKEN or your-key.
_PLACEHOLDER = re.compile(
    r"(?i)^[$<{\[(%]|^[a-z_][\w.]*[(\[](?:$|[a-z_]|.*[)\]])|://|x{4}|\*{3}|\.\.\.|…|your|example|placeholder|redacted|^(?:pass(?:word)?|secret)$"
)
# Names of variables, headers and fields that hold a credential.
_CREDENTIAL_NAME = re.compile(
    r"(?i:key|token|secret|passw(?:or)?d|passphrase|auth|authorization|authentication|cookie|credentials?|jwt|signature"
    r"|(?<![a-z])(?:pw|pass|pat|pin|sig)|(?<!old)(?<=.)pwd)$"
)
# A password that was not percent-encoded may hold an @, so the login ends at the last one before the host.
_LOGIN = re.compile(
    r":\\?/\\?/(?P<user>[^\s/:\"<>\[?#\\]{0,100}):(?P<value>(?!\d+[/?#,;)])[^\s/\"<>\\]{1,300})@(?=[\w\[])"
)
_TOKEN_AS_LOGIN = re.compile(r"://(?P<value>[\w-]{20,300})@")
_VALUE = r"(?:[\w%+/=~-]|\\/)+(?:[.:!$@]+[\w%+/=~-]+)*"
# A pattern that begins with a fixed character is found many times faster than one that begins with a choice.
_PARAMETERS = [
    *(
        re.compile(rf"{start}(?P<name>[\w-]{{3,30}})=(?P<value>{_VALUE})")
        for start in (r"\?", "&(?:amp;)?", "#", r"\\u0026")
    ),
    re.compile(r"%(?:3F|26)(?P<name>[\w-]{3,30})%3D(?P<value>(?:(?!%26)[\w%.~-])+)"),  # in a URL within another
]
_SIGNATURE = re.compile(
    r"(?i)x-(?:amz|goog|oss)-(?:signature|credential|security-token)|(?:aws|oss)accesskeyid|signature|sig|hmac|tempauth"
    r"|(?:access|auth|id|refresh|private)[_-]?token|(?:api|subscription)[_-]?key|client_secret|passw(?:or)?d|pwd|jwt"
)
# URL parameters that hold either a key or a document's name
_PERHAPS_A_KEY = re.compile("(?i)key|token|code|secret|auth")
_remembered: set[str] = set()


def find_secrets(text: str) -> Iterator[Span]:
    """The spans that seem to hold a secret, for a person to check."""
    in_urls = (match.span("value") for match in _in_urls(text) if _is_surely_secret(match))
    yield from sorted({*_issued_keys(text), *in_urls, *_named_values(text)})


def mask_urls(text: str) -> str:
    """Mask the passwords, signatures and keys in a text's URLs. URLs of different documents stay different."""
    return _replaced(text, {match.span("value"): _mark(match) for match in _in_urls(text) if _is_surely_secret(match)})


def mask_message(text: str, known: Iterable[str] = ()) -> str:
    """Mask the `known` values, this process's credentials, and anything that has the form of a secret."""
    text = Secrets([*known, *own_credentials()]).mask(text)
    spans = [*(match.span("value") for match in _in_urls(text)), *_issued_keys(text), *_named_values(text)]
    return _replaced(text, dict.fromkeys(spans, MASK))


def mask_log(record: logging.LogRecord, known: Iterable[str] = ()) -> bool:
    """A logging filter that masks secrets. The HTTP client logs URLs, and at debug level headers too."""
    record.msg, record.args = mask_message(record.getMessage(), known), ()
    return True


class Secrets:
    """Masks known values in every encoding in which a server may echo them."""

    def __init__(self, values: Iterable[str]) -> None:
        self.spellings = _spellings(frozenset(filter(None, values)))

    def mask(self, text: str) -> str:
        for spelling in self.spellings:
            if spelling in text and looks_random(spelling):
                text = text.replace(spelling, MASK)
            elif spelling in text:  # an ordinary word or number is masked only where it stands alone
                text = re.sub(rf"(?:(?<![^\W_])|(?<=%\w\w)|(?<=\\[nt])){re.escape(spelling)}(?![^\W_])", MASK, text)
        return text


def remember(*values: str) -> None:
    """Register credentials, so that every later message and traceback masks them."""
    _remembered.update(filter(looks_random, values))


def own_credentials() -> list[str]:
    """The registered credentials and the environment's keys, except dummy keys that are words, such as `ollama`."""
    return [*_remembered.copy(), *_credentials_in(tuple(os.environ.items()))]


def environment_keys() -> list[str]:
    """All of the environment's keys, plain words included. For masking the user's exceptions, not our messages."""
    return [value for name, value in os.environ.items() if is_credential_name(name) and len(value) >= 6]


def is_credential_name(name: str) -> bool:
    return bool(_CREDENTIAL_NAME.search(name))


@lru_cache(maxsize=4096)
def looks_random(value: str) -> bool:
    """Whether ordinary text is unlikely to hold this value by chance."""
    if len(value) < 8 or re.search(r"\s", value):
        return False
    mixed = any(re.search(r"\d", run) and not run.isdigit() for run in re.findall(r"[A-Za-z\d]{7,}", value))
    return mixed or len(value) >= 16 or bool(re.search(r"[!#$%^&*+=]", value))


def login_of(url: str) -> list[str]:
    """The password in an address, and the Basic credentials that it is sent as."""
    if not (login := re.search(r"://([^/?#]*)@", url)):
        return []
    user, _, password = map(unquote, login[1].partition(":"))
    return [password or user, b64encode(f"{user}:{password}".encode(errors="replace")).decode()]


def secrets_in_url(url: str) -> list[str]:
    """What may be secret in an address that we call: its login, and the parts after the host that look like keys."""
    after_host = map(unquote, re.split(r"[/?&=]", url.partition("://")[2])[1:])
    return [*login_of(url), *(part for part in after_host if looks_random(part) and re.search(r"\d", part))]


@lru_cache(maxsize=4)
def _credentials_in(environment: tuple[tuple[str, str], ...]) -> list[str]:
    named = [value.strip() for name, value in environment if is_credential_name(name)]
    logins = [part for _, value in environment if _LOGIN.search(value) for part in login_of(value)]
    return [value for value in named + logins if len(value) >= 8 and not re.fullmatch(r"[A-Za-z]{,11}", value)]


@lru_cache(maxsize=64)
def _spellings(values: frozenset[str]) -> list[str]:
    """Every encoding of the values, longest first, so that masking a short one can't leave part of a long one."""
    found = set(values)
    for value in values:
        encoded = {encode(value, safe=safe, errors="replace") for encode in (quote, quote_plus) for safe in ("", "/")}
        in_json = json.dumps(value)[1:-1]
        found |= encoded | {re.sub(r"%\w\w", lambda code: code[0].lower(), each) for each in encoded}
        found |= {in_json, in_json.replace("/", "\\/"), json.dumps(in_json)[1:-1], repr(value)[1:-1], escape(value)}
        found |= {json.dumps(value, ensure_ascii=False)[1:-1]}
        found |= {re.sub("[&<>]", lambda sign: f"\\u{ord(sign[0]):04x}", in_json)}  # as Go writes JSON
    return sorted(found, key=lambda spelling: (-len(spelling), spelling))


def _issued_keys(text: str) -> Iterator[Span]:
    return (match.span() for match in _KEYS.finditer(text) if not re.search(r"(?i)x{8}", match[0]))


def _in_urls(text: str) -> Iterator[re.Match[str]]:
    if "@" in text:
        yield from _LOGIN.finditer(text)
        yield from (match for match in _TOKEN_AS_LOGIN.finditer(text) if re.search(r"\d", match["value"]))
    if "=" in text or "%3D" in text:
        for match in (match for form in _PARAMETERS for match in form.finditer(text)):
            if _SIGNATURE.fullmatch(match["name"]) or _PERHAPS_A_KEY.fullmatch(match["name"]):
                yield match


def _is_surely_secret(match: re.Match[str]) -> bool:
    """Whether a match is a real secret, and not a manual's example such as guest:guest@ or ?api_key=YOUR_KEY."""
    value, parts = match["value"], match.groupdict()
    if _is_placeholder(value) or value == parts.get("user"):
        return False
    if _PERHAPS_A_KEY.fullmatch(parts.get("name", "")):
        return len(value) >= 12 and bool(re.search(r"\d", value)) and looks_random(value)
    return len(value) >= 6 or "user" in parts


def _mark(match: re.Match[str]) -> str:
    """The mask for a URL parameter. If the value may name a document, a hash of it keeps the URLs distinct."""
    may_name_a_document = _PERHAPS_A_KEY.fullmatch(match.groupdict().get("name", ""))
    return MASK + sha256(match["value"].encode()).hexdigest()[:8] if may_name_a_document else MASK


def _named_values(text: str) -> Iterator[Span]:
    for match in _NAMED.finditer(text):
        if _looks_like_password(value := match["value"].rstrip(".:)*")) and not _PLACEHOLDER.search(value):
            yield match.start("value"), match.start("value") + len(value)


def _is_placeholder(value: str) -> bool:
    return len(value) < 32 and bool(_PLACEHOLDER.search(unquote(value)) or re.fullmatch(r"[A-Z]+(?:_[A-Z]+)+", value))


def _replaced(text: str, masks: Mapping[Span, str]) -> str:
    pieces, done = [], 0
    for start, end in sorted(masks):
        if start >= done:
            pieces += [text[done:start], masks[start, end]]
        done = max(done, end)
    return "".join([*pieces, text[done:]])


def _looks_like_password(value: str) -> bool:
    """Whether a value looks like a password, and not like prose: "the password is case-sensitive"."""
    if not value.isascii() or re.fullmatch(r"\d+-[a-z-]+", value):  # "12-character"
        return False
    return len(value) >= 6 and bool(re.search(r"\d|[A-Za-z][!@#$%^+]|(?:[a-z]+[A-Z]+){4}", value))
