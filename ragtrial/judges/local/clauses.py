"""Cutting a sentence where it joins several statements."""

import re

from ragtrial.text.words import STOP_WORDS, words

_JOINT = re.compile(
    r";\s+|；|,?\s+(?:but|whereas)\s+(?!also|not\b|rather|only)|,\s+(?:while|although|though|yet)\s+|,?\s+and\s+"
)
_AUXILIARY = re.compile(
    r"\b(?:(?:is|are|was|were|has|have|had|does|do|did|could|would|should|must)(?:n't)?|can(?:not|'t)?|will|won't|may"
    r"|might|shall|it's|I'm)\b"
)
# An inflected word before its object: "covers the", "opened in", "costs $5".
_INFLECTED = re.compile(
    r"\b\w+ (?:[a-z]{2,}(?:s|ed)|take|cost|get|need|pay|receive|require|include|last)"
    r" (?:(?:the|a|an|at|in|on|within|after|up to|every|only|about)\b|[$€£\d])"
)
_SUBORDINATE = re.compile(r"\b(?:that|which|who|when|if|where|because|until|unless|as|to|how|what|whether)\b|[,(]")
_OPENS_CONDITION = re.compile(r"(?:if|when|unless|once|while|although|after|before|both|between)\b[^,]*$", re.I)
_LONGEST_SUBJECT = 6
_IN_VIEW = 600  # characters on each side of a joint
_LONGEST_CLAUSE = 400  # characters; the models read a claim whole


def clauses(sentence: str) -> list[str]:
    """A cut is made only where both sides have a subject and a verb, so lists stay whole."""
    parts, start = [], 0
    for joint in _JOINT.finditer(sentence):
        left, right = sentence[start : joint.start()][-_IN_VIEW:], sentence[joint.end() : joint.end() + _IN_VIEW]
        if left.count("(") == left.count(")") and left.count('"') % 2 == 0 and _divides(left, joint.group(), right):
            parts.append(sentence[start : joint.start()])
            start = joint.end()
    parts.append(sentence[start:])
    return [part[left:right] for part in parts for left, right in windows(part, _LONGEST_CLAUSE)]


def _divides(left: str, joint: str, right: str) -> bool:
    if "；" in joint:
        return True
    if min(len(words(left)), len(words(right))) < 3 or _OPENS_CONDITION.match(left):
        return False
    if ";" in joint:
        return True
    if "and" not in joint:
        return "," in joint or _opens_statement(right)
    ends_a_list = "," in left and len(words(left.rpartition(",")[2])) <= 3
    has_verb = _AUXILIARY.search(left) or _INFLECTED.search(left)
    if "," not in joint and (not has_verb or _SUBORDINATE.search(left) or re.search(r"\b(?:both|between)\b", left)):
        return False
    return not ends_a_list and _opens_statement(right)


def _opens_statement(text: str) -> bool:
    verbs = [match.start() for match in [_AUXILIARY.search(text)] if match]
    if inflected := _INFLECTED.search(text):
        verbs.append(text.index(" ", inflected.start()))
    subject = text[: min(verbs, default=0)]
    named = words(subject)
    if not 0 < len(named) <= _LONGEST_SUBJECT or _SUBORDINATE.search(subject):
        return False
    if named[-1].endswith("ly") and len(named) == 1:
        return False
    return named[-1] not in STOP_WORDS or named[-1] in ("it", "they", "he", "she", "you", "we", "i", "there", "this")


def windows(text: str, size: int, overlap: int = 0) -> list[tuple[int, int]]:
    """Spans of at most `size` characters that cover the text, ending at punctuation or a space where there is one."""
    spans, start = [], 0
    while len(text) - start > size:
        earliest, latest = start + size // 2, start + size
        cuts = (text.rfind(mark, earliest, latest) + 1 for mark in ("; ", ", ", "，", " "))
        end = next((cut for cut in cuts if cut), latest)
        spans.append((start, end))
        start = text.find(" ", end - overlap, end + 1) + 1 or end - overlap
    return [*spans, (start, len(text))]
