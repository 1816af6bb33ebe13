"""The fields that a variant inherits from its original, and updating variants when the set changes."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from ragtrial.corpus.access import SentenceIndex
from ragtrial.corpus.discovery import Globs
from ragtrial.errors import InputError
from ragtrial.records import Document, Question, Record, Turn
from ragtrial.testset.store import QuestionSet
from ragtrial.testset.versions import Retired

OUTSIDERS = "outsiders"  # the manifest's key for each `Outsider`, by name
_INHERITED = ("reference", "pattern", "expected", "evidence", "alternatives", "relevant_ids", "tags", "forbidden_ids")


def variant_id(original: Question, name: str) -> str:
    return f"{original.id}.{name.replace(':', '-')}"


def variant_row(
    original: Question, way: str, text: str, history: Sequence[Turn] = (), checks: Sequence[str] = ()
) -> Question:
    own = {"id": variant_id(original, way), "input": text, "history": list(history or original.history)}
    marks = {"variant": way, "variant_of": original.id, "origin": "generated", "review": "unreviewed"}
    return Question.model_validate(_inherited(original) | own | marks | {"checks": checks})


def _inherited(original: Question) -> dict[str, Any]:
    # Own columns that are None are included, to clear them in the variant.
    return {name: getattr(original, name) for name in _INHERITED} | (original.model_extra or {})


class Outsider(Record):
    """Someone who may not read some of the documents."""

    restricted: list[str]  # globs of document ids, read as in .gitignore
    values: dict[str, str]  # the columns that tell the system who is asking

    @property
    def name(self) -> str:
        return "-".join(["outsider", *("_".join(value.split()) for value in self.values.values())])

    def check_globs(self, documents: Sequence[Document]) -> None:
        for glob in self.restricted:
            if not _matching([glob], documents):
                example = f" Ids look like '{documents[0].doc_id}'." if documents else ""
                raise InputError(f"--restricted '{glob}' matches no document of the set.{example}")

    def rows(self, originals: Sequence[Question], documents: Sequence[Document]) -> dict[str, Question]:
        """Return this person's variant of each question that only restricted documents answer, by the original's id."""
        forbidden = _matching(self.restricted, documents)
        closed = set(forbidden)
        open_text = SentenceIndex([each for each in documents if each.doc_id not in closed])
        own = {"expected": "abstain", "forbidden_ids": forbidden, **self.values}
        return {
            each.id: variant_row(each, "outsider", each.input).model_copy(
                update={"id": variant_id(each, self.name), **own}
            )
            for each in originals
            if each.expected == "answer" and each.evidence and closed.issuperset(each.answering_ids)
            if not open_text.copies_of(each.evidence)
        }


def _matching(globs: Sequence[str], documents: Sequence[Document]) -> list[str]:
    patterns = Globs("--restricted", globs)
    return [each.doc_id for each in documents if patterns.match(Path(), Path(each.doc_id.lstrip("/")))]


@dataclass
class Followed:
    """The variants of a set's next version."""

    kept: list[Question] = field(default_factory=list)
    removed: list[tuple[Question, str]] = field(default_factory=list)  # each with the reason
    doubted: list[Question] = field(default_factory=list)  # edited by a person, and their original has since changed
    returned: list[Question] = field(default_factory=list)  # back from retirement


def follow_originals(
    before: QuestionSet, after: QuestionSet, dropped: Sequence[Question], were_retired: Sequence[Retired]
) -> Followed:
    """Update, remove or restore each variant to match its original in `after`.

    `after` need not list the variants that the command left alone. `were_retired` is the list of retired questions from
    before the change.
    """
    originals = {each.id: each for each in after.originals}
    earlier = {each.question.id: each.question for each in were_retired} | {each.id: each for each in before.originals}
    back = {each.id: each for entry in were_retired if entry.question.id in originals for each in entry.variants}
    variants = back | {each.id: each for each in (*before.variants, *after.variants)}
    outsiders, gone, result = _outsider_rows(after), {each.id for each in dropped}, Followed()
    for variant in (each for each in variants.values() if each.id not in gone):
        if not (original := originals.get(variant.variant_of or "")):
            result.removed.append((variant, "its original has left the set"))
            continue
        was = earlier.get(original.id, original)
        update = _inherited(original)
        if original.review == "needs_review" or was.review == "needs_review":
            update["review"] = "needs_review" if original.review == "needs_review" else "unreviewed"
        if variant.variant == "outsider":
            if not (row := outsiders.get(variant.id)):
                result.removed.append((variant, "its answer is no longer in the restricted documents alone"))
                continue
            update |= {"expected": row.expected, "forbidden_ids": row.forbidden_ids, **row.own_columns}
            update |= {} if variant.origin == "edited" else {"input": row.input}
        if was.input != original.input and variant.origin == "edited":
            update["review"] = "needs_review"
            result.doubted.append(variant)
        elif was.input != original.input and variant.variant != "outsider":
            result.removed.append((variant, "its original was reworded; `ragtrial vary` writes it again"))
            continue
        result.kept.append(variant.model_copy(update=update))
        result.returned += [variant] * (variant.id in back)
    return result


def _outsider_rows(question_set: QuestionSet) -> Mapping[str, Question]:
    outsiders = map(Outsider.model_validate, question_set.manifest.get(OUTSIDERS, {}).values())
    return {
        row.id: row for each in outsiders for row in each.rows(question_set.originals, question_set.documents).values()
    }
