"""Words, their stems, and text without its markup."""

import re
import threading
import unicodedata
from functools import lru_cache

import Stemmer

Span = tuple[int, int]

_STOP_WORDS = """a about above after again all also am an and any are as at be because been before being below between
both but by can could did do does doing down during each few for from further had has have having he her here hers him
his how i if in into is it its itself just may me might more most must my of off on once only or other our ours out
over own s same shall she should so some such t than that the their theirs them then there these they this those
through to too under until up us very was we were what when where which while who whom whose why will with would you
your yours d ll m re ve"""
STOP_WORDS = frozenset(_STOP_WORDS.split())

UNSPACED = "\u3040-\u30ff\u3400-\u9fff"  # Chinese and Japanese: each character counts as a word
_MARKS = "\u0300-\u036f\u0900-\u0963\u0966-\u0dff\u0e31-\u0e4e"  # vowel signs, which \w leaves out
_WORD = re.compile(rf"\d+(?:[.,:]\d+)+|[{UNSPACED}]|(?:[^\W_{UNSPACED}]|[{_MARKS}])+")
_ASCII_WORD = re.compile(r"[0-9]+(?:[.,:][0-9]+)+|[a-z0-9]+")  # `_WORD` for ASCII text, and several times faster
_END_OF_NUMBER = re.compile(r"(?<=\d)(?=[⁰¹²³⁴-⁹₀-₉¼-¾⅐-⅞])")  # Normalising would turn 25³ into 253, and 1½ into 11/2.
_stemmers = threading.local()  # a stemmer is not thread-safe


def words(text: str) -> list[str]:
    """Lower-cased words and numbers, without punctuation or markup."""
    if text.isascii():
        return _ASCII_WORD.findall(text.lower())
    return _WORD.findall(unicodedata.normalize("NFKC", _END_OF_NUMBER.sub(" ", text)).casefold())


@lru_cache(maxsize=100_000)
def stem(word: str) -> str:
    if not hasattr(_stemmers, "english"):
        _stemmers.english = Stemmer.Stemmer("english")
    return str(_stemmers.english.stemWord(word))


def terms(text: str) -> list[str]:
    """The stems of the words in order, without stop words."""
    return [stem(word) for word in words(text) if word not in STOP_WORDS]


def particulars(text: str) -> set[str]:
    """The terms of the text's figures, and of its names: the words that have a capital in mid-sentence."""
    return set(terms(" ".join(re.findall(r"(?<=[\w,] )[A-Z]\w+|\b\d\w*", text))))


def share_found(text: str, within: str) -> float:
    """The fraction of the terms in `text` that also occur in `within`; 0 if `text` has no terms."""
    wanted = set(terms(text))
    return len(wanted & set(terms(within))) / len(wanted) if wanted else 0.0


def plain(text: str) -> str:
    """Text on one line, without Markdown's links, anchors, emphasis and heading marks. A gap, `[…]`, is not a link."""
    text = re.sub(r'<a (?:name|id)="[^"]*"></a>', "", text)
    text = re.sub(r"!?\[(?!…\])([^\[\]\n]*)\]\([^)\s]{0,2000}+(?: \"[^\"]{0,300}\")?\)", r"\1", text)
    text = re.sub(r"(?m)^[ \t]*(?:#{1,6}|>)[ \t]+", "", text)
    text = re.sub(r"(?<!\w)(\*{1,3}|_{1,3}|`)(?=\S)([^\n]{1,600}?)(?<=\S)\1(?!\w)", r"\2", text)
    return " ".join(text.split())


def contains_words(text: str, part: str) -> bool:
    """True if `text` contains the words of `part` in a row, ignoring case, spacing, punctuation and markup."""
    wanted = " ".join(words(plain(part)))
    return bool(wanted) and any(f" {wanted} " in f" {' '.join(words(form))} " for form in (text, plain(text)))
