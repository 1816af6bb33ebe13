import os
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from ragtrial.cli import options
from ragtrial.cli.output import COLOURS, quoted, say, say_json, say_line, say_next, say_wrapped, warn

if TYPE_CHECKING:
    from ragtrial.evaluate.analysis.comparison import Comparison, Difference

_PAGE = "compare.html"


def command(
    runs: Annotated[list[Path], Argument(metavar="RUN RUN...", help="The earliest, or the baseline, first.")],
    metrics: Annotated[list[str] | None, Option(metavar="LIST", help="Names with commas; by default, all.")] = None,
    out: Annotated[
        Path | None, Option(metavar="FILE.html", help=f"The page; by default {_PAGE} in the last run.")
    ] = None,
    markdown: options.Markdown = None,
    as_json: options.Json = False,
) -> None:
    """Compare runs question by question, and write a page with the rows that changed."""
    from ragtrial.cli.summaries import summary_outputs, write_markdown
    from ragtrial.evaluate.compare import compare, page_output
    from ragtrial.evaluate.report import headlines
    from ragtrial.evaluate.report.ci import comparison_markdown
    from ragtrial.evaluate.run.schema import Direction
    from ragtrial.io.outputs import check_outputs

    page = out or (runs[-1] / _PAGE if runs[-1].is_dir() and os.access(runs[-1], os.W_OK) else None)
    check_outputs(page_output(page), *summary_outputs(markdown))
    result = compare(*runs, metrics=metrics, out=page)
    if not page:
        warn(f"Can't write in {runs[-1]}, so there is no page. Give --out FILE.html for one.")
    if markdown:
        write_markdown(markdown, comparison_markdown(result))
    if as_json:
        said = [
            {"before": before, "after": after, **vars(headlines.of_comparison(result, before, after))}
            for before, after in result.by_pair()
        ]
        say_json({"path": page, "headlines": said, **result.model_dump()})
        return
    _show(result)
    if page:
        say_line(f"Page, with the changed rows side by side: {page}")
    last = [each for each in result.differences if each.after == result.runs[-1]]
    regressed = any(each.verdict is Direction.WORSE or each.looks_worse or each.lost_rows for each in last)
    baseline = quoted(runs[0] if regressed else runs[-1])
    say_next(f"ragtrial evaluate DATA --target SPEC --out RUN --against {baseline}    # fails on a regression")


def _show(result: "Comparison") -> None:
    from ragtrial.evaluate.report import headlines, phrases
    from ragtrial.text.display import counted

    for (before, after), differences in result.by_pair().items():
        verdict = headlines.of_comparison(result, before, after)
        heading = f"{after} against {before}, on {counted(result.questions, 'question')}"
        say_wrapped(f"{heading}: {verdict.text[0].lower()}{verdict.text[1:]}", colour=COLOURS[verdict.tone], bold=True)
        if moved := [each for each in differences if each.moved]:
            _show_differences(moved)
        for line in phrases.fallen_rows(differences):
            say_wrapped(line, "  ", "    ")
        if still := [each.metric for each in differences if not each.moved]:
            say_wrapped(f"No row changed: {', '.join(still)}.", "  ", "    ")
        say()
    for name, changes in result.resources.items():
        if changes:
            say_wrapped(f"From {result.runs[0]} to {name}: {'; '.join(each.text for each in changes)}.", "", "  ")
    for metric in result.clearly_ranked():
        say_line(f"Ranking by {metric}; runs share a rank unless one is clearly better")
        for standing in result.rankings[metric]:
            say_line(f"  {standing.rank}. {phrases.interval(standing)}  {standing.run}")
    for note in filter(None, [*result.notes, phrases.many_tests(result)]):
        say_wrapped(note, "- ", "  ")


def _show_differences(differences: Sequence["Difference"]) -> None:
    from ragtrial.evaluate.report import phrases

    lines = [
        [
            each.metric,
            f"{each.before_mean:.2f} -> {each.after_mean:.2f}",
            "{} [{}, {}]".format(*phrases.change(each)),
            each.verdict,
            f"{each.pairs:,}" + (f" of {each.pairs + each.unpaired:,}" if each.unpaired else ""),
            f"+{len(each.improved):,} -{len(each.regressed):,}",
            f"about {each.questions_needed:,}" if each.questions_needed else "",
        ]
        for each in differences
    ]
    table = [["", "mean", "difference [95%]", "verdict", "pairs", "rows", "pairs to settle it"], *lines]
    widths = [max(map(len, column)) for column in zip(*table, strict=True)]
    for cells in table:
        line = "  ".join(cell.ljust(width) for cell, width in zip(cells, widths, strict=True))
        say_line(f"  {line}".rstrip(), colour={"better": COLOURS["good"], "worse": COLOURS["bad"]}.get(cells[3]))
