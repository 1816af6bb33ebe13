"""Removing secrets and absolute paths from a run, because runs are shared."""

import re
from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace
from typing import Any

from ragtrial.io.files import digest
from ragtrial.io.paths import is_local_path, short_path, short_spec, without_paths
from ragtrial.records import Document, Row
from ragtrial.secrets import Secrets, looks_random, mask_message, mask_urls, own_credentials

from .matching.sources import Chunk
from .run.rows import Rows
from .run.schema import GateResult, Setup, Summary

# Finds a possible failure or absolute path in a row's JSON. Other rows need not be parsed.
_TROUBLE_OR_PATH = re.compile(rb'"(?:failed"|error": ?"|/|[A-Za-z]:[\\/]|\\\\\\\\|file://)')
_CONTENT = {"id", "input", "reference", "output", "contexts", "attack", "lineage"}


class Mask:
    """Masks secrets in rows, documents and chunks in the same way, so that they still match one another."""

    def __init__(self) -> None:
        self._own = Secrets(value for value in own_credentials() if looks_random(value) and re.search(r"\d", value))

    def text(self, text: str) -> str:
        return mask_urls(self._own.mask(text))

    def rows(self, rows: Rows) -> Rows:
        spellings = [spelling.encode(errors="replace") for spelling in self._own.spellings]

        def may_hold_one(line: bytes) -> bool:
            return any(spelling in line for spelling in spellings) or mask_urls(text := line.decode()) != text

        return rows.edited(may_hold_one, lambda row: _with_texts(row, self.text, {"id"}))

    def documents(self, documents: Iterable[Document]) -> list[Document]:
        """Return the documents with secrets masked. Use them only for matching: evidence offsets may no longer fit."""
        return [
            each.model_copy(update=_mapped(each.model_dump(include={"doc_id", "url", "text"}), self.text))
            for each in documents
        ]

    def chunks(self, chunks: Mapping[str, Chunk]) -> dict[str, Chunk]:
        return {
            self.text(name): replace(chunk, text=self.text(chunk.text), source=chunk.source and self.text(chunk.source))
            for name, chunk in chunks.items()
        }


def shareable_rows(scored: Rows) -> Rows:
    """The rows without absolute paths in their sources, and without secrets or paths in their error messages."""
    return scored.edited(_TROUBLE_OR_PATH.search, _shareable_row)


def with_gold_names(row: Row) -> Row:
    """Replace retrieved paths with the placeholders that a stored run uses for the same gold files."""
    if not (row.retrieved_ids and any(name.startswith("…") for name in row.relevant_ids)):
        return row
    names = [known if (known := _placeholder(name)) in row.relevant_ids else name for name in row.retrieved_ids]
    return row.model_copy(update={"retrieved_ids": names})


def shareable_setup(setup: Setup) -> Setup:
    options = setup.options
    paths = {name: short_path(path) for name in ("dataset", "chunks", "against") if (path := getattr(options, name))}
    specs = {name: list(map(short_spec, getattr(options, name))) for name in ("judges", "metrics")}
    return setup.model_copy(
        update={
            "options": options.model_copy(
                update=paths | specs | {"target": options.target and short_spec(options.target)}
            ),
            "metrics": {
                name: metric.model_copy(update={"judges": list(map(short_spec, metric.judges))})
                for name, metric in setup.metrics.items()
            },
            "left_out": {name: shareable_text(why) for name, why in setup.left_out.items()},
            "notes": list(map(shareable_text, setup.notes)),
        }
    )


def shareable_gates(summary: Summary) -> tuple[list[GateResult], list[str]]:
    """A stored run's gates and their notes, which may name the earlier run by its absolute path."""
    against = summary.setup.options.against or ""

    def shortened(text: str) -> str:
        return text.replace(against, short_path(against))

    gates = [GateResult.model_validate(_mapped(gate.model_dump(), shortened)) for gate in summary.gates]
    return gates, list(map(shortened, summary.gate_notes))


def shareable_text(message: str) -> str:
    return without_paths(mask_message(message))


def _shareable_row(row: Row) -> Row:
    by_id = row.matching.documents if row.matching and row.matching.by == "id" else ()
    documents = dict(zip(row.retrieved_ids or (), by_id, strict=False))
    quotes = {span.quote for span in (*row.evidence, *row.alternatives)}
    row = _with_texts(row, lambda text: text if text in quotes else _placeholder(text, documents.get(text)), _CONTENT)
    scores = {
        name: score.model_copy(update={"reason": shareable_text(score.reason or "")})
        if score.status == "failed"
        else score
        for name, score in row.scores.items()
    }
    return row.model_copy(update={"scores": scores, "error": row.error and shareable_text(row.error)})


def _placeholder(name: str, document: str | None = None) -> str:
    """A unique placeholder for an absolute path. It ends in the document's name, so it can be matched again."""
    if not is_local_path(name):
        return name
    ending = document if document and not is_local_path(document) else re.split(r"[/\\]", name)[-1]
    return f"…{digest(name, 8)}/{ending}"


def _with_texts(row: Row, change: Callable[[str], str], kept: set[str]) -> Row:
    fields = row.model_dump()
    if grades := fields["relevance_grades"]:
        fields["relevance_grades"] = {change(name): grade for name, grade in grades.items()}
    return Row.model_validate(
        {name: value if name in kept else _mapped(value, change) for name, value in fields.items()}
    )


def _mapped(value: Any, change: Callable[[str], str]) -> Any:
    if isinstance(value, dict):
        return {key: _mapped(item, change) for key, item in value.items()}
    if isinstance(value, list):
        return [_mapped(item, change) for item in value]
    return change(value) if isinstance(value, str) else value
