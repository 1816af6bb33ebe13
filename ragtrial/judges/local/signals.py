"""What words alone say about a claim: what the passages lack, and what they give differently."""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

from ragtrial.judges.local.claims import Assertion
from ragtrial.judges.local.evidence import Evidence, Excerpt
from ragtrial.judges.local.flags import misread_flag
from ragtrial.judges.local.light_words import LIGHT_WORDS
from ragtrial.judges.local.meaning import SYNONYM, Meanings
from ragtrial.judges.local.wording import Quantity, Wording, wording
from ragtrial.judges.protocol import Claim
from ragtrial.text.words import stem, words

_FULL_NAME = re.compile(r"\b(?=([A-Z][a-z]{2,}) ([A-Z][a-z]{2,})\b)")
SAME_SUBJECT = 0.5  # the share of a claim's words that an excerpt needs, to be about the same thing


@dataclass(frozen=True)
class Conflict:
    """An error that code can point at, whatever the models think."""

    reason: str
    excerpt: Excerpt | None = None  # the one that says otherwise

    def claim(self, assertion: Assertion) -> Claim:
        if self.excerpt is None:
            return Claim(assertion.text, "unsupported", reason=self.reason)
        if assertion.denied:
            return Claim(assertion.text, "supported", self.excerpt.passage, self.excerpt.quote)
        return Claim(assertion.text, "contradicted", self.excerpt.passage, self.excerpt.quote, self.reason)


@dataclass(frozen=True)
class Comparison:
    features: dict[str, float]
    absent: tuple[str, ...]  # the claim's words that no passage has
    unmentioned: float  # the share of its words that only the question has, in any wording
    conflict: Conflict | None


def compare(
    statement: str, question: str, evidence: Evidence, closest: Sequence[Excerpt], known: Meanings
) -> Comparison:
    said, asked, best = wording(statement), wording(question), closest[0].wording
    absent = _absent_words(statement, evidence)
    new = [word for key, word in absent.items() if key not in asked.stems and key not in LIGHT_WORDS]
    distances = [1 - max(known.similarities(word, evidence.content), default=0) for word in new]
    near = frozenset().union(*(excerpt.wording.stems for excerpt in closest))
    size = max(len(said.stems), 1)
    overlap = len(said.stems & best.stems) / size
    features = {
        "absent_meaning": math.log1p(sum(distances)),
        "only_in_question": len(absent.keys() & asked.stems) / size,
        "absent_number": float(bool(_absent_numbers(said, question, evidence))),
        "absent_name": float(bool(said.names & absent.keys() - asked.stems)),
        "changed_number": overlap * bool(_changed_numbers(said, best)),
        "changed_name": overlap * bool(said.names - best.stems and best.names - said.stems),
        "changed_negation": overlap**2 * (said.negated != best.negated),
        "overlap": overlap,
        "found_elsewhere": len(said.stems & evidence.stems - near) / size,
        "size": math.log(size),
        # The models, trained on prose, doubt true claims about a record more often.
        "from_record": float(closest[0].in_record),
    }
    unmentioned = [
        word
        for key, word in absent.items()
        if key in asked.stems - LIGHT_WORDS and max(known.similarities(word, evidence.content), default=0) < SYNONYM
    ]
    conflict = find_conflict(statement, question, evidence, closest)
    return Comparison(features, (*new, *unmentioned), len(unmentioned) / size, conflict)


def find_conflict(statement: str, question: str, evidence: Evidence, closest: Sequence[Excerpt]) -> Conflict | None:
    said = wording(statement)
    conflict = _wrong_flag(statement, evidence)
    if not conflict and len(said.stems & closest[0].wording.stems) >= SAME_SUBJECT * max(len(said.stems), 1):
        conflict = _wrong_number(said, closest) or _wrong_name(statement, evidence, closest[0])
    figures = [each.written for each in _absent_numbers(said, question, evidence) if each.written[0].isdigit()]
    return conflict or (Conflict(f"no passage has the figure {figures[0]}") if figures else None)


def _absent_numbers(said: Wording, question: str, evidence: Evidence) -> list[Quantity]:
    vouched = evidence.values | wording(question).values | {"1"}  # "one" is mostly a pronoun
    return [quantity for quantity in said.quantities if quantity.value not in vouched]


def _absent_words(statement: str, evidence: Evidence) -> dict[str, str]:
    """By their stems, the claim's words that the passages have in no spelling."""
    said = wording(statement)
    halves = {half for pair in pairwise(words(statement)) if stem("".join(pair)) in evidence.stems for half in pair}
    absent = {stem(word): word for word in said.content if stem(word) not in evidence.stems and word not in halves}
    return {
        key: word
        for key, word in absent.items()
        if key not in evidence.compounds
        and not (key in said.names and any(word[0] == code[0] and code[1] in word[1:] for code in evidence.codes))
    }


def _changed_numbers(said: Wording, source: Wording) -> list[Quantity]:
    """The claim's numbers for which the source has another, of the same unit."""
    units = {quantity.unit for quantity in source.quantities if quantity.value not in said.values}
    return [each for each in said.quantities if each.value not in source.values and each.unit in units]


def _wrong_number(said: Wording, closest: Sequence[Excerpt]) -> Conflict | None:
    for number in _changed_numbers(said, closest[0].wording):
        # Another excerpt may give the number, unless it is there for that number alone.
        shared = said.stems - {number.unit}
        vouched = any(number.value in each.wording.values and shared & each.wording.stems for each in closest)
        if number.unit and number.value != "1" and not vouched and not closest[0].field:
            return Conflict(f"the passage gives another figure than {number.written}", closest[0])
    return None


def _wrong_name(statement: str, evidence: Evidence, excerpt: Excerpt) -> Conflict | None:
    """Half of a name is right and the other half is nowhere: "Maria Berg" for "Maria Lund"."""
    given = _FULL_NAME.findall(excerpt.text)
    for name in _FULL_NAME.findall(statement):
        for kept, other in ((0, 1), (1, 0)):
            unknown = wording(name[other]).stems - evidence.stems - LIGHT_WORDS
            rivals = (each[other] for each in given if each[kept] == name[kept])
            if unknown and any(wording(rival).stems - wording(statement).stems for rival in rivals):
                return Conflict(f"the passage gives another name than {' '.join(name)}", excerpt)
    return None


def _wrong_flag(statement: str, evidence: Evidence) -> Conflict | None:
    excerpt = misread_flag(statement, evidence.excerpts)
    if excerpt is None or excerpt.field is None:
        return None
    if excerpt.field.value == "unknown":
        return Conflict(f"the record has no value for '{excerpt.field.path[-1]}'")
    return Conflict("the record says otherwise", excerpt)
