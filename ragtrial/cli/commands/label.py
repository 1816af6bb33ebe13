import os
import signal
import sys
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Option

from ragtrial.cli import options
from ragtrial.cli.output import quoted, say, say_json, say_line, say_next, say_wrapped, warn

if TYPE_CHECKING:
    from ragtrial.evaluate.annotation.store import SavedLabels


def command(
    run: options.RunFolder,
    count: Annotated[int | None, Option(help="How many rows to draw; 100, or as last time.")] = None,
    metrics: Annotated[
        list[str] | None, Option(metavar="LIST", help="What to ask about; the main yes/no metrics, or as last time.")
    ] = None,
    seed: Annotated[int | None, Option(help="Of the draw; a random one, or as last time.")] = None,
    port: Annotated[int, Option(help="On 127.0.0.1; any free one by default.", show_default=False)] = 0,
    browser: Annotated[bool, Option("--open/--no-open", help="Open the page in your browser.")] = True,
    out: Annotated[Path | None, Option(metavar="SHEET", help="Write an .xlsx or .csv file; serve no page.")] = None,
    apply: Annotated[Path | None, Option(metavar="SHEET", help="Take the labels from a filled-in sheet.")] = None,
    overwrite: options.Overwrite = False,
    as_json: options.Json = False,
) -> None:
    """Label a random sample of a run, blind, to correct its pass rates for the judge's errors."""
    from ragtrial.errors import InputError
    from ragtrial.evaluate.annotation.sample import draw_sample
    from ragtrial.evaluate.annotation.sheet import apply_labelling_sheet, check_labelling_sheet, write_labelling_sheet
    from ragtrial.evaluate.annotation.store import REPLACED, UNUSED, SavedLabels

    if apply and (out, count, metrics, seed) != (None,) * 4:
        raise InputError("--apply reads a sheet of the recorded draw. Leave out --out, --count, --metrics and --seed.")
    if out:
        check_labelling_sheet(out, overwrite)
    with _wait_for_folder(run):
        saved = SavedLabels(draw_sample(run, count, ",".join(metrics) if metrics else None, seed))
        if unused := saved.set_aside_unused():
            warn(f"{unused} labels are of other answers, metrics or draws than these. They are kept in {run / UNUSED}.")
        if out:
            if kept := write_labelling_sheet(saved, out):
                warn(f"The earlier {out} was filled in, and is kept as {kept}.")
            _explain_sheet(saved, out, as_json)
            return
        if apply:
            changed, replaced = apply_labelling_sheet(saved, apply)
            say(f"{changed} labels are new or changed.", err=as_json)
            if replaced:
                warn(f"{replaced} of them replace a different answer. The earlier ones are kept in {run / REPLACED}.")
    if not apply:
        # This locks the folder only while saving, so that a sheet can be applied meanwhile.
        _serve(saved, port, browser, as_json)
    with _wait_for_folder(run):
        _show_corrected_rates(saved, as_json)


@contextmanager
def _wait_for_folder(folder: Path) -> Iterator[None]:
    """Lock the folder, waiting if it is busy. Other commands give up, but here that would lose people's labels."""
    from ragtrial.errors import InputError
    from ragtrial.io.locks import hold_folder

    with ExitStack() as stack:
        try:
            stack.enter_context(hold_folder(folder))
        except InputError:
            warn(f"Waiting for another ragtrial command to finish in {folder}.")
            stack.enter_context(hold_folder(folder, wait=True))
        yield


def _drawn(saved: "SavedLabels") -> str:
    sample = saved.sample
    return (
        f"{len(sample.rows):,} of {len(sample.run.rows):,} rows, drawn at random, for {', '.join(sample.draw.metrics)}"
    )


def _explain_sheet(saved: "SavedLabels", sheet: Path, as_json: bool) -> None:
    sample = saved.sample
    if as_json:
        say_json({"path": sample.folder, "sheet": sheet, "drawn": len(sample.rows), "metrics": sample.draw.metrics})
        return
    say_wrapped(f"{sheet} has {_drawn(saved)}.")
    say_wrapped("Put yes, no or can't tell under each question. Work from the top; you may stop at any row.")
    say_next(f"ragtrial label {quoted(sample.folder)} --apply {quoted(sheet)}")


@contextmanager
def _until_stopped() -> Iterator[None]:
    """Treat a closed terminal or a `kill` like Ctrl-C, so that the report still gets the labels."""
    with ExitStack() as stack, suppress(KeyboardInterrupt):
        for number in (each for each in signal.Signals if each.name in ("SIGHUP", "SIGTERM")):
            if signal.getsignal(number) == signal.SIG_DFL and threading.current_thread() is threading.main_thread():
                stack.callback(signal.signal, number, signal.signal(number, signal.default_int_handler))
        yield


def _serve(saved: "SavedLabels", port: int, browser: bool, as_json: bool) -> None:
    import webbrowser

    from ragtrial.evaluate.annotation.server import LabellingServer

    with LabellingServer(saved, port) as server, _until_stopped():
        say(f"Labelling {_drawn(saved)}. Open:\n\n  {server.url}\n", err=as_json)
        say(f"Each label is saved at once, in {saved.path}. To end, press Done on the page, or Ctrl-C.", err=as_json)
        # Without a screen, a text browser would take over the terminal.
        screen = sys.platform != "linux" or os.environ.keys() & {"DISPLAY", "WAYLAND_DISPLAY"}
        if browser and screen and sys.stdout.isatty():
            webbrowser.open(server.url)
        server.serve_forever()


def _show_corrected_rates(saved: "SavedLabels", as_json: bool) -> None:
    from ragtrial.evaluate.analysis.corrected_rates import label_notes
    from ragtrial.evaluate.report import phrases
    from ragtrial.evaluate.run.store import REPORT

    sample, done, run = saved.sample, saved.rows_done(), saved.correct()
    rates = phrases.labelled(run.summary)
    notes = list(label_notes(run.metrics, run.summary.setup))
    if as_json:
        figures = {name: rate.model_dump() for name, rate in rates.items()}
        counts = {"drawn": len(sample.rows), "labelled": done}
        say_json({"path": sample.folder, "labels": saved.path, **counts, "pass_rates": figures, "notes": notes})
        return
    say(f"\n{done:,} of {len(sample.rows):,} drawn rows are labelled.")
    for name, rate in rates.items():
        say_line(name)
        for line in phrases.correction(rate):
            say_wrapped(line, "  ", "    ")
    for note in notes:
        say_wrapped(note, "- ", "  ")
    if rates:
        say_line(f"Report: {sample.folder / REPORT}")
    again = f"ragtrial label {quoted(sample.folder)}"
    if done < len(sample.rows):
        say_next(f"{again}    # goes on where you stopped")
    elif len(sample.rows) == sample.draw.count < len(sample.run.rows):
        say_next(f"{again} --count {2 * sample.draw.count}    # more labels narrow the intervals")
    else:
        say_next(f"ragtrial report {quoted(sample.folder)}    # the whole scorecard, and its gates")
