"""What the reader of a format hands back."""

from dataclasses import dataclass, field


class Unreadable(Exception):
    """A file gave no text. The message says why and what to do, and leaves naming the file to the caller."""


@dataclass(frozen=True)
class Content:
    text: str
    title: str = ""
    url: str | None = None
    page_starts: list[int] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
