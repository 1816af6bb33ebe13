from pathlib import Path
from typing import Annotated, Unpack

import typer
from typer import Argument, Option

from ragtrial.call_options import CallFlags
from ragtrial.cli import options
from ragtrial.cli.output import INCOMPLETE, judge_flags, progress, quoted, say, say_json, say_next, say_usage, warn


@options.with_call_flags()
def command(
    data: Annotated[str, Argument(metavar="DATA", help="A test set: a table file, a SET or hf:org/name.")],
    docs: Annotated[list[str], Option(metavar="DOCS...", help="The documents that it is about.")],
    out: Annotated[Path, Option(metavar="FILE.jsonl", help="Gets a line for each row: id, passed, reasons.")],
    more_docs: Annotated[list[str] | None, Argument(hidden=True, metavar="")] = None,  # further paths after --docs
    judge: Annotated[str, Option(metavar="SPEC", help="The judge that checks.")] = "local",
    embedding: options.Embedding = None,
    map: options.Map = None,
    include: options.Include = None,
    exclude: options.Exclude = None,
    password: options.Password = None,
    as_json: options.Json = False,
    **call_flags: Unpack[CallFlags],
) -> None:
    """Check anyone's test set against its documents."""
    from ragtrial.synth.audit import audit

    dry_run = call_flags["dry_run"]
    with progress() as display:
        result = audit(
            data,
            [*docs, *(more_docs or [])],
            out,
            judge=judge,
            embedding=embedding,
            map=map,
            include=include,
            exclude=exclude,
            password=password,
            progress=display,
            **call_flags,
        )
    for warning in result.warnings:
        warn(warning)
    passed, failed, unchecked = (sum(row["passed"] is each for row in result.rows) for each in (True, False, None))
    if as_json:
        counts = {"passed": passed, "failed": failed, "unchecked": unchecked, "failures": result.failures}
        say_json(
            {
                **({"dry_run": True} if dry_run else {"path": out, **counts}),
                "warnings": result.warnings,
                "usage": result.usage.model_dump(),
            }
        )
    elif dry_run:
        say_usage(result.usage, dry_run=True)
    else:
        judged = len(result.rows) - result.follow_ups
        say(f"{passed} of {judged} questions passed the judge's checks. The reasons are in {out}")
        for check, count in result.failures.items():
            say(f"  {check:<16} {count:>4}")
        say_usage(result.usage)
        say_next(f"ragtrial evaluate {quoted(data)} --target python:module:function{judge_flags(judge)} --out run")
    if (to_retry := unchecked - result.follow_ups) > 0:
        warn(f"{to_retry} could not be checked, as calls failed. Run the same command to try those again.")
        raise typer.Exit(INCOMPLETE)
