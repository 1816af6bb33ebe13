"""Text for messages."""

import re
from collections.abc import Sequence


def counted(count: int, noun: str) -> str:
    """A count with its noun, such as "1 row" or "1,200 rows"."""
    return f"{count:,} {noun}{'s' * (count != 1)}"


def first_few(items: Sequence[object], shown: int = 10) -> str:
    """List the first items for a message, and count the rest: "a, b and 3 more"."""
    more = f" and {len(items) - shown:,} more" if len(items) > shown else ""
    return ", ".join(map(str, items[:shown])) + more


def printable(text: str) -> str:
    """Escape control characters, so that the text can't move a terminal's cursor or change its colours."""
    return re.sub(
        r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]", lambda m: ascii(m.group())[1:-1], text
    )


def shortened(text: str, length: int) -> str:
    line = " ".join(text.split())
    return line if len(line) <= length else line[: length - 1] + "…"
