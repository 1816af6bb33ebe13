"""Plain text files."""

import re

from ragtrial.corpus.readers.content import Content
from ragtrial.errors import Unreadable
from ragtrial.io.text import TextFile

_CONTROL = re.compile(r"[\x00-\x08\x0e-\x19\x1c-\x1f]")
_COLOUR = re.compile(r"\x1b\[[\d;]{0,20}m")  # Comes with text that was copied from a terminal.


def read_plain(data: bytes) -> Content:
    file = TextFile.of(data)
    text = file.whole()
    if len(_CONTROL.findall(text)) > max(2, len(text) // 50):
        raise Unreadable("it holds binary data, not text. Save it as UTF-8 text.")
    return Content(without_codes(text), warnings=file.warnings)


def without_codes(text: str) -> str:
    """Remove terminal colour codes, and the NULs that pad fixed-width fields."""
    return _COLOUR.sub("", text).replace("\x00", "")
