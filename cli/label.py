from typing import Annotated

from typer import Option

from ragtrial.cli import options
from ragtrial.cli.output import say

_PAGE = "label.html"


def command(
    run: options.RunFolder,
    count: Annotated[int, Option(help="How many rows to draw.")] = 100,
    metrics: Annotated[
        str | None, Option(metavar="LIST", help="By default, every pass rate that a judge decided.")
    ] = None,
    seed: Annotated[int | None, Option(help="By default the earlier draw's, or else a random one.")] = None,
) -> None:
    """Draw a random sample of a run, and write a blind labelling page for it."""
    from ragtrial.evaluate.labels import DRAW, draw_sample
    from ragtrial.evaluate.report.pages import labelling_page
    from ragtrial.evaluate.runs import read_run
    from ragtrial.files import write_text

    stored = read_run(run)
    rows, chosen = draw_sample(stored, run, count, metrics, seed)
    write_text(run / _PAGE, labelling_page(stored, rows, chosen))
    say(f"Drew {len(rows)} of {len(stored.rows)} rows at random, to label for {', '.join(chosen)}.")
    say(f"The draw is recorded in {run / DRAW}. Open {run / _PAGE}, save labels.jsonl from it, then run:")
    say(f"  ragtrial report {run} --labels labels.jsonl")
