"""Finding parts of two documents that one question might need together."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import replace
from itertools import product

from ragtrial.text.words import contains_words, terms, words

from .likeness import COPY, RELATED, likeness, neighbours
from .pool import Pool
from .sections import Line, Section
from .seeds import OPENING, STATEMENT, Seed, stands_alone

_COMMON = 0.1  # share of the sections. A word that more of them have names no one subject.
_MOST_MENTIONS = 12  # sections. A name that more of them use links nothing in particular.
_LONGEST_NAME = 4  # words


def linked_by_name(pool: Pool) -> Iterator[Seed]:
    """A sentence that mentions something by name, and the section of another document that is about that thing.

    Given the sentence's whole section, a small model takes both of its hops from there.
    """
    using = defaultdict(set)
    for section in pool.sections:
        for term in section.terms:
            using[term].add(section)
    order = {section: place for place, section in enumerate(pool.sections)}
    named = [section for section in pool.sections if section.topic and not section.continues]
    headed = Counter(section.topic[-1].casefold() for section in named)
    for about in named:
        name = about.topic[-1]
        users = set.intersection(*(using[term] for term in terms(name))) if terms(name) else set()
        others = sorted((each for each in users if each.doc_id != about.doc_id), key=order.__getitem__)
        for section in others if len(others) <= _MOST_MENTIONS and len(words(name)) <= _LONGEST_NAME else ():
            mention = next((line for line in _statements(section) if contains_words(line.text, name)), None)
            if mention and not contains_words(section.title, name):
                is_proper = bool(re.search(rf"[a-z,] (?=[A-Z])(?i:{re.escape(name)})\b", mention.text))
                if is_proper or len(terms(name)) > 1:
                    # A heading such as "Quotas" may well stand for another product's.
                    is_unique = headed[name.casefold()] == 1 and contains_words(about.text, name)
                    is_related = likeness(f"{section.title} {section.text}", f"{about.title} {about.text}") > RELATED
                    merit = is_proper / 4 + (is_unique + is_related + pool.merit(about, mention.text)) / 2
                    yield Seed((replace(section, lines=(mention,)), about.opening(OPENING)), merit, {"link": name})


def same_subject(pool: Pool) -> Iterator[Seed]:
    """Sections of two documents that share a subject, without being two versions of one statement."""
    holders = Counter(term for section in pool.sections for term in section.terms)

    def closeness(one: Line, other: Line, titled: set[str]) -> float:
        """Rare words that both have count most, and doubly if a heading has them too."""
        shared = set(terms(one.text)) & set(terms(other.text))
        weight = sum((1 + (term in titled)) * holders[term] ** -0.5 for term in shared)
        return min(weight, 1.5) * bool(shared & titled) * (likeness(one.text, other.text) < COPY / 2)

    for one, other in neighbours(pool):
        titled = {term for term in terms(f"{one.title} {other.title}") if holders[term] < _COMMON * len(pool.sections)}
        lines = product(_statements(one), _statements(other))
        pairs = [closeness(a, b, titled) for a, b in lines if likeness(a.text, b.text) < COPY]
        if pairs and one.doc_id != other.doc_id:
            are_versions = one.topic[-1:] == other.topic[-1:] or likeness(one.text, other.text) > COPY / 2
            merit = max(pairs) / 2 + (not are_versions) / 2 + pool.merit(one, "subject") / 3
            yield Seed((one, other), merit)


def _statements(section: Section) -> list[Line]:
    """The sentences of prose that can be understood without their neighbours, or failing that any."""
    prose = [line for line in section.lines if line.kind == "paragraph" and not line.text.endswith(":")]
    return [line for line in prose if stands_alone(line) and len(line.text) in STATEMENT] or prose[:1]
