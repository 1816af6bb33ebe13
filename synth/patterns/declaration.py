"""How a pattern is declared, and what it makes on the way to a question."""

import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from ragtrial.models.chat import Request
from ragtrial.records import Evidence, Expected, PatternName, Question

from ..evidence.facts import Fact
from ..evidence.pool import Material


@dataclass(frozen=True)
class Seed:
    """The evidence that code chose for one question, and what it noticed there."""

    kind: str
    facts: tuple[Fact, ...]
    notes: Mapping[str, str] = field(default_factory=dict)

    @property
    def evidence(self) -> list[Evidence]:
        """Its facts' spans, without those that lie inside another."""
        spans = list(dict.fromkeys(span for fact in self.facts for span in fact.evidence))
        return [span for span in spans if not any(_inside(span, other) for other in spans)]


def _inside(span: Evidence, other: Evidence) -> bool:
    return span != other and span.doc_id == other.doc_id and other.start <= span.start and span.end <= other.end


@dataclass(frozen=True)
class Part:
    """A simple question that a harder one is built from. It is verified on its own evidence."""

    role: str
    question: str
    answer: str
    evidence: tuple[Evidence, ...]


Rule = tuple[str, bool, str]  # a check that code makes: its name, whether it passed, and what failing it means


@dataclass(frozen=True)
class Draft:
    question: str
    reference: str
    parts: Sequence[Part] = ()
    rules: Sequence[Rule] = ()
    rewording: str = ""  # how a document might put the answer, to search for it in other words


@dataclass(frozen=True)
class Pattern:
    name: PatternName
    definition: str  # a chat judge holds each question to it
    needs: str  # what the documents must hold; it explains a shortfall
    kinds: Mapping[str, float]  # its varieties, with the share of each
    plan: Callable[[Material], Iterable[Seed]]  # best first
    # A small model takes one step at a time, and code joins the steps. Other models get prompts/write/write_tasks.toml.
    ask: Callable[[Seed, Material], Sequence[Request[Any]]]
    compose: Callable[[Seed, Sequence[Any], Material], Draft]  # from the replies to `ask`
    guess: Callable[[Material], Iterable[Seed]] | None = None  # more evidence, for a model that can turn it down
    form: re.Pattern[str] | None = None  # what an English question of this pattern contains
    expected: Expected = "answer"
    finish: Callable[[Question, int, Material], Question] | None = None  # is given each question kept, and its number
