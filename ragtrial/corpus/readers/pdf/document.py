"""Opening a PDF, and saying which of its pages gave no text."""

import re
from contextlib import closing
from typing import Any

from ragtrial.corpus.readers.content import Content, first_few
from ragtrial.corpus.readers.markdown import title_of
from ragtrial.corpus.readers.markdown_writer import one_line
from ragtrial.corpus.readers.pdf.forms import form_entries
from ragtrial.corpus.readers.pdf.paragraphs import flowed
from ragtrial.corpus.readers.pdf.text_runs import Piece, pieces_of
from ragtrial.errors import Unreadable
from ragtrial.io import limits

_STAMP_LENGTH = 40  # a scanner's stamp or a page number must not pass for the page's text
_OCR = "Add a text layer with an OCR tool such as ocrmypdf."
_EXPORT = "Export it again from its source."
_NO_TITLE = re.compile(r"(?i)^untitled|^about:|^https?:|^\(anonymous\)|^microsoft word|\.(docx?|pdf|dvi|tex|indd)$")


def read_pdf(data: bytes, password: str | None = None) -> Content:
    """PDFium is not safe in threads, and a damaged file can end its process: call this through `isolation`."""
    document, locked = _open(data, password)
    with closing(document):
        if len(document) > limits.PAGES:
            raise limits.OverLimit(
                f"it has more than the limit of {limits.PAGES:,} pages. Split it into smaller files."
            )
        pages, blank, scanned, damaged = _pages(document)
        stated_title, has_form = _title(document), bool(document.get_formtype())
    if not any(pages):
        raise Unreadable(f"it has no text, so it may be a scan. {_OCR}" if blank else f"it is damaged. {_EXPORT}")
    text, page_starts = flowed(pages)
    warnings = []
    entries = form_entries(data, password if locked else None) if has_form else []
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
    garbled = len(re.findall("[\ufffd\ue000-\uf8ff]", text))
    if garbled > len(text) / 2:
        raise Unreadable(f"its text is garbled, as its fonts don't name their letters. {_OCR}")
    if garbled > len(text) / 50:
        warnings.append(f"some of its text is garbled, as its fonts don't name their letters. {_OCR}")
    title = stated_title or title_of(text[: page_starts[1]] if len(page_starts) > 1 else text)
    return Content(text, title, page_starts=page_starts, warnings=warnings, locked=locked)


def _open(data: bytes, password: str | None) -> tuple[Any, bool]:
    """The document, and whether it took the password."""
    import pypdfium2

    for attempt in dict.fromkeys([None, password or None]):
        try:
            return pypdfium2.PdfDocument(data, password=attempt), attempt is not None
        except pypdfium2.PdfiumError as error:
            if error.err_code == pypdfium2.raw.FPDF_ERR_SECURITY:
                raise Unreadable("it is locked with a certificate or by DRM. Save a copy without the lock.") from error
            if error.err_code != pypdfium2.raw.FPDF_ERR_PASSWORD:
                raise Unreadable(f"it is damaged or not a PDF. {_EXPORT}") from error
        except UnicodeEncodeError:  # a password typed in another encoding
            break
    if password:
        raise Unreadable("it is locked, and the password given does not open it. Check --password.")
    raise Unreadable("it is locked. Give its password with --password or RAGTRIAL_PASSWORD.")


def _pages(document: Any) -> tuple[list[list[Piece]], list[int], list[int], list[int]]:
    """Each page's text; then the numbers of the blank, the scanned and the damaged ones."""
    import pypdfium2

    pages: list[list[Piece]] = []
    blank, scanned, damaged = [], [], []
    total = 0
    for number in range(1, len(document) + 1):
        pages.append([])
        try:
            with closing(document[number - 1]) as page:
                pages[-1] = pieces_of(page)
                length = sum(len(piece.text) for piece in pages[-1])
                if not length:
                    blank.append(number)
                elif length < _STAMP_LENGTH and any(page.get_objects([pypdfium2.raw.FPDF_PAGEOBJ_IMAGE])):
                    scanned.append(number)
                total += length
        except pypdfium2.PdfiumError:
            damaged.append(number)
        limits.check_text(total)
    return pages, blank, scanned, damaged


def _title(document: Any) -> str:
    try:
        title = one_line(document.get_metadata_value("Title"))
    except ValueError:  # damaged metadata is no reason to lose the text
        return ""
    return "" if _NO_TITLE.search(title) else title


def _name_pages(numbers: list[int]) -> str:
    return f"page{'s' if len(numbers) > 1 else ''} {first_few(numbers)}"
