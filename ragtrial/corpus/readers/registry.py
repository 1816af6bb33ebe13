"""The document formats that can be read. To add one, write its reader and add a record to `READERS`."""

from collections.abc import Callable
from dataclasses import dataclass

from ragtrial.corpus.readers.content import EMPTY, Collection, Content
from ragtrial.corpus.readers.help_centre import read_help_centre
from ragtrial.corpus.readers.html import read_html
from ragtrial.corpus.readers.jsonl import read_jsonl
from ragtrial.corpus.readers.markdown import read_markdown
from ragtrial.corpus.readers.notebook import read_notebook
from ragtrial.corpus.readers.pdf.document import read_pdf
from ragtrial.corpus.readers.plain_text import read_plain
from ragtrial.corpus.readers.rst import read_rst
from ragtrial.corpus.readers.slides import read_pptx
from ragtrial.corpus.readers.spreadsheets import read_csv, read_xlsx
from ragtrial.corpus.readers.word.document import read_docx
from ragtrial.errors import Unreadable
from ragtrial.io.limits import DOCUMENT_BYTES, MB, TEXT_BYTES, OverLimit, check_text


@dataclass(frozen=True)
class Reader:
    """A document format, and how its files are read."""

    name: str  # As messages show it.
    suffixes: tuple[str, ...]  # In lower case, with the dot.
    read: Callable[..., Content | Collection]  # Takes the file's bytes. Raises `Unreadable` with the reason.
    max_bytes: int = TEXT_BYTES
    sandbox_above: int = 0  # A larger file is parsed in a subprocess with limited time and memory, and is cached.
    libraries: tuple[str, ...] = ()  # Installed packages whose upgrade makes the cached text out of date.
    takes_password: bool = False  # If true, `read` gets the password as its second argument.
    many_documents: bool = False  # If true, `read` returns a `Collection`.


READERS = (
    Reader("Markdown", (".md", ".markdown", ".mdx"), read_markdown, sandbox_above=MB // 4),
    Reader("text", (".txt", ".text"), read_plain, sandbox_above=TEXT_BYTES),
    Reader("reStructuredText", (".rst",), read_rst, libraries=("docutils",)),
    Reader("HTML", (".html", ".htm", ".xhtml"), read_html, libraries=("cssselect2", "tinycss2")),
    Reader("PDF", (".pdf",), read_pdf, DOCUMENT_BYTES, libraries=("pypdf", "pypdfium2"), takes_password=True),
    Reader("DOCX", (".docx",), read_docx, DOCUMENT_BYTES, libraries=("python-docx",)),
    Reader("PPTX", (".pptx",), read_pptx, DOCUMENT_BYTES, libraries=("python-pptx",)),
    Reader("XLSX", (".xlsx",), read_xlsx, DOCUMENT_BYTES, libraries=("openpyxl",)),
    Reader("CSV", (".csv", ".tsv"), read_csv, sandbox_above=MB // 4),
    Reader("notebook", (".ipynb",), read_notebook, DOCUMENT_BYTES, sandbox_above=MB // 4),
    Reader("JSON", (".json",), read_help_centre, DOCUMENT_BYTES, sandbox_above=MB // 4, many_documents=True),
    Reader(
        "JSONL", (".jsonl", ".ndjson"), read_jsonl, DOCUMENT_BYTES, sandbox_above=DOCUMENT_BYTES, many_documents=True
    ),
)

BY_SUFFIX = {suffix: reader for reader in READERS for suffix in reader.suffixes}
EXPORTS = tuple(suffix for suffix, reader in BY_SUFFIX.items() if reader.many_documents)
NAMES = f"{', '.join(reader.name for reader in READERS[:-1])} or {READERS[-1].name}"
_CONVERSIONS = {
    "Save them as .docx.": (".doc", ".docm", ".odt", ".rtf", ".pages"),
    "Save them as .pptx.": (".ppt", ".pptm", ".odp"),
    "Save them as .xlsx.": (".xls", ".xlsm", ".xlsb", ".ods", ".numbers"),
    "Save them as HTML or PDF.": (".eml", ".msg", ".mht", ".mhtml", ".epub"),
    "Give the HTML that is built from them.": (".adoc", ".asciidoc", ".tex", ".dita"),
    "A zip in a zip is opened unless it is locked, damaged or two levels deep. Unpack it.": (".zip",),
    "For an API's description, give the HTML that is built from it.": (".yaml", ".yml"),
}


def remedy(suffix: str) -> str:
    """Say what to do with a format that holds documents but is not read. The sentence begins with a space."""
    return next((f" {advice}" for advice, suffixes in _CONVERSIONS.items() if suffix in suffixes), "")


def parse(suffix: str, data: bytes, password: str | None = None) -> Content | Collection | str:
    """Return what the file holds, or the reason why it can't be read."""
    reader = BY_SUFFIX[suffix]
    try:
        content = reader.read(data, password) if reader.takes_password else reader.read(data)
        if isinstance(content, Collection):
            return content if content.parts else EMPTY
        check_text(len(content.text))
    except (Unreadable, OverLimit) as problem:
        return str(problem)
    except ImportError as error:
        return f"it needs a library that can't be loaded ({error}). Install ragtrial again."
    return content if content.text.strip() else EMPTY
