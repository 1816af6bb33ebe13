"""A table's text, line by line. UTF-8 is streamed; any other encoding has to be told from the whole file."""

import codecs
import io
from collections.abc import Callable, Iterator
from functools import partial
from typing import BinaryIO

from ragtrial.corpus.readers.plain_text import decode, unix_lines
from ragtrial.io import limits

Opener = Callable[[], BinaryIO]
_BLOCK = 2**16  # bytes; larger ones decode more slowly


class TextFile:
    """It can be read any number of times. Every line end is given as \\n."""

    def __init__(self, opener: Opener) -> None:
        self._open = opener
        self._decoded = None if _is_plain_utf8(opener) else unix_lines(decode(read_whole(opener))[0])
        with self._text() as text:
            self.head = text.read(100_000)

    def _text(self) -> io.TextIOBase:
        if self._decoded is not None:
            return io.StringIO(self._decoded)
        return io.TextIOWrapper(self._open(), encoding="utf-8-sig")

    def lines(self) -> Iterator[str]:
        with self._text() as text:
            for number, line in enumerate(iter(partial(text.readline, limits.TEXT_BYTES), ""), 1):
                if len(line) == limits.TEXT_BYTES:
                    raise limits.OverLimit(
                        f"its line {number} is longer than the limit of {limits.TEXT_BYTES // limits.MB} MB. "
                        "Put each row on a line of its own."
                    )
                yield line

    def whole(self) -> str:
        return self._decoded if self._decoded is not None else unix_lines(read_whole(self._open).decode("utf-8-sig"))


def read_whole(opener: Opener) -> bytes:
    with opener() as file:
        size = file.seek(0, io.SEEK_END) if file.seekable() else 0
        if size <= limits.UNPACKED_BYTES:
            if size:
                file.seek(0)
            data = file.read(size or limits.UNPACKED_BYTES + 1)
            if len(data) <= limits.UNPACKED_BYTES:
                return data
    raise limits.OverLimit(
        f"it has to be read whole, and is larger than the limit of {limits.UNPACKED_BYTES // limits.MB} MB for that. "
        "Save it as a JSONL, CSV or Parquet file, in UTF-8."
    )


def _is_plain_utf8(opener: Opener) -> bool:
    """Not so: unmarked UTF-16, which has zero bytes; line ends converted twice; an old Windows end-of-file mark."""
    decoder = codecs.getincrementaldecoder("utf-8")()
    with opener() as file:
        block = last = file.read(limits.MB)
        if b"\r\r\n" in block or (b"\0" in block and not block.startswith(codecs.BOM_UTF8)):
            return False
        try:
            while block:
                decoder.decode(block)
                last, block = block, file.read(_BLOCK)
            decoder.decode(b"", final=True)
        except UnicodeDecodeError:
            return False
    return not last.endswith(b"\x1a")
