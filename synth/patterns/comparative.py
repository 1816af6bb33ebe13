"""Two things, side by side in one respect. The model names each thing; code writes the comparison."""

import math
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import combinations

from ragtrial.corpus.search import Search
from ragtrial.models.chat import Request
from ragtrial.prompts import write
from ragtrial.prompts.write import Phrase
from ragtrial.text.sentences import sentences
from ragtrial.text.words import contains_words, share_found, terms, words

from ..evidence.facts import Fact
from ..evidence.pool import Material, concreteness
from ..evidence.quantities import Quantity, amount_of, quantities_in, with_figures_apart
from .declaration import Draft, Part, Pattern, Seed
from .steps import step
from .subjects import missing_subject, raised, with_subject

_FORMS = (
    "How does {attribute} {one} compare with {attribute} {other}?",
    "What is the difference between {attribute} {one} and {attribute} {other}?",
    "How does {attribute} {one} differ from {attribute} {other}?",
)
_PARTNERS = 60  # each value is tried against this many that follow it, which keeps a large corpus fast
_GUESSES = 300
_NOT_AN_ATTRIBUTE = re.compile(r"(?i)\b(?:default|description|notes?|examples?|comments?|details|value|link)\b|ed$")
_A_FLAG = re.compile(r"(?i)(?:yes|no|true|false|n/a)$")
_LONGEST_SUBJECT = 10  # words


def _cell_pairs(facts: Sequence[Fact]) -> Iterator[tuple[float, Seed]]:
    columns = defaultdict(list)
    for fact in facts:
        if fact.cell and not _NOT_AN_ATTRIBUTE.search(fact.cell.attribute) and not _A_FLAG.match(fact.cell.value):
            if share_found(fact.cell.value, with_figures_apart(fact.cell.subject)) == 1:
                continue  # as the 5 of a "5node plan", its name gives it away
            columns[fact.doc_id, fact.cell.table, fact.cell.attribute].append((fact, fact.cell))
    for cells in columns.values():
        for (first, one), (second, other) in combinations(cells[:8], 2):
            if one.value != other.value and one.subject != other.subject:
                yield 0.5, Seed("values", (first, second), {"first": one.value, "second": other.value})


@dataclass(frozen=True)
class _Value:
    fact: Fact
    quantity: Quantity
    around: Mapping[str, float]  # its sentence's other terms, weighted by rarity and nearness
    length: float  # of `around`, as a vector
    amount: tuple[str, ...]
    area: str  # its document's folder, or else its file


def _values(material: Material) -> Iterable[list[_Value]]:
    """The quantities in prose, grouped by what they measure."""
    attributes = defaultdict(list)
    for fact in material.facts:
        if fact.cell or concreteness(fact) < -0.2 or len(sentences(fact.text)) > 1:
            continue
        area = fact.doc_id.rpartition("/")[0] or fact.doc_id
        for quantity in quantities_in(fact.text):
            around: dict[str, float] = {}
            for side in (terms(fact.text[: quantity.start])[::-1], terms(fact.text[quantity.end :])):
                for distance, term in enumerate(side):
                    rarity = math.log(1 + len(material.planned) / (material.vocabulary[term] or 1))
                    around.setdefault(term, rarity / (1 + distance / 4))
            value = _Value(fact, quantity, around, math.hypot(*around.values()), amount_of(quantity.text), area)
            attributes[quantity.attribute].append(value)
    return attributes.values()


def _likeness(one: _Value, other: _Value) -> float:
    """From 0 to 1; 0 also where the two can't be told apart."""
    if one.amount == other.amount or one.fact.text == other.fact.text or one.around.keys() == other.around.keys():
        return 0
    shared = [weight * other.around[term] for term, weight in one.around.items() if term in other.around]
    lengths = one.length * other.length
    one_area = one.area == other.area
    if not lengths or not (one_area or len(shared) >= 2):
        return 0
    return sum(shared) / lengths + 0.05 * one_area


