"""What the reader of a format hands back."""

from dataclasses import dataclass, field

EMPTY = "it holds no text."


class Unreadable(Exception):
    """A file gave no text. The message says why and what to do, and leaves naming the file to the caller."""


@dataclass(frozen=True)
class Content:
    text: str  # headings, lists and tables are written as in Markdown
    title: str = ""
    url: str | None = None
    tags: list[str] = field(default_factory=list)
    page_starts: list[int] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    locked: bool = False  # it took a password to open


def first_few(items: list[str] | list[int], shown: int = 10) -> str:
    more = f" and {len(items) - shown:,} more" if len(items) > shown else ""
    return ", ".join(map(str, items[:shown])) + more
