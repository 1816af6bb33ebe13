"""What an exact check reports."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Mismatch:
    words: str  # the answer's words that don't match
    reason: str
    passage: int | None = None  # the passage that says otherwise, if one does
    quote: str | None = None
