"""Unpacking a zip of documents in memory. Nothing is written to disk, so a member's name can't reach another folder."""

import io
import unicodedata
import zipfile
from collections.abc import Iterator
from pathlib import Path

from ragtrial.corpus.readers.registry import BY_SUFFIX
from ragtrial.errors import Unreadable
from ragtrial.io import limits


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
    except zipfile.BadZipFile as error:
        raise Unreadable("it is damaged, locked or no ordinary zip. Unpack it, and give the folder.") from error
    except OSError as error:
        raise Unreadable(f"it can't be opened ({error.strerror}). Check its permissions.") from error
    return members


def _members(data: bytes, folder: Path, is_inner: bool) -> Iterator[tuple[Path, bytes]]:
    """Notion puts a zip inside the zip, so one more level is opened."""
    limits.check_zip(data)
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        for member in sorted(archive.infolist(), key=lambda each: each.filename):
            parts = [part for part in _name(member).split("/") if part not in ("", ".", "..") and part[1:] != ":"]
            path = folder.joinpath(*parts)
            if member.is_dir() or not parts or "__MACOSX" in parts:
                continue
            if path.suffix.lower() == ".zip" and not is_inner:
                yield from _members(archive.read(member), path, is_inner=True)
            else:
                yield path, archive.read(member) if path.suffix.lower() in BY_SUFFIX else b""


def _name(member: zipfile.ZipInfo) -> str:
    """macOS writes names in UTF-8 without saying so, and zipfile then reads them in the old DOS encoding."""
    try:
        name = member.filename if member.flag_bits & 0x800 else member.filename.encode("cp437").decode()
    except UnicodeError:
        name = member.filename
    return unicodedata.normalize("NFC", name.replace("\\", "/"))
