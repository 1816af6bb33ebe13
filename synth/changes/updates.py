"""The result of a review or a refresh: listing its changes, and saving it as the set's next version."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Literal

from ragtrial.errors import Stopped
from ragtrial.html.markdown import escaped
from ragtrial.models.budget import Usage
from ragtrial.records import Question
from ragtrial.testset.save import read_set_for_update, save_set
from ragtrial.testset.store import QuestionSet, is_set, read_rejected, read_retired
from ragtrial.testset.versions import Retired, Revision
from ragtrial.text.display import counted, printable, shortened

from ..set_views import SetViews
from .diff import DocumentChange
from .variants import follow_originals

ChangeKind = Literal[
    "stale", "to_recheck", "needs_review", "retired", "replacement", "new", "dropped", "edited", "added", "rechecked",
    "confirmed", "moved", "restored", "gap", "varied", "outdated",
]  # fmt: skip
HEADINGS: dict[ChangeKind, str] = {
    "stale": "Evidence changed or went",
    "to_recheck": "To be rechecked, for new text near them or among their best matches",
    "needs_review": "Need review, and are not scored until then",
    "retired": "Retired",
    "restored": "Back from retirement, as their evidence is",
    "replacement": "Written in their place",
    "new": "Written about new text",
    "dropped": "Dropped",
    "edited": "Edited",
    "added": "Added",
    "gap": "Gaps in the documents, added as questions to decline",
    "varied": "Asked in another way",
    "outdated": "Variants removed",
    "rechecked": "Rechecked and kept",
    "confirmed": "Marked as reviewed",
    "moved": "Kept, with their evidence in a new place",
}
_ONLY_COUNTED = ("to_recheck", "confirmed", "moved")
_LONGEST_LINE = 400  # characters


@dataclass(frozen=True)
class Change:
    """What happened to one question, and why."""

    id: str
    input: str
    outcome: ChangeKind
    reason: str = ""

    @classmethod
    def of(cls, question: Question, outcome: ChangeKind, reason: str = "") -> "Change":
        return cls(question.id, question.input, outcome, reason)


@dataclass(frozen=True, repr=False)
class Update(SetViews):
    """What a review or a refresh did, or would do."""

    path: Path
    version: int  # the set's version after the update
    questions: list[Question]
    changes: list[Change] = field(default_factory=list)
    documents: list[DocumentChange] = field(default_factory=list)
    shortfalls: list[str] = field(default_factory=list)  # why some questions could not be written
    warnings: list[str] = field(default_factory=list)
    usage: Usage = field(default_factory=Usage)
    written: bool = False

    @property
    def counts(self) -> dict[str, int]:
        counts = Counter(change.outcome for change in self.changes)
        return {outcome: counts[outcome] for outcome in HEADINGS if counts[outcome]}

    @property
    def stale(self) -> list[str]:
        """The ids of the questions whose evidence changed or was deleted. Only a check or a dry run fills this."""
        return [change.id for change in self.changes if change.outcome == "stale"]

    @property
    def complete(self) -> bool:
        return not self.shortfalls

    def _remarks(self) -> list[str]:
        changes = ", ".join(f"{count} {outcome.replace('_', ' ')}" for outcome, count in self.counts.items())
        return [f"version {self.version}", changes or "no question changed", *self.shortfalls]

    def sections(self) -> list[tuple[str, list[list[str]]]]:
        """Return the changes for display, as (heading, entries). Each entry is a list of lines."""
        documents = [
            [f"{each.was} → {each.doc_id}: {each.change}" if each.was else f"{each.doc_id}: {each.change}"]
            for each in self.documents
        ]
        sections = [(f"Documents changed: {len(documents)}", documents)] if documents else []
        for outcome, heading in HEADINGS.items():
            if changes := [change for change in self.changes if change.outcome == outcome]:
                entries = [[f"{each.id}: {each.input}", *filter(None, [each.reason])] for each in changes]
                sections.append((f"{heading}: {len(changes)}", [] if outcome in _ONLY_COUNTED else entries))
        if self.shortfalls:
            sections.append(("Not written", [[shortfall] for shortfall in self.shortfalls]))
        return [(heading, [[_one_line(line) for line in entry] for entry in entries]) for heading, entries in sections]

    @property
    def markdown(self) -> str:
        title = f"Version {self.version}" if self.written else f"Check of version {self.version}"
        blocks = [f"## {title}: {len(self.questions)} questions"]
        for heading, entries in self.sections():
            lines = ["- " + "\n  - ".join(map(escaped, entry)) for entry in entries]
            blocks += [f"**{heading}**", *filter(None, ["\n".join(lines)])]
        return "\n\n".join(blocks if len(blocks) > 1 else [*blocks, "Nothing changed."]) + "\n"

    def __fspath__(self) -> str:
        return str(self.path)


def answer_with_sources(question: Question) -> str:
    sources = ", ".join(dict.fromkeys(span.doc_id for span in question.evidence))
    return f"{question.reference} ({sources})" if sources else question.reference or ""


def call_failure(what: str, reason: str, option: str) -> Stopped:
    """Build the error for a failed model call. The update stops, because a failure says nothing about the question."""
    return Stopped(
        f"{what}, so the set is left as it was: {reason.rstrip('.')}. "
        f"Finished calls are cached: run the same command to go on, or give another {option}."
    )


def save_update(
    update: Update,
    revised: QuestionSet,
    by: str,
    models: Mapping[str, str],
    *,
    rejected: Sequence[Mapping[str, Any]] = (),
    dropped: Sequence[Question] = (),
    retired: Sequence[Retired] | None = None,
) -> Update:
    """Save `revised` as the next version. `by` names the command and `models` the models used, for the history.

    The stored variants are updated to match their originals, whether or not `revised` lists them.
    """
    if is_set(update.path):
        update, retired = _with_variants(update, revised, dropped, retired)
        revised = replace(revised, questions=update.questions)
    update = replace(update, version=update.version + 1, written=True)
    # Drop `inputs`, or synth could mistake the set for an unfinished one and overwrite it.
    manifest = {key: value for key, value in revised.manifest.items() if key != "inputs"}
    manifest["documents"] = len(revised.documents)
    revised = replace(revised, manifest=manifest)
    doubts = {change.id: change.reason for change in update.changes if change.outcome == "needs_review"}
    revision = Revision(by, {**update.counts, **models}, update.markdown, dropped, doubts, retired)
    save_set(update.path, revised, [*read_rejected(update.path), *rejected], revision)
    return update


def _with_variants(
    update: Update, revised: QuestionSet, dropped: Sequence[Question], retired: Sequence[Retired] | None
) -> tuple[Update, Sequence[Retired] | None]:
    """Return the update with its variants matched to their originals, and the retired questions with their variants."""
    before = read_set_for_update(update.path)
    variants = follow_originals(before, revised, dropped, [] if retired is None else read_retired(update.path))
    changes = [
        *(Change.of(each, "outdated", reason) for each, reason in variants.removed),
        *(Change.of(each, "needs_review", "its original was reworded") for each in variants.doubted),
        *(Change.of(each, "restored") for each in variants.returned),
    ]
    known = {each.id for each in before.originals} | {each.variant_of for each in variants.kept}
    warnings = list(update.warnings)
    if before.variants and (bare := sum(each.id not in known for each in revised.originals)):
        warnings.append(f"No variants yet for {counted(bare, 'new question')}. Run `ragtrial vary` again to add them.")
    gone: dict[str | None, list[Question]] = defaultdict(list)
    for variant, _ in variants.removed:
        gone[variant.variant_of].append(variant)
    retired = retired and [
        each.model_copy(update={"variants": gone[each.question.id] or each.variants}) for each in retired
    ]
    questions = [*revised.originals, *variants.kept]
    return replace(update, questions=questions, changes=[*update.changes, *changes], warnings=warnings), retired


def _one_line(text: str) -> str:
    return printable(shortened(text, _LONGEST_LINE))
