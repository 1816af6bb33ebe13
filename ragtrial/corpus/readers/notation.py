"""Writing superscripts, subscripts and struck-out text as plain text, so that no number changes its value."""

import re
from collections.abc import Iterable
from itertools import groupby
from typing import Literal, NamedTuple

# An "apart" span, such as an equation or an icon, is set off by spaces from the letters and digits beside it.
Kind = Literal["plain", "raised", "lowered", "struck", "apart"]

_NOTE = re.compile(r"[-−]?\d{1,3}(?:(?:, ?|[-–])\d{1,3})*|[^\W\d_eoºª]")  # "e" and "o" end ordinals and abbreviations.
_EXPONENT = re.compile(r"[-−–+]?(?:\d+(?:[.,]\d+)?|\w)")
_FORMULA = re.compile(r"(?!.*[^\W\d]{3})[-−–+(]?\w[\w.,()/*·×+−– -]*")
_BASE = re.compile(r"(?:(?<![\w.,])(?:[^\W\d]{1,2}|\d|10)|\d ?x10|\w[+−*]\w{1,2}\))$")
_PRICE = re.compile(r"[$€£¥₹] ?\d[\d,]*$")
_SUPERSCRIPTS = str.maketrans("0123456789n", "⁰¹²³⁴⁵⁶⁷⁸⁹ⁿ")
_SLASHES = ("/", "⁄")


class Span(NamedTuple):
    """A stretch of text with one kind of formatting."""

    text: str
    kind: Kind = "plain"


def running_text(spans: Iterable[Span]) -> str:
    """Join the spans of one paragraph. Struck-out text is left out, as it no longer holds."""
    merged = _merged(spans)
    parts: list[str] = []
    for index, (text, kind) in enumerate(merged):
        before = "".join(part[-16:] for part in parts[-4:])
        following = merged[index + 1 : index + 3]
        previous = merged[index - 1].kind if index else "plain"
        if kind == "raised" and text.strip().isdecimal() and _is_denominator(following):
            text = " " * before[-1:].isdigit() + text
        elif kind == "raised":
            text = raised(before, text)
        elif kind == "lowered" and before[-1:].isdigit() and text[0].isalnum():
            text = f"_{text}"
        elif ("apart" in (kind, previous) and _touch(before, text)) or (
            previous != "plain" and before[-1:].isdigit() and text[0].isdigit()
        ):
            text = f" {text}"
        parts.append(text)
    return "".join(parts)


def raised(before: str, text: str) -> str:
    """Write a superscript as a power (m^2), a footnote mark (750[1]) or cents ($9.99). "1st" stays as it is.

    One that could be either a power or a mark stays raised (25³), so the text claims no more than the page does.
    """
    mark = text.strip()
    if re.fullmatch(r"\d\d", mark) and _PRICE.search(before):
        written = f".{mark}"
    elif mark.isalpha() and (len(mark) > 1 or not _NOTE.fullmatch(mark)):
        return text
    elif _NOTE.fullmatch(mark) and not _BASE.search(before[-6:]) and not _is_signed_power(before, mark):
        written = mark.translate(_SUPERSCRIPTS) if _may_be_power(before, mark) else f"[{mark}]"
    elif _EXPONENT.fullmatch(mark) or re.fullmatch(r"\d{1,3}(?:, ?\d{1,3})+", mark):
        written = f"^{mark.replace('–', '−')}"
    elif _FORMULA.fullmatch(mark) and (before[-1:].isalnum() or before.endswith(")")) and not mark.endswith(")"):
        written = f"^({mark})"
    else:
        return " " + text if before[-1:].isdigit() and text[:1].isdigit() else text
    return text.replace(mark, written)


def _may_be_power(before: str, mark: str) -> bool:
    """True after a bare number or a bracket, and for a square or a cube after a quantity, as in "40 feet²"."""
    if re.search(r"\d ?[^\W\d]+$", before):
        return mark in ("2", "3")
    is_after_number = re.search(r"\d\)?$", before) and not re.search(r"[$€£¥₹] ?[\d.,]+$", before)
    return bool(is_after_number and re.fullmatch(r"[2-9n]|[1-9][0-9]+", mark))


def _is_signed_power(before: str, mark: str) -> bool:
    """True for an exponent such as -1, as no footnote has a negative number."""
    return mark[0] in "-−" and bool(before.strip())


def _merged(spans: Iterable[Span]) -> list[Span]:
    """Drop struck-out spans with one of the spaces around them, and join neighbours of the same kind."""
    kept: list[Span] = []
    struck = ""  # Since the last span that is kept.
    for text, kind in spans:
        if kind == "struck":
            struck += text
            continue
        last = kept[-1].text[-1] if kept else ""
        if struck and last == " ":
            text = text.lstrip(" ")
        elif " " in struck and last.isalnum() and text[:1].isalnum():  # The spaces were struck out with the word.
            text = f" {text}"
        if text:
            kept.append(Span(text, kind))
            struck = ""
    merged: list[Span] = []
    for kind, group in groupby(kept, lambda span: span.kind):
        texts = [span.text for span in group]
        merged += [Span(text, kind) for text in (texts if kind == "apart" else ["".join(texts)])]
    return merged


def _is_denominator(spans: list[Span]) -> bool:
    """True if the spans are a slash and a lowered number, as in a fraction that was typed by hand."""
    if not spans or not spans[0].text.startswith(_SLASHES):
        return False
    return spans[0].text.startswith("⁄") or (len(spans[0].text) == 1 and spans[-1].kind == "lowered")


def _touch(before: str, text: str) -> bool:
    return bool(re.search(r"[^\s(\[\"'“‘/$€£+−=×÷·*-]$", before) and re.match(r"[^\s.,;:!?)\]\"'”’/%+−=×÷·*-]", text))
