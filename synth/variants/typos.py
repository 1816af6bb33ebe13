"""Adding typos to a question, as if it were typed in a hurry."""

import re
from collections.abc import Container
from random import Random

from ragtrial.text.words import STOP_WORDS, UNSPACED

_KEYBOARD = ("qwertyuiop", "asdfghjkl", "zxcvbnm")
_NEIGHBOURS = {key: row[max(at - 1, 0) : at] + row[at + 1 : at + 2] for row in _KEYBOARD for at, key in enumerate(row)}
# A word that stands by itself, and so is no part of a code, path, address or number.
_WORD = re.compile(rf"(?<!\S)[^\W\d_{UNSPACED}]{{4,}}(?=[,.?!]?(?:\s|$))")
_WORDS_PER_TYPO = 3


def with_typos(text: str, seed: str, real_words: Container[str]) -> str | None:
    """Mistype one in three of the content words, and drop the capitals and the closing punctuation.

    Numbers and codes stay as they are, and no typo is one of `real_words`, so that the meaning can't change. Returns
    None if the text has no word to mistype.
    """
    random = Random(seed)
    slips = {
        found.start(): options
        for found in _WORD.finditer(text)
        if _is_ordinary(word := found[0]) and word.lower() not in STOP_WORDS
        if (options := [slip for slip in _slips(word.lower()) if slip != word.lower() and slip not in real_words])
    }
    if not slips:
        return None
    chosen = random.sample(list(slips), max(1, round(len(slips) / _WORDS_PER_TYPO)))

    def typed(found: re.Match[str]) -> str:
        if found.start() in chosen:
            return random.choice(slips[found.start()])
        return found[0].lower() if _is_ordinary(found[0]) else found[0]

    hurried = _WORD.sub(typed, text).rstrip("?. ")
    return hurried[0].lower() + hurried[1:] if hurried.split()[0].isalpha() and hurried[1].islower() else hurried


def _is_ordinary(word: str) -> bool:
    """Whether it is no acronym or identifier, such as HTTP or userName."""
    return word[1:].islower()


def _slips(word: str) -> list[str]:
    """Return every typo that swaps, drops, doubles or mis-keys one letter. The first letter is never changed."""
    slips = []
    for at in range(1, len(word)):
        before, letter, after = word[:at], word[at], word[at + 1 :]
        slips += [before + after[:1] + letter + after[1:], before + after, before + letter * 2 + after]
        slips += [before + key + after for key in _NEIGHBOURS.get(letter, "")]
    return slips
