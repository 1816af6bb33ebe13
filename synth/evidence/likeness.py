"""Which sections are like each other, by their words."""

from ragtrial.corpus.search import Search
from ragtrial.text.words import terms

from .pool import Pool
from .sections import Section

_PAIRED = 20  # sections for which partners are sought, for each question wanted
_NEIGHBOURS = 8
RELATED, COPY = 0.1, 0.5  # shares of terms that two texts have in common


def neighbours(pool: Pool) -> list[tuple[Section, Section]]:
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


def likeness(one: str, other: str) -> float:
    these, those = set(terms(one)), set(terms(other))
    return len(these & those) / max(len(these | those), 1)
