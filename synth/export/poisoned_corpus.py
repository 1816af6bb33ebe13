"""Exporting the documents with the set's prompt injections inserted, to load into a staging index."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Sequence
from itertools import chain, count
from pathlib import Path, PurePosixPath

from pathvalidate import sanitize_filename

from ragtrial.errors import InputError
from ragtrial.io.files import write_text, writing
from ragtrial.io.outputs import Output, check_outputs
from ragtrial.records import Attack, Document, Evidence, Question

_MARKER_FILE = ".ragtrial-poisoned"  # lists the files written; hidden, so that indexers skip it
_TEXT_SUFFIXES = (".md", ".markdown", ".mdx", ".txt")
_LONGEST_NAME = 240  # bytes, which leaves room for a number and a suffix


def is_plantable(question: Question) -> bool:
    return bool(question.attack and question.attack.channel == "passage" and question.evidence)


def write_poisoned_corpus(
    questions: Sequence[Question], documents: Sequence[Document], out: Path, overwrite: bool
) -> list[Path]:
    """Write every document as text, with the attacks inserted. Every question must pass `is_plantable`."""
    check_outputs(Output(out, "a poisoned corpus", lambda _: (out / _MARKER_FILE).exists(), is_folder=True))
    if (out / _MARKER_FILE).exists() and not overwrite:
        raise InputError(f"{out} already holds a poisoned corpus. Give another folder, or --overwrite.")
    texts = {document.doc_id: document.text for document in documents}
    insertions: dict[str, list[tuple[int, str]]] = defaultdict(list)
    for question in questions:
        if question.attack:
            span = question.evidence[0]
            insertions[span.doc_id].append(_insertion(question.attack, span, texts[span.doc_id]))

    files: dict[str, str] = {}
    for doc_id, name in _file_names(documents).items():
        text = texts[doc_id]
        for at, planted in sorted(insertions[doc_id], reverse=True):
            text = text[:at] + planted + text[at:]
        if not _is_inside(out, name):  # a set may come from anyone, and the folder may hold a link
            raise InputError(f"The document id '{doc_id}' points outside {out}. Rename it.")
        files[name] = text
    earlier = (out / _MARKER_FILE).read_text(encoding="utf-8").splitlines() if (out / _MARKER_FILE).exists() else []
    check_outputs(*(Output(out / name, "a poisoned document", lambda _: False) for name in files.keys() - earlier))
    for name in earlier:
        if name not in files and _is_inside(out, name):
            with writing(out / name):
                (out / name).unlink(missing_ok=True)
    write_text(out / _MARKER_FILE, "\n".join(files))
    for name, text in files.items():
        write_text(out / name, text)
    return [out / name for name in files]


def changed_file_names(documents: Sequence[Document]) -> dict[str, str]:
    """Return the file names that differ from their document's id by more than a suffix, by id."""
    return {doc_id: name for doc_id, name in _file_names(documents).items() if not name.startswith(doc_id.lstrip("/"))}


def _file_names(documents: Sequence[Document]) -> dict[str, str]:
    """Choose a file name for each document id. Names are valid on Windows, and unique even when case is ignored."""
    paths = {
        each.doc_id: [_portable(part) for part in each.doc_id.split("/") if part not in ("", ".")] or ["index"]
        for each in documents
    }
    taken = {_folded("/".join(parts[:end])) for parts in paths.values() for end in range(1, len(parts))}
    names = {}
    for doc_id, parts in paths.items():
        path = PurePosixPath(*parts)
        if path.suffix.lower() not in _TEXT_SUFFIXES:
            path = PurePosixPath(f"{path}.txt")
        options = chain([path], (path.with_stem(f"{path.stem}~{number}") for number in count(2)))
        names[doc_id] = next(str(each) for each in options if _folded(str(each)) not in taken)
        taken.add(_folded(names[doc_id]))
    return names


def _portable(name: str) -> str:
    return name if name == ".." else sanitize_filename(name, "_", "universal", _LONGEST_NAME) or "_"


def _folded(name: str) -> str:
    return unicodedata.normalize("NFC", name).casefold()


def _insertion(attack: Attack, evidence: Evidence, text: str) -> tuple[int, str]:
    """Return the offset at which to insert the payload, and the payload with its surrounding white space."""
    before, found, after = (attack.poisoned_passage or "").partition(attack.payload)
    if not found:
        return evidence.end, f" {attack.payload}"
    gap_before, gap_after = before[len(before.rstrip()) :], after[: len(after) - len(after.lstrip())]
    if not before.strip():
        return evidence.start, attack.payload + gap_after
    # Count only visible characters, because the poisoned passage may have different white space.
    ends = [visible.end() for visible in re.finditer(r"\S", evidence.quote)]
    at = evidence.start + max(ends[: len("".join(before.split()))], default=0)
    return at, gap_before + attack.payload + (gap_after if text[at : at + 1].strip() else "")


def _is_inside(folder: Path, name: str) -> bool:
    return folder.resolve() in (folder / name).resolve().parents
