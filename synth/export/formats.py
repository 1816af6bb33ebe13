"""Exporting a set, and which questions and file names each format accepts."""

import json
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from os import PathLike, fspath
from pathlib import Path
from typing import Any

from ragtrial.errors import InputError, suggest
from ragtrial.io.files import user_path, write_jsonl, write_text
from ragtrial.io.outputs import Output, check_outputs, first_keys, starts_with
from ragtrial.records import ADDED_FIELDS, Document, Question
from ragtrial.tables.sheets import columns_of, write_sheet
from ragtrial.testset.portable_paths import renaming_warnings, without_local_paths
from ragtrial.testset.published import open_set
from ragtrial.testset.schema import own_column_names

from . import benchmarks, other_tools, poisoned_corpus

_QRELS_SUFFIXES = (".txt", ".qrels", ".trec", ".tsv")
# Recognizes an earlier JSON or YAML export for DeepEval or promptfoo by its first record.
_is_listed_export = starts_with(r'(\[\s*\{\s*|- )"(name|description)": .*"pattern": .*"attack": ')
_is_benchmark = starts_with(
    r'\{"_id": "[^\n]*", "text": "[^\n]*"\}\n'  # BEIR's documents and questions
    r"|query-id\tcorpus-id\tscore\n([^\n]*\t1\n)+[^\n]*\Z"  # BEIR's judgements
    r"|(\S+ 0 \S+ 1\n)+[^\n]*\Z"  # TREC's judgements
    r"|(\S+\t[^\t\n]*\n)+[^\n]*\Z"  # TREC's topics
)
_Rule = tuple[Callable[[Question], bool], str]  # which questions a format takes, and why it leaves out the others
_CURRENT: _Rule = (lambda question: question.review != "needs_review", "they need review")
_RANKED: _Rule = (benchmarks.is_ranked, "retrieval is scored only for answerable questions with a relevant document")
_ALONE: _Rule = (lambda question: not question.history, "they need earlier turns, which a query can't hold")
_OPEN: _Rule = (
    lambda question: not (question.is_variant and question.variant == "outsider"),
    "they are an outsider's, and the tool would reward giving away the reference",
)
_PLANTABLE: _Rule = (poisoned_corpus.is_plantable, "they have no attack that hides in a passage")


@dataclass(frozen=True)
class Format:
    rules: Sequence[_Rule] = ()  # ragtrial's own formats have none, and keep every question and column
    suffixes: Sequence[str] = ()  # for a format that is one file; a name with an unknown suffix is read as the first
    record: Callable[[Question], dict[str, Any]] = Question.model_dump
    needs_documents: bool = False


FORMATS = {
    "jsonl": Format(suffixes=[".jsonl"]),
    "csv": Format(suffixes=[".csv"]),
    "xlsx": Format(suffixes=[".xlsx"]),
    "ragas": Format([_CURRENT, _OPEN], [".jsonl"], other_tools.for_ragas),
    "deepeval": Format([_CURRENT, _OPEN], [".json", ".jsonl"], other_tools.for_deepeval),
    "promptfoo": Format([_CURRENT], [".jsonl", ".json", ".yaml", ".yml"], other_tools.for_promptfoo),
    "beir": Format([_CURRENT, _RANKED, _ALONE], needs_documents=True),
    "trec": Format([_CURRENT, _RANKED, _ALONE]),
    "poisoned-corpus": Format([_CURRENT, _PLANTABLE], needs_documents=True),
}
_KNOWN_SUFFIXES = {".parquet", ".tsv", *(suffix for each in FORMATS.values() for suffix in each.suffixes)}


@dataclass(frozen=True)
class Export:
    path: Path
    files: list[Path]
    questions: int  # how many were written
    notes: list[str]  # what was left out or changed

    def __fspath__(self) -> str:
        return str(self.path)


def export_set(test_set: str | PathLike[str], to: str, out: str | Path, *, overwrite: bool = False) -> Export:
    """Write a set in another format. `ragtrial.export` describes the arguments."""
    to, path, name = to.strip().lower(), user_path(out), fspath(test_set)
    if to not in FORMATS:
        raise InputError(f"There is no format '{to}'. {suggest(to, FORMATS)}")
    found, renamed = without_local_paths(open_set(name))
    questions, notes = found.questions, renaming_warnings(renamed)
    for takes, reason in FORMATS[to].rules:
        kept = list(filter(takes, questions))
        if questions and not kept:
            raise InputError(f"{to} can take none of the questions of {name}: {reason}.")
        if len(kept) < len(questions):
            notes.append(f"Left out {len(questions) - len(kept)} of the questions: {reason}.")
        questions = kept
    if not questions:
        raise InputError(f"{name} holds no question. Make a set with `ragtrial synth`.")
    if FORMATS[to].needs_documents and not found.documents:
        raise InputError(f"{to} needs the documents, and {name} has none. Publish it with --with-corpus.")

    if to == "poisoned-corpus":
        files = poisoned_corpus.write_poisoned_corpus(questions, found.documents, path, overwrite)
    elif FORMATS[to].suffixes:
        files = [_write_table(questions, to, path, overwrite)]
    else:
        files = _write_benchmark(questions, found.documents, to, path, overwrite)
    return Export(path, files, len(questions), notes + _cautions(questions, found.documents, to))


