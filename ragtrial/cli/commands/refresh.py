from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Unpack

import typer
from typer import Option

from ragtrial.call_options import CallFlags
from ragtrial.cli import options
from ragtrial.cli.output import (
    GATE_FAILED,
    INCOMPLETE,
    glob_flags,
    judge_flags,
    progress,
    quoted,
    say,
    say_json,
    say_next,
    say_usage,
    warn,
)

if TYPE_CHECKING:
    from ragtrial.synth.changes.updates import Update

_LISTED = 20  # under each heading; the Markdown and the JSON have them all


@options.with_call_flags()
def command(
    folder: options.SetFolder,
    docs: options.Docs,
    check: Annotated[
        bool, Option("--check", help="Change nothing and call no model; exit 1 if any evidence changed or went.")
    ] = False,
    max_new: Annotated[int, Option(help="At most this many more questions about new text, besides replacements.")] = 50,
    max_retired: Annotated[
        int | None, Option(help="Stop if more questions than this would go; a third of the set by default.")
    ] = None,
    model: Annotated[str | None, Option(metavar="SPEC", help="The model that writes; the set's by default.")] = None,
    judge: Annotated[str | None, Option(metavar="SPEC", help="The judge that checks; the set's by default.")] = None,
    include: options.Include = None,
    exclude: options.Exclude = None,
    password: options.Password = None,
    markdown: options.Markdown = None,
    as_json: options.Json = False,
    **call_flags: Unpack[CallFlags],
) -> None:
    """Bring a test set up to date with changed documents."""
    from ragtrial.cli.summaries import summary_outputs, write_markdown
    from ragtrial.io.outputs import check_outputs
    from ragtrial.synth.refresh.pipeline import refresh

    dry_run = call_flags["dry_run"]
    check_outputs(*summary_outputs(markdown), inputs=docs)
    with progress() as display:
        update = refresh(
            folder,
            docs,
            check=check,
            max_new=max_new,
            max_retired=max_retired,
            model=model,
            judge=judge,
            include=include,
            exclude=exclude,
            password=password,
            progress=display,
            **call_flags,
        )
    if markdown:
        write_markdown(markdown, update.markdown)
    show(update, as_json, dry_run and not check)
    if update.documents and not (update.written or as_json):
        if not update.stale:
            say("The evidence of every question still stands.")
        given = [
            ("model", model),
            ("judge", judge),
            ("config", call_flags["config"]),
            ("max-retired", max_retired and str(max_retired)),
        ]
        flags = [f"--{name} {quoted(value)}" for name, value in given if value]
        say_next(" ".join(["ragtrial refresh", *map(quoted, [folder, *docs]), *flags, *glob_flags(include, exclude)]))
    if check and update.stale:
        raise typer.Exit(GATE_FAILED)
    if not update.complete:
        raise typer.Exit(INCOMPLETE)


def show(update: "Update", as_json: bool, dry_run: bool, more_json: dict[str, object] | None = None) -> None:
    from ragtrial.testset.store import read_manifest

    for warning in update.warnings:
        warn(warning)
    if as_json:
        say_json(_summary(update) | (more_json or {}) | {"dry_run": dry_run})
        return
    for heading, entries in update.sections():
        say(heading, bold=True)
        for first, *rest in entries[:_LISTED]:
            say("\n      ".join([f"  {first}", *rest]))
        if len(entries) > _LISTED:
            say(f"  and {len(entries) - _LISTED} more; --json lists them all")
    state = f"version {update.version}, with {len(update.questions)} questions"
    if update.written:
        say(f"{update.path} is now at {state}. {Path(update.path, 'CHANGES.md')} has the changes.")
    else:
        say(f"{'' if update.changes or update.documents else 'Nothing changed. '}{update.path} stays at {state}.")
    say_usage(update.usage, dry_run)
    if update.written or not (update.changes or update.documents):
        waiting = any(question.review == "needs_review" for question in update.questions)
        review = [f"ragtrial review {quoted(update.path)} --out review-v{update.version}.xlsx"] if waiting else []
        flags = f"--target baseline{judge_flags(read_manifest(update.path).get('judge'))} --out run-v{update.version}"
        say_next(*review, f"ragtrial evaluate {quoted(update.path)} {flags}")


def _summary(update: "Update") -> dict[str, object]:
    return {
        "path": update.path,
        "version": update.version,
        "written": update.written,
        "complete": update.complete,
        "questions": len(update.questions),
        "counts": update.counts,
        "documents": [asdict(change) for change in update.documents],
        "changes": [asdict(change) for change in update.changes],
        "shortfalls": update.shortfalls,
        "warnings": update.warnings,
        "usage": update.usage.model_dump(),
    }
