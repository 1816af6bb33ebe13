"""Deciding whether a run may write to a folder, and whether it resumes an interrupted run there."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from ragtrial.config.scoring import EvaluationConfig
from ragtrial.errors import InputError, RagtrialError, Stopped
from ragtrial.io.paths import short_path, short_spec

from .journal import Reuse, has_ended
from .store import JOURNAL, LABELS, Run, is_run, read_summary


def as_recorded(options: EvaluationConfig, stored: Run | None) -> EvaluationConfig:
    """The options to store. A run that is scored again keeps its original dataset and target."""
    if not stored or options.target:
        return options
    origin = stored.summary.setup.options
    return options.model_copy(update={"dataset": origin.dataset, "target": origin.target})


def reusable_answers(folder: Path, options: EvaluationConfig, stored: Run | None, resume: bool) -> Reuse:
    """Which saved answers a run without --overwrite may reuse. Raises InputError if it may not use the folder.

    An interrupted run is resumed. A run that ended with too many failed rows starts again, because the system may have
    changed, unless the user gives --resume.
    """
    if _holds_answers(folder) and not options.target:
        raise InputError(
            f"{folder} holds the answers of an unfinished run. Repeat that command to finish it, "
            "or give another folder, or --overwrite."
        )
    if ended := has_ended(folder):
        summary = read_summary(folder)
        earlier, now = summary.setup.options, as_recorded(options, stored)
        same = _subject(earlier) == _subject(now)
        if summary.complete or not same:
            raise InputError(f"{folder} already holds a run. Give another folder, or --overwrite.")
        if options.target and not resume and (folder / LABELS).exists():
            raise InputError(f"The answers in {folder} have labels. Give --resume to keep them, or --overwrite.")
    return "any version" if resume else "nothing" if ended else "same version"


@contextmanager
def replacing_run(folder: Path) -> Iterator[None]:
    """Wrap a run with --overwrite, so that if it is interrupted it can be resumed without that flag."""
    earlier = _journal_stamp(folder)
    try:
        yield
    except (KeyboardInterrupt, RagtrialError) as error:
        if _journal_stamp(folder) != earlier:
            if isinstance(error, RagtrialError):
                error.args = (f"{error} To keep the answers so far, leave out --overwrite next time.",)
        elif isinstance(error, KeyboardInterrupt | Stopped) and (earlier or is_run(folder)):
            with suppress(OSError):
                (folder / JOURNAL).write_bytes(b"")  # marks the folder as unfinished, with no older answer to reuse
        raise


def _subject(options: EvaluationConfig) -> tuple[str, str, int | None]:
    return short_path(options.dataset), short_spec(options.target or ""), options.limit


def _holds_answers(folder: Path) -> bool:
    return (folder / JOURNAL).is_file() and (folder / JOURNAL).stat().st_size > 0


def _journal_stamp(folder: Path) -> tuple[int, int] | None:
    with suppress(OSError):
        status = (folder / JOURNAL).stat()
        return status.st_mtime_ns, status.st_size
    return None
