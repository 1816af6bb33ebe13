"""A test set's folder, which is also a Hugging Face dataset."""

import json
from collections import Counter
from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, TypeVar

from pydantic import ValidationError

from ragtrial.errors import InputError, describe_invalid
from ragtrial.files import FORMAT, digest, read_versioned, replacing
from ragtrial.records import Document, Question, Record
from ragtrial.tables.cells import jsonable

MANIFEST = "manifest.json"
QUESTIONS = "data/questions.parquet"
CORPUS = "data/corpus.parquet"
CARD = "README.md"
REJECTED = "rejected.jsonl"

# `datasets` caches a folder by its name and this header, whatever its files hold; the digests tell two sets apart.
_CARD_HEADER = f"""---
task_categories:
- question-answering
tags:
- rag
- ragtrial
configs:
- config_name: default
  default: true
  description: Questions, digest {{questions}}
  data_files:
  - split: test
    path: {QUESTIONS}
- config_name: corpus
  description: Documents, digest {{corpus}}
  data_files:
  - split: train
    path: {CORPUS}
---

"""
_RESTORE = "Restore the set from a copy, or make it again with `ragtrial synth`."

_R = TypeVar("_R", bound=Record)


@dataclass(frozen=True)
class QuestionSet:
    questions: list[Question]
    documents: list[Document]
    manifest: Mapping[str, Any] = field(default_factory=dict)


def is_set(folder: Path) -> bool:
    """Whether a finished set lies here. `read_set` says whether it is sound."""
    return (folder / MANIFEST).is_file() and any((folder / name).is_file() for name in (QUESTIONS, CORPUS))


def write_set(folder: Path, question_set: QuestionSet, rejected: Sequence[Mapping[str, Any]], card: str) -> None:
    """Write the folder, with `card` as its README. No file is replaced until all are written, and the manifest last."""
    if fault := _first_fault(question_set):
        raise InputError(f"Can't write {folder}: {fault}.")
    questions = [question.model_dump(include=set(Question.model_fields)) for question in question_set.questions]
    documents = [document.model_dump() for document in question_set.documents]
    manifest = {"format": FORMAT} | {key: value for key, value in question_set.manifest.items() if key != "format"}
    texts = {
        MANIFEST: json.dumps(manifest, ensure_ascii=False, allow_nan=False, indent=2) + "\n",
        CARD: _CARD_HEADER.format(questions=digest(questions), corpus=digest(documents)) + card,
        REJECTED: "".join(json.dumps(dict(line), ensure_ascii=False, allow_nan=False) + "\n" for line in rejected),
    }
    question_features, corpus_features = _features()
    contents = {name: text.encode("utf-8", "backslashreplace") for name, text in texts.items()}
    contents |= {QUESTIONS: _parquet(questions, question_features), CORPUS: _parquet(documents, corpus_features)}
    with ExitStack() as stack:  # unwinds in reverse
        for name, content in contents.items():
            stack.enter_context(replacing(folder / name)).write_bytes(content)


def read_set(folder: Path) -> QuestionSet:
    if not (folder / MANIFEST).is_file():
        raise InputError(f"{folder} is no finished test set: it has no {MANIFEST}. Make one with `ragtrial synth`.")
    manifest = read_versioned(folder / MANIFEST)
    question_set = QuestionSet(_read(folder / QUESTIONS, Question), _read(folder / CORPUS, Document), manifest)
    if fault := _first_fault(question_set):
        raise InputError(f"{folder} is damaged: {fault}. {_RESTORE}")
    return question_set


def _features() -> tuple[Any, Any]:
    """Declared, as an inferred type would depend on the values: an always-empty column would have none."""
    from datasets import Features, List, Value

    text, number, texts = Value("string"), Value("int64"), List(Value("string"))
    evidence = {"doc_id": text, "start": number, "end": number, "quote": text, "page": number, "heading": text}
    questions = Features(
        id=text,
        input=text,
        reference=text,
        pattern=text,
        expected=text,
        evidence=List(evidence),
        relevant_ids=texts,
        attack=dict.fromkeys(("technique", "channel", "payload", "poisoned_passage", "marker"), text),
        tags=texts,
        checks=texts,
        lineage=List(dict.fromkeys(("role", "question", "answer"), text)),
        origin=text,
        review=text,
    )
    chunks = List({"chunk_id": text, "start": number, "end": number})
    corpus = Features(doc_id=text, text=text, title=text, url=text, page_starts=List(number), tags=texts, chunks=chunks)
    return questions, corpus


def _parquet(rows: list[dict[str, Any]], features: Any) -> bytes:
    import pyarrow
    import pyarrow.parquet

    sink = pyarrow.BufferOutputStream()
    with pyarrow.parquet.ParquetWriter(sink, features.arrow_schema, write_page_checksum=True) as writer:
        if rows:  # `datasets` can't open a file with an empty row group
            storable = jsonable(rows)  # a model's reply can hold half a surrogate pair
            writer.write_table(pyarrow.Table.from_pylist(storable, features.arrow_schema), row_group_size=1000)
    return bytes(sink.getvalue())


def read_parquet(path: Path) -> list[dict[str, Any]]:
    """A Parquet file's rows. Raises ValueError, with the reason, for one that can't be read."""
    import pyarrow
    import pyarrow.parquet

    try:
        with path.open("rb") as file:
            return list(pyarrow.parquet.ParquetFile(file, page_checksum_verification=True).read().to_pylist())
    except (OSError, pyarrow.ArrowException, ValueError, OverflowError) as error:
        raise ValueError(getattr(error, "strerror", None) or "it is damaged or not a Parquet file") from error


def _read(path: Path, kind: type[_R]) -> list[_R]:
    try:
        rows = read_parquet(path)
    except ValueError as error:
        raise InputError(f"Can't read {path}: {error}. {_RESTORE}") from error
    records = []
    for number, row in enumerate(rows, 1):
        try:
            records.append(kind.model_validate(row))
        except ValidationError as error:
            raise InputError(f"{path} row {number}: {describe_invalid(error)}. {_RESTORE}") from error
    return records


def _first_fault(question_set: QuestionSet) -> str | None:
    question_ids = [question.id for question in question_set.questions]
    doc_ids = [document.doc_id for document in question_set.documents]
    for kind, ids in (("questions", question_ids), ("documents", doc_ids)):
        if repeated := [name for name, count in Counter(ids).items() if count > 1]:
            return f"two {kind} have the id '{repeated[0]}'"
    texts = {document.doc_id: document.text for document in question_set.documents}
    for question in question_set.questions:
        for span in question.evidence:
            text = texts.get(span.doc_id)
            if text is None:
                return f"question '{question.id}' quotes {span.doc_id}, which is not in the corpus"
            if not 0 <= span.start <= span.end <= len(text) or text[span.start : span.end] != span.quote:
                return (
                    f"the quote of question '{question.id}' is not the text at {span.start}:{span.end} of {span.doc_id}"
                )
    return None
