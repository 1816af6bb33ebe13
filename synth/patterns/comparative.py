"""Two values of one kind, side by side. The model names each; code writes the comparison."""

import math
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import combinations

from ragtrial.models.chat import Request
from ragtrial.prompts import writing
from ragtrial.prompts.writing import Phrase
from ragtrial.synth.drafts import Draft, Pattern, Seed, reading
from ragtrial.synth.facts import Fact
from ragtrial.synth.material import Material, concreteness
from ragtrial.text import contains_words, sentences, stem, terms, words

_SPELLED = ("one", "two", "three", "four", "five", "six", "seven", "eight", "nine", "ten", "eleven", "twelve")
_NUMBER = rf"(?:\d+(?:[.,]\d+)*|(?i:{'|'.join(_SPELLED)}))"
_QUANTITY = re.compile(
    r"(?:\b(?:at least|at most|up to) )?(?<!than )(?<!for every )"
    rf"(?:(?P<currency>[$€£]){_NUMBER}[kKM]?\b|(?<![\w:.$€£-]){_NUMBER}(?P<percent> ?%)"
    rf"|(?<![\w:.$€£-]){_NUMBER} (?:(?:working|business|calendar|consecutive|contiguous) )?"
    r"(?P<unit>[a-z]{2,}s|[KMGT]i?B|percent|minute|hour|day|week|month|year)\b)"
    r"(?![^,.;]* for every )"  # half of a ratio
)
# Units that are near enough to be compared.
_FAMILIES = {stem(unit): "hour" for unit in ("minute", "hour")} | dict.fromkeys(("day", "week", "month"), "day")
_MEASURES = set(terms("duration length period time frame timeframe number amount maximum minimum"))
_A_SPAN = re.compile(r"the (?:length of time|time ?frame|duration|length) (?:of|for) (?!when )")
_FORMS = (
    "How does {} compare with {}?",
    "What is the difference between {} and {}?",
)
_PARTNERS = 100  # each value is tried against this many that follow it, which keeps a large corpus fast


def _cell_pairs(facts: Sequence[Fact]) -> Iterator[tuple[float, Seed]]:
    attributes: dict[object, list[tuple[Fact, str]]] = defaultdict(list)
    for fact in facts:
        if fact.cell and fact.cell.value.lower() not in ("yes", "no"):
            attributes[fact.doc_id, fact.cell.table, fact.cell.attribute].append((fact, fact.cell.value))
    for cells in attributes.values():
        for (first, one), (second, other) in combinations(cells[:8], 2):
            if one != other:
                yield 0.5, Seed((first, second), {"first": one, "second": other})


@dataclass(frozen=True)
class _Value:
    fact: Fact
    text: str
    around: Mapping[str, float]  # its sentence's other terms, weighted by rarity and nearness


def _values(material: Material) -> Iterable[list[_Value]]:
    """The quantities in prose, grouped by unit."""
    units: dict[str, list[_Value]] = defaultdict(list)
    for fact in material.facts:
        matches = list(_QUANTITY.finditer(fact.text))
        # Among many figures, a small model loses track of which is which.
        for match in matches if not fact.cell and len(matches) <= 2 and len(sentences(fact.text)) == 1 else []:
            around: dict[str, float] = {}
            for side in (terms(fact.text[: match.start()])[::-1], terms(fact.text[match.end() :])):
                for distance, term in enumerate(side):
                    rarity = math.log(1 + len(material.documents) / (material.vocabulary[term] or 1))
                    around.setdefault(term, rarity / (1 + distance / 4))
            unit = stem(match["currency"] or match["unit"] or "percent")
            units[_FAMILIES.get(unit, unit)].append(_Value(fact, match.group(), around))
    return units.values()


def _amount(value: str) -> list[str]:
    return [str(_SPELLED.index(word) + 1) if word in _SPELLED else stem(word) for word in words(value)[-2:]]


def _likeness(one: _Value, other: _Value) -> float:
    """From 0 to 1; 0 also where the two can't be told apart."""
    if one.fact == other.fact or _amount(one.text) == _amount(other.text) or one.around.keys() == other.around.keys():
        return 0
    shared = [weight * other.around[term] for term, weight in one.around.items() if term in other.around]
    lengths = math.hypot(*one.around.values()) * math.hypot(*other.around.values())
    return sum(shared) / lengths if len(shared) >= 2 else 0


def _sentence_pairs(material: Material) -> Iterator[tuple[float, Seed]]:
    """Quantities in the same unit, whose sentences otherwise share much of their wording."""
    for values in _values(material):
        for index, one in enumerate(values):
            partners = [(_likeness(one, other), other) for other in values[index + 1 : index + _PARTNERS]]
            for likeness, other in sorted(partners, key=lambda partner: -partner[0])[:2]:
                if likeness > 0.05:
                    yield likeness, Seed((one.fact, other.fact), {"first": one.text, "second": other.text})


def plan(material: Material) -> list[Seed]:
    pairs = [*_cell_pairs(material.facts), *_sentence_pairs(material)]

    def merit(pair: tuple[float, Seed]) -> float:
        first, second = pair[1].facts
        return 6 * pair[0] + concreteness(first) + concreteness(second) + 0.5 * (first.doc_id == second.doc_id)

    ordered = material.spread(pairs, "comparative", lambda pair: pair[1].facts[0], merit)
    return [seed for _, seed in ordered]


def ask(seed: Seed) -> list[Request[Phrase]]:
    return [
        Request(
            writing.NAME_VALUE,
            writing.NAME_VALUE.messages(topic=fact.topic, fact=fact.text, value=value),
            opening="the",
        )
        for fact, value in zip(seed.facts, seed.notes.values(), strict=True)
    ]


def _asking_for(name: str) -> str:
    """A small reader follows "How long is a loan?" better than "What is the duration of a loan?"."""
    return f"How long is {name[span.end() :]}?" if (span := _A_SPAN.match(name)) else f"What is {name}?"


def compose(seed: Seed, replies: Sequence[Phrase], material: Material) -> Draft:
    names = [re.sub("^The ", "the ", reply.phrase.strip(" .")) for reply in replies]
    sides = list(zip(seed.facts, names, seed.notes.values(), strict=True))
    question = _FORMS[int(material.chance("form", *names) * len(_FORMS))].format(*names)
    first, second = (set(terms(name)) for name in names)
    one_area = len({fact.doc_id.rpartition("/")[0] or fact.doc_id for fact in seed.facts}) == 1  # folder or file
    return Draft(
        question,
        " ".join(f"{name[:1].upper()}{name[1:]} is {value}." for _, name, value in sides),
        tuple(reading("answerable", _asking_for(name), [fact], value) for fact, name, value in sides),
        rules={
            "two_subjects": bool(first - second and second - first),
            "comparable": len(first & second - material.ubiquitous - _MEASURES) >= (0 if one_area else 2),
            "values_hidden": not any(contains_words(question, value) for value in seed.notes.values()),
        },
    )


COMPARATIVE = Pattern(
    "comparative",
    definition="It compares two different things in the same respect, and the answer needs a fact about each.",
    needs="tables, or similar English sentences with different quantities",
    plan=plan,
    ask=ask,
    compose=compose,
)
