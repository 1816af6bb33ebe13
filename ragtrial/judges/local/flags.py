"""Claims about the yes, no and null values of a JSON record, which models trained on prose misread."""

import re
from collections.abc import Sequence

from ragtrial.judges.local.evidence import Excerpt
from ragtrial.judges.local.wording import NEGATION, wording

_TURN = re.compile(
    r"\b(?:but|however|although|though|while|whereas|yet)\b|;|,? and (?=(?:it|they|there|is|has|does)\b)"
)
_SAYS_UNKNOWN = re.compile(r"\b(?:unknown|unclear|unspecified|information|specif\w+|mention\w*|listed|stated)\b", re.I)
_DENIES_SUBJECT = re.compile(r"\b(?:is|are)(?: not|n't| unavailable)\b(?: \w+)?\W*$")


def misread_flag(statement: str, excerpts: Sequence[Excerpt]) -> Excerpt | None:
    """A field that the claim names and gets wrong. Null is neither yes nor no."""
    flags = [(each, _name(each)) for each in excerpts if each.field and each.field.is_flag and each.field.path]
    if not flags:
        return None
    prose = [each.wording for each in excerpts if not (each.field and each.field.is_flag)]
    for part in _TURN.split(statement):
        said = wording(part).stems
        named = [(each, name) for each, name in flags if name and name <= said]
        for excerpt, name in named:
            claimed = "no" if _denies(part, name) else "yes"
            # Several records may share a key, and a longer key may hold this one.
            agreed = any(name <= other and each.field and each.field.value == claimed for each, other in named)
            in_prose = any(name <= text.stems and text.negated == (claimed == "no") for text in prose)
            if not (agreed or in_prose or _SAYS_UNKNOWN.search(part)):
                return excerpt
    return None


def _name(excerpt: Excerpt) -> frozenset[str]:
    """The stems of a field's own key, less those that only say it is a flag, as in "pets allowed"."""
    key = excerpt.field.path[-1] if excerpt.field else ""
    return wording(re.sub(r"\b(?:allowed|available|enabled|included|supported|accepts|offers)\b", "", key)).stems


def _denies(part: str, name: frozenset[str]) -> bool:
    if _DENIES_SUBJECT.search(part):
        return True
    negation = NEGATION.search(part)
    return bool(negation and name & wording(part[negation.start() :]).stems)
