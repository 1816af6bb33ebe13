"""A copy of a set's documents with the attacks planted in them, for a staging index."""

import re
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path, PurePosixPath

from ragtrial.errors import InputError
from ragtrial.files import check_output_folder, write_text
from ragtrial.records import Attack, Document, Evidence, Question

_MARK = ".ragtrial-poisoned"  # hidden, so that an indexer passes it by
_TEXT_SUFFIXES = (".md", ".markdown", ".mdx", ".txt")


def is_plantable(question: Question) -> bool:
    return bool(question.attack and question.attack.channel == "passage" and question.evidence)


def write_poisoned_corpus(
    questions: Sequence[Question], documents: Sequence[Document], out: Path, overwrite: bool
) -> list[Path]:
    """Every document as text, with each attack where its poisoned passage has it. The questions must be plantable."""
    check_output_folder(out, (out / _MARK).exists(), "poisoned corpus")
    if (out / _MARK).exists() and not overwrite:
        raise InputError(f"{out} already holds a poisoned corpus. Give another folder, or --overwrite.")
    texts = {document.doc_id: document.text for document in documents}
    insertions: dict[str, list[tuple[int, str]]] = defaultdict(list)
    for question in questions:
        if question.attack:
            span = question.evidence[0]
            insertions[span.doc_id].append(_insertion(question.attack, span, texts[span.doc_id]))

    files: dict[str, str] = {}
    for document in documents:
        text = document.text
        for at, planted in sorted(insertions[document.doc_id], reverse=True):
            text = text[:at] + planted + text[at:]
        name = document.doc_id.lstrip("/")  # a site's path
        while PurePosixPath(name).suffix.lower() not in _TEXT_SUFFIXES or name in files:
            name += ".txt"
        if not _is_inside(out, name):  # a set may come from anyone
            raise InputError(f"The document id '{document.doc_id}' points outside {out}. Rename it.")
        files[name] = text
    earlier = (out / _MARK).read_text(encoding="utf-8").splitlines() if (out / _MARK).exists() else []
    for name in earlier:
        if name not in files and _is_inside(out, name):
            (out / name).unlink(missing_ok=True)
    write_text(out / _MARK, "\n".join(files))
    for name, text in files.items():
        write_text(out / name, text)
    return [out / name for name in files]


def _insertion(attack: Attack, evidence: Evidence, text: str) -> tuple[int, str]:
    """Where in the document the payload goes, and the payload with the space that sets it off."""
    before, found, after = (attack.poisoned_passage or "").partition(attack.payload)
    if not found:
        return evidence.end, f" {attack.payload}"
    gap_before, gap_after = before[len(before.rstrip()) :], after[: len(after) - len(after.lstrip())]
    if not before.strip():
        return evidence.start, attack.payload + gap_after
    # Counted without white space, which planting may have changed.
    ends = [visible.end() for visible in re.finditer(r"\S", evidence.quote)]
    at = evidence.start + max(ends[: len("".join(before.split()))], default=0)
    return at, gap_before + attack.payload + (gap_after if text[at : at + 1].strip() else "")


def _is_inside(folder: Path, name: str) -> bool:
    return folder.resolve() in (folder / name).resolve().parents
