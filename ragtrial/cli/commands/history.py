from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from ragtrial.cli import options
from ragtrial.cli.output import COLOURS, quoted, say, say_json, say_line, say_next, say_wrapped

if TYPE_CHECKING:
    from ragtrial.evaluate.analysis.timeline import History

_RUNS_SHOWN = 6


def command(
    runs: Annotated[list[Path], Argument(metavar="RUN...", help="Runs, or a folder that holds runs.")],
    out: Annotated[Path, Option(metavar="FILE.html", help="The page.")] = Path("history.html"),
    keep_order: Annotated[
        bool, Option("--keep-order", help="Take the runs as given. By default, the oldest answers come first.")
    ] = False,
    as_json: options.Json = False,
) -> None:
    """Write a page with each metric over time, and the questions that newly fail, keep failing or flicker."""
    from ragtrial.evaluate.history import history
    from ragtrial.evaluate.report.history_page import TRENDS, findings, headline
    from ragtrial.io.paths import ELIDED

    result = history(*runs, out=out, keep_order=keep_order)
    verdict = headline(result)
    if as_json:
        say_json({"path": out, "headline": vars(verdict), **result.model_dump(mode="json")})
        return
    _show_figures(result)
    for note in result.notes:
        say_wrapped(note, "- ", "  ")
    say()
    say_wrapped(f"{result.runs[-1].name}: {verdict.text}", colour=COLOURS[verdict.tone], bold=True)
    for line in findings(result):
        say_wrapped(line, "  ", "    ")
    say_wrapped(
        " ".join(f"{title}: {n:,}." for trend, (title, *_) in TRENDS.items() if (n := len(result.with_trend(trend))))
    )
    say_line(f"Page: {out}")
    last_two = [run.path for run in result.runs[-2:] if run.path and not run.path.startswith(ELIDED)]
    if len(last_two) == 2:
        say_next(f"ragtrial compare {' '.join(map(quoted, last_two))}")


def _show_figures(result: "History") -> None:
    from ragtrial.evaluate.analysis.resources import RESOURCES
    from ragtrial.text.display import shortened

    shown = result.runs[-_RUNS_SHOWN:]
    table = [["", *(shortened(run.name, 16) for run in shown)]]
    for name, points in result.metrics.items():
        table.append([name, *(f"{each.value:.2f}" if each else "-" for each in points[-_RUNS_SHOWN:])])
    for name, points in result.resources.items():
        table.append([name, *(RESOURCES[name].text(each.value) if each else "-" for each in points[-_RUNS_SHOWN:])])
    widths = [max(map(len, column)) for column in zip(*table, strict=True)]
    for cells in table:
        say_line("  ".join(cell.ljust(width) for cell, width in zip(cells, widths, strict=True)).rstrip())
    for run in shown:
        if run.set_change:
            say_wrapped(f"At {run.name} the set changed: {run.set_change}.", "- ", "  ")
        if run.scoring_changes:
            say_wrapped(f"At {run.name} the scoring changed for {', '.join(run.scoring_changes)}.", "- ", "  ")
