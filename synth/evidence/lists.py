"""The short, complete lists in English documents, from which a question can rule out one item."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from ragtrial.records import Document
from ragtrial.text.sentences import sentence_spans, sentences
from ragtrial.text.words import STOP_WORDS, plain, terms, words

from .facts import Fact, fact_at, is_hidden

_ITEM = r"[\w'’/+-]+(?:\.\w+)?(?: (?!and |or )[\w'’/+-]+(?:\.\w+)?){0,2}"
# It follows a word that introduces things and runs to the end of its sentence, so that every item is whole.
_INTRODUCING = r"includ(?:es?|ing)|covers?|supports?|offers?|provides?|accepts?|requires?|contains?|are|in|for"
_IN_A_SENTENCE = re.compile(
    rf"(?P<lead>[^,]*(?:, including|:|\b(?:{_INTRODUCING}))) "
    rf"(?P<items>(?:{_ITEM}, ){{1,5}}{_ITEM},? (?:and|or) {_ITEM})\."
)
_BULLETS = re.compile(r"(?m)^(?P<lead>[^\n#|]+:)[*_]*[ \t]*\n+(?P<items>(?:[-*+•] [^\n]+(?:\n|\Z))+)(?![ \t]+\S)")
_OPEN_ENDED = re.compile(r"(?i)\b(?:such as|like|e\.g|etc|examples?|more|others?|similar|some|few|not|never|no|see)\b")
_LONGEST_ITEM = 6  # words


@dataclass(frozen=True)
class Listing:
    fact: Fact
    lead: str
    items: tuple[str, ...]


def in_sentence(fact: Fact) -> Listing | None:
    found = _IN_A_SENTENCE.fullmatch(fact.text)
    if not found or fact.cell or len(fact.evidence) > 1 or len(sentences(fact.text)) > 1:
        return None
    listing = Listing(fact, found["lead"], tuple(re.split(r",? (?:and|or) |, ", found["items"])))
    # In "design, sales and support teams", the last word belongs to every item.
    shares_a_noun = all(" " not in item for item in listing.items[:-1]) and " " in listing.items[-1]
    return listing if _is_usable(listing) and not shares_a_noun else None


def bulleted(document: Document) -> Iterator[Listing]:
    for found in _BULLETS.finditer(document.text):
        items = tuple(plain(line[2:]).rstrip(".,;") for line in found["items"].splitlines())
        if 3 <= len(items) <= 7 and (spans := sentence_spans(found["lead"])):
            start = found.start() + spans[-1][0]
            lead = plain(document.text[start : found.end("lead")])
            span = (start, found.start("items") + len(found["items"].rstrip()))
            listing = Listing(fact_at(document, [span], f"{lead} {joined(items)}."), lead, items)
            if _is_usable(listing) and not is_hidden(listing.fact, document):
                yield listing


def _is_usable(listing: Listing) -> bool:
    short = all(0 < len(words(item)) <= _LONGEST_ITEM and not re.search("[,:(]", item) for item in listing.items)
    things = short and all(words(item)[0] not in STOP_WORDS - {"a", "an", "the"} for item in listing.items)
    things = things and not any(re.match(r"[a-z]+ing ", item) for item in listing.items[1:])
    distinct = len(set(listing.items)) == len(listing.items)  # a form may repeat a placeholder
    return things and distinct and len(terms(listing.lead)) >= 2 and not _OPEN_ENDED.search(listing.fact.text)


def joined(items: tuple[str, ...]) -> str:
    return f"{', '.join(items[:-1])} and {items[-1]}"
