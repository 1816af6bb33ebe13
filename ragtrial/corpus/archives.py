"""Unpacking a zip of documents in memory. Nothing is written to disk, so a member's name can't reach another folder."""

import io
import re
import unicodedata
import zipfile
from collections.abc import Iterator
from pathlib import Path

from ragtrial.corpus.readers.registry import BY_SUFFIX
from ragtrial.errors import Unreadable
from ragtrial.io import limits

# A zip need not say how its names are encoded. macOS uses UTF-8, and Windows the DOS code page of its language.
_NAME_ENCODINGS = ("utf-8", "cp850", "cp866", "cp932", "gb18030")
_MARKED_AS_UTF8 = 0x800
_NOTION_PART = re.compile(r".*[0-9a-f]{12}-Part-\d+\.zip")  # Its name differs in every export.


def unpack(path: Path) -> dict[Path, bytes]:
    """Return each member's bytes under a path inside `path`. Those of a format that is not read are left empty."""
    members: dict[Path, bytes] = {}
    size = 0
    try:
        limits.check_size(path.stat().st_size, limits.UNPACKED_BYTES)
        for name, data in _members(path.read_bytes(), path, is_inner=False):
            members[name] = data
            size += len(data)
            if size > limits.UNPACKED_BYTES or len(members) > limits.PACKED_FILES:
                raise Unreadable("the zips in it hold more than the limit for one zip. Unpack it, and give the folder.")
    except (zipfile.BadZipFile, UnicodeError) as error:
        raise Unreadable("it is damaged, locked or no ordinary zip. Unpack it, and give the folder.") from error
    except OSError as error:
        raise Unreadable(f"it can't be opened ({error.strerror}). Check its permissions.") from error
    return members


def _members(data: bytes, folder: Path, is_inner: bool) -> Iterator[tuple[Path, bytes]]:
    """Notion puts a zip inside the zip, so one more level is opened."""
    limits.check_zip(data)
    with zipfile.ZipFile(io.BytesIO(data), metadata_encoding=_name_encoding(data)) as archive:
        for member in sorted(archive.infolist(), key=lambda each: each.filename):
            name = unicodedata.normalize("NFC", member.filename.replace("\\", "/"))
            parts = [part for part in name.split("/") if part not in ("", ".", "..") and part[1:] != ":"]
            path = folder.joinpath(*parts)
            if member.is_dir() or not parts or "__MACOSX" in parts:
                continue
            if _NOTION_PART.fullmatch(path.name) and not is_inner:
                yield from _members(archive.read(member), path.parent, is_inner=True)
            elif path.suffix.lower() == ".zip" and not is_inner:
                try:
                    yield from _members(archive.read(member), path, is_inner=True)
                except zipfile.BadZipFile:  # A locked or damaged attachment is skipped alone.
                    yield path, b""
            else:
                yield path, archive.read(member) if path.suffix.lower() in BY_SUFFIX else b""


def _name_encoding(data: bytes) -> str:
    import chardet

    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        names = [each.orig_filename for each in archive.infolist() if not each.flag_bits & _MARKED_AS_UTF8]
    written = "\n".join(name for name in names if not name.isascii()).encode("cp437")  # undoes zipfile's decoding
    return chardet.detect(written, include_encodings=_NAME_ENCODINGS)["encoding"] or "cp850"
