"""Claims about the yes, no and null values of a JSON record, which models trained on prose misread."""

import re
from collections import Counter
from collections.abc import Sequence

from ragtrial.judges.local.evidence import Excerpt
from ragtrial.judges.local.wording import NEGATION, wording
from ragtrial.text.words import stem, words

_TURN = re.compile(
    r"\b(?:but|however|although|though|while|whereas|yet)\b|;|,? and (?=(?:it|they|there|is|has|does)\b)"
)
_SAYS_UNKNOWN = re.compile(r"\b(?:unknown|unclear|unspecified|information|specif\w+|mention\w*|listed|stated)\b", re.I)
_DENIES_SUBJECT = re.compile(r"\b(?:is|are)(?: not|n't| unavailable)\b(?: \w+)?\W*$")
# Words of a key that only say it is a flag, as in "pets allowed".
_FLAG_WORDS = frozenset(["is", "has", "allowed", "available", "enabled", "included", "supported", "accepts", "offers"])


def misread_flag(statement: str, excerpts: Sequence[Excerpt]) -> Excerpt | None:
    """A field that the claim names and gets wrong. Null is neither yes nor no."""
    flags = _named_flags(excerpts)
    prose = [each.text for each in excerpts if not (each.field and each.field.is_flag)]
    for part in _TURN.split(statement) if flags else ():
        named = [(excerpt, name, value) for excerpt, name, value in flags if _mentions(part, name)]
        for excerpt, name, _ in named:
            claimed = "no" if _denies(part, name) else "yes"
            # Several records may share a key, and a longer key may hold this one.
            agreed = any(set(name) <= set(other) and value == claimed for _, other, value in named)
            in_prose = any(_mentions(text, name) and _denies(text, name) == (claimed == "no") for text in prose)
            if not (agreed or in_prose or _SAYS_UNKNOWN.search(part)):
                return excerpt
    return None


def _named_flags(excerpts: Sequence[Excerpt]) -> list[tuple[Excerpt, list[str], str]]:
    """Each flag with the words that name it, and its value. A prefix that keys share names none of them."""
    flags = [
        (each, [word for word in words(each.field.path[-1]) if word not in _FLAG_WORDS], each.field.value)
        for each in excerpts
        if each.field and each.field.is_flag and each.field.path
    ]
    prefixes = Counter(key[0] for key in {tuple(key) for _, key, _ in flags} if len(key) > 1)
    return [(each, key[len(key) > 1 and prefixes[key[0]] > 1 :], value) for each, key, value in flags if key]


def _mentions(text: str, name: Sequence[str]) -> bool:
    """Whether a text has the words of a name, apart or as one: "walk ins", "walk-ins", "walkins"."""
    joined = r"[\s-]?".join(re.escape(stem(word).rstrip("i") or word) for word in name)
    if len(name) > 1 and re.search(rf"\b{joined}", text, re.IGNORECASE):
        return True
    stems = {stem(word) for word in name}
    return stems <= {stem(word) for word in (*words(text), *words(text.replace("-", "")))} and bool(
        wording(" ".join(name)).stems
    )


def _denies(text: str, name: Sequence[str]) -> bool:
    negation = NEGATION.search(text)
    return bool(_DENIES_SUBJECT.search(text) or (negation and _mentions(text[negation.start() :], name)))
