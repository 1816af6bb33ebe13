from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from typer import Option

from ragtrial.cli import options
from ragtrial.cli.output import INCOMPLETE, progress, say, say_usage, warn

if TYPE_CHECKING:
    from ragtrial.synth.job import Synthesis


def command(
    docs: options.Docs,
    out: Annotated[Path, Option(metavar="SET", help="The folder for the test set.")],
    count: Annotated[int, Option(help="How many questions, shared equally between the patterns.")] = 35,
    patterns: Annotated[str | None, Option(metavar="LIST", help="Names with commas; all seven by default.")] = None,
    model: Annotated[str, Option(metavar="SPEC", help="The model that writes, such as openai:<model>.")] = "local",
    judge: Annotated[str | None, Option(metavar="SPEC", help="The judge that checks; as --model by default.")] = None,
    seed: Annotated[int, Option(help="The same documents and seed give the same plan.")] = 0,
    overwrite: options.Overwrite = False,
    config: options.ConfigFile = None,
    cache: options.Cache = None,
    max_cost: options.MaxCost = None,
    max_calls: options.MaxCalls = None,
    max_tokens: options.MaxTokens = None,
    concurrency: options.Concurrency = None,
    scheduler: options.Scheduler = None,
    dry_run: options.DryRun = False,
) -> None:
    """Write a verified test set from documents."""
    from ragtrial.synth.job import synthesize

    with progress() as display:
        result = synthesize(
            docs,
            out,
            count=count,
            patterns=patterns,
            model=model,
            judge=judge,
            seed=seed,
            overwrite=overwrite,
            config=config,
            cache=cache,
            max_cost=max_cost,
            max_calls=max_calls,
            max_tokens=max_tokens,
            concurrency=concurrency,
            scheduler=scheduler,
            dry_run=dry_run,
            progress=display,
        )
    for warning in result.warnings:
        warn(warning)
    if dry_run:
        for name, counts in result.patterns.items():
            say(f"  {name:<14} {counts['wanted']:>4} wanted, {counts['evidence']} pieces of evidence found")
        say_usage(result.usage, dry_run=True)
        say("That is for first drafts only. Checking one takes 2 to 6 more calls, and rejected ones are replaced.")
        return
    show(result)
    if not result.complete:
        raise typer.Exit(INCOMPLETE)


def show(result: "Synthesis") -> None:
    for name, counts in result.patterns.items():
        rejected = sum(counts["rejected"].values())
        shortfall = f". Short, because {counts['shortfall']}" if counts["shortfall"] else ""
        say(f"  {name:<14} {counts['written']:>4} of {counts['wanted']}, {rejected} rejected{shortfall}")
    say(f"{len(result.questions)} verified questions are in {result.path}")
    say_usage(result.usage)
