"""Markdown as its reader sees it: without link targets, pictures, comments, HTML and template tags."""

import html
import re
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping

from ragtrial.corpus.readers.html_elements import BLOCK_TAGS, parse_html, text_of
from ragtrial.corpus.readers.markdown_writer import one_line, pipe_table, raised, visible
from ragtrial.corpus.readers.site_templates import GAP, without_templates
from ragtrial.io import limits

# Every repeat is bounded or can't overlap its neighbour, so no text makes a search slow.
FENCE = re.compile(r"[ \t]*+(`{3,}+(?!.*`)|~{3,}+)(.*)")
_QUOTE_MARKS = re.compile(r"(?:[ \t]{0,8}>(?: |$|(?=[^\W\d])))+")
_CODE_SPAN = re.compile(r"(?<![`\\])(`{1,3})(?!`)[^\n]{1,500}?(?<!`)\1(?!`)")
_SET_ASIDE = re.compile("\x00(\\d+)\x00")  # NUL is in no text that was read
_LABEL = r"\[((?:[^\[\]\n]|\n(?!\n)|\[[^\[\]\n]{0,200}\]){0,500}+)\]"
_TARGET = r"\((?:[^()\n]|\([^()\n]{0,200}\))*+\)"
_PICTURE = re.compile(rf"!{_LABEL}(?:{_TARGET}|\[[^\[\]\n]{{0,200}}\])")
_LINK = re.compile(rf"{_LABEL}{_TARGET}")
_REFERENCE = re.compile(rf"{_LABEL}(?:\[([^\[\]\n]{{0,200}})\])?")
_DEFINITION = re.compile(r"""(?m)^ {0,3}\[([^\]\n^]{1,200})\]: *+\S++(?: +["'(].*)? *$""")
_ADDRESS = re.compile(r"<((?:https?://|[\w.+-]{1,64}@)[^\s<>]++)>")
_TAG = re.compile(r"</?([A-Za-z][\w.:-]*+)((?:\s[^<>]*+)?/?)>")
_SUPERSCRIPT = re.compile(r"<sup>([^<>]{1,20})</sup>")
_ENCLOSING = re.compile(r"(?i)<(/?)(table|ul|ol|dl|pre|h[1-6]|script|style|svg|nav|iframe|del)(?:\s[^<>]*+)?>")
_SITE_LINE = re.compile(
    r"[ \t]*+(?::{3,}.*|\[\[?_?(?i:toc)_?\]\]?|(?:!!!|\?\?\?\+?) [\w-]+(?: \".*\")?|=== \".*\")[ \t]*+$"
    r"|^\[![A-Za-z]+\][+-]? ?"
    r"|^import [^\n]{0,300}?['\"][^'\"\n]++['\"];?$|^export (?:const|default) .*"
)
_ATTRIBUTES = re.compile(r"(?m)\{(?::[ .#a-z][^{}\n]*+\}| ?#[\w-]++ ?\}$)")
_RULE_CELL = re.compile(r":?-+:?")


class _Aside:
    """Keeps finished pieces, such as code, out of the way of later steps."""

    def __init__(self) -> None:
        self._pieces: list[str] = []

    def put(self, piece: str) -> str:
        self._pieces.append(self.restored(piece))
        return f"\x00{len(self._pieces) - 1}\x00"

    def restored(self, text: str, written: Callable[[str], str] = str) -> str:
        return _SET_ASIDE.sub(lambda mark: written(self._pieces[int(mark[1])]), text)


def clean(text: str, settings: Mapping[str, str]) -> str:
    """Code is kept as written. `settings` are those of the front matter."""
    aside = _Aside()
    text = "\n".join(aside.put(piece) if is_code else piece for piece, is_code in _lines_and_code(text))
    text = _CODE_SPAN.sub(lambda span: aside.put(span[0]), text) if "`" in text else text
    text = without_templates(_without_comments(text), settings, aside.put)
    text = "\n".join(line[mark.end() :] if (mark := _SITE_LINE.match(line)) else line for line in text.split("\n"))
    text = _without_links(_ATTRIBUTES.sub("", text))
    if "<" in text:
        limits.check_markup(text.encode())
        text = _without_tags(_with_html_blocks_read(text, aside))
    text = re.sub(r"~~[^~\n]{1,500}~~ ?", "", text)  # struck out, so no longer true
    text = re.sub(r"(?m)\\(?:([_.()\[\]$&!+<>~-])|$)", lambda escape: escape[1] or "", text)
    text = visible(re.sub(r"&#?\w{1,30};", lambda entity: html.unescape(entity[0]), text))
    lines = _with_regular_tables([line.rstrip() for line in text.split("\n")], aside)
    return aside.restored(re.sub(r"\n\n\n+", "\n\n", "\n".join(lines)).lstrip("\n"))


