"""Putting Arabic and Hebrew lines in the order in which they are read. A PDF holds only where each glyph stands."""

import re
import unicodedata
from collections.abc import Callable
from dataclasses import replace
from itertools import groupby

from ragtrial.corpus.readers.pdf.glyphs import RIGHT_TO_LEFT
from ragtrial.corpus.readers.pdf.line_text import Glyph

# These patterns match a line's glyphs as one letter each: R for right-to-left, L for left-to-right, 0 for a digit.
_NUMBER = r"[$€£₪]?0+(?:[.,:/{hyphen}]0+)*%?"
_RIGHT_TO_LEFT_RUN = re.compile(r"R(?:[^L]*R)?")
_LAM_ALEF = re.compile("[اأإآ]ل")
_OPENING, _CLOSING = "([{", ")]}"


def in_logical_order(glyphs: list[Glyph], page_text: Callable[[], str]) -> str:
    """Return the line's text. `page_text` gives pypdf's reading of the page, which spells ligatures rightly."""
    shown = _from_left_to_right(glyphs, page_text)
    classes = "".join(map(_class_of, shown))
    is_mainly_latin = classes.count("L") > classes.count("R") and classes.strip(" 0.,:()").startswith("L")
    for run in _RIGHT_TO_LEFT_RUN.finditer(classes) if is_mainly_latin else re.finditer(".+", classes):
        shown[run.start() : run.end()] = _reversed(shown[run.start() : run.end()], run[0])
    # Files differ in whether they store a bracket or its mirror image, so its place decides.
    text = re.sub(r"(?<!\S)[)\]}](?=\w)", lambda mark: _OPENING[_CLOSING.index(mark[0])], "".join(shown))
    return re.sub(r"(?<=\S)[(\[{](?!\w)", lambda mark: _CLOSING[_OPENING.index(mark[0])], text)


def _from_left_to_right(glyphs: list[Glyph], page_text: Callable[[], str]) -> list[str]:
    """Return the text of each glyph and space as they stand. A vowel mark goes with the letter that it is on."""
    bases = [glyph for glyph in glyphs if unicodedata.category(glyph.text[0]) != "Mn"] or glyphs
    words, word = {}, 0
    for glyph in glyphs:
        word += glyph.follows_space
        words[glyph.box] = word
    joined = [
        replace(same[0], text="".join(each.text for each in same))
        for _, group in groupby(bases, lambda each: each.box)
        if (same := list(group))
    ]
    texts = [_ligature(joined, index, page_text) for index in range(len(joined))]
    for mark in (glyph for glyph in glyphs if bases is not glyphs and unicodedata.category(glyph.text[0]) == "Mn"):
        middle = mark.box.left + mark.box.right
        texts[min(range(len(joined)), key=lambda at: abs(joined[at].box.left + joined[at].box.right - middle))] += (
            mark.text
        )
    shown: list[str] = []
    last = None
    for glyph, text in sorted(zip(joined, texts, strict=True), key=lambda pair: pair[0].box.left + pair[0].box.right):
        if last and glyph.box.left - last.box.right > glyph.size * (
            0.1 if words[glyph.box] != words[last.box] else 0.25
        ):
            shown.append(" ")
        shown.append(text)
        last = glyph
    return shown


def _ligature(glyphs: list[Glyph], index: int, page_text: Callable[[], str]) -> str:
    """Spell a glyph that stands for several letters. PDFium reverses them in some files and not in others."""
    text = glyphs[index].text
    if len(text) == 1 or not RIGHT_TO_LEFT.match(text) or _LAM_ALEF.fullmatch(text[::-1]):
        return text
    if _LAM_ALEF.fullmatch(text):
        return text[::-1]
    before = glyphs[index - 1].text if index and not glyphs[index].follows_space else ""
    after = "".join(each.text for each in glyphs[index + 1 : index + 2] if not each.follows_space)
    spelled = unicodedata.normalize("NFKC", page_text())
    return max(text[::-1], text, key=lambda each: (spelled.count(before + each + after), spelled.count(each)))


def _reversed(shown: list[str], classes: str) -> list[str]:
    """Reverse right-to-left text, but not the numbers and the Latin words in it."""
    # Unicode lays out "10-20" as one number in Hebrew, and as two in Arabic.
    number = _NUMBER.format(hyphen="" if re.search("[\u0600-\u06ff\ufb50-\ufefc]", "".join(shown)) else r"\-")
    for run in re.finditer(rf"(?:{number})?L(?:[^R]*[L0])?%?|{number}", classes):
        shown[run.start() : run.end()] = shown[run.start() : run.end()][::-1]
    return shown[::-1]


def _class_of(text: str) -> str:
    first = text[0]
    return "0" if first.isdigit() else first if not first.isalpha() else "R" if RIGHT_TO_LEFT.match(first) else "L"
