"""Reading a line character by character, where superscripts, strike-outs or symbol fonts change what it says."""

import re
from collections import Counter
from dataclasses import dataclass

from ragtrial.corpus.readers.notation import Kind, Span, running_text
from ragtrial.corpus.readers.pdf.glyphs import Box, Letters
from ragtrial.corpus.readers.symbols import PRIVATE_USE, in_unicode, is_symbol_font
from ragtrial.text.blocks import GAP

# Shares of the font size.
_SMALL = 0.85
_RAISED, _LOWERED = 0.2, 0.05
_SPACE = 0.12
_STRIKE_HEIGHTS = 0.15, 0.48  # Above the baseline. An underline lies lower, and a fraction's bar higher.


@dataclass(frozen=True)
class Glyph:
    text: str
    box: Box
    size: float
    follows_space: bool


def glyphs_of(letters: Letters, start: int, end: int, angle: int) -> list[Glyph]:
    text = letters.text
    return [
        Glyph(
            _sign(text[at], letters.font(at)),
            letters.box(at, at + 1, angle),
            letters.size(at),
            at > start and text[at - 1].isspace(),
        )
        for at in range(start, end)
        if not text[at].isspace() and text[at] != "\x00" and letters.angle(at) == angle
    ]


def crosses(rule: Box, box: Box, size: float) -> bool:
    """True if the rule lies at the height of a strike-out, and not far beyond the text as a chart's grid would."""
    low, high = _STRIKE_HEIGHTS
    return size * low < box.y - rule.y < size * high and box.left - size < rule.left and rule.right < box.right + size


def formatted(glyphs: list[Glyph], rules: list[Box]) -> str:
    """Write a line's glyphs as text. `rules` are the thin lines that cross it."""
    size = max(glyph.size for glyph in glyphs[len(glyphs) > 8 :])  # A large first letter or bullet sets no standard.
    common_size, count = Counter(round(glyph.size, 1) for glyph in glyphs).most_common(1)[0]
    size = common_size if count > 8 else size
    # Each glyph is compared with the last plain one, as the baseline of a scanned line slopes.
    y = next(glyph.box.y for glyph in glyphs if glyph.size > size * _SMALL)
    groups: list[tuple[Kind, list[Glyph]]] = []
    for glyph in glyphs:
        kind = _kind(glyph, size, y, rules)
        y = glyph.box.y if kind == "plain" and glyph.size > size * _SMALL else y
        if not groups or groups[-1][0] != kind:
            groups.append((kind, []))
        groups[-1][1].append(glyph)
    spans: list[Span] = []
    for index, (kind, group) in enumerate(groups):
        text = "".join(" " * (at > 0 and glyph.follows_space) + glyph.text for at, glyph in enumerate(group))
        last_kind, last = groups[index - 1] if index else ("plain", [])
        if (last_kind, kind) == ("raised", "lowered") and _is_fraction(last, group, rules):
            parts = (part if part.isalnum() else f"({part})" for part in (spans[-1].text, text))
            spans[-1] = Span("/".join(parts), "apart")
            continue
        # PDFium puts a space wherever the baseline shifts, so only a real gap counts.
        has_gap = bool(last) and group[0].follows_space and group[0].box.left - last[-1].box.right > size * _SPACE
        if (has_gap and not (kind == "raised" and text.isdecimal())) or (index == 1 and last_kind == "raised"):
            spans.append(Span(" "))
        spans.append(Span(text, kind))
    return running_text(spans).strip()


def _kind(glyph: Glyph, size: float, y: float, rules: list[Box]) -> Kind:
    middle, (low, high) = (glyph.box.left + glyph.box.right) / 2, _STRIKE_HEIGHTS
    if any(rule.left < middle < rule.right and low < (glyph.box.y - rule.y) / glyph.size < high for rule in rules):
        return "struck"
    is_small = glyph.size <= size * _SMALL
    if y - glyph.box.y > size * _RAISED and (is_small or (glyph.text.isdigit() and not glyph.follows_space)):
        return "raised"
    return "lowered" if is_small and glyph.box.y - y > size * _LOWERED else "plain"


def _is_fraction(above: list[Glyph], below: list[Glyph], rules: list[Box]) -> bool:
    """True if a bar parts two stacked groups. Without one, they are a superscript and a subscript."""
    is_stacked = below[0].box.left < above[-1].box.right - above[-1].size * _SPACE
    has_bar = any(above[0].box.y < rule.y < below[0].box.y and rule.left < below[0].box.right for rule in rules)
    return is_stacked and has_bar


def _sign(character: str, font: str) -> str:
    """Decode a character of a symbol font, unless the file already gives its true meaning."""
    is_private = bool(PRIVATE_USE.match(character))
    if font == "OpenSymbol":  # LibreOffice's stand-in for every symbol font, so only ticks and crosses are certain.
        if character in "\uf0fb\uf0fc\uf0fd\uf0fe":
            return in_unicode(character, "Wingdings")
        return "\ufffd" if re.match("[A-Za-z]", character) else character
    if is_symbol_font(font) and (is_private or re.match("[A-Za-z]", character) or "symbol" not in font.lower()):
        sign = in_unicode(character, font)
        return "\uf000" if sign == GAP else sign  # Still a private code, which at the start of a line is a bullet.
    return character
