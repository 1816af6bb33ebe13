"""How a pattern is declared, and what it makes on the way to a question."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from ragtrial.models.chat import Request
from ragtrial.records import Evidence, Expected, PatternName, Question
from ragtrial.synth.facts import Fact
from ragtrial.synth.material import Material


@dataclass(frozen=True)
class Seed:
    """The evidence that code chose for one question, and what it noticed there."""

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
class Probe:
    """A reader is given the question and the passages. It must find `answer`, or nothing where that is None."""

    check: str
    question: str
    passages: tuple[str, ...]
    answer: str | None
    facts: tuple[Fact, ...] = ()  # that the passages show


@dataclass(frozen=True)
class Draft:
    question: str
    reference: str
    probes: tuple[Probe, ...]
    rules: Mapping[str, bool] = field(default_factory=dict)  # the pattern's own checks, made by code
    tags: tuple[str, ...] = ()


@dataclass(frozen=True)
class Pattern:
    name: PatternName
    definition: str  # a chat judge holds each question to it
    needs: str  # what the documents must hold; it explains a shortfall
    plan: Callable[[Material], Iterable[Seed]]  # best first
    ask: Callable[[Seed], Sequence[Request[Any]]]
    compose: Callable[[Seed, Sequence[Any], Material], Draft]  # from the replies to `ask`
    expected: Expected = "answer"
    finish: Callable[[Question, int, Material], Question] | None = None  # is given each question kept, and its number


def reading(check: str, question: str, facts: Sequence[Fact], answer: str | None) -> Probe:
    """A probe on facts. Each is shown under its topic, as a reader of the document would find it."""
    passages = [f"{fact.topic}\n\n" + "\n".join(span.quote for span in fact.evidence) for fact in facts]
    return Probe(check, question, tuple(dict.fromkeys(passage.strip() for passage in passages)), answer, tuple(facts))
