"""Ways to choose the sections for one question: alone, or in pairs that search and structure suggest."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from itertools import pairwise, product

from ragtrial.corpus.search import Search
from ragtrial.text.words import contains_words, terms, words

from .pool import Pool
from .sections import Line, Section

_PAIRED = 20  # sections for which partners are sought, for each question wanted
_NEIGHBOURS = 8
_RELATED, _COPY = 0.1, 0.5  # shares of terms that two texts have in common
_COMMON = 0.1  # share of the sections. A word that more of them have names no one subject.
_MOST_MENTIONS = 12  # sections. A name that more of them use links nothing in particular.
_LONGEST_NAME = 4  # words
_EXCERPT = 160  # characters of each of two sections. A writer joins them best when it has little else to read.
_STATEMENT = range(50, 280)  # characters of a sentence that says one thing
_LEANS_BACK = re.compile(r"(?i)^\W*(?:\w+,? ){0,2}(?:this|these|that|it|they|not|so|however|also|then|otherwise)\b")
_POINTS_AWAY = re.compile(r"(?i)\b(?:these|those|following|below|above|step \d)\b(?!.*:$)")
_NAMED_ITEM = re.compile(r"[-*+•] (?:[^\s:.]+ ){0,3}[^\s:.]+(?::| [-–—]) .{20}")
_CONTRAST = r", (?:while|whereas) |^unlike\b|\bdifference between\b|\btwo (?:types|kinds|options|ways)\b"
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


def whole_sections(purpose: str, *, prose_only: bool = False) -> Finder:
    def find(pool: Pool) -> Iterator[Seed]:
        for section in pool.sections:
            if not (prose_only and section.count("table_row") + section.count("code")):
                yield Seed((section,), pool.merit(section, purpose))

    return find


def openings(purpose: str) -> Finder:
    """Enough of each section to show its subject. Given all of it, a small model asks what it does answer."""
    return lambda pool: (Seed((each.opening(_EXCERPT),), pool.merit(each, purpose)) for each in pool.sections)


def sentences_with(cue: str, *, required: bool = False) -> Finder:
    """First the sentences that match a cue, each with the next. The cue only sets the order: the writer decides."""
    pattern = re.compile(cue, re.IGNORECASE)

    def find(pool: Pool) -> Iterator[Seed]:
        for section in pool.sections:
            merit = pool.merit(section, cue)
            if cued := [n for n, line in enumerate(section.lines) if pattern.search(line.text) and _stands_alone(line)]:
                following = section.lines[cued[0] + 1 : cued[0] + 2]
                lines = [section.lines[cued[0]], *(line for line in following if _LEANS_BACK.match(line.text))]
                yield Seed((section.excerpt(lines),), 1 + merit)
            elif not required:
                yield Seed((section,), merit)

    return find


def things_to_weigh(pool: Pool) -> Iterator[Seed]:
    """Two rows or items, a sentence that contrasts two things, or two sections on subjects of one kind."""
    yield from _parallel_entries(pool)
    yield from (replace(seed, merit=seed.merit - 0.5) for seed in sentences_with(_CONTRAST, required=True)(pool))
    yield from _parallel_sections(pool)


def _parallel_entries(pool: Pool) -> Iterator[Seed]:
    for section in pool.sections:
        rows = [line for line in section.lines if line.kind == "table_row"]
        items = [line for line in section.lines if line.kind == "item" and line.text[0] in "-*+•"]
        for entries in (rows, items):
            if pairs := [(_parallel(a.text, b.text), a, b) for a, b in pairwise(entries)]:
                alike, *two = max(pairs, key=lambda pair: pair[0])
                are_named = entries is rows or all(_NAMED_ITEM.match(line.text) for line in two)
                if are_named or all(len(line.text) in _STATEMENT for line in two):
                    yield Seed((section.excerpt(two),), are_named * 0.7 + alike + pool.merit(section, "weigh") / 2)


def _parallel_sections(pool: Pool) -> Iterator[Seed]:
    headed = [section for section in pool.sections if not section.continues and section.topic]
    siblings = [(a, b) for a, b in pairwise(headed) if a.doc_id == b.doc_id and a.topic[:-1] == b.topic[:-1]]
    for one, other in {frozenset(pair): pair for pair in [*siblings, *_neighbours(pool)]}.values():
        names = [" ".join(each.topic[-1:]) for each in (one, other)]
        one, other = one.opening(_EXCERPT), other.opening(_EXCERPT)
        is_related = _likeness(one.text, other.text) > _RELATED and one.text != other.text
        if is_related and one.topic != other.topic and not any(map(_NUMBERED.match, names)):
            are_prose = not any(each.continues or each.count("code") for each in (one, other))
            are_siblings = one.doc_id == other.doc_id and one.topic[:-1] == other.topic[:-1]
            signs = 0.5 * _name_two_of_a_kind(*names) + 0.2 * (are_prose + are_siblings)
            yield Seed((one, other), signs + 0.7 * _parallel(one.text, other.text) + pool.merit(one, "weigh") / 3)


def _name_two_of_a_kind(one: str, other: str) -> bool:
    """As "City plan" and "Touring plan" do. "Adding a user" and "Removing a user" are two tasks."""
    these, those = set(terms(one)), set(terms(other))
    own = [word for word in words(f"{one} {other}") if set(terms(word)) & (these ^ those)]
    is_swapped = all(0 < len(part) <= min(2, len(these & those) + 1) for part in (these - those, those - these))
    return is_swapped and bool(these & those) and not all(word.endswith("ing") for word in own[:1] + own[-1:])


def linked_by_name(pool: Pool) -> Iterator[Seed]:
    """A sentence that mentions something by name, and the section of another document that is about that thing."""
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
                    merit = is_proper / 4 + is_unique / 2 + pool.merit(about, mention.text) / 2
                    yield Seed((section.excerpt([mention]), about.opening(_EXCERPT)), merit, {"link": name})


def same_subject(pool: Pool) -> Iterator[Seed]:
    """Sentences of two documents that share a subject, without being two versions of one statement."""
    holders = Counter(term for section in pool.sections for term in section.terms)

    def closeness(one: Line, other: Line, titled: set[str]) -> float:
        """Rare words that both have count most, and doubly if a heading has them too."""
        shared = set(terms(one.text)) & set(terms(other.text))
        weight = sum((1 + (term in titled)) * holders[term] ** -0.5 for term in shared)
        return min(weight, 1.5) * bool(shared & titled) * (_likeness(one.text, other.text) < _COPY / 2)

    for one, other in _neighbours(pool):
        titled = {term for term in terms(f"{one.title} {other.title}") if holders[term] < _COMMON * len(pool.sections)}
        pairs = [(closeness(*two, titled), two) for two in product(_statements(one), _statements(other))]
        if pairs and one.doc_id != other.doc_id:
            close, two = max(pairs, key=lambda pair: pair[0])
            are_versions = one.topic[-1:] == other.topic[-1:] or _likeness(one.text, other.text) > _COPY / 2
            merit = close / 2 + (not are_versions) / 2 + pool.merit(one, "subject") / 3
            yield Seed((one.excerpt(two), other.excerpt(two)), merit)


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


def _stands_alone(line: Line) -> bool:
    leans = _LEANS_BACK.match(line.text) or _POINTS_AWAY.search(line.text)
    return line.kind in ("paragraph", "item") and len(line.text) < _STATEMENT.stop and not leans


def _statements(section: Section) -> list[Line]:
    """The sentences of prose that can be understood without their neighbours, or failing that any."""
    prose = [line for line in section.lines if line.kind == "paragraph" and not line.text.endswith(":")]
    return [line for line in prose if _stands_alone(line) and len(line.text) in _STATEMENT] or prose[:1]


def _likeness(one: str, other: str) -> float:
    these, those = set(terms(one)), set(terms(other))
    return len(these & those) / max(len(these | those), 1)


def _parallel(one: str, other: str) -> float:
    """Highest for texts that are worded alike, but are not copies."""
    return _COPY - abs(_likeness(one, other) - _COPY) if set(terms(one)) != set(terms(other)) else 0
