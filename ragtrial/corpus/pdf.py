"""PDF: the text of each page, in drawing order."""

import io
import logging
import re
import unicodedata
from typing import TYPE_CHECKING

from ragtrial.corpus.content import Content, Unreadable
from ragtrial.corpus.plain import unix_lines

if TYPE_CHECKING:
    from pypdf import PdfReader

_PAGE_BREAK = "\n\n"
_STAMP_LENGTH = 40
_OCR = "Add a text layer with an OCR tool such as ocrmypdf."
_EXPORT = "Export it again from its source."
_QUIET = logging.NullHandler()


def read_pdf(data: bytes) -> Content:
    # With no handler at all, Python prints each of pypdf's remarks on a file's quirks, without naming the file.
    logging.getLogger("pypdf").addHandler(_QUIET)
    reader = _open(data)
    pages = [_page_text(reader, index) for index in range(len(reader.pages))]
    damaged = [number for number, page in enumerate(pages, 1) if page is None]
    blank = [number for number, page in enumerate(pages, 1) if page == ""]
    if not any(pages):
        raise Unreadable(
            f"it has no text, so it may be a scan. {_OCR}" if blank else f"its pages are damaged. {_EXPORT}"
        )
    warnings = []
    if blank:
        warnings.append(f"no text on {_name_pages(blank)}, which may be blank, scanned or damaged. {_OCR}")
    if scanned := [number for number, page in enumerate(pages, 1) if page and _is_stamped_scan(reader, number, page)]:
        warnings.append(f"a picture and hardly any text on {_name_pages(scanned)}, which may be scanned. {_OCR}")
    if damaged:
        warnings.append(f"can't read {_name_pages(damaged)}. {_EXPORT}")
    text, page_starts = "", []
    for page in pages:
        if page and text:
            text += _PAGE_BREAK
        page_starts.append(len(text))
        text += page or ""
    if text.count("\ufffd") > len(text) / 20:
        warnings.append(f"much of its text is garbled, as its fonts don't name their letters. {_OCR}")
    return Content(text, _title(reader), page_starts=page_starts, warnings=warnings)


def _open(data: bytes) -> "PdfReader":
    from pypdf import PdfReader
    from pypdf.errors import FileNotDecryptedError

    try:
        reader = PdfReader(io.BytesIO(data))
        len(reader.pages)
    except FileNotDecryptedError as error:
        raise Unreadable("it needs a password. Save a copy without one.") from error
    except Exception as error:  # damage surfaces as almost any kind of error
        raise Unreadable(f"it is damaged or not a PDF. {_EXPORT}") from error
    return reader


def _page_text(reader: "PdfReader", index: int) -> str | None:
    """None for a damaged page."""
    try:
        return _tidy(reader.pages[index].extract_text())
    except Exception:
        return None


def _is_stamped_scan(reader: "PdfReader", number: int, text: str) -> bool:
    """A scanner's stamp or a page number must not pass for the page's text."""
    try:
        return len(text) < _STAMP_LENGTH and len(reader.pages[number - 1].images) > 0
    except Exception:
        return False


def _title(reader: "PdfReader") -> str:
    try:
        title = _tidy(str(reader.metadata.title or "")) if reader.metadata else ""
    except Exception:  # damaged metadata is no reason to lose the text
        return ""
    return (
        "" if re.search(r"(?i)^untitled|^\(anonymous\)|^microsoft word|\.(docx?|pdf|dvi|tex|indd)$", title) else title
    )


def _tidy(text: str) -> str:
    text = re.sub("[\ufb00-\ufb06]", lambda ligature: unicodedata.normalize("NFKC", ligature[0]), unix_lines(text))
    text = text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")  # half a pair can't be stored
    text = re.sub(r"[\x00-\x08\x0e-\x1f]", "\ufffd", text)
    return "\n".join(line.rstrip() for line in text.split("\n")).strip()


def _name_pages(numbers: list[int]) -> str:
    more = f" and {len(numbers) - 10} more" if len(numbers) > 10 else ""
    return f"page{'s' if len(numbers) > 1 else ''} {', '.join(map(str, numbers[:10]))}{more}"
