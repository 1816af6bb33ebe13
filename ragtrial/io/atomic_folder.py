"""Replacing several files of a folder as one, so that a crash or a full disk never leaves some old and some new.

The new files are written beside the old under hidden names. A marker file then makes them the truth, and they are
moved into place. Whoever finds the marker finishes the moves.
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
    names: Sequence[str]
    marker: str  # each kind of folder has its own, as it stands for these names

    def is_half_moved(self, folder: Path) -> bool:
        return (folder / self.marker).is_file()

    def read(self, folder: Path, reader: Callable[[], _T]) -> _T:
        """What `reader` finds in files that are all of one version. It reads again if they were replaced meanwhile."""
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
        """Wait for any other replacement to end, or finish one that a crash cut short."""
        with hold_folder(folder, lock=f"{self.marker}.lock", wait=True):
            if self.is_half_moved(folder):
                self._move(folder)
            yield

    def replace(self, folder: Path, contents: Mapping[str, Iterable[bytes]]) -> None:
        """Call it within `writing`. Each content comes in pieces, and a file that has none stays as it is."""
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
    """A full disk may show only when the file is synced."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("wb", buffering=2**20) as file:
        file.writelines(content)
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
