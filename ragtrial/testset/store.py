"""Reading and writing the files of a test set's folder, which is also a Hugging Face dataset."""

from collections import Counter
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, TypeVar

from pydantic import ValidationError

from ragtrial.errors import InputError, describe_invalid
from ragtrial.io.atomic_folder import FileGroup
from ragtrial.io.files import FORMAT, digest, json_text, read_versioned
from ragtrial.io.outputs import Output
from ragtrial.records import Document, Question, Record
from ragtrial.testset.page import set_page
from ragtrial.testset.readme import Notes, updated_front_matter
from ragtrial.testset.schema import corpus_parquet, digested, questions_parquet, read_parquet, read_questions
from ragtrial.testset.versions import (
    CHANGES,
    DOUBTS,
    DROPPED,
    RETIRED,
    Retired,
    Revision,
    as_jsonl,
    doubts_in,
    next_version,
    read_lines,
    revised_files,
)

MANIFEST = "manifest.json"
QUESTIONS = "data/questions.parquet"
CORPUS = "data/corpus.parquet"
CARD = "README.md"
REJECTED = "rejected.jsonl"
PAGE = "questions.html"
FROM_LOG = "from_log"  # the tag of a real user's question that was taken from a log
# The manifest's key for how often each such question was asked, in the latest log that had it.
TIMES_ASKED = "times_asked"
# The manifest's key for digests of the cells that reviews have replaced, by question id. They reveal an old export.
REPLACED_CELLS = "replaced_cells"
_FILES = FileGroup((QUESTIONS, CORPUS, CARD, PAGE, REJECTED, DROPPED, RETIRED, DOUBTS, CHANGES, MANIFEST), ".replacing")

# The README's front matter. It holds the data's digests because `datasets` caches a folder by its name and this header,
# and would otherwise return an older version.
_FRONT_MATTER = f"""\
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
"""
_RESTORE = "Restore the set from a copy, or make it again with `ragtrial synth`."

_R = TypeVar("_R", bound=Record)


@dataclass(frozen=True)
class QuestionSet:
    questions: list[Question]
    documents: list[Document]
    manifest: Mapping[str, Any] = field(default_factory=dict)

    @property
    def originals(self) -> list[Question]:
        return [question for question in self.questions if not question.is_variant]

    @property
    def variants(self) -> list[Question]:
        return [question for question in self.questions if question.is_variant]


def is_set(folder: Path) -> bool:
    """Whether the folder contains a test set. This does not check the files; `read_set` does."""
    has_data = any((folder / name).is_file() for name in (QUESTIONS, CORPUS))
    return (has_data and (folder / MANIFEST).is_file()) or _FILES.is_half_moved(folder)


def set_output(folder: Path) -> Output:
    return Output(folder, "a test set", is_set, is_folder=True)


def write_set(
    folder: Path,
    question_set: QuestionSet,
    rejected: Sequence[Mapping[str, Any]],
    card: str,
    revision: Revision | None = None,
    notes: Notes | None = None,
) -> None:
    """Write all of the set's files atomically.

    The README is `card` under the front matter of `notes`. The version number, history and dropped questions continue
    from the set that is replaced.
    """
    if fault := _first_inconsistency(question_set):
        raise InputError(f"Can't write {folder}: {fault}.")
    questions = list(map(digested, question_set.questions))
    documents = [document.model_dump() for document in question_set.documents]
    digests = {"questions": digest(questions), "corpus": digest(documents)}
    contents = {QUESTIONS: questions_parquet(question_set.questions), CORPUS: corpus_parquet(question_set.documents)}
    with _FILES.writing(folder):
        manifest = _next_manifest(folder, question_set, digests, revision)
        texts = {
            MANIFEST: json_text(manifest),
            CARD: f"---\n{updated_front_matter(notes or Notes(), _FRONT_MATTER.format(**digests))}---\n\n{card}",
            PAGE: set_page(question_set.questions, question_set.documents, manifest, rejected),
            REJECTED: as_jsonl(rejected),
        }
        if revision:
            texts |= revised_files(revision, folder, question_set.questions)
        contents |= {name: text.encode("utf-8", "backslashreplace") for name, text in texts.items()}
        _FILES.replace(folder, {name: [data] for name, data in contents.items()})


