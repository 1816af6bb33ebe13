"""Where a text holds a key, a token or a password."""

import re
from collections.abc import Iterator

from ragtrial.text import Span

# Issuers give their keys a prefix so that scanners can find them.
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
_IN_A_URL = re.compile(r"://[^\s/:@]{0,100}:(?P<value>[^\s/@]{3,200})@")
_NAMED = re.compile(
    r"(?i)(?:(?:passw(?:or)?[dt]|passphrase|pwd|secret|token|(?:api|access|account|private|secret)[ _-]?key)"
    r"[\"'`*]{0,3}(?: ?[:=|]|\s+is:?)|\bbearer|authorization: basic|[?&](?:key|sig)=)"
    r"[ \t\"'`*]{0,5}(?P<value>[^\s\"'`,;&|]{6,300})",
)
_PLACEHOLDER = re.compile(
    r"(?i)^[$<{\[(%]|^[a-z_][\w.]*[(\[](?:$|[a-z_]|.*[)\]])|://|x{4}|\*{3}|\.\.\.|…|your|example|placeholder|redacted|^(?:pass(?:word)?|secret)$"
)


def find_secrets(text: str) -> Iterator[Span]:
    yield from (found.span() for found in _KEYS.finditer(text) if not re.search(r"(?i)x{8}", found[0]))
    yield from (found.span("value") for found in _IN_A_URL.finditer(text) if not _PLACEHOLDER.search(found["value"]))
    for found in _NAMED.finditer(text):
        if _looks_made_up(value := found["value"].rstrip(".:)*")) and not _PLACEHOLDER.search(value):
            yield found.start("value"), found.start("value") + len(value)


def _looks_made_up(value: str) -> bool:
    """After "the password is", prose goes on with "required" or "case-sensitive"."""
    if not value.isascii() or re.fullmatch(r"\d+-[a-z-]+", value):  # "12-character"
        return False
    return len(value) >= 6 and bool(re.search(r"\d|[A-Za-z][!@#$%^+]|(?:[a-z]+[A-Z]+){4}", value))
