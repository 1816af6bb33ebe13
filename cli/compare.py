from itertools import groupby
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from ragtrial.cli.output import say

if TYPE_CHECKING:
    from ragtrial.evaluate.comparison import Difference

_IDS_SHOWN = 5


def command(
    runs: Annotated[list[Path], Argument(metavar="RUN RUN...", help="The earliest, or the baseline, first.")],
    metrics: Annotated[str | None, Option(metavar="LIST", help="Fewer metrics make a sharper test.")] = None,
    out: Annotated[Path | None, Option(metavar="FILE.json", help="Also write it all, with every flipped row.")] = None,
) -> None:
    """Compare runs question by question."""
    from ragtrial.evaluate.comparison import compare
    from ragtrial.evaluate.report.wording import interval
    from ragtrial.files import write_json

    result = compare(*runs, metrics=metrics)
    ordered = sorted(
        result.differences, key=lambda each: (result.runs.index(each.before), result.runs.index(each.after))
    )
    for (before, after), differences in groupby(ordered, lambda each: (each.before, each.after)):
        say(f"{after} against {before}, on {result.questions} questions (difference [95% interval])")
        for difference in differences:
            _show(difference)
        say()
    for metric, standings in result.rankings.items():
        say(f"Ranking by {metric}")
        for standing in standings:
            say(f"  {standing.rank}. {interval(standing)}  {standing.run}")
    if result.rankings:
        say("Runs share a rank unless one is clearly better.")
    if len(result.differences) > 1:
        say(f"Verdicts allow for making {len(result.differences)} comparisons; each interval stands alone.")
    for note in result.notes:
        say(note)
    if out:
        write_json(out, result.model_dump())


def _show(each: "Difference") -> None:
    unpaired = f", {each.unpaired} scored in one run only" if each.unpaired else ""
    settle = f"; about {each.questions_needed} would settle it" if each.questions_needed else ""
    say(
        f"  {each.metric:<21} {each.before_mean:.2f} -> {each.after_mean:.2f}  "
        f"{each.value:+.2f} [{each.low:+.2f}, {each.high:+.2f}]  "
        f"{each.verdict:<10}  ({each.pairs} pairs{unpaired}{settle})"
    )
    for what, ids in (("improved", each.improved), ("regressed", each.regressed)):
        if ids:
            say(f"      {len(ids)} {what}: {', '.join(ids[:_IDS_SHOWN])}{', ...' if len(ids) > _IDS_SHOWN else ''}")
