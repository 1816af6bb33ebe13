"""Markdown: its front matter and its headings."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import lru_cache

from ragtrial.corpus.readers.content import Content
from ragtrial.corpus.readers.markdown_cleanup import FENCE, clean
from ragtrial.corpus.readers.markdown_writer import one_line
from ragtrial.corpus.readers.plain_text import read_plain
from ragtrial.text.sentences import LIST_MARKER
from ragtrial.text.words import plain

_FRONT_MATTER = re.compile(r"\s*(---|\+\+\+)[ \t]*\n((?:.*\n)*?)(?:\1|\.\.\.)[ \t]*(?:\n|\Z)")
_SETTING = re.compile(r"""(?m)^["']?([\w.-]+)["']?[ \t]*[:=](.*+(?:\n[ \t-].*+)*+)""")
_HASHES = re.compile(r" {0,3}(#{1,6})[ \t\xa0]+(\S.*)")
_UNDERLINE = re.compile(r" {0,3}(?:={3,}|-{3,})")
_LONGEST_HEADING = 300  # it is stored with each piece of evidence beneath it


@dataclass(frozen=True)
class Heading:
    start: int
    end: int
    level: int
    text: str


def read_markdown(data: bytes) -> Content:
    content = read_plain(data)
    settings, text = _split_front_matter(content.text)
    values = {key: _scalar(value) for key, value in settings.items()}
    url = next((values[key] for key in ("url", "canonical_url", "permalink") if values.get(key)), None)
    text = clean(text, values)
    title = one_line(clean(values.get("title", ""), {})) or title_of(text)
    return replace(content, text=text, title=title, url=url, tags=_items(settings.get("tags", "")))


def title_of(text: str) -> str:
    """The heading that opens the text, or else its first top-level one."""
    opening = len(text) - len(text.lstrip())
    found = (heading for heading in _headings(text) if heading.level == 1 or heading.start <= opening)
    return next((heading.text for heading in found), "")


def _split_front_matter(text: str) -> tuple[dict[str, str], str]:
    """Settings are picked out line by line: sites' front matter is often not valid YAML, and few are needed."""
    match = _FRONT_MATTER.match(text)
    if not match:
        return {}, text
    lines = [line for line in match[2].split("\n") if line.strip() and not line.startswith("#")]
    if lines and not _SETTING.match(lines[0]):  # prose between two horizontal rules
        return {}, text
    settings = {key.lower(): value for key, value in reversed(_SETTING.findall(match[2]))}
    return settings, text[match.end() :].lstrip("\n")


def _scalar(value: str) -> str:
    value = one_line(re.sub(r"^\s*[>|][+-]?[ \t]*\n", "", value))
    if quoted := re.fullmatch(r'"((?:[^"\\]|\\.)*)"(?: #.*)?', value):
        return re.sub(r'\\(["\\])', r"\1", quoted[1])
    if quoted := re.fullmatch(r"'((?:[^']|'')*)'(?: #.*)?", value):
        return quoted[1].replace("''", "'")
    return "" if value in ("null", "~") else value.split(" #")[0]


def _items(value: str) -> list[str]:
    """Of `[a, b]`, of `a, b` or of lines that begin with `- `."""
    items = re.split(r",|\n[ \t]*+-", value.strip(" \t").removeprefix("[").rstrip().removesuffix("]"))
    return list(dict.fromkeys(filter(None, map(_scalar, items))))


@lru_cache(maxsize=256)
def headings(text: str) -> tuple[Heading, ...]:
    """The `#` and the underlined headings outside code fences, in order."""
    return tuple(_headings(text))


def _headings(text: str) -> Iterator[Heading]:
    fence = ""
    lone_line: re.Match[str] | None = None  # the line above, if it opens a paragraph
    at_break = True
    for match in re.finditer(r"(?m)^.*+", text):
        line = match.group().rstrip()
        above, lone_line = lone_line, None
        marker = FENCE.match(line)
        if fence:
            if marker and marker[1].startswith(fence) and not marker[2]:
                fence = ""
        elif marker:
            fence = marker[1]
        elif hashes := _HASHES.match(line):
            name = re.sub(r"[ \t](?:#+|\{#[\w-]+\})$", "", hashes[2][:_LONGEST_HEADING])
            yield Heading(match.start(), match.end(), len(hashes[1]), plain(name))
        elif above and _UNDERLINE.fullmatch(line):
            yield Heading(above.start(), match.end(), 1 if "=" in line else 2, plain(above[0][:_LONGEST_HEADING]))
        elif line:
            if at_break and not (LIST_MARKER.match(line) or _UNDERLINE.fullmatch(line) or line[0] in "|>\t"):
                lone_line = match
            at_break = False
            continue
        at_break = True
