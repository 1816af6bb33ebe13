"""Writing files so that a crash never leaves half of one, and the stored formats' version."""

import hashlib
import json
import os
import uuid
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from ragtrial.errors import InputError

FORMAT = 1


def user_path(path: str | Path) -> Path:
    """The path with `~` expanded. Path.expanduser is avoided, as it raises on a name such as `~$lock.docx`."""
    return Path(os.path.expanduser(path))  # noqa: PTH111


@contextmanager
def writing(path: object) -> Iterator[None]:
    """Turn a failed write into an error that names the file and the cause."""
    try:
        yield
    except OSError as error:
        cause = error.strerror or error
        raise InputError(f"Can't write {path}: {cause}. Choose another place, or make room.") from error


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a scratch path that becomes `path` when the block ends without an error."""
    scratch = path.with_name(f".{path.name}.{uuid.uuid4().hex[:8]}.tmp")
    with writing(path):
        if path.is_symlink() or (path.exists() and not path.is_file()):
            yield path  # write directly: a rename would destroy the link, pipe or device
            return
        path.parent.mkdir(parents=True, exist_ok=True)
        try:
            yield scratch
            scratch.replace(path)
        finally:
            scratch.unlink(missing_ok=True)


def write_text(path: Path, text: str) -> None:
    write_pieces(path, [text])


def json_text(value: Any) -> str:
    return json.dumps(value, ensure_ascii=False, allow_nan=False, indent=2) + "\n"


def json_line(value: Any) -> str:
    return json.dumps(value, ensure_ascii=False, allow_nan=False) + "\n"


def write_json(path: Path, value: Any) -> None:
    write_text(path, json_text(value))


def write_jsonl(path: Path, lines: Iterable[Any]) -> None:
    write_pieces(path, map(json_line, lines))


def write_pieces(path: Path, parts: Iterable[str]) -> None:
    """Write the strings as one UTF-8 file, atomically, without joining them in memory."""
    # A lone surrogate becomes \udXXX, which is also its JSON escape.
    with replacing(path) as scratch, scratch.open("w", encoding="utf-8", errors="backslashreplace", newline="") as file:
        file.writelines(parts)


def read_versioned(path: Path) -> Mapping[str, Any]:
    """Read a JSON file of ours that records its `format`, refusing one from a newer release."""
    try:
        stored = json.loads(path.read_text(encoding="utf-8-sig"))
    except (OSError, ValueError) as error:
        raise InputError(f"Can't read {path}: {error}. Restore the file, or make its folder again.") from error
    if not isinstance(stored, dict) or not isinstance(stored.get("format"), int):
        raise InputError(f"{path} has no 'format' number, so ragtrial did not write it. Check the path.")
    if stored["format"] > FORMAT:
        raise InputError(f"{path} has format {stored['format']}; this release reads up to {FORMAT}. Upgrade ragtrial.")
    return stored


def digest(value: Any, length: int = 16) -> str:
    """A stable hash of anything that JSON can hold."""
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()[:length]
