"""Deciding after an edit which questions are kept, which need review, and which are retired."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field

from ragtrial.records import Evidence, Question

from ..changes.anchors import TrackedEvidence, reanchored, with_alternatives_followed
from ..changes.diff import CorpusDiff
from ..changes.tokens import Sentence
from ..changes.updates import Change
from .new_questions import pattern_mix
from .recheck import Recheck


@dataclass
class Triage:
    kept: list[Question] = field(default_factory=list)
    retired: list[Question] = field(default_factory=list)
    changes: list[Change] = field(default_factory=list)
    # Every failed question with the reason, including those kept for review.
    failed: list[tuple[Question, str]] = field(default_factory=list)
    restored: list[Question] = field(default_factory=list)
    in_place: list[Question] = field(default_factory=list)  # retired because their evidence was rewritten
    edited: list[Evidence] = field(default_factory=list)  # the new text of that evidence
    disputed: list[Evidence | Sentence] = field(default_factory=list)  # must not be evidence for new questions

    @property
    def to_replace(self) -> Counter[str]:
        """How many questions of each pattern the set has lost."""
        return pattern_mix(self.retired) - pattern_mix(self.restored)

    def restore(self, recheck: Recheck) -> None:
        """Put a retired question back. It replaces its copy that awaits review, if there is one."""
        question = recheck.question
        self.changes = [change for change in self.changes if change.id != question.id]
        self.changes.append(Change.of(question, "restored"))
        if recheck.doubt:
            question = question.model_copy(update={"review": "needs_review"})
            self.changes.append(Change.of(question, "needs_review", recheck.doubt))
        self.kept = list(({each.id: each for each in self.kept} | {question.id: question}).values())
        self.restored.append(question)


def triage_questions(all_tracked: Sequence[TrackedEvidence], rechecks: Sequence[Recheck], diff: CorpusDiff) -> Triage:
    """Retire generated questions that failed. Those that a person wrote or edited are marked for review instead."""
    result, by_id = Triage(), {recheck.question.id: recheck for recheck in rechecks}
    for tracked in all_tracked:
        old, recheck = tracked.question, by_id.get(tracked.question.id)
        evidence = list(dict.fromkeys([*(now for _, now in tracked.intact), *tracked.rewritten]))
        question = _retagged(reanchored(with_alternatives_followed(old, diff), evidence, diff.new.documents), old, diff)
        failure = tracked.loss or (recheck and recheck.failure)
        if recheck and (recheck.failure or recheck.doubt) and evidence:
            result.disputed += [*evidence, *recheck.new_matches, *recheck.caveats]
        is_human_made = old.origin in ("edited", "added")
        if failure and not (is_human_made and old.review == "needs_review"):
            result.failed.append((old, failure))
        if failure and not is_human_made:
            result.retired.append(old)
            result.changes.append(Change.of(old, "retired", failure))
            if tracked.rewritten:
                result.in_place.append(old)
                result.edited += evidence
            continue
        if doubt := failure or (recheck and recheck.doubt):
            question = question.model_copy(update={"review": "needs_review"})
            result.changes.append(Change.of(old, "needs_review", doubt))
        elif recheck:
            result.changes.append(Change.of(old, "rechecked"))
        elif question.evidence != old.evidence:
            result.changes.append(Change.of(old, "moved"))
        result.kept.append(question)
    return result


def _retagged(question: Question, old: Question, diff: CorpusDiff) -> Question:
    """Update the tags that the question inherits from its documents."""
    before = {tag for span in old.evidence for tag in diff.old.documents[span.doc_id].tags}
    after = [tag for span in question.evidence for tag in diff.new.documents[span.doc_id].tags]
    own = [tag for tag in question.tags if tag in after or tag not in before]
    tags = list(dict.fromkeys([*own, *(tag for tag in after if tag not in before)]))
    return question.model_copy(update={"tags": tags})
