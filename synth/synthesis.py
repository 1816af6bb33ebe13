"""The result of `synthesize`."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from ragtrial.models.budget import Usage
from ragtrial.records import Question

from .changes.updates import Update
from .set_views import SetViews


@dataclass(frozen=True, repr=False)
class Synthesis(SetViews):
    path: Path
    questions: list[Question]
    patterns: Mapping[str, Mapping[str, Any]]  # for each: wanted, written, attempts, rejected (by check), shortfall
    coverage: Mapping[str, int]  # the questions that rest on each document
    warnings: list[str]
    usage: Usage
    update: Update | None = None  # what changed, if the set was grown
    log: Mapping[str, int] = field(default_factory=dict)  # how many of a log's messages were small talk, and so on
    gaps: Sequence[tuple[str, int]] = ()  # real questions that no document answers, with how often each was asked

    @property
    def complete(self) -> bool:
        if self.update:
            return self.update.complete
        return not any(pattern["shortfall"] for pattern in self.patterns.values())

    def _remarks(self) -> list[str]:
        short = [] if self.complete else ["fewer questions than were asked for: see `patterns`"]
        return [f"in {self.path}", *short, *([f"{len(self.warnings)} in `warnings`"] if self.warnings else [])]

    def __fspath__(self) -> str:
        return str(self.path)
