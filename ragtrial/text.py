"""Sentences and words, with exact offsets."""

import re
import threading
import unicodedata
from collections.abc import Iterator
from functools import lru_cache
from itertools import pairwise

import Stemmer

Span = tuple[int, int]

_STOP_WORDS = """a about above after again all also am an and any are as at be because been before being below between
both but by can could did do does doing down during each few for from further had has have having he her here hers him
his how i if in into is it its itself just may me might more most must my of off on once only or other our ours out
over own s same shall she should so some such t than that the their theirs them then there these they this those
through to too under until up us very was we were what when where which while who whom whose why will with would you
your yours d ll m re ve"""
STOP_WORDS = frozenset(_STOP_WORDS.split())

LIST_MARKER = re.compile(r"[ \t]*(?:[-*+•◦▪‣]|\d{1,3}[.)]|\(?[a-z]\))[ \t]+")
_STANDS_ALONE = re.compile(r"[ \t]*(?:#{1,6}[ \t]|\||```|[-=*_]{3,}\s*$)")
_SENTENCE_END = re.compile(r"""[.!?؟]+["'”’)\]*_]*(?:\[\d+\])*(?=\s)|[。！？।॥]+["'”’」』）]*""")
_ABBREVIATION = re.compile(
    r"(?:\b(?:[Mm]rs?|Ms|Dr|Prof|St|Mt|Jr|Sr|vs|cf|[Aa]pprox|Fig|Gen|Gov|Sen|Rep|Lt|Col|Sgt|Capt|[Ee]\.g|[Ii]\.e|U\.S)"
    r"|(?<![\w°'’])[A-Z])\.$"
)
_BEFORE_NUMBER = re.compile(r"\b(?:[Nn]o|Nr|Art|Sec|pp?|Jan|Feb|Mar|Apr|Jun|Jul|Aug|Sept?|Oct|Nov|Dec)\.$")
UNSPACED = "\u3040-\u30ff\u3400-\u9fff"  # Chinese and Japanese: each character counts as a word
_MARKS = "\u0300-\u036f\u0900-\u0963\u0966-\u0dff\u0e31-\u0e4e"  # vowel signs, which \w leaves out
_WORD = re.compile(rf"\d+(?:[.,:]\d+)+|[{UNSPACED}]|(?:[^\W_{UNSPACED}]|[{_MARKS}])+")
_ASCII_WORD = re.compile(r"[0-9]+(?:[.,:][0-9]+)+|[a-z0-9]+")  # the same, several times faster
_WRAPPED_LINE = 60  # a shorter line was ended by its writer, not by the margin
_stemmers = threading.local()  # a stemmer is not thread-safe


def sentence_spans(text: str) -> list[Span]:
    """Where each sentence lies. A heading, a list item and a table row each end one; list markers are left out."""
    spans = []
    for start, end in _blocks(text):
        if marker := LIST_MARKER.match(text, start, end):
            start = marker.end()
        cuts = [] if _STANDS_ALONE.match(text, start, end) else list(_sentence_ends(text, start, end))
        for left, right in pairwise([start, *cuts, end]):
            piece = text[left:right]
            if any(character.isalnum() for character in piece):
                spans.append((right - len(piece.lstrip()), left + len(piece.rstrip())))
    return spans


def sentences(text: str) -> list[str]:
    return [text[start:end] for start, end in sentence_spans(text)]


def _blocks(text: str) -> Iterator[Span]:
    """Runs of lines that belong together, as the wrapped lines of a paragraph do."""
    start = 0
    lines = list(re.finditer(r"[^\n]*\n|[^\n]+", text))
    for line, following in pairwise(lines):
        if _ends_block(line.group().rstrip(), following.group().rstrip()):
            yield start, line.end()
            start = line.end()
    yield start, len(text)


def _ends_block(line: str, following: str) -> bool:
    if not line or not following or LIST_MARKER.match(following):
        return True
    if _STANDS_ALONE.match(line) or _STANDS_ALONE.match(following):
        return True
    return len(line) < _WRAPPED_LINE and not following.lstrip()[0].islower() and not line.endswith(",")


def _sentence_ends(text: str, start: int, end: int) -> Iterator[int]:
    for match in _SENTENCE_END.finditer(text, start, end):
        before = text[max(start, match.end() - 10) : match.end()]
        following = text[match.end() : min(end, match.end() + 20)].lstrip()[:1]
        if match.group().startswith(".") and (
            following.islower()
            or _ABBREVIATION.search(before)
            or (following.isdigit() and _BEFORE_NUMBER.search(before))
        ):
            continue
        yield match.end()


def words(text: str) -> list[str]:
    """Lower-cased words and numbers, without punctuation or markup."""
    if text.isascii():
        return _ASCII_WORD.findall(text.lower())
    return _WORD.findall(unicodedata.normalize("NFKC", text).casefold())


@lru_cache(maxsize=100_000)
def stem(word: str) -> str:
    if not hasattr(_stemmers, "english"):
        _stemmers.english = Stemmer.Stemmer("english")
    return str(_stemmers.english.stemWord(word))


def terms(text: str) -> list[str]:
    """The stems of the words that carry meaning, in order."""
    return [stem(word) for word in words(text) if word not in STOP_WORDS]


def share_found(text: str, within: str) -> float:
    """The share of the terms of `text` that `within` has too; 0 when it has none."""
    wanted = set(terms(text))
    return len(wanted & set(terms(within))) / len(wanted) if wanted else 0.0


def plain(text: str) -> str:
    """Text on one line, without Markdown's links, emphasis and heading marks."""
    text = re.sub(r"!?\[([^\[\]\n]*)\]\([^)\s]{0,2000}+(?: \"[^\"]{0,300}\")?\)", r"\1", text)
    text = re.sub(r"(?m)^[ \t]*(?:#{1,6}|>)[ \t]+", "", text)
    text = re.sub(r"(?<!\w)(\*{1,3}|_{1,3}|`)(?=\S)([^\n]{1,600}?)(?<=\S)\1(?!\w)", r"\2", text)
    return " ".join(text.split())


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"


def printable(text: str) -> str:
    """Text that can't move a terminal's cursor or recolour it: control characters are shown as escapes."""
    return re.sub(
        r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]", lambda m: ascii(m.group())[1:-1], text
    )


def contains_words(text: str, part: str) -> bool:
    """Whether `part` is in `text`, word for word, whatever the case, spacing, punctuation and markup."""
    wanted = " ".join(words(plain(part)))
    return bool(wanted) and any(f" {wanted} " in f" {' '.join(words(form))} " for form in (text, plain(text)))
