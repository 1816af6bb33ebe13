"""Reading a PDF.

pypdf opens the file, and gives its password check, title, outline and form. PDFium gives the position of each letter,
from which paragraphs and tables are rebuilt. Where PDFium can't read a page, pypdf supplies its text.
"""

import io
import logging
import re
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager, suppress
from functools import cache, partial
from typing import Any

from ragtrial.corpus.readers.content import Content
from ragtrial.corpus.readers.markdown import title_of
from ragtrial.corpus.readers.markdown_writer import gap_warnings, one_line
from ragtrial.corpus.readers.pdf.forms import form_entries
from ragtrial.corpus.readers.pdf.glyphs import RIGHT_TO_LEFT
from ragtrial.corpus.readers.pdf.paragraphs import flowed
from ragtrial.corpus.readers.pdf.text_runs import Piece, pieces_of, pieces_of_lines
from ragtrial.errors import Unreadable
from ragtrial.io import limits
from ragtrial.text.blocks import GAP
from ragtrial.text.display import first_few

_STAMP_LENGTH = 40  # Characters. Less text beside a picture may be only a scanner's stamp or a page number.
_OCR = "Add a text layer with an OCR tool such as ocrmypdf."
_EXPORT = "Export it again from its source."
_NO_TITLE = re.compile(r"(?i)^untitled|^about:|^https?:|^\(anonymous\)|^microsoft word|\.(docx?|pdf|dvi|tex|indd)$")


def read_pdf(data: bytes, password: str | None = None) -> Content:
    """Read a PDF. Call this in the sandbox: PDFium is not thread-safe, and a damaged file can crash it."""
    reader, locked = _open(data, password)
    pages, blank, scanned, damaged = _pages(reader, data, password if locked else None)
    if not any(pages):
        raise Unreadable(f"it has no text, so it may be a scan. {_OCR}" if blank else f"it is damaged. {_EXPORT}")
    stated_title, outline = "", dict[tuple[int, str], int]()
    entries: list[str] | None = None if b"/AcroForm" in data else []
    with _ignoring_damage():
        stated_title = one_line(str(reader.metadata.title or "").replace("\x00", ""))
    with _ignoring_damage():
        outline = dict(_outline(reader, reader.outline, 1))
    with _ignoring_damage():
        entries = form_entries(reader)
    text, page_starts = flowed(pages, outline)
    warnings = []
    if entries is None:
        warnings.append("can't read what is filled into its form. Print it to a new PDF.")
    elif entries:
        text += "\n\n## Form entries\n\n" + "\n".join(f"- {entry}" for entry in entries)
        limits.check_text(len(text))
    if blank:
        warnings.append(f"no text on {_name_pages(blank)}, which may be blank, scanned or damaged. {_OCR}")
    if scanned:
        warnings.append(f"a picture and hardly any text on {_name_pages(scanned)}, which may be scanned. {_OCR}")
    if damaged:
        warnings.append(f"can't read {_name_pages(damaged)}. {_EXPORT}")
    garbled = sum(piece.unread for page in pages for piece in page)
    if garbled > len(text.replace(GAP, "")):
        raise Unreadable(f"its text is garbled, as its fonts don't name their letters. {_OCR}")
    if garbled > max(10, len(text) / 50):
        warnings.append(f"some of its text is garbled, as its fonts don't name their letters. {_OCR}")
    if garbled:
        warnings += gap_warnings(text)
    first_page = text[: page_starts[1]] if len(page_starts) > 1 else text
    title = stated_title if stated_title and not _NO_TITLE.search(stated_title) else title_of(first_page)
    return Content(text, title, page_starts=page_starts, warnings=warnings, locked=locked)


@contextmanager
def _ignoring_damage() -> Iterator[None]:
    """Carry on without a damaged part of the file. pypdf can raise almost any kind of error for one."""
    try:
        yield
    except (limits.OverLimit, MemoryError, Unreadable):
        raise
    except Exception:
        return


