"""Which language a text is in."""

import re
from functools import lru_cache

from ragtrial.text.words import words

ENGLISH = "en"
_SAMPLE = 4000  # characters
_ONLY_ENGLISH = "the and of with that this are you your which what how when where who does from must should can has"
_ENGLISH_WORDS = frozenset(_ONLY_ENGLISH.split())
_FEWEST_WORDS = 12  # less Latin text than this tells nothing


def language_of(text: str) -> str:
    """A two-letter code. Text that gives no sign, such as a table of figures, counts as English."""
    middle = max(0, (len(text) - _SAMPLE) // 2)
    return _language(text[middle : middle + _SAMPLE])


@lru_cache(maxsize=4096)
def _language(sample: str) -> str:
    prose = re.sub(r"(?ms)^```.*?(?:^```|\Z)|^\|.*?$|https?://\S+", " ", sample)
    prose = prose if sample.isascii() or len(words(prose)) >= _FEWEST_WORDS else sample
    said = [word for word in words(prose) if not word[0].isdigit()]
    english = sum(word in _ENGLISH_WORDS for word in said)
    if english >= 0.03 * len(said) or (len(said) < _FEWEST_WORDS and prose.isascii()):
        return ENGLISH
    import py3langid

    return str(py3langid.classify(prose)[0])


def is_written_in(text: str, language: str) -> bool:
    """A question is too short to identify, so this only asks whether it is more like `language` than English."""
    if language == ENGLISH:
        return not _ENGLISH_WORDS.isdisjoint(words(text)) or _language(text) == ENGLISH
    import py3langid

    scores = dict(py3langid.rank(text))
    return bool(scores[language] >= scores[ENGLISH])
