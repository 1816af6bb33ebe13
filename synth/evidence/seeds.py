"""Ways to choose the sections for one question: alone, or in pairs that search and structure suggest."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from itertools import pairwise

from ragtrial.corpus.search import Search
from ragtrial.text.words import contains_words, terms, words

from .pool import Pool
from .sections import Section

_PAIRED = 20  # sections for which partners are sought, for each question wanted
_NEIGHBOURS = 8
_COPY = 0.9  # share of terms in common
_MOST_MENTIONS = 12  # sections. A name that more of them use links nothing in particular.
_LONGEST_NAME = 4  # words
_EXCERPT = 250  # characters of each of two documents. A writer joins them best when it has little else to read.
_POINTER = re.compile(r"(?i)\b(?:see|check out|read|refer|learn|described|information|details|instructions|guide)\b")
_NUMBERED = re.compile(r"(?i)(?:step|part) \d")
_OTHER_SUBJECTS = (
    "baking sourdough", "growing tomatoes", "marathon training", "chess openings", "volcanoes", "learning the violin",
    "puppy training", "knitting", "lunar eclipses", "making espresso", "Roman emperors", "coral reefs",
)  # fmt: skip


@dataclass(frozen=True, eq=False)
class Seed:
    """What the writer is given for one question."""

    sections: tuple[Section, ...]
    merit: float  # The best are tried first.
    notes: Mapping[str, str] = field(default_factory=dict)  # by their names in tasks.toml


Finder = Callable[[Pool], Iterator[Seed]]
Sign = Callable[[Section], bool]


def mentions(cues: str) -> Sign:
    """A sign that a section suits a task. It only orders the sections: the writer decides."""
    wanted = frozenset(cues.split())
    return lambda section: not wanted.isdisjoint(words(f"{section.topic[-1:]} {section.text}"))


def one_section(purpose: str, sign: Sign | None = None, *, required: bool = False) -> Finder:
    """Each section alone, those with the sign first."""

    def find(pool: Pool) -> Iterator[Seed]:
        for section in pool.sections:
            if (suits := not sign or sign(section)) or not required:
                yield Seed((section,), pool.merit(section, purpose) + suits)

    return find


def things_to_weigh(pool: Pool) -> Iterator[Seed]:
    """The rows of a table, the items of a list, and sections that say the same kind of thing of different subjects."""
    for section in pool.sections:
        described = sum(
            line.kind == "item" and len(line.text) > 50 and line.text[0] in "-*+•" for line in section.lines
        )
        if section.count("table_row") > 1 or described > 1:
            yield Seed((section,), (0.7 if section.count("table_row") else 0.3) + pool.merit(section, "weigh") / 2)
    siblings = [(a, b) for a, b in pairwise(pool.sections) if a.doc_id == b.doc_id and a.topic[:-1] == b.topic[:-1]]
    for one, other in {frozenset(pair): pair for pair in [*siblings, *_neighbours(pool)]}.values():
        is_a_step = any(_NUMBERED.match(name) for name in (*one.topic[-1:], *other.topic[-1:]))
        if (
            not is_a_step
            and one.topic != other.topic
            and (alike := _likeness(one.terms, other.terms)) > 0.1
            and one.text != other.text
        ):
            parallel = _likeness(*(frozenset(terms(" ".join(each.topic[-1:]))) for each in (one, other)))
            are_siblings = one.topic[:-1] == other.topic[:-1]
            merit = min(alike, 0.5) + (0.2 + min(parallel, 0.5) * 0.6) * are_siblings + pool.merit(one, "weigh") / 3
            yield Seed((one, other), merit)


def linked_by_name(pool: Pool) -> Iterator[Seed]:
    """A section that mentions something by name, and the section of another document that is about that thing."""
    using = defaultdict(set)
    for section in pool.sections:
        for term in section.terms:
            using[term].add(section)
    order = {section: place for place, section in enumerate(pool.sections)}
    for about in pool.sections:
        name = about.topic[-1] if about.topic else ""
        users = set.intersection(*(using[term] for term in terms(name))) if terms(name) else set()
        others = sorted((each for each in users if each.doc_id != about.doc_id), key=order.__getitem__)
        for section in others if len(others) <= _MOST_MENTIONS and len(words(name)) <= _LONGEST_NAME else ():
            mention = section.excerpt(terms(name), 1)
            is_proper = bool(re.search(rf"[a-z,] (?=[A-Z])(?i:{re.escape(name)})\b", mention.text))
            is_a_pointer = _POINTER.search(mention.text) or contains_words(section.title, name)
            if contains_words(mention.text, name) and (is_proper or len(terms(name)) > 1) and not is_a_pointer:
                merit = is_proper / 2 + pool.merit(section, name) / 2
                yield Seed((mention, about.excerpt((), _EXCERPT)), merit, {"link": name})


def same_subject(pool: Pool) -> Iterator[Seed]:
    """Sections of two documents that share a subject, without being two versions of one text."""
    for one, other in _neighbours(pool):
        if one.doc_id != other.doc_id and (alike := _likeness(one.terms, other.terms)) < _COPY:
            is_parallel = one.topic[-1:] == other.topic[-1:] or alike > 0.35
            merit = (0 if is_parallel else 0.3 + 2 * alike) + pool.merit(one, "subject") / 2
            yield Seed((one.excerpt(other.terms, _EXCERPT), other.excerpt(one.terms, _EXCERPT)), merit)


def other_subjects(pool: Pool) -> Iterator[Seed]:
    """Subjects of which the documents say nothing."""
    for subject in _OTHER_SUBJECTS if pool.sections else ():
        if not pool.lookup.mentions(subject):
            yield Seed((), pool.chance(subject), {"subject": subject})


def _neighbours(pool: Pool) -> list[tuple[Section, Section]]:
    """For a sample of the sections, the closest in the same document and in others. Each pair comes once."""
    sections = pool.sections
    sample = sorted(sections, key=lambda each: -pool.merit(each, "pairs"))[: _PAIRED * (pool.count + 5)]
    search = Search([f"{each.title}\n{each.text}" for each in sections])
    pairs: dict[frozenset[Section], tuple[Section, Section]] = {}
    for one, matches in zip(sample, search.top([each.text for each in sample], _NEIGHBOURS), strict=True):
        others = [sections[match] for match in matches if sections[match] is not one]
        near, far = ([each for each in others if (each.doc_id == one.doc_id) == own] for own in (True, False))
        for other in [*near[:1], *far[:2]]:
            pairs.setdefault(frozenset((one, other)), (one, other))
    return list(pairs.values())


def _likeness(one: frozenset[str], other: frozenset[str]) -> float:
    return len(one & other) / max(len(one | other), 1)
