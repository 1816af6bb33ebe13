"""Replacing several files of a folder as one, so that a crash or a full disk never leaves some old and some new.

The new files are written beside the old under hidden names. A marker file then makes them the truth, and they are
moved into place. Whoever finds the marker finishes the moves.
"""

import os
import sys
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from ragtrial.errors import InputError

_MARKER = ".replacing"


def is_half_moved(folder: Path) -> bool:
    return (folder / _MARKER).is_file()


@contextmanager
def holding(folder: Path, names: Sequence[str]) -> Iterator[None]:
    """Have the folder's files, all of one version, to oneself."""
    with ExitStack() as stack:
        if sys.platform != "win32":
            import fcntl

            with suppress(OSError):  # some network drives have no locks
                fcntl.flock(stack.enter_context(_descriptor(folder)), fcntl.LOCK_EX)
        if is_half_moved(folder):
            _move(folder, names)
        yield


def replace_files(folder: Path, contents: Mapping[str, bytes | None]) -> None:
    """For a folder that is held. A file whose content is None stays as it is."""
    try:
        for name, content in contents.items():
            staged = _staged(folder / name)
            staged.unlink(missing_ok=True)  # left by a crash
            if content is not None:
                _write_through(staged, content)
        _sync(folder, list(contents))
        (folder / _MARKER).touch()
    except OSError as error:
        raise InputError(
            f"Can't write {folder}: {error.strerror}. Nothing in it was changed. Make room, or choose another place."
        ) from error
    finally:
        for name in () if is_half_moved(folder) else contents:
            with suppress(OSError):
                _staged(folder / name).unlink()
    _move(folder, list(contents))


def _move(folder: Path, names: Sequence[str]) -> None:
    try:
        _sync(folder, names)
        for name in names:
            with suppress(FileNotFoundError):
                _staged(folder / name).replace(folder / name)
        _sync(folder, names)
        (folder / _MARKER).unlink(missing_ok=True)
    except OSError as error:
        raise InputError(
            f"Can't move the new files of {folder} into place: {error.strerror}. "
            "Close any program that has them open, check that you may write there, and try again."
        ) from error


def _staged(path: Path) -> Path:
    return path.with_name(f".{path.name}.new")


def _write_through(path: Path, content: bytes) -> None:
    """A full disk may show only when the file is synced."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("wb") as file:
        file.write(content)
        file.flush()
        os.fsync(file.fileno())


def _sync(folder: Path, names: Sequence[str]) -> None:
    """Keeps the steps in order through a power cut, where the system can sync a folder."""
    for parent in {(folder / name).parent for name in names}:
        with suppress(OSError), _descriptor(parent) as descriptor:
            os.fsync(descriptor)


@contextmanager
def _descriptor(folder: Path) -> Iterator[int]:
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        yield descriptor
    finally:
        os.close(descriptor)
