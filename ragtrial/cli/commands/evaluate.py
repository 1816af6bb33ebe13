from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Unpack

from typer import Argument, Option

from ragtrial.call_options import CallFlags
from ragtrial.cli import options
from ragtrial.cli.output import judge_flags, progress, quoted, say, say_json, say_next, say_usage

if TYPE_CHECKING:
    from ragtrial.evaluate.run.schema import Summary


@options.with_call_flags()
def command(
    data: Annotated[
        str,
        Argument(metavar="DATA", help="A SET, table, hf:org/name, trace file, RUN, or evaluation in ragtrial.toml."),
    ],
    out: Annotated[Path | None, Option(metavar="RUN", help="The folder for the run.")] = None,
    name: Annotated[str | None, Option(metavar="TEXT", help="A label for the run, such as a version.")] = None,
    limit: Annotated[int | None, Option(metavar="N", help="A smoke test: N rows, spread over the patterns.")] = None,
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
    resume: Annotated[
        bool, Option("--resume", help="Keep the answers in --out though that run ended, or the target has changed.")
    ] = False,
    batch: Annotated[
        bool, Option("--batch", help="Send the judge's calls through the Batch API, at half price; may take a day.")
    ] = False,
    batch_files: Annotated[
        Path | None,
        Option(
            metavar="DIR", help="Write the judge's calls there as batch files, and read the results put beside them."
        ),
    ] = None,
    trace: Annotated[bool, Option("--trace", help="Send the system a traceparent, and keep the trace's id.")] = False,
    otlp: Annotated[str | None, Option(metavar="URL", help="Trace, and send the scores to this receiver.")] = None,
    as_json: options.Json = False,
    **call_flags: Unpack[CallFlags],
) -> None:
    """Score a RAG system on a test set, or score its recorded answers."""
    from ragtrial.cli import probe as probed
    from ragtrial.cli import scorecard
    from ragtrial.cli.summaries import summary_outputs
    from ragtrial.errors import InputError
    from ragtrial.evaluate import probe as probing
    from ragtrial.evaluate.run.store import run_outputs
    from ragtrial.evaluate.score import score
    from ragtrial.io.outputs import check_outputs
    from ragtrial.models.options import model_calls

    dry_run = call_flags["dry_run"]
    if probe and dry_run:
        raise InputError("--probe asks the system, and --dry-run asks nothing. Give one of them.")
    if probe:
        with (
            progress() as display,
            model_calls(progress=display, **call_flags) as calls,
        ):
            result = probing.probe(data, {"target": target, "chunks": chunks and str(chunks), "map": map}, calls)
        same = {"--target": target, "--chunks": chunks, "--config": call_flags["config"], "--out": out or "run"}
        flags = [*(("--map", pair) for pair in map or ()), *((flag, value) for flag, value in same.items() if value)]
        again = " ".join(f"{flag} {quoted(value)}" for flag, value in flags)
        probed.show(result, as_json, f"ragtrial evaluate {quoted(data)}{judge_flags(*judge or ())} {again}")
        return
    check_outputs(
        *run_outputs(None if dry_run else out), *summary_outputs(markdown, junit), inputs=[data, chunks, labels]
    )
    if not (out or dry_run):
        raise InputError("Give --out, the folder for the run.")
    with progress() as display:
        run = score(
            data,
            out,
            name=name,
            limit=limit,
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
            resume=resume,
            batch=batch,
            batch_files=batch_files,
            trace=trace,
            otlp=otlp,
            progress=display,
            **call_flags,
        )
    if dry_run:
        _show_estimate(run.summary, as_json)
        return
    scorecard.show(run, as_json)
    scorecard.conclude(run, junit, markdown)


def _show_estimate(summary: "Summary", as_json: bool) -> None:
    from ragtrial.evaluate.report import phrases

    setup = summary.setup
    if as_json:
        planned = {"rows": summary.rows, "metrics": list(setup.metrics), "left_out": setup.left_out}
        say_json({"dry_run": True, **planned, "usage": setup.usage.model_dump()})
        return
    say(f"{phrases.heading(summary)}\nMetrics: {', '.join(setup.metrics)}")
    for reason in dict.fromkeys(setup.left_out.values()):
        say(f"Left out {', '.join(name for name, why in setup.left_out.items() if why == reason)}: {reason}.")
    say_usage(setup.usage, dry_run=True)
    say_next("the same command, without --dry-run")
