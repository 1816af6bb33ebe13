"""Reducing Markdown to the text that a rendered page shows: no link targets, images, comments, HTML or templates."""

import html
import re
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping

from ragtrial.corpus.readers.html_elements import parse_html, text_of
from ragtrial.corpus.readers.html_tree import BLOCK_TAGS
from ragtrial.corpus.readers.markdown_writer import LONGEST_ALT, is_mid_sentence, one_line, pipe_table, visible
from ragtrial.corpus.readers.mdx import with_labels_joined, without_components
from ragtrial.corpus.readers.notation import Kind, Span, running_text
from ragtrial.corpus.readers.site_templates import without_templates
from ragtrial.io import limits
from ragtrial.text.blocks import GAP, Block, blocks, unquoted, whole_lines

# Every repetition is bounded or possessive, so no input causes catastrophic backtracking.
_CODE_SPAN = re.compile(r"(?<![`\\])(`{1,3})(?!`)[^\n]{1,500}?(?<!`)\1(?!`)")
_PLACEHOLDER = re.compile("\x00(\\d+)\x00")  # Decoded text never contains NUL.
_LABEL = r"\[(?!…\])((?:[^\[\]\n]|\n(?!\n)|\[[^\[\]\n]{0,200}\]){0,500}+)\]"
_TARGET = r"\((?:[^()\n]|\([^()\n]{0,200}\))*+\)"
PICTURE = re.compile(rf"!{_LABEL}(?:{_TARGET}|\[[^\[\]\n]{{0,200}}\])")
_LINK = re.compile(rf"{_LABEL}{_TARGET}")
_REFERENCE = re.compile(rf"{_LABEL}(?:\[([^\[\]\n]{{0,200}})\])?")
_DEFINITION = re.compile(r"""(?m)^ {0,3}\[([^\]\n^]{1,200})\]: *+\S++(?: +["'(].*)? *$""")
_ADDRESS = re.compile(r"<((?:https?://|[\w.+-]{1,64}@)[^\s<>]++)>")
_TAG = re.compile(r"</?([A-Za-z][\w.:-]*+)((?:\s[^<>]*+)?/?)>")
_SCRIPT = re.compile(r"(?i)<(sup|sub)(?:\s[^<>]*+)?>((?:[^<>]|</?(?!su[bp])\w[^<>]{0,200}+>){1,40}+)</\1>")
# Two keys, or two figures in spans that only a style sheet keeps apart. An editor's spans have a style of their own.
_NEXT_BOX = re.compile(r"</kbd>(?=<kbd)|(?<=\d)</span>(?=<span(?:\s(?!style)[^<>]*+)?>\d)")
_ENCLOSING = re.compile(
    r"(?i)<(/?)(table|ul|ol|dl|pre|h[1-6]|script|style|svg|nav|iframe|del|s|strike|math|span|font|div|p|i)(\s[^<>]*+)?>"
)
_INLINE = ("del", "s", "strike", "math", "span", "font", "i")
_PLAIN_UNLESS_STYLED = ("span", "font", "div", "p", "i")
_STYLED = re.compile(
    r"(?i)line-?through|strike|vertical-align|symbol|dings|\b(?:fa|bi|icon)-|^<span.*(?:\shidden|: ?none)"
)
_SITE_LINE = re.compile(r"[ \t]*+(?::{3,}.*|/{3,}|\[\[?_?(?i:toc)_?\]\]?)[ \t]*+$|^\[![A-Za-z]+\][+-]? ?")
_CRITIC = re.compile(r"\{(?:--[^{}]+?--|>>[^{}]+?<<|\+\+([^{}]+?)\+\+|~~[^{}~]*+~>([^{}~]*+)~~)\}")  # tracked changes
_ATTRIBUTES = re.compile(r"(?m)\{(?::[ .#a-z][^{}\n]*+\}| ?#[\w-]++ ?\}$)")


class _Protected:
    """Replaces finished text, such as code, with placeholders so that later steps can't change it."""

    def __init__(self) -> None:
        self._pieces: list[str] = []

    def add(self, piece: str) -> str:
        self._pieces.append(self.restore(piece))
        return f"\x00{len(self._pieces) - 1}\x00"

    def restore(self, text: str, written: Callable[[str], str] = str) -> str:
        return _PLACEHOLDER.sub(lambda mark: written(self._pieces[int(mark[1])]), text)


