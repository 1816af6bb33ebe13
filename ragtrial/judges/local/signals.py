"""What words alone say about a claim: what the passages lack, and what they give differently."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

from ragtrial.judges.local.evidence import Evidence, Excerpt
from ragtrial.judges.local.meaning import Meanings
from ragtrial.judges.local.wording import DAYS, MONTHS, Wording, wording
from ragtrial.text import stem

_CALENDAR = frozenset(stem(name) for name in MONTHS + DAYS)


@dataclass(frozen=True)
class Comparison:
    features: dict[str, float]
    absent: tuple[str, ...]  # the claim's words and numbers that no passage has


def compare(
    statement: str, question: str, evidence: Evidence, closest: Sequence[Excerpt], meanings: Meanings
) -> Comparison:
    said, asked = wording(statement), wording(question)
    absent = list({stem(word): word for word in said.content if stem(word) not in evidence.stems}.values())
    new = [word for word in absent if stem(word) not in asked.stems]
    distances = [1 - max(meanings.similarities(word, evidence.content), default=0) for word in new]
    numbers = [each.value for each in said.quantities if each.value not in evidence.values and each.value != "1"]
    near = frozenset().union(*(excerpt.wording.stems for excerpt in closest))
    near_values = frozenset().union(*(excerpt.wording.values for excerpt in closest))
    best = closest[0].wording
    size = max(len(said.stems), 1)
    overlap = len(said.stems & best.stems) / size
    features = {
        "absent_words": math.log1p(len(new)),
        "absent_share": len(new) / size,
        "absent_meaning": math.log1p(sum(distances)),
        "farthest": max(distances, default=0),
        "asked_only": (len(absent) - len(new)) / size,
        "absent_number": float(bool(set(numbers) - asked.values)),
        "asked_number": float(bool(set(numbers) & asked.values)),
        "far_number": float(any(q.value in evidence.values - near_values for q in said.quantities)),
        "absent_name": float(bool(said.names - evidence.stems - asked.stems)),
        "changed_number": overlap * _changes_number(said, best),
        "changed_name": overlap * _changes_name(said, best),
        "changed_negation": overlap**2 * (said.negated != best.negated),
        "overlap": overlap,
        "scattered": len(said.stems & evidence.stems - near) / size,
        "size": math.log(size),
        "similarity": meanings.similarities(statement, [closest[0].text])[0],
    }
    return Comparison(features, (*absent, *numbers))


def _changes_number(said: Wording, source: Wording) -> bool:
    """Whether the source has another number, with the same unit, where the claim has one of its own."""
    units = {quantity.unit for quantity in source.quantities if quantity.value not in said.values}
    return any(quantity.value not in source.values and quantity.unit in units for quantity in said.quantities)


def _changes_name(said: Wording, source: Wording) -> bool:
    return bool(said.names - source.stems) and bool(source.names - said.stems)
