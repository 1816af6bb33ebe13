"""Limits on the size of input. They lie well above real use, so that an abnormal file is refused quickly."""

import io
import zipfile
import zlib
from typing import Any

MB = 2**20

DOCUMENT_BYTES = 256 * MB  # a PDF, an Office file, a notebook or an export, pictures included
TEXT_BYTES = 32 * MB  # a text, Markdown or HTML file, and the text taken from any one document
TABLE_BYTES = 4096 * MB  # a file of questions, answers or labels
UNPACKED_BYTES = 512 * MB  # an Office file or a zip, unpacked
PACKED_FILES = 10_000  # within an Office file or a zip
SHEET_ROWS = 2**20  # of an xlsx, as in Excel
MARKUP_TAGS = 4_000_000  # in a DOCX, HTML or Markdown file
PAGES = 5_000  # of a PDF
TABLE_CELLS = 1_000_000  # of one table in a document
PARSING_BYTES = 1536 * MB  # of memory, to read one file in a subprocess
PARSING_SECONDS = 120  # to read one such file
NESTING = 200  # levels of JSON, HTML or XML
REPLY_BYTES = 16 * MB  # one reply from a model, or from the system under test


class OverLimit(Exception):
    """An input is over a limit. The message calls it "it", so the caller adds its name."""


def check_size(size: int, limit: int) -> None:
    if size > limit:
        raise OverLimit(f"it is larger than the limit of {limit // MB:,} MB. Split it into smaller files.")


def check_text(length: int) -> None:
    if length > TEXT_BYTES:
        raise OverLimit(f"it holds more text than the limit of {TEXT_BYTES // MB} MB. Split it into smaller documents.")


def check_nesting(value: object) -> None:
    """Refuse parsed JSON that is nested too deeply. Callers turn the parser's RecursionError into `too_deep()`."""
    level = [value]
    for _ in range(NESTING + 1):
        containers = [
            each.values() if isinstance(each, dict) else each for each in level if isinstance(each, dict | list)
        ]
        if not containers:
            return
        level = [item for container in containers for item in container]
    raise too_deep()


def check_depth(root: Any) -> None:
    """Refuse an lxml tree that is nested too deeply."""
    if root.xpath(f"boolean({'/'.join('*' * NESTING)})"):
        raise too_deep()


def check_markup(data: bytes) -> None:
    if data.count(b"<") > MARKUP_TAGS:
        raise OverLimit(f"it holds more than the limit of {MARKUP_TAGS:,} tags. Split it into smaller files.")


def check_cells(count: int) -> None:
    if count > TABLE_CELLS:
        raise OverLimit(f"it holds a table larger than the limit of {TABLE_CELLS:,} cells. Split the table.")


def too_deep() -> OverLimit:
    return OverLimit(f"it is nested deeper than the limit of {NESTING} levels. Give it a flatter structure.")


def check_zip(data: bytes) -> None:
    """Refuse an Office file or a zip that unpacks to too much. Raises zipfile.BadZipFile if it is damaged."""
    too_large = OverLimit(
        f"it unpacks to more than the limit of {UNPACKED_BYTES // MB} MB. Split it into smaller files."
    )
    try:
        with zipfile.ZipFile(io.BytesIO(data)) as archive:
            members = archive.infolist()
            if len(members) > PACKED_FILES:
                raise OverLimit(f"it holds more than the limit of {PACKED_FILES:,} parts. Split it into smaller files.")
            if sum(member.file_size for member in members) > UNPACKED_BYTES:
                raise too_large
            for member in members:
                _check_stated_size(archive, member)
    except (zlib.error, EOFError, RuntimeError, ValueError, OSError) as error:
        raise zipfile.BadZipFile(str(error)) from error


def _check_stated_size(archive: zipfile.ZipFile, member: zipfile.ZipInfo) -> None:
    """Refuse a member that unpacks to more than its stated size, which the size limit relies on."""
    if member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
        raise zipfile.BadZipFile(f"{member.filename} is packed in a way that Office does not use")
    left = member.file_size
    member.file_size += 1
    with archive.open(member) as part:
        while block := part.read(MB):
            left -= len(block)
    if left < 0:
        raise zipfile.BadZipFile(f"{member.filename} is larger than stated")
