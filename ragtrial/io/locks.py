"""Folder locks, so that one command at a time writes in a folder. A lock ends with its process, even on a crash."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from ragtrial.errors import InputError

LOCK = ".ragtrial.lock"


@contextmanager
def hold_folder(folder: Path | None, *, lock: str = LOCK, wait: bool = False) -> Iterator[None]:
    """Lock a folder for the block. If another command has it, raise InputError, or wait with `wait`.

    Readers take no lock. A `folder` of None locks nothing, as for a dry run.
    """
    if folder is None:
        yield
        return
    from filelock import FileLock, Timeout  # slow to import, and most readers never need it

    with ExitStack() as stack:
        try:
            for missing in reversed([path for path in (folder, *folder.parents) if not path.exists()]):
                stack.callback(_remove_if_empty, missing)
            folder.mkdir(parents=True, exist_ok=True)
            stack.enter_context(FileLock(folder / lock, timeout=-1 if wait else 0))
            stack.callback(_remove, folder / lock)  # runs before the lock is released, so no other command holds it
        except Timeout:
            raise InputError(
                f"Another ragtrial command is working in {folder}. Wait for it to end, or stop it, and try again."
            ) from None
        except (OSError, NotImplementedError):
            pass  # Some network drives have no locks. If the folder can't be written, the first write says so.
        yield


def _remove(path: Path) -> None:
    with suppress(OSError):  # Windows can't delete an open file; there, filelock deletes it
        path.unlink()


def _remove_if_empty(folder: Path) -> None:
    with suppress(OSError):
        folder.rmdir()
