"""The text of a Word paragraph, as Word shows it with all tracked changes accepted."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING

from ragtrial.corpus.readers.equations import linear
from ragtrial.corpus.readers.markdown_writer import LONGEST_ALT, is_mid_sentence, one_line, spaced, visible
from ragtrial.corpus.readers.notation import Kind, Span, running_text
from ragtrial.corpus.readers.symbols import in_unicode
from ragtrial.corpus.readers.word.package import Element, W, is_on, value
from ragtrial.text.blocks import GAP

if TYPE_CHECKING:
    from docx.document import Document

_MATH = "{http://schemas.openxmlformats.org/officeDocument/2006/math}"
_FALLBACK = "{http://schemas.openxmlformats.org/markup-compatibility/2006}Fallback"  # A second copy, for old readers.
_EMOJI = "{http://schemas.microsoft.com/office/word/2015/wordml/symex}"
_LEFT_OUT = {_FALLBACK, *(W + name for name in ("del", "moveFrom", "pPr", "rPr", "sdtPr", "rt"))}
_SIGNS = {W + "tab": "\t", W + "ptab": "\t", W + "br": "\n", W + "cr": "\n", W + "noBreakHyphen": "-"}
_FONT_SETTINGS = ("hidden", "strike", "double_strike", "superscript", "subscript", "name")
_LEAST_SHIFT = 4  # In half points. Text that is raised by less is only being aligned.
_TALLEST_ICON = 600_000  # In EMU, which makes 17 mm. A taller picture is an illustration, not a word.
_PICTURE = "\ufffc"  # Starts a picture's span until its place in the sentence is known.


@dataclass
class _Field:
    """A field whose end has not been reached. Its code comes first, and then the result that Word shows."""

    code: str = ""
    has_result: bool = False


class Runs:
    """Reads paragraphs, and remembers which notes they cite."""

    def __init__(self, document: "Document") -> None:
        self.styles = {style.get(W + "styleId"): style for style in document.styles.element.iterchildren(W + "style")}
        self.cited: list[tuple[str, str]] = []  # The tag and id of each footnote or endnote, in order.
        self._fields: list[_Field] = []
        self._style_fonts: dict[str | None, dict[str, object]] = {}

    def text(self, paragraph: Element, *, in_cell: bool) -> str:
        self._fields = []
        spans = list(self._spans(paragraph, self._style_font(value(paragraph, "pPr/pStyle"))))
        return spaced(visible(running_text(_with_pictures_read(spans, in_cell))), "\t").strip()

    def style_chain(self, name: str | None) -> list[Element]:
        """Return a style and the styles that it is based on, nearest first."""
        chain: list[Element] = []
        while (style := self.styles.get(name)) is not None and style not in chain:
            chain.append(style)
            name = value(style, "basedOn")
        return chain

    def _style_font(self, name: str | None) -> dict[str, object]:
        if name not in self._style_fonts:
            chain = reversed(self.style_chain(name))
            self._style_fonts[name] = {key: setting for style in chain for key, setting in _font(style).items()}
        return self._style_fonts[name]

    def _spans(self, parent: Element, font: dict[str, object]) -> Iterator[Span]:
        for child in parent:
            if child.tag == W + "r":
                yield from self._run(child, font | self._style_font(value(child, "rPr/rStyle")) | _font(child))
            elif child.tag in (_MATH + "oMath", _MATH + "oMathPara"):
                yield Span(linear(child), "apart")
            elif child.tag == W + "fldSimple" and not len(child):
                yield Span(_drawn_by_field(child.get(W + "instr", "")), "apart")
            elif child.tag == W + "sdt" and is_left_out(child):  # A blank in a sentence counts as a picture does.
                yield Span(_PICTURE, "apart")
            elif child.tag != W + "txbxContent" and not is_left_out(child):
                yield from self._spans(child, font)

    def _run(self, run: Element, font: dict[str, object]) -> Iterator[Span]:
        kind = _kind(run, font)
        for child in run:
            for span in self._content(child, font, kind):
                in_field_code = child.tag != W + "fldChar" and not all(field.has_result for field in self._fields)
                if not font.get("hidden") and not in_field_code:
                    yield Span(span.text, "struck") if kind == "struck" else span

    def _content(self, element: Element, font: dict[str, object], kind: Kind) -> Iterator[Span]:
        tag = element.tag
        if tag == W + "t":
            yield Span(in_unicode(element.text or "", str(font.get("name", ""))), kind)
        elif tag in _SIGNS:
            yield Span(_SIGNS[tag])
        elif tag == W + "sym":
            yield Span(in_unicode(chr(int(element.get(W + "char", "F000"), 16)), element.get(W + "font")), kind)
        elif tag == _EMOJI + "symEx":
            yield Span(chr(int(element.get(_EMOJI + "char", "FFFD"), 16)))
        elif tag in (W + "footnoteReference", W + "endnoteReference"):
            if kind != "struck" and not font.get("hidden"):
                self.cited.append((tag.removesuffix("Reference"), element.get(W + "id")))
                yield Span(f"[{len(self.cited)}]")
        elif tag == W + "fldChar":
            yield Span(self._field_mark(element), "apart")
        elif tag == W + "instrText" and self._fields:
            self._fields[-1].code += element.text or ""
        elif tag in (W + "drawing", W + "pict", W + "object"):
            yield Span(_drawing(element), "apart")
        elif tag == W + "r":  # The base text of a phonetic guide.
            yield from self._run(element, font)
        elif tag != W + "txbxContent" and not is_left_out(element):
            yield from (span for child in element for span in self._content(child, font, kind))

    def _field_mark(self, mark: Element) -> str:
        """Follow a field's start, middle or end. Return what Word draws for a field that stores no result."""
        step = mark.get(W + "fldCharType")
        if step == "begin":
            self._fields.append(_Field())
            return _form_value(mark)
        if step == "separate" and self._fields:
            self._fields[-1].has_result = True
        elif self._fields and not (field := self._fields.pop()).has_result:
            return _drawn_by_field(field.code)
        return ""


