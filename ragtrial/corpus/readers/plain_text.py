"""Plain text, in whichever encoding an editor or a spreadsheet saved it."""

import codecs
import re

from ragtrial.corpus.readers.content import Content, Unreadable

# UTF-32 comes first: its little-endian mark begins with that of UTF-16.
_BYTE_ORDER_MARKS = {
    codecs.BOM_UTF32_LE: "utf-32",
    codecs.BOM_UTF32_BE: "utf-32",
    codecs.BOM_UTF16_LE: "utf-16",
    codecs.BOM_UTF16_BE: "utf-16",
    codecs.BOM_UTF8: "utf-8-sig",
}
_CODE_PAGES = [*(f"cp125{digit}" for digit in "201345678"), "cp874", "cp932", "gb18030", "cp949", "cp950"]
_CONTROL = re.compile(r"[\x00-\x08\x0e-\x19\x1c-\x1f]")
_COLOUR = re.compile(r"\x1b\[[\d;]{0,20}m")  # comes with text copied from a terminal
_REMEDY = "Save it as UTF-8 text."


def read_plain(data: bytes, declared: str | None = None) -> Content:
    text, guessed = decode(data, declared)
    warnings = [f"not UTF-8, so it was read as {guessed}. If letters look wrong, save it as UTF-8."] if guessed else []
    return Content(without_codes(unix_lines(text)), warnings=warnings)


def without_codes(text: str) -> str:
    """Without a terminal's colours, and the NULs that pad fixed-width fields."""
    return _COLOUR.sub("", text).replace("\x00", "")


def unix_lines(text: str) -> str:
    return re.sub(r"\r(?:\r{0,2}\n)?", "\n", text)


def decode(data: bytes, declared: str | None = None) -> tuple[str, str | None]:
    """The text, and the name of its encoding if that had to be guessed. Files often outlive what they declare."""
    guessed = None
    encoding = next((name for mark, name in _BYTE_ORDER_MARKS.items() if data.startswith(mark)), None)
    encoding = encoding or _unmarked_utf16(data) or ("utf-8" if _is_mostly_utf8(data) else None)
    encoding = encoding or _fitting(data, declared)
    if encoding is None:
        encoding = guessed = _code_page(data)
    try:
        text = data.decode(encoding)
    except UnicodeDecodeError as error:
        line = data[: error.start].decode(encoding, "replace").count("\n") + 1
        raise Unreadable(f"line {line} is damaged or mixes encodings. Correct it, and save as UTF-8.") from error
    if len(_CONTROL.findall(text)) > max(2, len(text) // 50):
        raise Unreadable(f"it holds binary data, not text. {_REMEDY}")
    return text.lstrip("\ufeff").removesuffix("\x1a"), guessed  # old Windows tools end a file with Ctrl-Z


def _fitting(data: bytes, declared: str | None) -> str | None:
    try:
        name = codecs.lookup(declared or "").name
        # As in a browser, since pages that declare the narrower encoding use the wider one.
        name = {"iso8859-1": "cp1252", "ascii": "cp1252", "gb2312": "gb18030", "shift_jis": "cp932"}.get(name, name)
        data.decode(name)
    except (LookupError, ValueError):
        return None
    return None if name.startswith(("utf", "unicode", "raw")) else name


def _unmarked_utf16(data: bytes) -> str | None:
    """Spaces, digits and Latin letters leave a zero in every other byte."""
    even, odd = data[0::2].count(0), data[1::2].count(0)
    if len(data) % 2 or max(even, odd) <= len(data) / 20 or min(even, odd) > max(even, odd) / 4:
        return None
    return "utf-16-le" if odd > even else "utf-16-be"


def _is_mostly_utf8(data: bytes) -> bool:
    """One stray byte must not send a UTF-8 file to a code page, which would garble all its other letters."""
    kept = data.decode("utf-8", "ignore")
    stray_bytes = len(data) - len(kept.encode())
    return stray_bytes <= len(kept) - len(kept.encode("ascii", "ignore"))


def _code_page(data: bytes) -> str:
    if _looks_western(data):
        return "cp1252"
    from charset_normalizer import from_bytes

    best = from_bytes(data, cp_isolation=_CODE_PAGES).best()
    if best is None:
        raise Unreadable(f"its encoding can't be told. {_REMEDY}")
    return best.encoding


def _looks_western(data: bytes) -> bool:
    """Statistics can't place a few accents and curly quotes in Latin text, and Windows-1252 is by far the likeliest."""
    try:
        text = data.decode("cp1252")
    except UnicodeDecodeError:
        return False
    # Other scripts come out as runs of accented letters; Central European and Turkish, as odd signs within words.
    runs = re.findall(r"[^\x00-\x7f\xa0]{3,}", text)
    foreign = sum(map(len, runs)) + len(re.findall(r"[A-Za-z][¹³¿¾¥£¯ðþýÐÞÝìŸ][A-Za-z]|ø[íáì]", text)) * 8
    return foreign <= (len(text) - len(text.encode("ascii", "ignore"))) / 4
