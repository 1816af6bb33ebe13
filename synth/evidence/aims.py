"""The figure or name in an English statement that a question can be aimed at.

Asked freely, a small model puts a wide question to a narrow fact. Given the answer and the first words, it seldom does.
"""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache

from ragtrial.text.words import STOP_WORDS, terms, words

from .facts import Fact
from .names import CALENDAR, MONTH
from .pool import Material
from .quantities import BOUND, NUMBER, PERIOD, TIME_UNIT, WAY_OF_COUNTING

_HEDGE = rf"(?:(?:{BOUND}|no more than|more than|less than|about|around|approximately|nearly) )?"
_AMOUNT = (
    rf"{_HEDGE}(?<!first )(?<!last )(?<!next )(?<!past )(?<![Tt]he )(?<![\w:.,$€£/-])"
    rf"{NUMBER}(?:%?(?: to |[-–]){NUMBER})?(?: (?:hundred|thousand|million|billion))?"
)
_SPAN = rf"(?:{WAY_OF_COUNTING} )?{TIME_UNIT}s?\b(?! old)"
_RATE = rf"(?:(?: per |/)\w+| (?:a|each) {PERIOD}\b)*"
_YEAR = r"(?:1\d|20)\d\d\b(?![-–,.]?\d)"
# How to open the question, and what it asks for. Of two that overlap, the earlier one counts.
_FIGURES = [
    (opening, re.compile(pattern))
    for opening, pattern in (
        ("How often", rf"\bevery {NUMBER} {_SPAN}"),
        ("How soon", rf"\bwithin {NUMBER} {_SPAN}"),
        ("How long", rf"(?<=\bfor ){_AMOUNT} {_SPAN}"),
        ("How many", rf"{_AMOUNT} (?=\S+s\b){_SPAN}{_RATE}"),
        ("How much", rf"{_HEDGE}[$€£](?>{NUMBER})(?:[kKM]| thousand| million| billion)?\b{_RATE}"),
        ("How much", rf"{_AMOUNT} ?(?:[KMGT]i?B|euros|dollars|pounds|cents)\b{_RATE}"),
        ("What percentage", rf"{_AMOUNT}(?: ?%| percent\b)"),
        ("What time", r"(?<=\b(?:at|by) )\d\d?(?i::\d\d(?: ?[ap]m)?| ?[ap]m)\b(?! ?[ap]\.m)"),
        ("When", rf"(?i:(?<=\b(?:on|in|by) ))(?:\d\d? )?{MONTH}(?: \d\d?\b)?,? {_YEAR}"),
        ("In what year", rf"(?<=\b[Ii]n ){_YEAR}"),
        ("How many", rf"(?!{_YEAR}|[Oo]ne |1 ){_AMOUNT} (?:[a-z]+ )??[a-z]{{2,}}[^\Wsiu]s\b"),
    )
]
# What shows a match to be only part of a figure ("between 2 and", "twenty", "$10" of "$10-20"), or of a name.
_CUT_BEFORE = re.compile(
    rf"(?i)\b(?:{NUMBER}%?(?: and| or)?|(?:twen|thir|for|fif|six|seven|eigh|nine)ty|hundred(?: and)?|"
    r"version|section|step|level) $"
)
_CUT_AFTER = re.compile(r"(?:[-–]| to | and | or | )[$€£]?\d")
# A whole noun phrase: after a word that leads to one, and before the end of its clause or another such word.
_NAME = re.compile(
    r"\b(?:by|to|in|at|from|through|via|using|called|named|as|is|was) (?:the )?"
    r"(?P<name>[A-Z][\w-]+(?: (?:of (?:the )?)?[A-Z][\w-]+){0,4})"
    r"(?=\.?$|[;(]|, (?![A-Z]|and|or)| (?:\(|in|on|for|to|with)\b)"
)


@dataclass(frozen=True)
class Aim:
    answer: str
    opening: str  # none for a name: the model knows best whether it is a who or a where


def aim_at(fact: Fact, material: Material) -> Aim | None:
    """None for a table's cell, which is one short statement already."""
    if fact.cell:
        return None
    aims = _figures(fact.text) or [
        aim
        for aim in _names(fact.text)
        if not any(term in material.ubiquitous or term in terms(fact.topic) for term in terms(aim.answer))
    ]
    return material.pick(aims, fact.text) if aims else None


@lru_cache(maxsize=100_000)  # three patterns rank every fact
def _figures(text: str) -> Sequence[Aim]:
    """Not one of two of a kind: those are the ends of a range, or two cases that a question may fail to tell apart."""
    if not re.search(rf"\d|\b{NUMBER}\b", text):
        return []
    aims, text = [], re.sub(r"\([^()]*\)", "…", text)
    two_times = len(re.findall(rf"\b(?:{NUMBER}|an?) {_SPAN}", text)) > 1
    for opening, pattern in _FIGURES:
        found = list(pattern.finditer(text))
        text = pattern.sub("…", text) if found else text
        if len(found) == 1 and _is_whole(found[0]) and not (two_times and re.search(_SPAN, found[0].group())):
            aims.append(Aim(found[0].group(), opening))
    return aims


def _is_whole(figure: re.Match[str]) -> bool:
    is_cut = _CUT_BEFORE.search(figure.string[: figure.start()][-40:]) or _CUT_AFTER.match(figure.string, figure.end())
    unit = words(re.split(NUMBER, figure.group())[-1])  # "2 of its" has none
    return not is_cut and not STOP_WORDS.intersection(unit) - {"a", "each"}


def _names(text: str) -> Iterator[Aim]:
    return (Aim(match["name"], "") for match in _NAME.finditer(text) if not CALENDAR.match(match["name"]))
