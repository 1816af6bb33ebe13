"""Turning the bytes of a user's file into text. chardet names the encoding, and every line end becomes \\n."""

import io
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cached_property, partial
from pathlib import Path
from typing import TYPE_CHECKING, BinaryIO, Self

from ragtrial.errors import Unreadable
from ragtrial.io import limits

if TYPE_CHECKING:
    from chardet import DetectionDict

Opener = Callable[[], BinaryIO]

# What editors, spreadsheets and web servers write. Rarer candidates make chardet misread more short files.
_ENCODINGS = (
    *("ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32"),
    *(f"cp{page}" for page in (*range(1250, 1259), 874, 932, 949, 950)),
    *("gb18030", "shift_jis", "euc-jp", "koi8-r", "iso-8859-1", "iso-8859-2"),
)
_BLOCK_BYTES = 2**16
_SURE = 0.12  # chardet gives about 0.2 or more to a sentence in the right code page, and less to a few signs.
_FEWEST_LETTERS = 3  # Different ones beyond ASCII. One sign, such as ×, is a whole word in some code page.
_HEAD_LENGTH = 100_000


class TextFile:
    """A text file that can be read any number of times, either whole or line by line in little memory."""

    def __init__(self, opener: Opener) -> None:
        import chardet

        self._open = opener
        sample = _sample(opener)
        found = chardet.detect(sample, include_encodings=_ENCODINGS, prefer_superset=True)
        name = found["encoding"] or "utf-8"
        is_declared = found["mime_type"] != "text/plain"  # As by a web page's <meta charset>.
        is_code_page = not (sample.isascii() or name.lower().startswith("utf"))
        self.is_guess = is_code_page and not is_declared
        is_doubtful = (is_code_page and _is_mostly_utf8(sample)) or (self.is_guess and _is_weak(found, sample))
        self.encoding = "utf-8" if is_doubtful else name  # Reading it then stops at the first line that is not UTF-8.

    @classmethod
    def at(cls, path: Path) -> Self:
        return cls(lambda: path.open("rb"))

    @classmethod
    def of(cls, data: bytes) -> Self:
        return cls(lambda: io.BytesIO(data))

    @property
    def warnings(self) -> list[str]:
        message = f"not UTF-8, so it was read as {self.encoding}. If letters look wrong, save it as UTF-8."
        return [message] if self.is_guess else []

    @cached_property
    def head(self) -> str:
        """The start of the text, for recognising its format. Bytes that can't be decoded are replaced."""
        with io.TextIOWrapper(self._open(), self.encoding, "replace", newline="\n") as file:
            return unix_lines(file.read(_HEAD_LENGTH)).lstrip("\ufeff")

    def whole(self) -> str:
        with _naming_bad_line(lambda: 0):
            return _normalized(read_whole(self._open).decode(self.encoding)).lstrip("\ufeff")

    def lines(self, max_length: int | None = None) -> Iterator[str]:
        """Yield each line with its line end."""
        number, longest = 0, max_length or limits.TEXT_BYTES
        with io.TextIOWrapper(self._open(), self.encoding, newline="\n") as file, _naming_bad_line(lambda: number):
            for number, line in enumerate(iter(partial(file.readline, longest), ""), 1):
                if len(line) == longest:
                    raise limits.OverLimit(
                        f"its line {number} is longer than the limit of {longest // limits.MB} MB. "
                        "Put each row on a line of its own."
                    )
                if "\r" in line or line[-1] != "\n":
                    yield from io.StringIO(_normalized(line))
                else:
                    yield line


def unix_lines(text: str) -> str:
    """Make every line end \\n, including the \\r\\r\\n of a file that Windows converted twice."""
    return re.sub(r"\r(?:\r{0,2}\n)?", "\n", text)


def read_whole(opener: Opener) -> bytes:
    """Read all of a file or a pipe, unless it is too large to hold in memory."""
    with opener() as file:
        size = file.seek(0, io.SEEK_END) if file.seekable() else 0
        if size <= limits.UNPACKED_BYTES:
            if file.seekable():
                file.seek(0)
            data = file.read(size if file.seekable() else limits.UNPACKED_BYTES + 1)
            if len(data) <= limits.UNPACKED_BYTES:
                return data
    raise limits.OverLimit(
        f"it has to be read whole, and is larger than the limit of {limits.UNPACKED_BYTES // limits.MB} MB for that. "
        "Save it as a JSONL, CSV or Parquet file."
    )


def _sample(opener: Opener) -> bytes:
    """Return the first lines that go beyond ASCII or may declare an encoding, for chardet to examine.

    ASCII looks the same in most encodings, and a lot of English would make any file look like Windows-1252.
    """
    with opener() as file:
        first = block = file.read(_BLOCK_BYTES)
        while block and block.isascii():
            block = file.read(_BLOCK_BYTES)
        start = block + file.read(_BLOCK_BYTES) + file.readline(_BLOCK_BYTES) or first
    if b"\0" in start:  # UTF-16 and UTF-32 can't be split into lines as bytes.
        return start
    lines = start.splitlines(keepends=True)
    return b"".join(line for line in lines if not line.isascii() or b"charset" in line.lower() or b"encoding=" in line)


def _is_mostly_utf8(sample: bytes) -> bool:
    """Whether it is UTF-8 with stray bytes. Any code page would garble its other letters."""
    text = sample.decode("utf-8", "replace")
    return len(text) - len(text.encode("ascii", "ignore")) >= 2 * text.count("\ufffd")


def _is_weak(guess: "DetectionDict", sample: bytes) -> bool:
    """Whether a guess rests on little, and differs from Windows-1252, which is by far the most common code page."""
    is_sure = guess["confidence"] >= _SURE and sum(byte > 127 for byte in set(sample)) >= _FEWEST_LETTERS
    return not is_sure and sample.decode(guess["encoding"] or "utf-8", "replace") != sample.decode("cp1252", "replace")


def _normalized(text: str) -> str:
    return unix_lines(text).removesuffix("\x1a")  # Old Windows tools end a file with Ctrl-Z.


@contextmanager
def _naming_bad_line(lines_read: Callable[[], int]) -> Iterator[None]:
    """Turn a decoding error into a message that gives the line's number."""
    try:
        yield
    except UnicodeDecodeError as error:
        line = lines_read() + error.object[: error.start].count(b"\n") + 1
        raise Unreadable(
            f"line {line} is damaged, mixes encodings or is in one that can't be told. Check its letters, and save the "
            "file as UTF-8 (in Excel, as CSV UTF-8)."
        ) from error
