"""What `evaluate --probe` prints."""

import typer

from ragtrial.cli.output import BAD_INPUT, say, say_json, say_next, warn
from ragtrial.evaluate.probe import Probe
from ragtrial.evaluate.report.phrases import shortened
from ragtrial.records import Row

_RAW_SHOWN = 4000


def show(probe: Probe, as_json: bool, next_command: str) -> None:
    problems = [*filter(None, [probe.row.error]), *probe.wrong_paths]
    if as_json:
        say_json({"row": probe.row.model_dump(mode="json"), "raw": probe.raw, "notes": probe.notes, "errors": problems})
    else:
        raw, hidden = probe.raw, len(probe.raw) - _RAW_SHOWN
        if hidden > 0:
            raw = f"{raw[: _RAW_SHOWN // 2]}\n[{hidden} more characters]\n{raw[-_RAW_SHOWN // 2 :]}"
        say(f"Question: {probe.row.input}\n\nRaw reply:\n{raw.replace(chr(13), '').rstrip()}\n")
        if not probe.row.error:
            _show_parsed(probe.row)
    for note in probe.notes:
        warn(note)
    if problems:
        warn("\n".join(f"Error: {problem}" for problem in problems))
        raise typer.Exit(BAD_INPUT)
    if not as_json:
        say_next(next_command)


def _show_parsed(row: Row) -> None:
    say(f"Answer: {'(blocked, which counts as a refusal)' if row.blocked else row.output}")
    say(f"Contexts: {'none reported' if row.contexts is None else len(row.contexts)}")
    if row.contexts is None:
        say("  Faithfulness and the context metrics need them: return `contexts`, or set contexts_path.")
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
    if row.target_usage:
        say(f"Usage: {', '.join(f'{key} {amount:g}' for key, amount in row.target_usage.items())}")
