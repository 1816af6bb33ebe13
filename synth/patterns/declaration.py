"""How a pattern is declared."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass

from ragtrial.prompts.write import Answered, Written
from ragtrial.records import Expected, PatternName, Question

from ..evidence.pool import Pool
from ..evidence.seeds import Finder


@dataclass(frozen=True)
class Kind:
    """One variety of a pattern. Its task stands under the same name in prompts/write/tasks.toml."""

    find: Finder  # chooses the sections that the writer reads
    share: float = 1  # of the pattern's questions


@dataclass(frozen=True)
class Pattern:
    name: PatternName
    definition: str  # A judge holds each question to it.
    needs: str  # what the documents must hold, to explain a shortfall
    kinds: Mapping[str, Kind]
    reply: type[Written] = Answered
    expected: Expected = "answer"
    several_documents: bool = False  # None of its documents may be enough alone.
    finish: Callable[[Question, int, Pool], Question] | None = None  # is given each question kept, and its number
