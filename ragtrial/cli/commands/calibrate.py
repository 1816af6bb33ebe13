from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Unpack

import typer

from ragtrial.call_options import CallFlags
from ragtrial.cli import options
from ragtrial.cli.output import INCOMPLETE, judge_flags, progress, quoted, say, say_json, say_next, say_usage

if TYPE_CHECKING:
    from ragtrial.evaluate.labels.calibration import Calibration

_MISTAKES_SHOWN = 10


@options.with_call_flags()
def command(
    labelled: Annotated[str, typer.Argument(metavar="LABELLED", help="Rows with a `label` or `passed` column.")],
    metric: Annotated[str, typer.Option(metavar="NAME", help="The metric that the labels are about.")],
    map: options.Map = None,
    judge: options.Judges = None,
    swap: Annotated[bool, typer.Option("--swap", help="Judge again with the passages reversed.")] = False,
    vote: options.Vote = None,
    sample: Annotated[int | None, typer.Option(help="Use a random sample of this many rows.")] = None,
    seed: Annotated[int, typer.Option(help="For the sample.")] = 0,
    out: Annotated[Path | None, typer.Option(help="Write a JSON file with every mistake; --labels takes it.")] = None,
    as_json: options.Json = False,
    **call_flags: Unpack[CallFlags],
) -> None:
    """Measure a judge's accuracy against labels."""
    from ragtrial.config.scoring import MAX_FAILED
    from ragtrial.evaluate.labels.calibration import calibrate

    dry_run = call_flags["dry_run"]
    with progress() as display:
        result = calibrate(
            labelled,
            metric,
            map=map,
            judge=judge,
            swap=swap,
            vote=vote or "unanimous",
            sample=sample,
            seed=seed,
            out=out,
            progress=display,
            **call_flags,
        )
    if as_json:
        say_json({"dry_run": True, "usage": result.usage.model_dump()} if dry_run else result.model_dump())
    elif dry_run:
        say_usage(result.usage, dry_run=True)
    else:
        _show(result, out, judge or [])
    if not dry_run and result.statuses.get("failed", 0) > MAX_FAILED * result.rows:
        raise typer.Exit(INCOMPLETE)


def _show(result: "Calibration", out: Path | None, judges: list[str]) -> None:
    from ragtrial.evaluate.report.phrases import interval, shortened

    counts = ", ".join(f"{count} {status}" for status, count in result.statuses.items())
    say(f"{result.metric} by {', '.join(result.judges) or 'code'}, on {result.rows} rows ({counts})\n")
    for name, estimate, meaning in (
        ("sensitivity", result.sensitivity, "of the rows that should pass, those that did"),
        ("specificity", result.specificity, "of the rows that should fail, those that did"),
        ("balanced accuracy", result.balanced_accuracy, "their mean; 0.5 is chance"),
        ("F1", result.f1, f"for the rows that should {result.f1_of}"),
    ):
        say(f"  {name:<18} {interval(estimate, 3) if estimate else 'not measured':<22} {meaning}")
    say(f"\n{len(result.mistakes)} rows were judged wrongly" + (":" if result.mistakes else "."))
    for mistake in result.mistakes[:_MISTAKES_SHOWN]:
        text = shortened(mistake.output or mistake.input, 70)
        say(f"  {shortened(mistake.id, 40)}  should {'pass' if mistake.should_pass else 'fail'}  {text}")
    if len(result.mistakes) > _MISTAKES_SHOWN:
        say(f"  All are in {out}." if out else "  --out FILE.json lists them all.")
    say_usage(result.usage)
    corrected = f"ragtrial evaluate DATA{judge_flags(*judges)} --out RUN --labels {quoted(out)}"
    say_next(corrected if out else "the same with --out FILE.json, which `ragtrial evaluate --labels` takes")
