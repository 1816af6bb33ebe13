"""What the writer is given for one question, and the ways to choose a single section for it."""

import re
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field

from .pool import Pool
from .sections import Line, Section

OPENING = 350  # characters, which are enough to show what a section is about
STATEMENT = range(50, 280)  # characters of a sentence that says one thing
_LEANS_BACK = re.compile(r"(?i)^\W*(?:\w+[,:]? ){0,2}(?:this|these|that|it|they|not|so|however|also|then|otherwise)\b")
_POINTS_AWAY = re.compile(r"(?i)\b(?:these|those|following|below|above|step \d)\b(?!.*:$)")
_OTHER_SUBJECTS = (
    "baking sourdough", "growing tomatoes", "marathon training", "chess openings", "volcanoes", "learning the violin",
    "puppy training", "knitting", "lunar eclipses", "making espresso", "Roman emperors", "coral reefs",
)  # fmt: skip


@dataclass(frozen=True, eq=False)
class Seed:
    """What the writer is given for one question."""

    sections: tuple[Section, ...]
    merit: float  # The best are tried first.
    notes: Mapping[str, str] = field(default_factory=dict)  # by their names in notes.toml


Finder = Callable[[Pool], Iterator[Seed]]


def whole_sections(purpose: str, *, prose_only: bool = False) -> Finder:
    def find(pool: Pool) -> Iterator[Seed]:
        for section in pool.sections:
            if not (prose_only and section.count("table_row") + section.count("code")):
                yield Seed((section,), pool.merit(section, purpose))

    return find


def openings(purpose: str) -> Finder:
    """Enough of each section to show its subject. Given all of it, a small model asks what it does answer."""
    return lambda pool: (Seed((each.opening(OPENING),), pool.merit(each, purpose)) for each in pool.sections)


def sentences_with(cue: str, *, required: bool = False) -> Finder:
    """First the sections with a sentence that matches a cue. The cue only sets the order: the writer decides."""
    pattern = re.compile(cue, re.IGNORECASE)

    def find(pool: Pool) -> Iterator[Seed]:
        for section in pool.sections:
            is_cued = any(pattern.search(line.text) and stands_alone(line) for line in section.lines)
            if is_cued or not required:
                yield Seed((section,), is_cued + pool.merit(section, cue))

    return find


def other_subjects(pool: Pool) -> Iterator[Seed]:
    """Subjects of which the documents say nothing."""
    for subject in _OTHER_SUBJECTS if pool.sections else ():
        if not pool.lookup.mentions(subject):
            yield Seed((), pool.chance(subject), {"subject": subject})


def stands_alone(line: Line) -> bool:
    leans = _LEANS_BACK.match(line.text) or _POINTS_AWAY.search(line.text)
    return line.kind in ("paragraph", "item") and len(line.text) < STATEMENT.stop and not leans