def _sentence_pairs(material: Material) -> Iterator[tuple[float, Seed]]:
    for values in _values(material):
        for index, one in enumerate(values):
            partners = [(_likeness(one, other), other) for other in values[index + 1 : index + _PARTNERS]]
            for likeness, other in sorted(partners, key=lambda partner: -partner[0])[:3]:
                notes = {"first": one.quantity.text, "second": other.quantity.text}
                notes |= {"attribute": one.quantity.attribute.name, "question": one.quantity.attribute.question}
                if likeness:
                    yield likeness, Seed("values", (one.fact, other.fact), notes)


def plan(material: Material) -> list[Seed]:
    pairs = [*_cell_pairs(material.facts), *_sentence_pairs(material)]

    def merit(pair: tuple[float, Seed]) -> float:
        return 3 * pair[0] + sum(1 if fact.cell else concreteness(fact) for fact in pair[1].facts)

    return [seed for _, seed in material.spread(pairs, "comparative", lambda pair: pair[1].facts[0], merit)]


def guess(material: Material) -> Iterator[Seed]:
    """In any language, statements that are worded alike may say the same of two things."""
    best = material.best_facts("comparative")[:_GUESSES]
    alike = Search([fact.text for fact in material.facts]).top([fact.text for fact in best], 2)
    for fact, matches in zip(best, alike, strict=True):
        for other in (material.facts[index] for index in matches):
            if other.evidence != fact.evidence:
                yield Seed("values", (fact, other))


def ask(seed: Seed, material: Material) -> list[Request[Phrase]]:
    """A table names its own subjects."""
    if "attribute" not in seed.notes:
        return []
    values = zip(seed.facts, (seed.notes["first"], seed.notes["second"]), strict=True)
    return [step(write.NAME_VALUE, fact, material, seed.notes["attribute"], value=value) for fact, value in values]


def compose(seed: Seed, replies: Sequence[Phrase], material: Material) -> Draft:
    values = [seed.notes["first"], seed.notes["second"]]
    if cells := [fact.cell for fact in seed.facts if fact.cell]:
        attribute, subjects = f"the {cells[0].attribute} of", [f"the {cell.subject}" for cell in cells]
        asking = f"What is {attribute} {{}}?"
    else:
        attribute, asking = seed.notes["attribute"], seed.notes["question"]
        subjects = [reply.phrase.removeprefix(attribute).strip(" .") for reply in replies]
    sides = list(zip(seed.facts, subjects, values, strict=True))
    titles = [missing_subject(f"of {subject}", fact, material) for fact, subject, _ in sides]
    one_subject = seed.facts[0].doc_id == seed.facts[1].doc_id and (
        len({missing_subject(" ".join(subjects), fact, material) for fact in seed.facts}) == 1
    )
    if not one_subject:
        subjects = [
            f"{subject} ({title})" if title else subject for subject, title in zip(subjects, titles, strict=True)
        ]
    question = material.pick(_FORMS, *subjects).format(attribute=attribute, one=subjects[0], other=subjects[1])
    first, second = (set(terms(subject)) - material.ubiquitous for subject in subjects)
    named = all(
        share_found(subject, f"{fact.topic} {fact.text}") >= 0.75 and len(words(subject)) <= _LONGEST_SUBJECT
        for fact, subject, _ in sides
    )
    stated = zip(subjects, values, strict=True)
    return Draft(
        with_subject(question, seed.facts[0], material) if one_subject else question,
        " ".join(f"{raised(attribute)} {subject} is {value}." for subject, value in stated),
        [Part("side", asking.replace("{}", subject), value, fact.essentials) for fact, subject, value in sides],
        [
            ("two_subjects", bool(first - second and second - first), "it does not name two different things"),
            ("subjects_named", named, "the evidence does not name one of the two things"),
            ("values_hidden", not any(contains_words(question, value) for value in values), "it gives a value away"),
        ],
    )


COMPARATIVE = Pattern(
    "comparative",
    definition="It compares two distinct, named things in one shared respect, and the evidence has a fact about each.",
    needs="tables, or similar sentences that give different figures",
    kinds={"values": 1},
    plan=plan,
    ask=ask,
    compose=compose,
    guess=guess,
    form=re.compile(r"(?i)\b(?:compar|differ|contrast|similar|same\b|than\b|versus\b|vs\b|both\b|or\b|between\b)"),
)
