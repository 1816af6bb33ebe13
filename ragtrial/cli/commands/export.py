from dataclasses import asdict
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from ragtrial.cli import options
from ragtrial.cli.output import quoted, say, say_json, say_next

_FORMATS = "jsonl, csv, xlsx, ragas, deepeval, promptfoo, beir, trec, or poisoned-corpus for a staging index."
_NEXT = {
    "ragas": "in Python, ragas.EvaluationDataset.from_jsonl({path!r})",
    "deepeval": "in Python, deepeval.dataset.EvaluationDataset().add_goldens_from_{kind}_file({path!r})",
    "promptfoo": "promptfoo eval --tests {typed}",
    "beir": "in Python, beir.datasets.data_loader.GenericDataLoader({path!r}).load('test')",
    "trec": "ir_measures {first} YOUR_RUN nDCG@10",
    "poisoned-corpus": "ragtrial evaluate {source} --target STAGING --attack-via corpus --out RUN",
}


def command(
    test_set: Annotated[
        str, Argument(metavar="SET|RUN", help="A set's folder, hf:org/name, or a run for csv and xlsx.")
    ],
    to: Annotated[str, Option(metavar="FORMAT", help=_FORMATS)],
    out: Annotated[Path, Option(metavar="PATH", help="A file; a folder for beir, trec and poisoned-corpus.")],
    overwrite: options.Overwrite = False,
    as_json: options.Json = False,
) -> None:
    """Write a test set for a spreadsheet, another tool or a staging index; or a run as a sheet."""
    from ragtrial.evaluate.run.store import is_run
    from ragtrial.exports import export

    to = to.strip().lower()
    result = export(test_set, to, out, overwrite=overwrite)
    if as_json:
        say_json(asdict(result))
        return
    if to == "poisoned-corpus":
        say(f"{len(result.files)} documents, holding {result.questions} attacks, are in {out}.")
        say("Index them in staging, never in production.")
    else:
        say(f"Wrote {result.questions} questions to {', '.join(map(str, result.files))}.")
    for note in result.notes:
        say(note)
    if is_run(Path(test_set)):
        return
    kind = "jsonl" if out.suffix.lower() == ".jsonl" else "json"
    names = {"path": str(out), "typed": quoted(out), "first": quoted(result.files[0]), "source": quoted(test_set)}
    say_next(_NEXT.get(to, "ragtrial evaluate {typed} --target SPEC --out RUN").format(kind=kind, **names))