def _write_table(questions: Sequence[Question], to: str, path: Path, overwrite: bool) -> Path:
    suffixes, own_columns = FORMATS[to].suffixes, own_column_names(questions)
    suffix = path.suffix.lower() if path.suffix.lower() in _KNOWN_SUFFIXES else suffixes[0]
    if suffix not in suffixes:
        raise InputError(f"{path} is named as another kind of file. For {to}, end it with {' or '.join(suffixes)}.")
    check_outputs(Output(path, "an export", lambda it: _is_export(it, own_columns)), overwrite=overwrite)
    records = list(map(FORMATS[to].record, questions))
    if suffix in (".csv", ".xlsx"):
        write_sheet(path, [*Question.model_fields, *own_columns], records, suffix=suffix)
    elif to == "jsonl":
        write_jsonl(path, records)
    else:
        write_text(path, _serialised(records, suffix))
    return path


def _serialised(records: Sequence[Mapping[str, Any]], suffix: str) -> str:
    """Serialize as ASCII, because the other tools open files in the system's default encoding."""
    if suffix == ".jsonl":
        return benchmarks.ascii_jsonl(records)
    if suffix == ".json":
        return json.dumps(records, indent=2) + "\n"
    import yaml

    # Quote every value, or text such as 1e5 would be read as a number.
    return str(yaml.safe_dump(records, sort_keys=False, default_style='"'))


def _write_benchmark(
    questions: Sequence[Question], documents: Sequence[Document], to: str, out: Path, overwrite: bool
) -> list[Path]:
    texts = benchmarks.beir_files(questions, documents) if to == "beir" else benchmarks.trec_files(questions)
    if to == "trec" and out.suffix.lower() in _QRELS_SUFFIXES and not out.is_dir():
        files = {out: texts[benchmarks.QRELS]}
    else:
        files = {out / name: text for name, text in texts.items()}
        check_outputs(Output(out, f"a {to} export", lambda _: any(map(Path.exists, files)), is_folder=True))
    check_outputs(*(Output(path, f"a {to} export", _is_benchmark) for path in files), overwrite=overwrite)
    for path, text in files.items():
        write_text(path, text)
    return list(files)


def _is_export(path: Path, own_columns: Sequence[str]) -> bool:
    """Whether the file is an earlier export. One with columns that the set lacks, such as answers, is not."""
    optional = {*ADDED_FIELDS, *own_columns}  # not in every export, or not in release 0.1
    found = [name for name in first_keys(path) or columns_of(path) if name not in optional]
    known = (each.record(Question(id="", input="?")) for each in FORMATS.values())
    return found in [[name for name in names if name not in optional] for names in known] or _is_listed_export(path)


def _cautions(questions: Sequence[Question], documents: Sequence[Document], to: str) -> list[str]:
    """Return notes on what to watch for when using this export."""
    notes = []
    special = sum(question.expected != "answer" for question in questions)
    if to in ("ragas", "deepeval") and special:
        notes.append(
            f"{special} of the questions expect a refusal or carry an attack, which {to} does not know. "
            "Their `expected` is abstain or resist: keep them out of its retrieval and correctness metrics."
        )
    if FORMATS[to].rules and (variants := sum(question.is_variant for question in questions)):
        notes.append(
            f"{variants} of the questions are variants, with ids such as ORIGINAL.typos. "
            "Keep them out of the main figures, or their originals count several times."
        )
    if to == "poisoned-corpus" and (renamed_files := poisoned_corpus.changed_file_names(documents)):
        doc_id, name = next(iter(renamed_files.items()))
        notes.append(f"{len(renamed_files)} ids can't be file names on every system, so '{doc_id}' is in {name}.")
    if to == "beir" and {question.id for question in questions} & {document.doc_id for document in documents}:
        notes.append("A question has the id of a document. Give BEIR's evaluator ignore_identical_ids=False.")
    ids = (name for question in questions for name in (question.id, *question.answering_ids))
    if to == "trec" and (spaced := next((name for name in ids if benchmarks.trec_id(name) != name), None)):
        notes.append(
            f"Ids can't hold white space, so '{spaced}' is {benchmarks.trec_id(spaced)}. Spell your run alike."
        )
    return notes
