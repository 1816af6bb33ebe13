"""The public `compare` function."""

from collections.abc import Sequence
from pathlib import Path

from ragtrial.errors import InputError
from ragtrial.io.files import user_path, write_pieces
from ragtrial.io.outputs import Output, check_outputs, starts_with

from .analysis.comparison import Comparison, compare_runs
from .report.comparison_page import comparison_page
from .run.store import Run, read_run


def page_output(path: str | Path | None) -> Output:
    return Output(path, "a comparison", starts_with(r'<!doctype html>.* · ragtrial</title>.*<a href="#differences">'))


def compare(
    *runs: Run | str | Path, metrics: str | Sequence[str] | None = None, out: str | Path | None = None
) -> Comparison:
    """Compare each run with each earlier one, on the questions that all of them share. No model is called.

    Args:
        runs: Two or more runs or run folders, the earliest first.
        metrics: The metrics to compare, as a list or separated by commas. By default, all that every run has.
        out: An .html file to write, with the differences and the rows that changed.
    """
    if out and user_path(out).suffix.lower() not in (".html", ".htm"):
        raise InputError(f"{out} would be a page, so end its name with .html. For the figures, use --json.")
    if len(runs) < 2:
        raise InputError("Give two runs or more to compare, each as an argument of its own.")
    check_outputs(page_output(out))
    opened = [run if isinstance(run, Run) else read_run(run) for run in runs]
    comparison = compare_runs(opened, metrics)
    if out:
        write_pieces(user_path(out), comparison_page(comparison, opened))
    return comparison
