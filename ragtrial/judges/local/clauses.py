"""Cutting text into pieces that the models read one at a time."""

import re

from ragtrial.text.words import words

_JOINT = re.compile(r";\s+|；|,\s+(?:and|while|whereas|although|though|yet)\s+|,?\s+but\s+(?!also|not\b|rather|only)")
_FEWEST_WORDS = 3
_LONGEST_CLAUSE = 400  # characters; the models read a claim whole


def clauses(sentence: str) -> list[str]:
    """Cut a sentence at semicolons and conjunctions, but not inside brackets or before the last item of a list."""
    parts, start = [], 0
    for joint in _JOINT.finditer(sentence):
        left = sentence[start : joint.start()][-_LONGEST_CLAUSE:]
        right = sentence[joint.end() : joint.end() + _LONGEST_CLAUSE]
        ends_a_list = "and" in joint[0] and "," in left
        is_long_enough = min(len(words(left)), len(words(right))) >= _FEWEST_WORDS
        if is_long_enough and not ends_a_list and left.count("(") == left.count(")"):
            parts.append(sentence[start : joint.start()])
            start = joint.end()
    parts.append(sentence[start:])
    return [part[left:right] for part in parts for left, right in windows(part, _LONGEST_CLAUSE)]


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
