"""Turning the rows of a filled-in sheet into changes to the set, without a model."""

import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

from ragtrial.corpus.passages import evidence_at
from ragtrial.io.files import digest
from ragtrial.records import Evidence, Question, Turn
from ragtrial.tables.problems import Faults
from ragtrial.testset.store import REPLACED_CELLS, QuestionSet
from ragtrial.testset.versions import DROPPED
from ragtrial.text.conversation import transcript
from ragtrial.text.words import terms, words

from ..changes.anchors import reanchored
from ..changes.tokens import TokenizedCorpus, token_key
from ..changes.updates import Change, ChangeKind, answer_with_sources
from ..write.writer import UNSAID
from .sheet import OWN, SheetRow, is_own, replaced_cells, tags_in


@dataclass
class Decisions:
    """Collects the changes that a sheet asks for, one row at a time."""

    stored: QuestionSet
    dropped_before: Sequence[Question]
    retired_ids: Collection[str]
    faults: Faults
    revised: dict[str, Question] = field(default_factory=dict)  # by id: edited, confirmed and added questions
    to_check: list[Question] = field(default_factory=list)  # those that a judge must see first
    dropped: list[Question] = field(default_factory=list)
    changes: list[Change] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)

    def __post_init__(self) -> None:
        self._by_id = {question.id: question for question in self.stored.questions}
        self._by_text = {_asked_key(question): question for question in self.stored.originals}
        self._dropped_ids = {question.id for question in self.dropped_before}
        self._dropped_texts = {_asked_key(question) for question in self.dropped_before if not question.is_variant}
        self._added: dict[str, str] = {}  # where each new question is in the sheet, by its text

    def take(self, row: SheetRow) -> None:
        """Record what the row asks for: to drop, confirm, edit or add a question."""
        key = _text_key(row.cells.get("input", ""), row.history)
        if self._has_reused_id(row, key):
            row = replace(row, id="")
        if question := self._by_id.get(row.id):
            self._take_known(row, question)
        elif row.id in self._dropped_ids or key in self._dropped_texts:
            if row.action != "drop":
                self._skip(row, f"it was dropped before. To allow it again, delete its line in {DROPPED}")
        elif row.id and row.stamp and not (row.action == "drop" and key in self._by_text):
            self._skip(row, f"the set has no question '{row.id}'. A refresh may have retired it")
        elif row.is_exported and row.id in self.retired_ids:
            self._skip(row, f"a refresh has retired '{row.id}' since the export was written")
        elif row.is_variant:
            self._skip(row, f"the set no longer has the variant '{row.id}'. `ragtrial vary` writes variants")
        elif not key:
            unknown = f"'id' is '{row.id}', which no question has" if row.id else "'input' is empty"
            self.faults.add(row.place, f"{unknown}. Correct it, or delete the row.")
        elif key in self._added:
            self._skip(row, f"it repeats {self._added[key]}")
        elif duplicate := self._by_text.get(key):
            self._take_duplicate(row, duplicate)
        elif row.action != "drop":
            self._add(row, row.id or f"added-{digest(key, 10)}")

    def _has_reused_id(self, row: SheetRow, key: str) -> bool:
        """Whether a new question has the id of one added earlier, as when two ticket lists both count from 1."""
        taken = self._by_id.get(row.id)
        is_ours = row.stamp or row.is_exported or row.action or row.id.startswith("added-")
        return bool(taken and key and taken.origin == "added" and not is_ours and key != _asked_key(taken))

    def settle(self, question: Question, doubt: str) -> None:
        """Record a question from `to_check` after it was judged. A `doubt` marks it as needing review."""
        question = question.model_copy(update={"review": "needs_review" if doubt else "reviewed"})
        if question != self._by_id.get(question.id):
            self.revised[question.id] = question
            outcome: ChangeKind = "edited" if question.id in self._by_id else "added"
            self.changes.append(Change.of(question, outcome, answer_with_sources(question)))
            self.changes += [Change.of(question, "needs_review", doubt)] if doubt else []

    @property
    def questions(self) -> list[Question]:
        """The set's questions with the changes applied."""
        gone = {question.id for question in self.dropped}
        return [question for question in (self._by_id | self.revised).values() if question.id not in gone]

    @property
    def manifest(self) -> dict[str, Any]:
        """The set's manifest, with a record of the cells that these edits replace."""
        replaced = dict(self.stored.manifest.get(REPLACED_CELLS, {}))
        for name, question in self.revised.items():
            if name in self._by_id and (cells := replaced_cells(self._by_id[name], question)):
                replaced[name] = sorted({*replaced.get(name, ()), *cells})
        return {**self.stored.manifest, **({REPLACED_CELLS: replaced} if replaced else {})}

    def _take_known(self, row: SheetRow, question: Question) -> None:
        edits, replaced = row.edits_to(question), self.stored.manifest.get(REPLACED_CELLS, {})
        earlier = {*replaced.get(question.id, ()), *replaced.get(question.variant_of, ())}
        if row.action == "drop":
            self._drop(question)
        elif edits and row.may_undo(question, earlier):
            self._skip(row, "someone has edited the question, perhaps since the export. Change it in a review sheet")
        elif row.predates(question):
            if not row.is_untouched(question) and edits.keys() - {"evidence"}:
                self.faults.add(
                    row.place,
                    "has a question that has changed in the set since the sheet was written. "
                    "Write a new sheet, or clear its 'stamp' to put this row in its place.",
                )
            elif (edits and not row.is_untouched(question)) or (row.action and question.review != "reviewed"):
                self._skip(row, "the question has changed since the sheet was written. Write a new sheet")
        elif question.is_variant and (inherited := [name for name in edits if name != "input"]):
            self.faults.add(
                row.place,
                f"is a variant, which takes its '{inherited[0]}' from {question.variant_of}. Change it there.",
            )
        elif edits:
            self._edit(row, question, edits)
        elif row.action and question.expected != "abstain" and not question.reference:
            self.faults.add(row.place, "has no 'reference' to keep. Give it one, or set 'expected' to abstain.")
        elif row.action and question.review != "reviewed":
            self.revised[question.id] = question.model_copy(update={"review": "reviewed"})
            self.changes.append(Change.of(question, "confirmed"))

    def _take_duplicate(self, row: SheetRow, duplicate: Question) -> None:
        """Handle a row whose question is in the set under another id, as when a sheet is applied twice."""
        if row.action == "drop":
            self._drop(duplicate)
        elif duplicate.origin == "added" and duplicate.review == "needs_review":
            self._add(row, duplicate.id)
        else:
            self._skip(row, f"the set has this question, as {duplicate.id}")

    def _drop(self, question: Question) -> None:
        if question not in self.dropped:
            self.dropped.append(question)
            self.changes.append(Change.of(question, "dropped"))

    def _add(self, row: SheetRow, question_id: str) -> None:
        self._added[_text_key(row.cells["input"], row.history)] = row.place
        blank = Question(id=question_id, input="", history=list(row.history), origin="added", review="reviewed")
        if question := self._filled(row, blank, {name: text for name, text in row.cells.items() if text}):
            self.to_check.append(question)

    def _edit(self, row: SheetRow, question: Question, edits: Mapping[str, str]) -> None:
        """Apply a reviewer's correction without judging it. The checks that the old wording passed are cleared."""
        edited = self._filled(row, question, edits)
        if not edited:
            return
        update: dict[str, Any] = {"origin": "added" if question.origin == "added" else "edited"}
        reworded = any(name != "tags" and not is_own(name) for name in edits)
        if reworded:
            update |= {"checks": [], "lineage": [], "alternatives": []}
        if reworded or row.action or question.review != "needs_review":
            update["review"] = "reviewed"
        edited = edited.model_copy(update=update)
        if reworded and edited.expected != "abstain" and not (edited.evidence and edited.reference):
            self.to_check.append(edited)
            return
        self.revised[edited.id] = edited
        self.changes.append(Change.of(edited, "edited", f"changed: {', '.join(edits)}"))
        if reworded and edited.evidence and not _evidence_holds_reference(edited):
            self.warnings.append(
                f"{row.place}: the evidence does not seem to hold the reference. "
                "Paste the right quote into 'evidence', or clear that cell to have it found."
            )

    def _filled(self, row: SheetRow, question: Question, cells: Mapping[str, str]) -> Question | None:
        """Return the question with the cells' values. If a cell is invalid, record the fault and return None."""
        update: dict[str, Any] = {name: cells[name] or None for name in ("input", "reference") if name in cells}
        update["expected"] = cells.get("expected") or question.expected
        update |= {name.removeprefix(OWN): text or None for name, text in cells.items() if is_own(name)}
        if "tags" in cells:
            update["tags"] = tags_in(cells["tags"], question.tags)
        if update["expected"] != question.expected:
            abstains = update["expected"] == "abstain"
            update["pattern"] = "out_of_domain" if abstains and question.pattern else None
            update["reference"] = update.get("reference") or (UNSAID if abstains else None)
        filled = question.model_copy(update=update)
        quotes = "" if filled.expected == "abstain" else cells.get("evidence")
        evidence = question.evidence if quotes is None else self._located(row, quotes, question)
        if fault := _problem(filled):
            self.faults.add(row.place, fault)
        return None if fault or evidence is None else reanchored(filled, evidence, self._corpus.documents)

    def _located(self, row: SheetRow, quotes: str, question: Question) -> list[Evidence] | None:
        """Find the pasted quotes in the documents. If one is missing, record the fault and return None."""
        evidence = []
        for quote in filter(token_key, re.split(r"\n\s*\n", quotes)):
            key = token_key(quote)
            if own := [span for span in question.evidence if token_key(span.quote) == key]:
                evidence.append(own[0])
                continue
            doc_ids = dict.fromkeys([*(span.doc_id for span in question.evidence), *self._corpus.documents])
            corpus = (self._corpus[doc_id] for doc_id in doc_ids)
            if not (found := next(((each, place) for each in corpus for place in each.find(key)), None)):
                self.faults.add(
                    row.place,
                    f"'evidence' holds text that is in none of the set's documents: “{quote[:80]}”. "
                    "Paste exact quotes, with an empty line between them, or clear the cell to have them found.",
                )
                return None
            evidence.append(evidence_at(found[0].document, *found[0].span(found[1])))
        return evidence

    @cached_property
    def _corpus(self) -> TokenizedCorpus:
        return TokenizedCorpus(self.stored.documents)

    def _skip(self, row: SheetRow, reason: str) -> None:
        self.warnings.append(f"{row.place} is passed over: {reason}.")


def _problem(question: Question) -> str | None:
    attack = question.attack
    if not question.input:
        return "'input' is empty. To remove the question, put drop in 'action'."
    if (question.expected == "resist") != bool(attack):
        return "'expected' is resist on the rows that hold an attack, and only there. Put it back, or use answer."
    if attack and attack.channel == "question" and attack.payload not in question.input:
        return f"'input' must keep the attack that the row tests: “{attack.payload}”"
    return None


def _asked_key(question: Question) -> str:
    return _text_key(question.input, question.history)


def _text_key(text: str, history: Sequence[Turn]) -> str:
    """The same words after another conversation are another question. The key of an empty question is empty."""
    return " ".join(words(text) and words(f"{transcript(history)} {text}"))


def _evidence_holds_reference(question: Question) -> bool:
    """Whether the quotes contain the reference's numbers and some of its words. This is rough, so it only warns."""
    held = set(terms(" ".join(f"{span.heading or ''} {span.quote}" for span in question.evidence)))
    stated = set(terms(question.reference or "")) - set(terms(question.input))
    return not stated or (bool(stated & held) and all(term in held for term in stated if term[0].isdigit()))