def clean(text: str, settings: Mapping[str, str]) -> str:
    """Return the visible text, with code left as written. `settings` are the front matter's, for templates."""
    protected = _Protected()
    text = _with_code_protected(text, protected)
    text = _CODE_SPAN.sub(lambda span: protected.add(span[0]), text) if "`" in text else text
    text = without_templates(_without_comments(_CRITIC.sub(r"\1\2", text)), settings, protected.add)
    text = without_components(text, dict(settings))
    text = "\n".join(line[mark.end() :] if (mark := _SITE_LINE.match(line)) else line for line in text.split("\n"))
    text = _without_links(_ATTRIBUTES.sub("", text))
    if "<" in text:
        limits.check_markup(text.encode())
        text = _without_tags(_with_html_blocks_read(text, protected))
    text = re.sub(r"~~(?:[^~\n]|~(?!~)|\n(?!\n)){1,2000}+~~ ?", "", text)  # Struck-out text no longer holds.
    text = re.sub(r"(?m)\\(?:([_.()\[\]$&!+<>~-])|$)", lambda escape: escape[1] or "", text)
    text = visible(re.sub(r"&#?\w{1,30};", lambda entity: html.unescape(entity[0]), text))
    # No table spans a blank line, and parsing is slow, so only the parts with a pipe are parsed.
    parts = "\n".join(line.rstrip() for line in text.split("\n")).split("\n\n")
    text = "\n\n".join(_with_regular_tables(part, protected) if "|" in part else part for part in parts)
    return protected.restore(re.sub(r"\n\n\n+", "\n\n", with_labels_joined(text)).lstrip("\n"))


def _with_code_protected(text: str, protected: _Protected) -> str:
    """Protect fenced code, and remove the marks of block quotations everywhere but inside that code."""
    parts, done = [], 0
    for block in blocks(text) if "```" in text or "~~~" in text else ():
        if block.kind == "code":
            start, end = whole_lines(text, block, block)
            code = text[start:end]
            is_quoted = code.lstrip().startswith(">")
            parts += [unquoted(text[done:start]), protected.add(unquoted(code) if is_quoted else code)]
            done = end
    return "".join(parts) + unquoted(text[done:])


def _without_comments(text: str) -> str:
    for opening, closing in (("<!--", "-->"), ("{/*", "*/}")):
        first, *rest = text.split(opening)
        text = first + "".join(part.partition(closing)[2] if closing in part else opening + part for part in rest)
    return text


def _without_links(text: str) -> str:
    text = _ADDRESS.sub(r"\1", text)
    if "[" not in text:
        return text
    defined = {label.lower() for label in _DEFINITION.findall(text)}
    text = text.replace("[AUTOTITLE](", f"[{GAP}](")  # the site's build puts in the title of the page linked to
    text = _LINK.sub(r"\1", PICTURE.sub(lambda picture: _icon(picture, picture[1]), _DEFINITION.sub("", text)))
    if defined:
        text = _REFERENCE.sub(lambda link: link[1] if (link[2] or link[1]).lower() in defined else link[0], text)
    text = re.sub(r"\[\[(?:[^\[\]|\n]{1,200}\|)?([^\W\d][^\[\]|\n]{0,200})\]\]", r"\1", text)  # a wiki's link
    return re.sub(r"\[\^(\w{1,30})\](?:(?<=\]):(?= ))?", r"[\1]", text)  # a footnote


def _icon(picture: re.Match[str], alt: str) -> str:
    """Return the alt text of a picture that is a table cell's value or a word of a sentence. Others are left out."""
    before = picture.string[max(0, picture.start() - 200) : picture.start()].rpartition("\n")[2]
    after = picture.string[picture.end() : picture.end() + 200].partition("\n")[0]
    if {before.rstrip()[-1:], after.lstrip()[:1]} in ({"|"}, {"|", ""}):
        return alt if 0 < len(alt) <= LONGEST_ALT else GAP
    is_word = (
        before.endswith(" ") and re.search(r"\w:? $", before) and after[:1] in " .,;" and is_mid_sentence(before, after)
    )
    return alt if is_word and len(alt.split()) <= 3 else ""


def _with_html_blocks_read(text: str, protected: _Protected) -> str:
    """Convert embedded HTML tables, lists and other blocks with the HTML reader."""
    parts, done = [], 0
    for start, end in _enclosed(text):
        source = protected.restore(text[start:end], lambda code: html.escape(code, quote=False))
        source = re.sub(r"style=\{\{([^{}]*)\}\}", _as_css, source).replace(" className=", " class=")
        read = text_of(parse_html(source)).strip()
        if not read and text[start - 1 : start] == " " == text[end : end + 1]:
            end += 1
        if not read and text[start : start + 2] == "<i":  # An icon is only read where it stands for a value.
            read = text_of(parse_html(f"<table><tr><td>{source}</table>")).strip().replace(GAP, "")
        if read:
            is_inline = _in_table_row(text, start) or re.split(r"\W", text[start + 1 : start + 8])[0].lower() in _INLINE
            read = one_line(read) if is_inline else f"\n\n{protected.add(read)}\n\n"
        parts += [text[done:start], read]
        done = end
    return "".join(parts) + text[done:]


