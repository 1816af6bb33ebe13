"""The public `history` function."""

from collections.abc import Sequence
from pathlib import Path

from ragtrial.errors import InputError
from ragtrial.io.files import user_path, write_pieces
from ragtrial.io.outputs import Output, check_outputs, starts_with

from .analysis.timeline import History, history_of
from .report.history_page import history_page
from .run.store import JOURNAL, SUMMARY, Run, is_run, read_run


def history(*runs: Run | str | Path, out: str | Path | None = None, keep_order: bool = False) -> History:
    """Follow each metric and each question through a series of runs. No model is called.

    Args:
        runs: Runs, run folders, or folders that hold runs. Smoke tests in a folder of runs are left out.
        out: An .html file to write.
        keep_order: Take the runs in the order given, and a folder's by name. By default, the oldest answers come first.
    """
    if out and user_path(out).suffix.lower() not in (".html", ".htm"):
        raise InputError(f"{out} would be a page, so end its name with .html. For the figures, use --json.")
    check_outputs(Output(out, "a history", starts_with(r'<!doctype html>.* · ragtrial</title>.*<a href="#over-time">')))
    opened, notes = _open(runs)
    if not opened:
        raise InputError(" ".join(["Found no finished run. Give runs, or the folder that holds them.", *notes]))
    if not keep_order:
        opened.sort(key=lambda run: run.summary.setup.answered or run.summary.setup.created)
    result = history_of(opened, notes)
    if out:
        write_pieces(user_path(out), history_page(result, opened, user_path(out).parent))
    return result


def _open(given: Sequence[Run | str | Path]) -> tuple[list[Run], list[str]]:
    """Open each run once, and return notes on what a folder of runs holds that is left out."""
    runs: dict[object, Run] = {}
    notes = []
    for each in given:
        if isinstance(each, Run):
            runs[id(each)] = each
        elif (path := user_path(each)).is_dir() and not (is_run(path) or (path / JOURNAL).exists()):
            for folder in sorted({file.parent for name in (SUMMARY, JOURNAL) for file in path.rglob(name)}):
                name = folder.relative_to(path).as_posix()
                if not is_run(folder):
                    notes.append(f"Left out {name}, which is not a finished run.")
                elif (run := read_run(folder)).summary.setup.limited_from:
                    notes.append(f"Left out {name}, which is a smoke test.")
                else:
                    runs[folder.resolve()] = run
        else:
            runs[path.resolve()] = read_run(path)
    return list(runs.values()), notes
