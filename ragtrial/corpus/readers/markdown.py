"""Reading Markdown files, with their front matter."""

import re
from dataclasses import replace
from itertools import accumulate

from ragtrial.corpus.readers.content import Content
from ragtrial.corpus.readers.markdown_cleanup import clean
from ragtrial.corpus.readers.markdown_writer import gap_warnings, one_line
from ragtrial.corpus.readers.plain_text import read_plain
from ragtrial.text.blocks import headings

_TITLE_WITHIN = 5  # paragraphs
_FRONT_MATTER = re.compile(r"\s*(---|\+\+\+)[ \t]*\n((?:.*\n)*?)(?:\1|\.\.\.)[ \t]*(?:\n|\Z)")
_SETTING = re.compile(r"""(?m)^["']?([\w.-]+)["']?[ \t]*[:=](.*+(?:\n[ \t-].*+)*+)""")


def read_markdown(data: bytes) -> Content:
    content = read_plain(data)
    settings, text = _split_front_matter(content.text)
    values = {key: _scalar(value) for key, value in settings.items()}
    url = next((values[key] for key in ("url", "canonical_url", "permalink") if values.get(key)), None)
    text = clean(text, values)
    title = one_line(clean(values.get("title", ""), {})) or title_of(text)
    warnings = content.warnings + gap_warnings(text, content.text)
    return replace(content, text=text, title=title, url=url, tags=_items(settings.get("tags", "")), warnings=warnings)


def title_of(text: str) -> str:
    """The heading that opens the text, or else a top-level one among its first few paragraphs."""
    paragraphs = text.lstrip("\n").split("\n\n", _TITLE_WITHIN)[:_TITLE_WITHIN]
    for top in accumulate(paragraphs, "{}\n\n{}".format):  # Parsing is slow, so it stops at the title.
        for heading in headings(top):
            if heading.level == 1 or not top[: heading.start].strip():
                return heading.text
    return ""


def _split_front_matter(text: str) -> tuple[dict[str, str], str]:
    """Return the front matter's settings and the rest. It is read line by line, as it is often invalid YAML."""
    match = _FRONT_MATTER.match(text)
    if not match:
        return {}, text
    lines = [line for line in match[2].split("\n") if line.strip() and not line.startswith("#")]
    if lines and not _SETTING.match(lines[0]):  # prose between two horizontal rules
        return {}, text
    settings = {key.lower(): value for key, value in reversed(_SETTING.findall(match[2]))}
    return settings, text[match.end() :].lstrip("\n")


def _scalar(value: str) -> str:
    """A setting's value, without quotes and comments."""
    value = one_line(re.sub(r"^\s*[>|][+-]?[ \t]*\n", "", value))
    if quoted := re.fullmatch(r'"((?:[^"\\]|\\.)*)"(?: #.*)?', value):
        return re.sub(r'\\(["\\])', r"\1", quoted[1])
    if quoted := re.fullmatch(r"'((?:[^']|'')*)'(?: #.*)?", value):
        return quoted[1].replace("''", "'")
    return "" if value in ("null", "~") else value.split(" #")[0]


def _items(value: str) -> list[str]:
    """Parse a list written as `[a, b]`, as `a, b`, or as lines that begin with `- `."""
    items = re.split(r",|\n[ \t]*+-", value.strip(" \t").removeprefix("[").rstrip().removesuffix("]"))
    return list(dict.fromkeys(filter(None, map(_scalar, items))))