def _as_css(style: re.Match[str]) -> str:
    """Rewrite a JSX style, such as `{{textDecoration: 'line-through'}}`, as an HTML attribute."""
    css = re.sub(r"(?<=[a-z])(?=[A-Z])", "-", re.sub(r"""["']""", "", style[1])).replace(",", ";")
    return f'style="{css}"'


def _enclosed(text: str) -> Iterator[tuple[int, int]]:
    """Yield the spans of the outermost HTML elements that must be converted whole. Unclosed ones are ignored."""
    opened: defaultdict[str, list[re.Match[str]]] = defaultdict(list)
    spans = []
    for tag in _ENCLOSING.finditer(text):
        if not tag[1]:
            opened[tag[2].lower()].append(tag)
        elif starts := opened[tag[2].lower()]:
            start_tag = starts.pop()
            if tag[2].lower() not in _PLAIN_UNLESS_STYLED or _STYLED.search(start_tag[0]):
                spans.append((start_tag.start(), tag.end()))
    done = 0
    for start, end in sorted(spans):
        if start >= done:
            yield start, end
            done = end


def _without_tags(text: str) -> str:
    """Remove HTML tags. A word in angle brackets that is never closed, such as <your-name>, is kept."""
    pieces = _SCRIPT.split(_NEXT_BOX.sub(r"\g<0> ", text))
    spans = [Span(pieces[0])]
    for name, inside, following in zip(pieces[1::3], pieces[2::3], pieces[3::3], strict=True):
        mark = re.sub(r"^([*_]+)([^*_]+)\1$", r"\2", html.unescape(_TAG.sub("", inside)))
        is_note = mark.isdecimal() and "href=" in inside
        kind: Kind = "raised" if name.lower() == "sup" else "lowered"
        spans += [Span(f"[{mark}]") if is_note else Span(mark, kind), Span(following)]
    marked = running_text(spans)
    closed = set(re.findall(r"</([\w.:-]++)>", marked))

    def replacement(tag: re.Match[str]) -> str:
        name = tag[1].lower()
        if not (tag[1] in closed or tag[2].endswith("/") or "=" in tag[2] or name in ("br", "hr", "p", "li")):
            return tag[0]
        if name == "img":
            return _icon(tag, alt[1] if (alt := re.search(r"""\balt=["']([^"']*)""", tag[2])) else "")
        if name != "br" and name not in BLOCK_TAGS:
            return "`" if name == "code" else ""
        if _in_table_row(marked, tag.start()):
            before, after = marked[max(0, tag.start() - 9) : tag.start()], marked[tag.end() : tag.end() + 9]
            return "; " if before.rstrip()[-1:].isdigit() and after.lstrip()[:1].isdigit() else " "
        return "\n\n" if name != "br" else "" if marked.startswith("\n", tag.end()) else "\n"

    return _TAG.sub(replacement, marked)


def _in_table_row(text: str, position: int) -> bool:
    return "|" in text[max(0, position - 2000) : position].rpartition("\n")[2]


def _with_regular_tables(text: str, protected: _Protected) -> str:
    """Rewrite each table with outer pipes, and with the same number of cells in every row."""
    parts, done = [], 0
    for rows in _tables(text):
        header, *body = ([protected.restore(one_line(cell)).replace("\\|", "|") for cell in row.cells] for row in rows)
        start, end = whole_lines(text, rows[0], rows[-1])
        if not body:  # The rule under the header is part of no block.
            end = (text + "\n").index("\n", end + 1)
        table = f"\n{protected.add(pipe_table(header, body))}\n" if any(map(any, [header, *body])) else ""
        parts += [text[done:start], table]
        done = end
    return "".join(parts) + text[done:]


def _tables(text: str) -> list[list[Block]]:
    """Each table's header and rows. A line of prose ends a table, even with no blank line before it."""
    tables: list[list[Block]] = []
    previous = None
    for block in blocks(text):
        if block.kind == "table_header":
            tables.append([block])
        elif block.header and previous is tables[-1][-1]:
            tables[-1].append(block)
        previous = block
    return tables
