"""Resolving an evaluation's options, and loading its rows and chunks."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from os import PathLike, fspath
from typing import Any, cast

from ragtrial.config import Config
from ragtrial.config.scoring import EvaluationConfig
from ragtrial.config.section import checked, listed
from ragtrial.errors import InputError, suggest
from ragtrial.io.files import user_path
from ragtrial.records import Document
from ragtrial.tables.column_map import as_flags
from ragtrial.tables.load import Importable, import_rows
from ragtrial.tables.sources import read_records
from ragtrial.testset.store import CORPUS, read_set
from ragtrial.traces.rows import is_trace_file, read_traces

from .matching.sources import Chunk
from .privacy import Mask
from .run.origins import possible_origins
from .run.rows import Rows
from .run.store import JOURNAL, Run, is_run, read_run
from .targets.returned import source_of

Data = Importable | Run


@dataclass(frozen=True)
class Dataset:
    rows: Rows
    documents: list[Document] = field(default_factory=list)
    stored: Run | None = None  # the earlier run, if the rows come from one
    notes: list[str] = field(default_factory=list)
    version: int | None = None  # of the test set
    commit: str | None = None  # on the Hub


def resolve_options(data: Data, config: Config, given: Mapping[str, Any]) -> tuple[EvaluationConfig, Dataset]:
    """Merge the options and load the data. Arguments come first, then the named evaluation, then its target or run."""
    name = (
        fspath(data)
        if isinstance(data, str | PathLike)
        else str(data.path or "run")
        if isinstance(data, Run)
        else "rows"
    )
    named = config.evaluations.get(name) if isinstance(data, str) else None
    values: dict[str, Any] = named.model_dump(exclude_unset=True) if named else {"dataset": name}
    thresholds = {**values.get("thresholds", {}), **(given.get("thresholds") or {})}
    values |= {key: value for key, value in given.items() if value is not None} | {"thresholds": thresholds}
    values["map"] = as_flags(values.get("map"))
    if named and not (named.dataset.startswith("hf:") or user_path(named.dataset).exists()):
        raise InputError(f"There is no '{named.dataset}'. Check `dataset` under [evaluations.{name}] in ragtrial.toml.")
    dataset = _load(named.dataset if named else data, values["map"], config, bool(values.get("target")))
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


def read_chunks(path: str) -> dict[str, Chunk]:
    """The user's own chunks by id, from the --chunks file."""
    chunks = {}
    for place, record in read_records(path):
        name = next((record[key] for key in ("id", "chunk_id", "_id") if record.get(key) is not None), None)
        text = next((record[key] for key in ("text", "page_content", "content") if key in record), None)
        if name is None or not isinstance(text, str):
            raise InputError(f"{place} needs 'id' and 'text'. Add 'source', a path or URL, to rank by document.")
        if str(name) in chunks:
            raise InputError(f"{place}: the id '{name}' is used twice. Give each chunk its own.")
        source = source_of(record)
        chunks[str(name)] = Chunk(text, source and str(source))
    return chunks


def _load(data: Data, mapping: list[str], config: Config, asked: bool) -> Dataset:
    """Load rows from a run, a trace file, a set or a table. `asked` is true if a target will answer them."""
    if isinstance(data, str | PathLike):
        path = user_path(fspath(data))
        if is_run(path) or (path / JOURNAL).is_file():
            data = read_run(path)
        elif is_trace_file(path):
            if mapping:
                raise InputError(f"{path} holds traces, whose attributes have fixed names. Leave out --map.")
            traced, notes = read_traces(path)
            return Dataset(Rows(traced), notes=notes)
        elif not path.exists() and config.evaluations and not path.suffix and not str(data).startswith("hf:"):
            raise InputError(f"'{data}' is no file, folder or evaluation. {suggest(str(data), config.evaluations)}")
    if isinstance(data, Run):
        if mapping:
            raise InputError("A run's columns have our names already. Leave out --map.")
        setup, rows = data.summary.setup, data.rows if isinstance(data.rows, Rows) else Rows(data.rows)
        return Dataset(rows, _corpus_of(data), data, [], setup.dataset_version, setup.dataset_commit)
    table = import_rows(data, mapping, into=Rows)
    if asked:
        table.check_as_questions()
    return Dataset(cast(Rows, table.rows), table.documents, None, table.notes, table.version, table.commit)


def _corpus_of(run: Run) -> list[Document]:
    """The documents of the run's test set, if it can be found and still contains the run's evidence."""
    corpora = (read_set(path).documents for path in possible_origins(run) if (path / CORPUS).is_file())
    return next((documents for documents in corpora if _holds_evidence(documents, run)), [])


def _holds_evidence(documents: list[Document], run: Run) -> bool:
    mask = Mask().text
    texts = {name: document.text for document in documents for name in (document.doc_id, mask(document.doc_id))}
    quotes = (
        (span.quote, texts.get(span.doc_id, "")[span.start : span.end]) for row in run.rows for span in row.evidence
    )
    return all(stored in (current, mask(current)) for stored, current in quotes)
