"""What a reader returns: the content of one document, or a collection of many."""

from dataclasses import dataclass, field

from ragtrial.records import Document

EMPTY = "it holds no text."
NO_EXPORT = "it is no export of articles that each have an id, a title and a body."


@dataclass(frozen=True)
class Content:
    """The text and metadata of a file that holds one document."""

    text: str  # Headings, lists and tables are written as Markdown.
    title: str = ""
    url: str | None = None
    tags: list[str] = field(default_factory=list)
    page_starts: list[int] = field(default_factory=list)  # The offset in `text` of each page or slide.
    warnings: list[str] = field(default_factory=list)
    locked: bool = False  # True if the file needed a password. Such text is never cached.
    is_data: bool = False  # True for a table that may be data. It is read only if the user names it.
    as_written: str | None = None  # The text with its markup, for a format that older sets hold in that form.


@dataclass(frozen=True)
class Part:
    """A whole document of a collection, or one chunk of a document."""

    document: Document
    chunk_id: str | None = None
    position: int | None = None  # The chunk's order within its document.


@dataclass(frozen=True)
class Collection:
    """The documents of a file that holds many, such as an export from a help centre."""

    parts: dict[str, list[Part]]  # By document id.
    warnings: list[str] = field(default_factory=list)
