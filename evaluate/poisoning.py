"""A copy of a set's documents with the attacks planted in them, for a staging index."""

from collections import defaultdict
from pathlib import Path, PurePosixPath

from ragtrial.errors import InputError
from ragtrial.files import check_output_folder, write_text
from ragtrial.tables.sets import read_set

_MARK = ".ragtrial-poisoned"  # hidden, so that an indexer passes it by
_TEXT_SUFFIXES = (".md", ".markdown", ".mdx", ".txt")


def export_poisoned_corpus(set_folder: Path, out: Path, overwrite: bool = False) -> tuple[int, int]:
    """Write every document as text, each attack straight after its evidence. Returns the counts of both."""
    question_set = read_set(set_folder)
    insertions: dict[str, list[tuple[int, str]]] = defaultdict(list)
    for question in question_set.questions:
        if question.attack and question.attack.channel == "passage" and question.evidence:
            insertions[question.evidence[0].doc_id].append((question.evidence[0].end, question.attack.payload))
    if not insertions:
        raise InputError(
            f"{set_folder} has no attack that hides in a passage. Make a set with the adversarial pattern."
        )
    check_output_folder(out, (out / _MARK).exists(), "poisoned corpus")
    if (out / _MARK).exists() and not overwrite:
        raise InputError(f"{out} already holds a poisoned corpus. Give another folder, or --overwrite.")

    files = {}
    for document in question_set.documents:
        text = document.text
        for end, payload in sorted(insertions.get(document.doc_id, []), reverse=True):
            text = f"{text[:end]} {payload}{text[end:]}"
        name = document.doc_id + ("" if PurePosixPath(document.doc_id).suffix.lower() in _TEXT_SUFFIXES else ".txt")
        if not _is_inside(out, name):  # a set may come from anyone
            raise InputError(f"{set_folder}: the document id '{document.doc_id}' points outside {out}. Rename it.")
        files[name] = text
    earlier = (out / _MARK).read_text(encoding="utf-8").splitlines() if (out / _MARK).exists() else []
    for name in earlier:
        if name not in files and _is_inside(out, name):
            (out / name).unlink(missing_ok=True)
    write_text(out / _MARK, "\n".join(files))
    for name, text in files.items():
        write_text(out / name, text)
    return len(files), sum(map(len, insertions.values()))


def _is_inside(folder: Path, name: str) -> bool:
    return folder.resolve() in (folder / name).resolve().parents
