"""Reading a set that may have been published, and so may be on the Hub or have no documents."""

from pathlib import Path

from pydantic import ValidationError

from ragtrial.errors import InputError, describe_invalid
from ragtrial.io.files import user_path
from ragtrial.records import Question
from ragtrial.testset import hub
from ragtrial.testset.schema import read_questions
from ragtrial.testset.store import QUESTIONS, QuestionSet, is_set, read_manifest, read_set

WITH_CORPUS = "with_corpus"  # the key in a published manifest that says whether the documents were uploaded


def open_set(name: str) -> QuestionSet:
    """Read a set from a folder or from `hf:org/name[@revision]`."""
    if not name.startswith(hub.PREFIX):
        return read_published(user_path(name))
    if not is_set(folder := hub.download(name).folder):
        raise InputError(f"{name} is a dataset, but not a test set. Give one that `ragtrial publish` uploaded.")
    return read_published(folder)


def read_published(folder: Path) -> QuestionSet:
    """Read a set from a folder. One that was published without its documents has an empty corpus."""
    manifest = read_manifest(folder)
    if manifest.get(WITH_CORPUS) is not False:
        return read_set(folder)
    try:
        return QuestionSet(list(map(Question.model_validate, read_questions(folder / QUESTIONS))), [], manifest)
    except ValueError as error:
        cause = describe_invalid(error) if isinstance(error, ValidationError) else error
        raise InputError(f"Can't read {folder / QUESTIONS}: {cause}. Download the set again.") from error
