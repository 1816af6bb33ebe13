"""What `evaluate` is given: its options, laid over a named evaluation's, and its rows."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from os import PathLike, fspath
from pathlib import Path
from typing import Any

from ragtrial.config import Config
from ragtrial.config.scoring import EvaluationConfig
from ragtrial.config.section import checked, listed
from ragtrial.errors import InputError, suggest
from ragtrial.evaluate.runs import JOURNAL, Run, is_run, read_run
from ragtrial.records import Document, Row
from ragtrial.tables.rows import read_records, to_rows
from ragtrial.tables.sets import is_set, read_set

Data = str | PathLike[str] | Run | Iterable[Mapping[str, Any] | Row]


@dataclass(frozen=True)
class Dataset:
    rows: list[Row]
    documents: list[Document] = field(default_factory=list)
    stored: Run | None = None  # where the rows are a run's
    notes: list[str] = field(default_factory=list)


def resolve_options(data: Data, config: Config, given: Mapping[str, Any]) -> tuple[EvaluationConfig, Dataset]:
    """What is given wins over the named evaluation, and that over what its target or the stored run declares."""
    name = (
        fspath(data)
        if isinstance(data, str | PathLike)
        else str(data.path or "run")
        if isinstance(data, Run)
        else "rows"
    )
    named = config.evaluations.get(name) if isinstance(data, str) else None
    values: dict[str, Any] = named.model_dump(exclude_unset=True) if named else {"dataset": name}
    dataset = _load(named.dataset if named else data, config)
    thresholds = {**values.get("thresholds", {}), **(given.get("thresholds") or {})}
    values |= {key: value for key, value in given.items() if value is not None} | {"thresholds": thresholds}
    if settings := config.targets.get(values.get("target") or ""):
        values.setdefault("chunks", settings.chunks)
        for key in ("static_context", "refusals"):
            values[key] = [*getattr(settings, key), *listed(values.get(key, []))]
    elif dataset.stored and not values.get("target"):
        earlier = dataset.stored.summary.setup.options
        current = config.targets.get(earlier.target or "")  # what the user has declared since counts too
        for key in ("static_context", "refusals"):
            values.setdefault(key, list(dict.fromkeys([*getattr(earlier, key), *getattr(current, key, [])])))
    return checked(EvaluationConfig, values), dataset


def _load(data: Data, config: Config) -> Dataset:
    if isinstance(data, Run):
        return Dataset(data.rows, _corpus_of(data), data)
    if not isinstance(data, str | PathLike):
        if isinstance(data, Mapping):
            raise InputError("The rows are one mapping. Give a list of them, one for each question.")
        records = data.to_dict("records") if hasattr(data, "to_dict") and hasattr(data, "iloc") else data  # pandas
        rows = to_rows((f"row {n}", r.model_dump() if isinstance(r, Row) else r) for n, r in enumerate(records, 1))
        if not rows:
            raise InputError("There are no rows to score.")
        return Dataset(rows)
    path = Path(data)
    if is_run(path) or (path / JOURNAL).is_file():
        return _load(read_run(path), config)
    if is_set(path):
        question_set = read_set(path)
        if not question_set.questions:
            raise InputError(f"{path} holds no question. Its manifest.json says why.")
        rows = [Row(**dict(question)) for question in question_set.questions]
        short = (
            [] if question_set.manifest.get("complete", True) else [f"{path} has fewer questions than were asked for."]
        )
        return Dataset(rows, question_set.documents, notes=short)
    if not path.exists() and config.evaluations and not path.suffix and not str(data).startswith("hf:"):
        raise InputError(f"'{data}' is no file, folder or evaluation. {suggest(str(data), config.evaluations)}")
    return Dataset(to_rows(read_records(fspath(data))))


def _corpus_of(run: Run) -> list[Document]:
    """A run does not hold the corpus, but its set may still be where it was, and still be the same."""
    path = Path(run.summary.setup.options.dataset)
    documents = read_set(path).documents if is_set(path) else []
    texts = {document.doc_id: document.text for document in documents}
    spans = (span for row in run.rows for span in row.evidence)
    return documents if all(texts.get(span.doc_id, "")[span.start : span.end] == span.quote for span in spans) else []
