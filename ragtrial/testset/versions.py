"""A set's history: its version number, its change log, and the questions dropped, retired or awaiting review."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from ragtrial.errors import InputError
from ragtrial.io.files import json_line
from ragtrial.io.json_lines import read_jsonl
from ragtrial.records import Question, Record

DROPPED = "dropped.jsonl"
RETIRED = "retired.jsonl"
DOUBTS = "needs_review.jsonl"
CHANGES = "CHANGES.md"


class Retired(Record):
    """A question that a refresh removed, with what a later refresh needs to decide whether to restore it."""

    question: Question
    version: int  # the first version that does not have it
    reason: str
    passages: list[str] = []  # the text around its evidence
    held_against: list[str] = []  # digests of the related sentences that existed while it was valid
    failed_against: list[str] = []  # digests of the new text that a judge retired it for
    variants: list[Question] = []  # its variants, which are restored together with it


@dataclass(frozen=True)
class Revision:
    """The changes that one review or refresh made."""

    by: str
    summary: Mapping[str, int | str]  # for the manifest's history: counts of the changes, and the models used
    markdown: str
    dropped: Sequence[Question] = ()
    doubts: Mapping[str, str] = field(default_factory=dict)  # by id: why a question now needs review
    retired: Sequence[Retired] | None = None  # the full new list; None keeps the stored one


def next_version(stored: Mapping[str, Any], total: int, revision: Revision | None) -> dict[str, Any]:
    """Return the manifest's `version` and `history` for the version after `stored`."""
    version = stored["version"] + 1
    entry = {"version": version, "by": revision.by if revision else "synth", "total": total}
    return {"version": version, "history": [*stored["history"], entry | dict(revision.summary if revision else {})]}


def revised_files(revision: Revision, folder: Path, questions: Sequence[Question]) -> dict[str, str]:
    """Return the new text of each history file that the revision changes, by file name."""
    earlier = _text(folder / CHANGES)
    texts = {CHANGES: f"{revision.markdown}\n{earlier}" if earlier else revision.markdown}
    if revision.dropped:
        dropped = [question.model_dump() for question in revision.dropped]
        texts[DROPPED] = as_jsonl([*read_lines(folder / DROPPED), *dropped])
    if revision.retired is not None and (revision.retired or (folder / RETIRED).exists()):
        texts[RETIRED] = as_jsonl([each.model_dump() for each in revision.retired])
    if doubts := doubts_in(folder) | dict(revision.doubts):
        waiting = [question.id for question in questions if question.review == "needs_review"]
        texts[DOUBTS] = as_jsonl([{"id": name, "reason": doubts[name]} for name in waiting if name in doubts])
    return texts


def doubts_in(folder: Path) -> dict[str, str]:
    return {str(line.get("id")): str(line.get("reason", "")) for line in read_lines(folder / DOUBTS)}


def as_jsonl(lines: Sequence[Mapping[str, Any]]) -> str:
    return "".join(json_line(dict(line)) for line in lines)


def read_lines(path: Path) -> list[dict[str, Any]]:
    """The objects of a JSONL file that a person may have edited; none if it is missing."""
    return read_jsonl(path, missing_ok=True)


def _text(path: Path) -> str:
    try:
        return path.read_text(encoding="utf-8-sig")
    except (FileNotFoundError, NotADirectoryError):
        return ""
    except (OSError, UnicodeError) as error:
        reason = getattr(error, "strerror", "it is not UTF-8")
        raise InputError(f"Can't read {path}: {reason}. Restore the file, or save it as UTF-8.") from error
