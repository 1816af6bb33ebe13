"""Replacing several files of a folder as one, so that a crash or a full disk never leaves some old and some new.

The new files are first written beside the old ones under hidden names. Creating a marker file commits them, and they
are then renamed into place. After a crash, the next reader or writer finds the marker and finishes the renames.
"""

import os
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

from ragtrial.errors import InputError
from ragtrial.io.locks import hold_folder

_T = TypeVar("_T")


@dataclass(frozen=True)
class FileGroup:
    """The files of a folder that are always read and replaced together."""

    names: Sequence[str]
    marker: str  # the commit marker's file name, different for each kind of folder

    def is_half_moved(self, folder: Path) -> bool:
        """Whether a replacement was committed, but its files are not all renamed into place yet."""
        return (folder / self.marker).is_file()

    def read(self, folder: Path, reader: Callable[[], _T]) -> _T:
        """Call `reader`, and call it again if the files were replaced meanwhile, so that it sees one version."""
        while True:
            if self.is_half_moved(folder):
                with self.writing(folder):
                    continue
            version = self._version(folder)
            try:
                result = reader()
            except InputError:
                if self._is_unchanged(folder, version):
                    raise
            else:
                if self._is_unchanged(folder, version):
                    return result

    @contextmanager
    def writing(self, folder: Path) -> Iterator[None]:
        """Lock the group for writing, and first finish any replacement that a crash interrupted."""
        with hold_folder(folder, lock=f"{self.marker}.lock", wait=True):
            if self.is_half_moved(folder):
                self._move(folder)
            yield

    def replace(self, folder: Path, contents: Mapping[str, Iterable[bytes]]) -> None:
        """Replace the files named in `contents`, and leave the others. Call it inside `writing`."""
        try:
            for name in self.names:
                staged = _staged(folder / name)
                staged.unlink(missing_ok=True)  # left by a crash
                if name in contents:
                    _write_synced(staged, contents[name])
            _sync(folder, self.names)
            (folder / self.marker).touch()
        except OSError as error:
            raise InputError(
                f"Can't write {folder}: {error.strerror}. Nothing in it was changed, and finished calls are kept. "
                "Make room, or choose another place."
            ) from error
        finally:
            for name in () if self.is_half_moved(folder) else self.names:
                with suppress(OSError):
                    _staged(folder / name).unlink()
        self._move(folder)

    def _version(self, folder: Path) -> list[tuple[int, int, int]]:
        """Return each file's inode, time and size, which change when it is replaced."""
        stamps = []
        for name in self.names:
            with suppress(OSError):
                status = (folder / name).stat()
                stamps.append((status.st_ino, status.st_mtime_ns, status.st_size))
        return stamps

    def _is_unchanged(self, folder: Path, version: object) -> bool:
        return not self.is_half_moved(folder) and self._version(folder) == version

    def _move(self, folder: Path) -> None:
        try:
            _sync(folder, self.names)
            for name in self.names:
                with suppress(FileNotFoundError):
                    _staged(folder / name).replace(folder / name)
            _sync(folder, self.names)
            (folder / self.marker).unlink(missing_ok=True)
        except OSError as error:
            raise InputError(
                f"Can't move the new files of {folder} into place: {error.strerror}. "
                "Close any program that has them open, check that you may write there, and try again."
            ) from error


def _staged(path: Path) -> Path:
    return path.with_name(f".{path.name}.new")


def _write_synced(path: Path, content: Iterable[bytes]) -> None:
    """Write and fsync a file, since a full disk may be reported only by the fsync."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("wb", buffering=2**20) as file:
        file.writelines(content)
        file.flush()
        os.fsync(file.fileno())


def _sync(folder: Path, names: Sequence[str]) -> None:
    """Fsync the files' folders where the system allows it, so that a power cut can't reorder the steps."""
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
