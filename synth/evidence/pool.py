"""The sections that questions are written from. A large corpus is sampled for them, and searched whole."""

import re
from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from hashlib import blake2b

from ragtrial.models.calls import Calls
from ragtrial.records import Document
from ragtrial.text.words import words

from .languages import language_of
from .search import Lookup
from .sections import Line, Section, sections_of

_FEWEST_SAMPLED = 300  # documents
_MOST_SECTIONS = 200  # of one document, unless more questions than that are wanted
_BOILERPLATE = 3  # documents that share a sentence
_FURTHER_READING = re.compile(
    r"(?i)see also|(?:table of )?contents|(?:(?:related|further|additional|more|useful|helpful|quick|external) )?"
    r"(?:links|reading|resources|articles|topics|pages|content|documents)|(?:more|further) info(?:rmation)?"
)
_FEWEST_WORDS = 6  # of a section
_ENOUGH = 200  # characters, from which on a section has plenty to ask about
_LONG_SENTENCE = 350  # characters


@dataclass(frozen=True)
class Pool:
    documents: Sequence[Document]
    seed: int
    calls: Calls
    embedding: str | None = None
    prefer: Collection[str] = ()  # documents that a sample must take in
    skip: Collection[str] = ()  # documents that are searched, but give no evidence
    count: int = 0  # of the questions wanted

    @cached_property
    def lookup(self) -> Lookup:
        return Lookup(self.documents, self.calls, self.embedding)

    @cached_property
    def sampled(self) -> list[Document]:
        """The documents that evidence is taken from. Of copies, the first stands for all."""
        distinct = {each.text.strip(): each for each in reversed(self.documents) if each.doc_id not in self.skip}
        drawn = sorted(distinct.values(), key=lambda each: self.chance("document", each.doc_id))
        most = max(_FEWEST_SAMPLED, 3 * self.count)
        chosen = [*drawn[:most], *(each for each in drawn[most:] if each.doc_id in self.prefer)]
        return sorted(chosen, key=lambda each: each.doc_id)

    @cached_property
    def sections(self) -> list[Section]:
        """In the documents' order, without sentences that many documents repeat, or items that only point elsewhere."""
        found = [section for document in self.sampled for section in self._sample_of(document)]
        sentences = {
            (line.text, line.doc_id) for section in found for line in section.lines if line.kind == "paragraph"
        }
        copies = Counter(text for text, _ in sentences)
        lead_ins = {line.lead_in for section in found for line in section.lines}
        titles = {tuple(words(name)) for section in found for name in section.topic}

        def is_kept(line: Line) -> bool:
            if line.kind == "item":  # A link has lost its address by now, and reads as the title of what it led to.
                return len(said := tuple(words(line.text))) < 3 or said not in titles
            return copies[line.text] < _BOILERPLATE or line in lead_ins

        own = [replace(each, lines=tuple(filter(is_kept, each.lines))) for each in found]
        distinct = {(each.topic[-1:], each.text): each for each in reversed(own) if _has_substance(each)}
        return list(reversed(distinct.values())) or list(filter(_has_substance, found))

    def _sample_of(self, document: Document) -> list[Section]:
        found = list(sections_of(document))
        share = 1 if document.doc_id in self.prefer else max(_MOST_SECTIONS, 3 * self.count) / max(len(found), 1)
        return [section for section in found if self.chance("section", section.text) < share]

    def merit(self, section: Section, purpose: str) -> float:
        """From 0 to 1: partly chance, and partly whether the section says enough, and can be read on its own."""
        is_readable = not section.continues and max(len(line.text) for line in section.lines) < _LONG_SENTENCE
        return (min(1, len(section.text) / _ENOUGH) + is_readable + self.chance(purpose, section.text)) / 3

    def language(self, doc_id: str) -> str:
        return language_of(self.lookup.documents[doc_id].text)

    def chance(self, *about: object) -> float:
        """A number from 0 to 1 that depends on the seed and on `about` alone, so one edit reshuffles nothing else."""
        return int.from_bytes(blake2b(ascii((self.seed, *about)).encode(), digest_size=4).digest()) / 2**32


def _has_substance(section: Section) -> bool:
    """A list of further reading has none, nor has a lead-in whose list is gone."""
    if section.topic and _FURTHER_READING.fullmatch(section.topic[-1]) and section.count("paragraph") < 2:
        return False
    stated = (line.text for line in section.lines if line.kind != "table_header" and not line.text.endswith(":"))
    return len(words(" ".join(stated))) >= _FEWEST_WORDS or bool(section.count("code") and len(section.lines) > 1)
