from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Unpack

import typer
from typer import Option

from ragtrial.call_options import CallFlags
from ragtrial.cli import options
from ragtrial.cli.commands import refresh
from ragtrial.cli.output import INCOMPLETE, judge_flags, progress, quoted, say, say_json, say_next, say_usage, warn

if TYPE_CHECKING:
    from ragtrial.synth.synthesis import Synthesis

_FATES = {
    "answered": "answered by the documents",
    "unanswered": "not answered by them",
    "needs_review": "in need of review",
    "already_in_set": "in the set already",
    "dropped_before": "dropped in a review",
    "over_limit": "beyond --add",
    "small_talk": "small talk",
    "unclear": "unclear on their own",
    "unreadable": "too long, wordless or refused by the model",
    "failed": "lost to failed calls",
}


@options.with_call_flags()
def command(
    docs: options.Docs,
    out: Annotated[Path, Option(metavar="SET", help="The folder for the test set.")],
    count: Annotated[int | None, Option(help="How many questions a new set gets; 35 by default.")] = None,
    add: Annotated[int | None, Option(metavar="N", help="Add this many questions to the set in --out.")] = None,
    questions: Annotated[
        str | None, Option(metavar="LOG", help="Add real users' questions from a table or a trace file.")
    ] = None,
    mapping: options.Map = None,
    allow: Annotated[
        list[str] | None, Option(metavar="VALUE", help="Personal data to leave unmasked: a value, pattern or kind.")
    ] = None,
    patterns: Annotated[
        str | None, Option(metavar="LIST", help="As factual=3,multi_hop; all alike by default.")
    ] = None,
    model: Annotated[
        str | None, Option(metavar="SPEC", help="The model that writes: local, or openai:<model>.")
    ] = None,
    judge: Annotated[str | None, Option(metavar="SPEC", help="The judge that checks; as --model by default.")] = None,
    embedding: options.Embedding = None,
    audience: Annotated[str | None, Option(metavar="TEXT", help='Who asks, such as "new employees".')] = None,
    examples: Annotated[Path | None, Option(metavar="FILE", help="Questions to imitate: lines, or a table.")] = None,
    seed: Annotated[int | None, Option(help="The same documents and seed give the same plan; 0 by default.")] = None,
    include: options.Include = None,
    exclude: options.Exclude = None,
    password: options.Password = None,
    overwrite: options.Overwrite = False,
    as_json: options.Json = False,
    **call_flags: Unpack[CallFlags],
) -> None:
    """Write a verified test set from documents, or add to one."""
    from ragtrial.models.specs import default_judge
    from ragtrial.synth.synthesize import synthesize

    dry_run = call_flags["dry_run"]
    with progress() as display:
        result = synthesize(
            docs,
            out,
            count=count,
            add=add,
            questions=questions,
            map=mapping,
            allow=allow or (),
            patterns=patterns,
            model=model,
            judge=judge,
            embedding=embedding,
            audience=audience,
            examples=examples,
            seed=seed,
            include=include,
            exclude=exclude,
            password=password,
            overwrite=overwrite,
            progress=display,
            **call_flags,
        )
    for warning in [] if result.update else result.warnings:
        warn(warning)
    if result.update:
        if result.log and not (as_json or dry_run):
            fates = ", ".join(f"{result.log[fate]:,} {said}" for fate, said in _FATES.items() if fate in result.log)
            say(f"Of {result.log['messages']:,} messages: {fates}.")
        gaps = [{"input": text, "times_asked": times} for text, times in result.gaps]
        refresh.show(result.update, as_json, dry_run, {"patterns": result.patterns, "log": result.log, "gaps": gaps})
    elif as_json:
        say_json(as_dict(result) | {"dry_run": dry_run})
    elif dry_run:
        for name, counts in result.patterns.items():
            say(f"  {name:<14} {counts['wanted']:>4} wanted, {counts['evidence']:,} pieces of evidence found")
        say_usage(result.usage, dry_run=True)
        say("This allows for one draft in four being rejected. A weaker model needs more.")
    else:
        show(result)
        say(f"Read them in {result.path / 'questions.html'}")
        same = judge_flags(judge or default_judge(model or "local"))
        say_next(f"ragtrial evaluate {quoted(result.path)} --target baseline{same} --out run")
    if not dry_run and not result.complete:
        raise typer.Exit(INCOMPLETE)


def show(result: "Synthesis") -> None:
    from ragtrial.synth.write.stats import funnel

    for name, counts in result.patterns.items():
        rejected = sum(counts["rejected"].values())
        shortfall = f". Short, because {counts['shortfall']}" if counts["shortfall"] else ""
        say(f"  {name:<14} {counts['written']:>4} of {counts['wanted']}, {rejected} rejected{shortfall}")
    if rejections := funnel(result.patterns):
        causes = ", ".join(f"{count} {check}" for check, count in rejections.items())
        say(f"Of {sum(counts['attempts'] for counts in result.patterns.values())} drafts, rejected: {causes}.")
    if covered := {name: count for name, count in result.coverage.items() if count}:
        name, most = next(iter(covered.items()))
        say(f"The evidence is from {len(covered)} of {len(result.coverage)} documents; most from {name} ({most}).")
    say(f"{len(result.questions)} verified questions are in {result.path}")
    say_usage(result.usage)


def as_dict(result: "Synthesis") -> dict[str, Any]:
    counts = {"questions": len(result.questions), "patterns": result.patterns, "coverage": result.coverage}
    return {
        "path": result.path,
        "complete": result.complete,
        **counts,
        "warnings": result.warnings,
        "usage": result.usage.model_dump(),
    }
