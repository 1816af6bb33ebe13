"""Finding the citations in an answer, and the passages that they point at."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from urllib.parse import unquote

from ragtrial.judges.protocol import Citation, Source
from ragtrial.text.blocks import LIST_MARKER
from ragtrial.text.words import Span, plain, words

URL = re.compile(r"https?://(?:[^\s<>()\[\]\"'`*|]|\(\w*\))*[\w/=}]")
LINK = re.compile(r"(?<!!)\[((?:[^\[\]\n]|\[[^\[\]\n]{1,20}\]){1,200})\]\(([^\s()]{1,2000})(?: \"[^\"\n]*\")?\)")
_DOCUMENT = re.compile(r"[\w%./-]{1,200}\.(?:pdf|docx?|pptx?|xlsx?|csv|mdx?|rst|txt|html?)\b(?:#[\w=-]+)?", re.I)
_NOUN = r"(?:source|doc(?:ument)?|passage|context|chunk|ref(?:erence)?|cit(?:e|ation)|excerpt)s?"
_NUMBER = rf"(?:{_NOUN}[ _:#-]{{0,2}}|\^|#|S)?\d{{1,2}}"
_NUMBERS = re.compile(rf"{_NUMBER}(?:(?: ?[,;&–-] ?|,? and ){_NUMBER}){{0,20}}(?:, (?:page|p\.) ?[\d-]+)?", re.I)
_LEAD = re.compile(rf"(?:(?:see|from|per|according to) |{_NOUN}: ?)*", re.IGNORECASE)
_MARKER = re.compile(
    r"(?:\b(?:according to|as (?:stated|described|noted) in) (?=\[))?"
    rf"(?:(?P<link>{LINK.pattern})|\((?P<aside>(?:\]\([^\s()]*\)|[^()\n]){{1,400}}+)\)"
    r"|\[\[?(?P<square>[^\[\]\n]{1,200})\]\]?|【(?P<wide>[^】\n]{1,200})】|<sup>\[?(?P<raised>[\d, ]{1,20})\]?</sup>)"
    rf"(?:, ?(?=\[))?|(?P<url>{URL.pattern})",
    re.IGNORECASE,
)
_LIST_TITLE = re.compile(
    r"[\W_]*(?:sources?|references?|citations?|quellen?|fuentes?)(?: used| cited)?(?:[*_ ]*:[*_ ]*|[*_ \r]*$)", re.I
)
_ENTRY = re.compile(r"[-*+ \t]*(?:\[\^?(?P<label>[\w -]{1,30})\](?!\()(?P<colon>:)?|(?P<number>\d{1,2})[.)] )")
_NAME_WORDS = 8
_TITLE_CHARACTERS = 200  # A passage's title or file name is looked for this far into its text.


@dataclass(frozen=True)
class Marker:
    """A citation marker in an answer, such as `[1, 3]` or a link, with the citations that it holds."""

    start: int
    end: int
    citations: tuple[Citation, ...]
    words: str = ""  # the text that replaces the marker in the sentence, such as a link's title


class Citations:
    """The citations of one answer. `prose` is the answer with its code blanked out, so that `rows[1]` is not one."""

    def __init__(self, prose: str, passages: Sequence[str], sources: Sequence[Source]) -> None:
        self._passages = passages
        self._sources = sources or ranked(passages)
        self._first_number = 0 if re.search(r"\[(?:doc)?0\]", prose) else 1
        self._entries: dict[str, str] = {}
        self.source_lines: list[Span] = []  # the lines of a list of sources, and footnotes
        self.listed: list[Citation] = []  # what those lines cite
        self._read_source_list(prose)
        self.markers = list(self._markers(blanked(prose, self.source_lines)))

    def _read_source_list(self, prose: str) -> None:
        in_list, answer_start = False, len(prose) - len(prose.lstrip())
        for line in re.finditer(r"[^\n]*\S[^\n]*", prose):
            text = line.group()
            if title := _LIST_TITLE.match(text):
                in_list, text = line.start() > answer_start, text[title.end() :]
            entry = _ENTRY.match(text)
            label = entry and (entry["label"] or entry["number"])
            cited_above = entry and entry["label"] and re.search(rf"\[\^?{label}\]", prose[: line.start()])
            is_footnote = cited_above and entry and (entry["colon"] or _addresses(text))
            # Only a name or an address counts as a source. A whole sentence under "Sources:" is judged as part of the
            # answer.
            is_name = _addresses(text) or len(words(text)) <= _NAME_WORDS or (entry and entry["label"])
            in_list = in_list and bool(
                is_name and (title or entry or LIST_MARKER.match(text) or _is_only_address(text))
            )
            if not (in_list or is_footnote):
                continue
            self.source_lines.append(line.span())
            described = text[entry.end() :] if entry else ""
            if label and (_addresses(described) or words(_MARKER.sub("", described))):
                self._entries[label] = described
                self.listed.append(Citation(plain(text), line.start(), self._by_label(label)))
            elif found := [citation for marker in self._markers(text, line.start()) for citation in marker.citations]:
                self.listed += found
            else:
                names = _addresses(text) or ([plain(text).lstrip("-*+• ")] if words(text) else [])
                self.listed += [each for name in names for each in self._cited(name, line.start())]

    def _markers(self, text: str, offset: int = 0) -> Iterator[Marker]:
        position = 0
        while match := _MARKER.search(text, position):
            start, end = offset + match.start(), offset + match.end()
            position = match.end()
            if link := match["link"] and LINK.match(match["link"]):
                yield from self._link(link[1].strip("[]^"), link[2], start, end)
                continue
            if match["url"]:
                if passages := self._by_name(match["url"]):
                    kept = match["url"] if any(match["url"] in each for each in self._passages) else "this page"
                    yield Marker(start, end, (Citation(match["url"], start, passages),), kept)
                continue
            inside = (match["aside"] or match["square"] or match["wide"] or match["raised"]).strip()
            if self._is_citation(inside, in_parentheses=bool(match["aside"])) or match["wide"]:
                yield Marker(start, end, tuple(self._cited(inside, start)))
            elif match["aside"]:
                position = match.start("aside")  # An ordinary aside may have a citation in it.

    def _link(self, title: str, address: str, start: int, end: int) -> Iterator[Marker]:
        passages = self._by_name(address)
        if _NUMBERS.fullmatch(title) or re.fullmatch(_NOUN, title, re.IGNORECASE) or _DOCUMENT.fullmatch(title):
            passages = self._by_name(title) or self._by_label(title) if passages is None else passages
            yield Marker(start, end, (Citation(f"[{title}]", start, passages),))
        elif passages or (passages == () and not any(address in passage for passage in self._passages)):
            # A link that matches no passage is left in the sentence, so that the judge sees its address.
            yield Marker(
                start, end, (Citation(title, start, passages),), title if passages else f"[{title}]({address})"
            )

    def _is_citation(self, inside: str, *, in_parentheses: bool) -> bool:
        label = _without_lead(inside)
        if re.match(rf"(?:see )?{_NOUN}:", inside, re.IGNORECASE) or _is_only_address(label, not in_parentheses):
            return True
        if in_parentheses:
            return bool(_NUMBERS.fullmatch(label) and re.match(_NOUN, label, re.IGNORECASE))
        known = label.lstrip("^") in self._entries or any(label in source.names for source in self._sources)
        return known or label.startswith("^") or bool(_NUMBERS.fullmatch(label))

    def _cited(self, inside: str, start: int) -> Iterator[Citation]:
        label = _without_lead(inside)
        number, dagger, name = label.partition("†")  # OpenAI's file search writes 【4:0†handbook.pdf】.
        if dagger:
            label = number if number.isdigit() and not _addresses(name) else name
        if not label.isdigit() and any(label in source.names for source in self._sources):
            labels = [label]
        elif _NUMBERS.fullmatch(label):
            ranges = re.findall(r"(\d+)(?: ?[–-] ?(\d+))?", re.split(r", p(?:age|\.)", label)[0])
            labels = [str(each) for first, last in ranges for each in range(int(first), int(last or first) + 1)]
        else:
            labels = _addresses(label) or [label.lstrip("^")]
        for each in labels:
            yield Citation(f"[{each}]", start, self._by_label(each))

    def _by_label(self, label: str) -> tuple[int, ...] | None:
        """Return the passages that a label cites.

        A number means the source that the answer lists under it, or else the passage of that rank.
        """
        if entry := self._entries.get(label):
            named = [self._by_name(name) for name in (*_addresses(entry), plain(entry))]
            if any(named) or () in named:
                return next(filter(None, named), ())
        if not label.isdigit():
            return self._by_name(label)
        number = int(label) + 1 - self._first_number
        ranked = tuple(index for index, source in enumerate(self._sources) if source.number == number)
        return ranked or tuple(index for index, source in enumerate(self._sources) if label in source.names)

    def _by_name(self, name: str) -> tuple[int, ...] | None:
        """The passages with this id, URL, file name or title. None if they have no such names to compare it with."""
        for form in (str.casefold, _location, _title):
            wanted = form(name)
            found = [
                index
                for index, source in enumerate(self._sources)
                if wanted and any(f"/{form(each)}".endswith(f"/{wanted}") for each in source.names)
            ]
            if found and not (form is _title and URL.match(name) and self._has_names_like(URL)):
                return tuple(found)
        if not URL.match(name) and (wanted := " ".join(words(name.partition("#")[0]))):
            openings = (passage[:_TITLE_CHARACTERS].strip().partition("\n")[0] for passage in self._passages)
            if found := [index for index, line in enumerate(openings) if _is_titled(line, wanted)]:
                return tuple(found)
        kind = URL if URL.match(name) else _DOCUMENT
        return () if kind.match(name) and self._has_names_like(kind) else None

    def _has_names_like(self, kind: re.Pattern[str]) -> bool:
        return any(kind.search(name) for source in self._sources for name in source.names)


def ranked(passages: Sequence[str]) -> tuple[Source, ...]:
    """Return a numbered `Source` for each passage, for when passages have no ids or names."""
    return tuple(Source(number) for number in range(1, len(passages) + 1))


def blanked(text: str, spans: Sequence[Span]) -> str:
    """The text with spaces in place of the spans, so that offsets and lines stay as they are."""
    characters = list(text)
    for start, end in spans:
        characters[start:end] = re.sub(r"[^\n]", " ", text[start:end])
    return "".join(characters)


def _without_lead(inside: str) -> str:
    return _LEAD.sub("", inside, count=1)


def _addresses(text: str) -> list[str]:
    """The links' targets, or else the URLs, or else the documents' file names."""
    return [link[2] for link in LINK.finditer(text)] or URL.findall(text) or _DOCUMENT.findall(text)


def _is_only_address(text: str, with_spaces: bool = False) -> bool:
    """Whether it is nothing but links or documents' names, with their pages. `with_spaces` allows `My File.pdf`."""
    rest = _DOCUMENT.sub("", URL.sub("", LINK.sub("", text)))
    others = [word for word in words(rest) if not word.isdigit() and word not in ("p", "pp", "page", "pages", "and")]
    return rest != text and len(others) <= (6 if with_spaces else 0)


def _location(name: str) -> str:
    """A URL or path without what doesn't change the document: scheme, query, fragment, and a chunk's number."""
    path = re.split(r"[#?]|(?<=\.\w{3})[:_]|(?<=\.md)[:_]", unquote(name).casefold().replace("\\", "/"))[0]
    return re.sub(r"^(?:https?://)?(?:www\.)?", "", path).strip("/. ")


def _title(name: str) -> str:
    """`docs/Refund_Policy.pdf` and "Refund policy, page 2" have the same title."""
    last = re.sub(r"\.\w{2,4}$|,? \(?(?:page|p\.) ?\d.*", "", _location(name).rpartition("/")[2])
    return " ".join(words(last))


def _is_titled(line: str, wanted: str) -> bool:
    found = " ".join(words(line))
    return found == wanted or (bool(_DOCUMENT.search(line)) and f" {wanted} " in f" {found} ")
