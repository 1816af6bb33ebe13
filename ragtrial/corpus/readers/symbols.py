"""Symbol fonts, which draw other signs than the letters that a file stores: "m" in the font Symbol shows "μ"."""

import re
from functools import lru_cache

from ragtrial.text.blocks import GAP


def _table(rows: dict[int, str]) -> dict[int, str]:
    """Expand rows of consecutive signs, each keyed by the code of its first one."""
    return {0x20: " ", 0xA0: " "} | {code: sign for first, row in rows.items() for code, sign in enumerate(row, first)}


_SYMBOL = {
    0x21: "!∀#∃%&∋()∗+,−./0123456789:;<=>?≅ΑΒΧΔΕΦΓΗΙϑΚΛΜΝΟΠΘΡΣΤΥςΩΞΨΖ[∴]⊥_‾αβχδεφγηιϕκλμνοπθρστυϖωξψζ{|}∼",
    0xA1: "ϒ′≤⁄∞ƒ♣♦♥♠↔←↑→↓°±″≥×∝∂•÷≠≡≈…",
    0xC0: "ℵℑℜ℘⊗⊕∅∩∪⊃⊇⊄⊂⊆∈∉∠∇®©™∏√⋅¬∧∨⇔⇐⇑⇒⇓◊〈®©™∑",
    0xF1: "〉∫",
}
# Of the picture fonts, only the signs that are common in documents. Any other becomes a gap.
_WINGDINGS = {
    0x21: "✏✂",
    0x28: "☎✆✉✉",
    0x43: "👍👎☜☞",
    0x4A: "☺😐☹",
    0x6C: "●❍■□☐☐☐⬧⧫◆❖⬥",
    0x78: "☒",
    0x80: "⓪①②③④⑤⑥⑦⑧⑨⑩⓿❶❷❸❹❺❻❼❽❾❿·•",
    0xA1: "○",
    0xA4: "◉◎",
    0xA7: "▪☐",
    0xAB: "★",
    0xD8: "➢",
    0xDF: "←→↑↓",
    0xE7: "←→↑↓",
    0xEF: "⇦⇨⇧⇩⬄",
    0xFB: "✗✓☒☑",
}
_FONTS = {
    "symbol": _table(_SYMBOL),
    "wingdings": _table(_WINGDINGS),
    "wingdings2": _table({0x4F: "✗✓☒☑☒☒", 0x97: "•●", 0xA3: "☐"}),
    "wingdings3": _table({0x70: "▲▼△▽◀▶", 0x7D: "▶"}),
    "webdings": _table({0x33: "◀▶▲▼", 0x61: "✓", 0x63: "☐", 0x72: "✗"}),
    "zapfdingbats": _table({0x33: "✓✔✕✖✗✘", 0x48: "★", 0x6C: "●❍■❏❐❑❒▲▼◆❖"}),
    "marlett": _table({0x61: "✓✓", 0x72: "✗"}),
    "mtextra": _table({}),
}
_FONTS["monotypesorts"] = _FONTS["zapfdingbats"]
PRIVATE_USE = re.compile("[\ue000-\uf8ff]")  # Codes that mean something only in one font.


def is_symbol_font(font: str) -> bool:
    return font == "OpenSymbol" or _family(font) in _FONTS


def in_unicode(text: str, font: str | None) -> str:
    """Return the signs that the text shows in this font. A sign that is not known becomes a gap."""
    if font and (table := _FONTS.get(_family(font))):  # Files store a sign's code either as it is or with 0xF000 added.
        text = re.sub("[\x20-\xff\uf020-\uf0ff]", lambda sign: table.get(ord(sign[0]) & 0xFF, GAP), text)
    return text if text.isascii() else PRIVATE_USE.sub(GAP, text)


@lru_cache(maxsize=256)
def _family(font: str) -> str:
    return re.sub(r"\W|regular|mt$", "", font.lower())


def telling_bullet(bullet: str, font: str | None) -> str:
    """Return a bullet that is a cross or a check box, or else "". Without its cross, an item would read as included."""
    sign = in_unicode(bullet, font)
    return sign if sign in set("✗✘✕✖❌☐☑☒") else ""
