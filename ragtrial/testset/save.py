"""Saving a set as commands do: with a new card, with people's README notes kept, and with no local paths."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from ragtrial.corpus.load import Corpus, Docs, read_corpus
from ragtrial.errors import InputError
from ragtrial.testset.card import card, hub_card_of
from ragtrial.testset.portable_paths import portable_manifest, renamed_drafts, renaming_warnings, without_local_paths
from ragtrial.testset.published import WITH_CORPUS, read_published
from ragtrial.testset.readme import Notes, read_notes, with_notes
from ragtrial.testset.store import CARD, QuestionSet, read_set, write_set
from ragtrial.testset.versions import Revision


def read_documents(docs: Docs, **options: Any) -> Corpus:
    """Call `read_corpus`, then shorten document ids that are local paths, as a stored set has them."""
    corpus = read_corpus(docs, **options)
    cleaned, ids = without_local_paths(QuestionSet([], corpus.documents))
    return replace(corpus, documents=cleaned.documents, warnings=[*corpus.warnings, *renaming_warnings(ids)])


def read_set_for_update(folder: Path) -> QuestionSet:
    """Read a set that is about to be changed. Its document ids match those from `read_documents`."""
    stored = read_set(folder)
    folder_notes(folder)  # fail on an unreadable README now, before any model call
    return without_local_paths(stored)[0]


def folder_notes(folder: Path) -> Notes:
    """Return the notes that people added to the folder's README."""
    try:
        readme = (folder / CARD).read_bytes()
    except (FileNotFoundError, NotADirectoryError):
        return Notes()
    except OSError as error:
        raise InputError(f"Can't read {folder / CARD}: {error.strerror}. Check that you may open it.") from error
    notes = read_notes(readme, lambda: written_card(folder, readme))
    notes.metadata()
    return notes


def written_card(folder: Path, readme: bytes) -> str:
    """Rebuild the card that ragtrial generated for the set in the folder."""
    try:
        stored = read_published(folder)
    except InputError:  # a damaged set may be overwritten; lines that might be notes are then kept
        return card({}, [])
    if WITH_CORPUS in stored.manifest:
        return hub_card_of(stored, readme.decode(errors="replace"))
    history = stored.manifest["history"]  # the card was built before the last history entry was added
    earlier = history[:-1] if history and history[-1].get("by") != "synth" else []
    return card({**stored.manifest, "history": earlier}, stored.questions)


def save_set(
    folder: Path, question_set: QuestionSet, rejected: Sequence[Mapping[str, Any]], revision: Revision | None = None
) -> None:
    """Write the set with a new card. `rejected` holds the lines of rejected.jsonl."""
    notes = folder_notes(folder)
    stored = replace(question_set, manifest=portable_manifest(question_set.manifest, folder))
    if revision:
        revision = replace(revision, summary=portable_manifest(revision.summary, folder))
    body = with_notes(card(stored.manifest, stored.questions), notes)
    write_set(folder, stored, renamed_drafts(rejected), body, revision, notes)
