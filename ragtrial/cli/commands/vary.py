from typing import Annotated, Unpack

import typer
from typer import Option

from ragtrial.call_options import CallFlags
from ragtrial.cli import options
from ragtrial.cli.commands.refresh import show
from ragtrial.cli.output import INCOMPLETE, progress


@options.with_call_flags()
def command(
    folder: options.SetFolder,
    ways: Annotated[
        list[str],
        Option("--as", metavar="LIST", help="Some of typos, keywords, reworded, follow_up, language:CODE, outsider."),
    ],
    restricted: Annotated[
        list[str] | None, Option(metavar="GLOB", help="The documents that an outsider may not read. Repeatable.")
    ] = None,
    values: Annotated[
        list[str] | None,
        Option("--set", metavar="COLUMN=VALUE", help="Tells your system who the outsider is, as in role=guest."),
    ] = None,
    count: Annotated[int | None, Option(help="Vary only this many questions in each way, drawn at random.")] = None,
    seed: Annotated[int, Option(help="The same seed draws the same questions, and gives the same typos.")] = 0,
    model: Annotated[str | None, Option(metavar="SPEC", help="The model that writes; the set's by default.")] = None,
    judge: Annotated[str | None, Option(metavar="SPEC", help="The judge that checks; the set's by default.")] = None,
    as_json: options.Json = False,
    **call_flags: Unpack[CallFlags],
) -> None:
    """Ask a set's questions again: with typos, as follow-ups, and more."""
    from ragtrial.synth.variants.pipeline import vary

    with progress() as display:
        update = vary(
            folder,
            ways,
            restricted=restricted,
            values=values,
            count=count,
            seed=seed,
            model=model,
            judge=judge,
            progress=display,
            **call_flags,
        )
    show(update, as_json, call_flags["dry_run"])
    if not update.complete:
        raise typer.Exit(INCOMPLETE)