def _lines_and_code(text: str) -> list[tuple[str, bool]]:
    """Lines without the marks of a quotation, and whole blocks of code, each with whether it is code."""
    pieces: list[tuple[str, bool]] = []
    block: list[str] = []
    fence, quoted = "", False
    for line in text.split("\n"):
        marks = _QUOTE_MARKS.match(line) if quoted or not fence else None
        line = line[marks.end() :] if marks else line
        marker = FENCE.match(line)
        if fence:
            block.append(line)
            if marker and marker[1].startswith(fence) and not marker[2].strip():
                pieces.append(("\n".join(block), True))
                fence = ""
        elif marker:
            fence, quoted, block = marker[1], bool(marks), [line]
        else:
            pieces.append((line, False))
    return [*pieces, ("\n".join(block), True)] if fence else pieces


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
    text = _LINK.sub(r"\1", _PICTURE.sub("", _DEFINITION.sub("", text)))
    if defined:
        text = _REFERENCE.sub(lambda link: link[1] if (link[2] or link[1]).lower() in defined else link[0], text)
    text = re.sub(r"\[\[(?:[^\[\]|\n]{1,200}\|)?([^\W\d][^\[\]|\n]{0,200})\]\]", r"\1", text)  # a wiki's link
    return re.sub(r"\[\^(\w{1,30})\](?:(?<=\]):(?= ))?", r"[\1]", text)  # a footnote


def _with_html_blocks_read(text: str, aside: _Aside) -> str:
    parts, done = [], 0
    for start, end in _enclosed(text):
        source = aside.restored(text[start:end], lambda code: html.escape(code, quote=False))
        read = text_of(parse_html(source)).strip()
        if read:
            read = one_line(read) if _in_table_row(text, start) else f"\n\n{aside.put(read)}\n\n"
        parts += [text[done:start], read]
        done = end
    return "".join(parts) + text[done:]


def _enclosed(text: str) -> Iterator[tuple[int, int]]:
    """The outermost elements that can't be read tag by tag. One that is never closed is none."""
    opened: defaultdict[str, list[int]] = defaultdict(list)
    spans = []
    for tag in _ENCLOSING.finditer(text):
        if not tag[1]:
            opened[tag[2].lower()].append(tag.start())
        elif starts := opened[tag[2].lower()]:
            spans.append((starts.pop(), tag.end()))
    done = 0
    for start, end in sorted(spans):
        if start >= done:
            yield start, end
            done = end


def _without_tags(text: str) -> str:
    """A word in angle brackets that is never closed, such as <your-name>, is no tag."""
    marked = _SUPERSCRIPT.sub(lambda sup: raised(text[max(0, sup.start() - 4) : sup.start()], sup[1]), text)
    closed = set(re.findall(r"</([\w.:-]++)>", marked))

    def replacement(tag: re.Match[str]) -> str:
        name = tag[1].lower()
        if not (tag[1] in closed or tag[2].endswith("/") or "=" in tag[2] or name in ("br", "hr", "p", "li")):
            return tag[0]
        if name != "br" and name not in BLOCK_TAGS:
            return "`" if name == "code" else ""
        if _in_table_row(marked, tag.start()):
            return " "
        return "\n\n" if name != "br" else "" if marked.startswith("\n", tag.end()) else "\n"

    return _TAG.sub(replacement, marked)


def _in_table_row(text: str, position: int) -> bool:
    return "|" in text[max(0, position - 2000) : position].rpartition("\n")[2]


def _with_regular_tables(lines: list[str], aside: _Aside) -> Iterator[str]:
    """Outer pipes are optional, and real tables often have a cell too few or too many."""
    index = 0
    while index < len(lines):
        rule = lines[index + 1] if "|" in lines[index] and index + 1 < len(lines) else ""
        if "|" not in rule or not all(_RULE_CELL.fullmatch(cell) for cell in _cells(rule) or [""]):
            yield lines[index]
            index += 1
            continue
        end = index + 2
        while end < len(lines) and "|" in lines[end]:
            end += 1
        header, _, *body = (
            [aside.restored(cell).replace("\\|", "|") for cell in _cells(line)] for line in lines[index:end]
        )
        if any(any(row) for row in [header, *body]):
            yield from ("", aside.put(pipe_table(header, body)), "")
        index = end


def _cells(line: str) -> list[str]:
    cells = [one_line(cell) for cell in re.split(r"(?<!\\)\|", line.strip().removeprefix("|"))]
    return cells if cells[-1] else cells[:-1]
