"""Making an English question say what it is about, which a small model often leaves to the heading."""

import re

from ragtrial.synth.facts import Fact
from ragtrial.synth.material import Material
from ragtrial.text import plain, terms, words

_LONGEST_TITLE = 7  # words
_VAGUE = frozenset(terms("policy policies overview introduction guide about general using use service process"))
_OPENINGS = ("Regarding {}, ", "About {}: ")


def missing_subject(question: str, fact: Fact, material: Material) -> str | None:
    """The document's title, if the question has neither a word of it nor a name of its own."""
    title = re.sub(r" \(.*| [-–|] .*|: .*", "", plain(material.lookup.documents[fact.doc_id].title)).strip(" .")
    telling = set(terms(title)) - material.ubiquitous - _VAGUE
    names = set(terms(" ".join(re.findall(r"(?<=[a-z,] )[A-Z][\w.-]+", question)))) - material.ubiquitous
    is_a_topic = not re.search(r"_|\w-\w+-|\d\d|\?|^(?:What|How|Why|Who|Welcome) |^\W*\d*$", title)  # no file's name
    if names or not telling or not is_a_topic or telling & set(terms(question)) or len(words(title)) > _LONGEST_TITLE:
        return None
    title = re.sub(r"^(?:Guide|Introduction) to (?:[Yy]our )?|^Our ", "", title)
    text = material.lookup.documents[fact.doc_id].text
    return " ".join(_as_in_a_sentence(word, text) for word in title.split())


def _as_in_a_sentence(word: str, text: str) -> str:
    is_name = re.search(rf"[a-z,] {re.escape(word)} [a-z]", text) and not re.search(
        rf" {re.escape(word.lower())}", text
    )
    return word if is_name or not word[1:].islower() else word.lower()


def with_subject(question: str, fact: Fact, material: Material) -> str:
    subject = missing_subject(question, fact, material)
    return material.pick(_OPENINGS, question).format(subject) + lowered(question) if subject else question


def lowered(sentence: str) -> str:
    return sentence[:1].lower() + sentence[1:] if re.match(r"[A-Z][a-z']*\b(?<!\bI)", sentence) else sentence


def raised(phrase: str) -> str:
    return phrase[:1].upper() + phrase[1:]


def as_sentence(answer: str) -> str:
    return raised(answer.strip().rstrip(".")) + "."
