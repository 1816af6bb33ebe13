"""Telling prose in another language from English, and from names, figures and code, which are in no language."""

import re
import unicodedata
from collections.abc import Sequence
from functools import lru_cache
from itertools import pairwise

from ragtrial.text.words import words

_SAMPLE = 2000  # characters
_NOT_PROSE = re.compile(r"(?s)```.*?(?:```|\Z)|`[^`\n]*`|https?://\S+")
_PUNCTUATION = ".,;:!?¿¡\"'“”„‘’«»*()"
_SENTENCE_ENDS = (".", "!", "?", "。", "！", "？", "؟", "।")
# Common in English, and rare in other languages.
_ENGLISH = "the and of with that this are you your which what how when where who does from it not be by or has have"
_ENGLISH_WORDS = frozenset(_ENGLISH.split())
_ENGLISH_SHARE = 0.12
# English, and what the identifier often takes English jargon for: Nigerian Pidgin, Latin, and no language.
_AS_ENGLISH = ("en", "pcm", "la", "zxx")
# By how much another language's log-probability must beat English's: in all, and for each character.
_MARGIN, _MARGIN_PER_CHARACTER = 10.0, 0.5
_QUOTED = 0.8  # the share of an answer's words that the rest of the row has too


def foreign_part(question: str, passages: Sequence[str] = (), reference: str = "", answer: str = "") -> str | None:
    """Which part of a row is not in English, if any is."""
    if is_foreign(question):
        return "question"
    if 2 * sum(len(passage) for passage in passages if is_foreign(passage)) > sum(map(len, passages)):
        return "retrieved text"
    if is_foreign(reference) and not _quotes(reference, [question, *passages]):
        return "reference"
    if is_foreign(answer) and not _quotes(answer, [question, reference, *passages]):
        return "answer"
    # Parts that are too short to tell may be enough together.
    together = "\n".join([question, reference, answer, *passages])
    return "row" if _ENGLISH_WORDS.isdisjoint(words(question)) and is_foreign(together, fewest=5) else None


def _quotes(text: str, sources: Sequence[str]) -> bool:
    """A foreign title or motto from an English text is a name."""
    said, known = words(text), {word for source in sources for word in words(source)}
    return sum(word in known for word in said) >= _QUOTED * len(said)


@lru_cache(maxsize=4096)
def is_foreign(text: str, fewest: int = 3) -> bool:
    """Whether a text is clearly not English. A sentence needs `fewest` words to tell, and a mere phrase twice that."""
    prose = _NOT_PROSE.sub(" ", text).strip()[:_SAMPLE]
    said = words(prose)
    if sum(word in _ENGLISH_WORDS for word in said) >= _ENGLISH_SHARE * len(said):
        return False
    fewest *= 1 if prose.endswith(_SENTENCE_ENDS) else 2
    # Chinese, Arabic, Hindi and other scripts without capitals. A name in them is a few letters long.
    categories = list(map(unicodedata.category, prose))
    if categories.count("Lo") > max(1.5 * fewest, categories.count("Ll") / 2):
        return True
    common = _common_words(prose)
    if len(common) < fewest:
        return False
    import py3langid

    sample = " ".join(common)
    scores = dict(py3langid.rank(sample))
    lead = max(scores.values()) - max(scores[name] for name in _AS_ENGLISH if name in scores)
    return bool(lead >= max(_MARGIN, _MARGIN_PER_CHARACTER * len(sample)))


def _common_words(prose: str) -> list[str]:
    """The words that are no names, figures or identifiers. None, if the text is mostly those."""
    tokens = prose.split()
    common = []
    for before, token in pairwise([".", *tokens]):
        word = token.strip(_PUNCTUATION)
        if re.fullmatch(r"[^\W\d_]+(?:['’][^\W\d_]+)?", word) and (
            word.islower() or (word.istitle() and before.endswith(_SENTENCE_ENDS))
        ):
            common.append(word)
    lower = [word for word in common if word.islower()]
    is_a_name = sum(map(str.istitle, tokens)) > 2 and all(len(word) <= 3 for word in lower)  # with "de la" or "van"
    return common if len(lower) >= max(2, len(tokens) / 3) and not is_a_name else []
