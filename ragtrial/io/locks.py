"""One command at a time writes in a folder. The system releases a lock when its process ends, however it ends."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from ragtrial.errors import InputError

LOCK = ".ragtrial.lock"


@contextmanager
def hold_folder(folder: Path | None, *, lock: str = LOCK, wait: bool = False) -> Iterator[None]:
    """Hold a run's or a set's folder for the length of a command, or refuse if another command has it.

    Readers take no lock. None holds nothing, as for a dry run.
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
            stack.callback(_remove, folder / lock)  # while it is held, so that no other command can have locked it
        except Timeout:
            raise InputError(
                f"Another ragtrial command is working in {folder}. Wait for it to end, or stop it, and try again."
            ) from None
        except (OSError, NotImplementedError):
            pass  # Some network drives have no locks. If the folder can't be written, the first write says so.
        yield


def _remove(path: Path) -> None:
    with suppress(OSError):  # Windows keeps an open file, and there filelock removes it
        path.unlink()


def _remove_if_empty(folder: Path) -> None:
    with suppress(OSError):
        folder.rmdir()