def _open(data: bytes, password: str | None) -> tuple[Any, bool]:
    """Return pypdf's reader and whether it needed the password. For a damaged file the reader is None."""
    import pypdf

    logging.getLogger("pypdf").setLevel(logging.CRITICAL)  # It would print every flaw that it repairs.
    with _ignoring_damage():
        try:
            reader = pypdf.PdfReader(io.BytesIO(data))
        except NotImplementedError as error:
            raise Unreadable("it is locked with a certificate or by DRM. Save a copy without the lock.") from error
        if not reader.is_encrypted or reader.decrypt(""):
            return reader, False
        if not password:
            raise Unreadable("it is locked. Give its password with --password or RAGTRIAL_PASSWORD.")
        with suppress(ValueError):  # The password has characters that no PDF password can have.
            if reader.decrypt(password):
                return reader, True
        raise Unreadable("it is locked, and the password given does not open it. Check --password.")
    return None, bool(password) and b"/Encrypt" in data


def _pages(reader: Any, data: bytes, password: str | None) -> tuple[list[list[Piece]], list[int], list[int], list[int]]:
    """Return each page's text, and the numbers of the blank, the scanned and the damaged pages."""
    import pypdfium2

    layout, count = None, 0
    with suppress(pypdfium2.PdfiumError, UnicodeEncodeError):
        layout = pypdfium2.PdfDocument(data, password=password)
    with _ignoring_damage():
        count = len(reader.pages if layout is None else layout)
    if not count:
        raise Unreadable(f"it is damaged or not a PDF. {_EXPORT}")
    if count > limits.PAGES:
        raise limits.OverLimit(f"it has more than the limit of {limits.PAGES:,} pages. Split it into smaller files.")
    pages: list[list[Piece]] = []
    blank, scanned, damaged = [], [], []
    total = 0
    with closing(layout or io.BytesIO()):
        for number in range(1, count + 1):
            pieces, has_picture = _page(layout, number - 1, cache(partial(_plain_text, reader, number - 1)))
            pages.append(pieces or [])
            length = sum(len(piece.text) for piece in pages[-1])
            if pieces is None:
                damaged.append(number)
            elif not length:
                blank.append(number)
            elif has_picture:
                scanned.append(number)
            limits.check_text(total := total + length)
    return pages, blank, scanned, damaged


def _page(layout: Any, index: int, plain_text: Callable[[], str]) -> tuple[list[Piece] | None, bool]:
    """Return a page's text, or None if it is damaged, and whether it has a picture and hardly any text."""
    import pypdfium2

    with suppress(pypdfium2.PdfiumError):
        if layout is not None:
            with closing(layout[index]) as page:
                pieces = pieces_of(page, plain_text)
                text = "".join(piece.text for piece in pieces)
                # Arabic may draw a word with several glyphs, of which only one has text. pypdf allows for that.
                if GAP in text and RIGHT_TO_LEFT.search(text):
                    plain = pieces_of_lines(plain_text(), pieces[0].size)
                    pieces = plain if plain and not any(piece.unread for piece in plain) else pieces
                return pieces, len(text) < _STAMP_LENGTH and any(page.get_objects([pypdfium2.raw.FPDF_PAGEOBJ_IMAGE]))
    return pieces_of_lines(plain_text()) or None, False


def _plain_text(reader: Any, index: int) -> str:
    with _ignoring_damage():
        return str(reader.pages[index].extract_text())
    return ""


def _outline(reader: Any, entries: list[Any], level: int) -> Iterator[tuple[tuple[int, str], int]]:
    """Yield each bookmark's page and title, with its level."""
    for entry in entries:
        if isinstance(entry, list):
            yield from _outline(reader, entry, level + 1)
        else:
            yield (reader.get_destination_page_number(entry), one_line(str(entry.title))), level


def _name_pages(numbers: list[int]) -> str:
    return f"page{'s' if len(numbers) > 1 else ''} {first_few(numbers)}"