def read_set(folder: Path) -> QuestionSet:
    def whole() -> QuestionSet:
        manifest = _manifest(folder)
        return QuestionSet(_read(folder / QUESTIONS, Question), _read(folder / CORPUS, Document), manifest)

    question_set = _FILES.read(folder, whole)
    if fault := _first_inconsistency(question_set):
        raise InputError(f"{folder} is damaged: {fault}. {_RESTORE}")
    return question_set


def read_manifest(folder: Path) -> Mapping[str, Any]:
    return _FILES.read(folder, lambda: _manifest(folder))


def read_rejected(folder: Path) -> list[dict[str, Any]]:
    return _FILES.read(folder, lambda: read_lines(folder / REJECTED))


def read_dropped(folder: Path) -> list[Question]:
    """Return the questions that reviews dropped, with the evidence that they had then. Empty if there is no set."""
    return _FILES.read(folder, lambda: _validated(folder / DROPPED, read_lines(folder / DROPPED), Question))


def read_retired(folder: Path) -> list[Retired]:
    return _FILES.read(folder, lambda: _validated(folder / RETIRED, read_lines(folder / RETIRED), Retired))


def read_doubts(folder: Path) -> dict[str, str]:
    """Return why each question needs review, by question id."""
    return _FILES.read(folder, lambda: doubts_in(folder))


def _manifest(folder: Path) -> Mapping[str, Any]:
    if not (folder / MANIFEST).is_file():
        raise InputError(f"{folder} is no finished test set: it has no {MANIFEST}. Make one with `ragtrial synth`.")
    manifest = {"version": 1, "history": []} | dict(read_versioned(folder / MANIFEST))
    if type(manifest["version"]) is not int or not isinstance(manifest["history"], list):
        raise InputError(f"{folder / MANIFEST}: 'version' must be a whole number, and 'history' a list. {_RESTORE}")
    return manifest


def _next_manifest(
    folder: Path, question_set: QuestionSet, digests: Mapping[str, str], revision: Revision | None
) -> dict[str, Any]:
    """Return the manifest to write. The version goes up after a revision, or if the data changed."""
    stored: Mapping[str, Any] = {"version": 0, "history": []}
    with suppress(InputError):  # a damaged set may be overwritten
        stored = _manifest(folder)
    if revision and stored["version"] != question_set.manifest["version"]:
        raise InputError(f"Another command changed {folder} while this one ran, so nothing was written. Run it again.")
    if revision or stored.get("digests") != digests:
        stored = next_version(question_set.manifest if revision else stored, len(question_set.questions), revision)
    own = {"format": FORMAT, "version": stored["version"], "digests": digests}
    return own | dict(question_set.manifest) | own | {"history": stored["history"]}


def _read(path: Path, kind: type[_R]) -> list[_R]:
    try:
        rows = read_questions(path) if kind is Question else read_parquet(path)
    except ValueError as error:
        raise InputError(f"Can't read {path}: {error}. {_RESTORE}") from error
    return _validated(path, rows, kind)


def _validated(path: Path, rows: Sequence[Mapping[str, Any]], kind: type[_R]) -> list[_R]:
    records = []
    for number, row in enumerate(rows, 1):
        try:
            records.append(kind.model_validate(row))
        except ValidationError as error:
            raise InputError(f"{path} row {number}: {describe_invalid(error)}. {_RESTORE}") from error
    return records


def _first_inconsistency(question_set: QuestionSet) -> str | None:
    """Describe the first duplicate id, or quote that does not match its document."""
    question_ids = [question.id for question in question_set.questions]
    doc_ids = [document.doc_id for document in question_set.documents]
    for kind, ids in (("questions", question_ids), ("documents", doc_ids)):
        if repeated := [name for name, count in Counter(ids).items() if count > 1]:
            return f"two {kind} have the id '{repeated[0]}'"
    texts = {document.doc_id: document.text for document in question_set.documents}
    for question in question_set.questions:
        for span in (*question.evidence, *question.alternatives):
            text = texts.get(span.doc_id)
            if text is None:
                return f"question '{question.id}' quotes {span.doc_id}, which is not in the corpus"
            if not 0 <= span.start <= span.end <= len(text) or text[span.start : span.end] != span.quote:
                return (
                    f"the quote of question '{question.id}' is not the text at {span.start}:{span.end} of {span.doc_id}"
                )
    return None
