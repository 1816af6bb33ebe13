from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from typer import Argument, Option

from ragtrial.cli import options
from ragtrial.cli.output import BAD_INPUT, progress, say, say_usage, warn

if TYPE_CHECKING:
    from ragtrial.evaluate.probing import Probe

_RAW_SHOWN = 4000


def command(
    data: Annotated[str, Argument(help="A SET, a table file, hf:org/name, a RUN, or an evaluation in ragtrial.toml.")],
    out: Annotated[Path | None, Option(metavar="RUN", help="The folder for the run.")] = None,
    map: options.Map = None,
    target: Annotated[
        str | None,
        Option(metavar="SPEC", help="baseline, python:module:function, a model, or a name in ragtrial.toml."),
    ] = None,
    metrics: Annotated[
        list[str] | None, Option(metavar="LIST", help="Names with commas. By default, all that the rows allow.")
    ] = None,
    judge: options.Judges = None,
    swap: Annotated[bool | None, Option("--swap/--no-swap", help="Judge again with the passages reversed.")] = None,
    vote: options.Vote = None,
    chunks: Annotated[Path | None, Option(metavar="FILE", help="Your chunks' id, text and source.")] = None,
    attack_via: Annotated[
        str | None, Option(metavar="context|question|corpus", help="How poisoned passages reach the system.")
    ] = None,
    gate: Annotated[list[str] | None, Option(metavar="RULE", help="Such as 'faithfulness>=0.9', or defaults.")] = None,
    gate_on: Annotated[str | None, Option(metavar="estimate|bound", help="What a gate reads.")] = None,
    against: Annotated[Path | None, Option(metavar="RUN", help="Fail on a regression from this run.")] = None,
    tolerance: Annotated[float | None, Option(help="The drop that --against allows; 0.02 by default.")] = None,
    if_unsure: Annotated[
        str | None, Option(metavar="pass|fail", help="If --against can't tell; pass by default.")
    ] = None,
    max_failed: Annotated[float | None, Option(help="The share of rows that may fail; 0.05 by default.")] = None,
    max_disputed: Annotated[
        float | None, Option(help="The share that a gate lets be disputed; 0.1 by default.")
    ] = None,
    labels: options.Labels = None,
    labels_are: options.LabelsAre = None,
    junit: options.Junit = None,
    markdown: options.Markdown = None,
    probe: Annotated[bool, Option("--probe", help="Ask one question; show the raw reply and how it is read.")] = False,
    overwrite: options.Overwrite = False,
    config: options.ConfigFile = None,
    cache: options.Cache = None,
    max_cost: options.MaxCost = None,
    max_calls: options.MaxCalls = None,
    max_tokens: options.MaxTokens = None,
    concurrency: options.Concurrency = None,
    scheduler: options.Scheduler = None,
    batch: Annotated[
        bool, Option("--batch", help="Send the judge's calls through the Batch API, at half price; may take a day.")
    ] = False,
    batch_files: Annotated[
        Path | None,
        Option(
            metavar="DIR", help="Write the judge's calls there as batch files, and read the results put beside them."
        ),
    ] = None,
    dry_run: options.DryRun = False,
    as_json: options.Json = False,
) -> None:
    """Score a RAG system on a test set, or score its recorded answers."""
    from ragtrial.cli import scorecard
    from ragtrial.errors import InputError
    from ragtrial.evaluate import probing
    from ragtrial.evaluate.job import score
    from ragtrial.evaluate.report import wording
    from ragtrial.files import check_output_files
    from ragtrial.job import model_calls

    if probe and dry_run:
        raise InputError("--probe asks the system, and --dry-run asks nothing. Give one of them.")
    if probe:
        with (
            progress() as display,
            model_calls(config=config, cache=cache, max_cost=max_cost, progress=display) as calls,
        ):
            result = probing.probe(data, target, str(chunks) if chunks else None, calls)
        _show_probe(result)
        return
    check_output_files(junit, markdown)
    if not (out or dry_run):
        raise InputError("Give --out, the folder for the run.")
    with progress() as display:
        run = score(
            data,
            out,
            map=map,
            target=target,
            metrics=metrics,
            judge=judge,
            swap=swap,
            vote=vote,
            chunks=chunks,
            attack_via=attack_via,
            gates=gate,
            gate_on=gate_on,
            against=against,
            tolerance=tolerance,
            if_unsure=if_unsure,
            max_failed=max_failed,
            max_disputed=max_disputed,
            labels=labels,
            labels_are=labels_are,
            overwrite=overwrite,
            config=config,
            cache=cache,
            max_cost=max_cost,
            max_calls=max_calls,
            max_tokens=max_tokens,
            concurrency=concurrency,
            scheduler=scheduler,
            batch=batch_files or batch,
            dry_run=dry_run,
            progress=display,
        )
    if dry_run:
        say(f"{wording.heading(run.summary)}\nMetrics: {', '.join(run.metrics)}")
        say_usage(run.summary.setup.usage, dry_run=True)
        return
    scorecard.show(run, as_json)
    say_usage(run.summary.setup.usage)
    scorecard.conclude(run, junit, markdown)


def _show_probe(probe: "Probe") -> None:
    from ragtrial.evaluate.report.wording import shortened

    row, hidden = probe.row, len(probe.raw) - _RAW_SHOWN
    raw = (
        probe.raw
        if hidden <= 0
        else f"{probe.raw[: _RAW_SHOWN // 2]}\n[{hidden} more characters]\n{probe.raw[-_RAW_SHOWN // 2 :]}"
    )
    say(f"Question: {row.input}\n\nRaw reply:\n{raw.replace(chr(13), '').rstrip()}\n")
    if not row.error:
        say(f"Answer: {'(blocked, which counts as a refusal)' if row.blocked else row.output}")
        say(f"Contexts: {'none reported' if row.contexts is None else len(row.contexts)}")
        for number, passage in enumerate(row.contexts or (), 1):
            say(f"  {number}. ({len(passage)} characters) {shortened(passage, 100)}")
        say(f"Ids: {'none reported' if row.retrieved_ids is None else len(row.retrieved_ids)}")
        for index, name in enumerate(row.retrieved_ids or ()):
            document = row.matching.documents[index] if row.matching and row.matching.by == "id" else None
            say(f"  {index + 1}. {name} -> {document or 'not matched by id'}")
        if row.matching and row.matching.by == "text":
            say(f"Matched by text to: {', '.join(name or 'nothing' for name in row.matching.documents)}")
        if row.latency is not None:
            say(f"Latency: {row.latency:.2f} s")
    for note in probe.notes:
        warn(note)
    if problems := [*filter(None, [row.error]), *probe.wrong_paths]:
        warn("\n".join(f"Error: {problem}" for problem in problems))
        raise typer.Exit(BAD_INPUT)