def is_left_out(element: Element) -> bool:
    """True for deleted and hidden content, settings, and the prompt of a control that nobody has filled in."""
    if element.tag == W + "r":
        return is_on(element, "rPr/vanish")
    if element.tag == W + "sdt":
        return is_on(element, "sdtPr/showingPlcHdr") and element.find(f"{W}sdtPr/{{*}}checkbox") is None
    return element.tag in _LEFT_OUT


def _font(element: Element) -> dict[str, object]:
    """Return the font settings that a run or a style makes itself."""
    from docx.text.font import Font

    properties = element.find(W + "rPr")
    if properties is None or not len(properties):
        return {}
    font = Font(element)
    settings = {key: setting for key in _FONT_SETTINGS if (setting := getattr(font, key)) is not None}
    if (position := value(properties, "position")) is not None:
        settings["position"] = position
    names = properties.find(W + "rFonts")
    return settings | {"name": ""} if names is not None and names.get(W + "asciiTheme") else settings


def _kind(run: Element, font: dict[str, object]) -> Kind:
    if font.get("strike") or font.get("double_strike"):
        return "struck"
    position = str(font.get("position", ""))
    shift = int(position) if re.fullmatch(r"-?\d{1,4}", position) and len(run.findtext(W + "t", "")) < 5 else 0
    if font.get("superscript") or shift >= _LEAST_SHIFT:
        return "raised"
    return "lowered" if font.get("subscript") or shift <= -_LEAST_SHIFT else "plain"


def _form_value(start: Element) -> str:
    """Return the state of a legacy check box, or the chosen entry of a legacy drop-down list."""
    if (box := start.find(f"{W}ffData/{W}checkBox")) is not None:
        return "☒" if is_on(box, "default" if value(box, "checked") is None else "checked") else "☐"
    if (choices := start.find(f"{W}ffData/{W}ddList")) is not None:
        entries = {str(place): entry.get(W + "val", "") for place, entry in enumerate(choices.iter(W + "listEntry"))}
        chosen = value(choices, "result") or value(choices, "default") or "0"
        return str(entries.get(chosen, GAP if entries else ""))
    return ""


def _drawn_by_field(code: str) -> str:
    """Return what a SYMBOL or an EQ field shows."""
    if symbol := re.match(r'(?i)\s*SYMBOL\s+(\d{1,5})\b(?:.*\\f\s*"([^"]+)")?', code):
        return in_unicode(chr(int(symbol[1])), symbol[2])
    if fraction := re.fullmatch(r"(?i)\s*EQ\s+\\f\s*\((\w+)[,;]\s*(\w+)\)\s*", code):
        return f"{fraction[1]}/{fraction[2]}"
    return GAP if re.match(r"(?i)\s*EQ\b", code) else ""


def is_object(drawing: Element) -> bool:
    """True for a chart, a diagram or an embedded file, whose facts can't be read."""
    return drawing.tag == W + "object" or next(drawing.iter("{*}chart", "{*}relIds"), None) is not None


def is_floating(drawing: Element) -> bool:
    return drawing.find("{*}anchor") is not None


def _drawing(element: Element) -> str:
    """Return a gap for an object in the line, and a small picture's alt text after `_PICTURE`."""
    if is_floating(element):  # It is part of no sentence.
        return ""
    if is_object(element):
        return GAP
    if element.find(f".//{W}txbxContent") is not None:
        return ""
    if next(element.iter("{*}blip", "{*}imagedata"), None) is None:
        return ""
    if any(int(size.get("cy", 0)) > _TALLEST_ICON for size in element.iter("{*}extent")):
        return ""
    stated = (each.get(key) for each in element.iter("{*}docPr", "{*}shape") for key in ("descr", "title", "alt"))
    return _PICTURE + one_line(next(filter(None, stated), ""))


def _with_pictures_read(spans: list[Span], in_cell: bool) -> Iterator[Span]:
    """A picture that stands for a word or a cell's value gives its alt text, or a gap. Others are left out."""
    words = ["" if span.text.startswith(_PICTURE) else span.text for span in spans]
    for index, span in enumerate(spans):
        if words[index] or not span.text:
            yield span
            continue
        alt, before, after = span.text[1:], "".join(words[:index]), "".join(words[index:])
        if is_mid_sentence(before, after) or (in_cell and not (before + after).strip()):
            yield Span(alt if 0 < len(alt) <= LONGEST_ALT else GAP, span.kind)
        elif after.strip() and len(alt.split()) <= 2:
            yield Span(alt, span.kind)
