"""Making an English question say what it is about, which a small model often leaves to the heading."""

import re

from ragtrial.text.blocks import headings
from ragtrial.text.words import plain, terms, words

from ..evidence.facts import Fact
from ..evidence.pool import Material
from ..evidence.search import headings_above

_LONGEST_TITLE = 7  # words
_VAGUE = frozenset(terms("policy policies overview introduction guide about general using use service process"))
# A file's name, a question or an invitation.
_NO_TOPIC = re.compile(r"_|\w-\w+-|\d\d|\?|^(?:What|How|Why|Who|Welcome) |^\w+(?<!ing) (?:an?|the|your) |^\W*\d*$")
_OPENINGS = ("Regarding {}, ", "About {}: ")


def missing_subject(question: str, fact: Fact, material: Material) -> str | None:
    """The document's title, if the question has neither a word of it nor a name of its own.

    Or a heading that narrows the title ("Extended leave" in "Leave"), as what stands under it holds for that case only.
    """
    document = material.lookup.documents[fact.doc_id]
    title = re.sub(r" \(.*| [-–|] .*|: .*", "", plain(document.title)).strip(" .")
    telling = set(terms(title)) - material.ubiquitous - _VAGUE
    if not telling:
        return None
    for heading in reversed(headings_above(headings(document.text), fact.evidence[-1].start)):
        if _narrows_unasked(heading.text, title, telling, question):
            return _in_a_sentence(heading.text, document.text)
    names = set(terms(" ".join(re.findall(r"(?<=[a-z,] )[A-Z][\w.-]+", question)))) - material.ubiquitous
    is_a_topic = not _NO_TOPIC.search(title) and len(words(title)) <= _LONGEST_TITLE
    if names or not is_a_topic or telling & set(terms(question)):
        return None
    return _in_a_sentence(re.sub(r"^(?:Guide|Introduction) to (?:[Yy]our )?|^Our ", "", title), document.text)


def _narrows_unasked(heading: str, title: str, telling: set[str], question: str) -> bool:
    """Whether the heading puts a word that the question lacks in front of the title's `telling` terms."""
    if not re.fullmatch(r"[A-Za-z -]+", heading) or _NO_TOPIC.search(heading):
        return False
    first, *rest = terms(heading) or [""]
    return telling <= set(rest) <= set(terms(title)) and first not in {*terms(f"{question} {title}"), *_VAGUE}


def _in_a_sentence(title: str, text: str) -> str:
    """In lower case, but for the words that the text treats as names."""

    def is_name(word: str) -> bool:
        return bool(re.search(rf"[a-z,] {re.escape(word)} [a-z]", text)) and f" {word.lower()}" not in text

    return " ".join(word if is_name(word) or not word[1:].islower() else word.lower() for word in title.split())


def subject_opening(question: str, fact: Fact, material: Material) -> str:
    """The words to put in front of the question; none if it names its subject."""
    subject = missing_subject(question, fact, material)
    return material.pick(_OPENINGS, question).format(subject) if subject else ""


def with_subject(question: str, fact: Fact, material: Material) -> str:
    opening = subject_opening(question, fact, material)
    return opening + lowered(question) if opening else question


def lowered(sentence: str) -> str:
    return sentence[:1].lower() + sentence[1:] if re.match(r"[A-Z][a-z']*\b(?<!\bI)", sentence) else sentence


def raised(phrase: str) -> str:
    return phrase[:1].upper() + phrase[1:]


def as_sentence(answer: str) -> str:
    return raised(answer.strip().rstrip(".")) + "."
