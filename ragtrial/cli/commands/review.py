from pathlib import Path
from typing import Annotated, Unpack

from typer import Option

from ragtrial.call_options import CallFlags
from ragtrial.cli import options
from ragtrial.cli.commands.refresh import show
from ragtrial.cli.output import progress, quoted, say, say_json, say_next, warn


@options.with_call_flags()
def command(
    folder: options.SetFolder,
    out: Annotated[Path | None, Option(metavar="SHEET", help="Write the questions to an .xlsx or .csv file.")] = None,
    apply: Annotated[Path | None, Option(metavar="SHEET", help="Apply a sheet's decisions to the set.")] = None,
    judge: Annotated[str | None, Option(metavar="SPEC", help="Checks added rows; the set's judge by default.")] = None,
    allow: Annotated[
        list[str] | None,
        Option(metavar="VALUE", help="Personal data to keep unmasked: its text, a pattern, or its kind."),
    ] = None,
    overwrite: options.Overwrite = False,
    as_json: options.Json = False,
    **call_flags: Unpack[CallFlags],
) -> None:
    """Drop, correct and add questions in a spreadsheet."""
    from ragtrial.errors import InputError
    from ragtrial.io.files import user_path
    from ragtrial.synth.review.apply import apply_review
    from ragtrial.synth.review.sheet import write_review_sheet

    dry_run = call_flags["dry_run"]
    if out and not (apply or dry_run):
        if kept := write_review_sheet(user_path(folder), user_path(out), overwrite):
            warn(f"The earlier {out} was filled in, and is kept as {kept}.")
        _explain(folder, out, as_json)
        return
    if out or not apply:
        raise InputError("Give either --out SHEET to write a sheet, or --apply SHEET, which --dry-run goes with.")
    with progress() as display:
        update = apply_review(
            folder,
            apply,
            judge=judge,
            allow=allow or (),
            progress=display,
            **call_flags,
        )
    show(update, as_json, dry_run)


def _explain(folder: Path, sheet: Path, as_json: bool) -> None:
    if as_json:
        say_json({"path": folder, "sheet": sheet})
        return
    say(f"The questions are in {sheet}, with any that need review first.")
    say("  To drop one, or to mark it as reviewed, put drop or keep in `action`.")
    say("  To correct one, type over `input`, `reference`, `expected`, `evidence` or `tags`.")
    say("  To add one, fill in `input` and `reference` in a new row. Its evidence is found for you.")
    say_next(f"ragtrial review {quoted(folder)} --apply {quoted(sheet)}")
