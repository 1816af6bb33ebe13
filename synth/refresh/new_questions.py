"""Writing questions during a refresh: some about new text, and a replacement for each retired question."""

from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from ragtrial.judges.protocol import Judge
from ragtrial.records import Evidence, Question

from ..changes.diff import CorpusDiff
from ..changes.tokens import Sentence, token_key
from ..changes.updates import call_failure
from ..checks import CALL_FAILED
from ..evidence.search import overlaps
from ..patterns import PATTERNS
from ..write.loop import Rounds
from ..write.quota import Quota
from ..write.stats import pattern_counts
from ..write.writer import Writer

_FALLBACK_PATTERN = "factual"  # nearly any text has evidence for it


class SpanSet:
    """Spans of documents, for overlap tests."""

    def __init__(self, spans: Iterable[Evidence | Sentence] = ()) -> None:
        self._spans = defaultdict(list)
        for span in spans:
            self._spans[span.doc_id].append(span)

    def overlaps_with(self, span: Evidence) -> bool:
        return any(overlaps(own, span) for own in self._spans.get(span.doc_id, ()))


def pattern_mix(questions: Iterable[Question]) -> Counter[str]:
    return Counter(question.pattern for question in questions if question.pattern and question.pattern in PATTERNS)


def share_for_new_text(
    diff: CorpusDiff, questions: Sequence[Question], most: int, restored: Collection[str] = ()
) -> Counter[str]:
    """Return how many questions of each pattern to write about new text.

    The set keeps its number of questions per character and its mix of patterns. Documents in `restored` got their
    retired questions back, so their text does not count as new.
    """

    def size(sentences: Iterable[Sentence]) -> int:
        return sum(len(sentence.text) for sentence in sentences)

    growth, has_new_document = 0, False
    for doc_id, sentences in diff.new_sentences.items():
        if doc_id in restored:
            continue
        was = diff.predecessor.get(doc_id)
        growth += max(0, size(sentences) - size(diff.lost_sentences.get(was or "", [])))
        has_new_document |= was is None and 2 * size(sentences) > len(diff.new.documents[doc_id].text)
    mix = pattern_mix(questions)
    before = sum(len(document.text) for document in diff.old.documents.values())
    before += sum(len(diff.new.documents[doc_id].text) for doc_id in restored if doc_id not in diff.predecessor)
    shares: Counter[str] = Counter()
    count = max(round(mix.total() * growth / max(before, 1)), 1 if has_new_document else 0)
    for _ in range(min(most, count)):
        # Each question goes to the pattern that is furthest below its share (the Sainte-Laguë method).
        neediest = max(mix or [_FALLBACK_PATTERN], key=lambda name: mix[name] / (2 * shares[name] + 1))
        shares[neediest] += 1
    return shares


@dataclass
class NewQuestions:
    """Writes new questions for an existing set, and keeps count of the drafts."""

    writer: Writer
    judge: Judge
    existing: list[Question]  # new questions are appended
    dropped: Sequence[Question]
    version: int
    disputed: SpanSet = field(default_factory=SpanSet)  # evidence that other text now contradicts or qualifies
    quotas: list[Quota] = field(default_factory=list)
    rejected: list[Mapping[str, Any]] = field(default_factory=list)
    shortfalls: list[str] = field(default_factory=list)

    def __post_init__(self) -> None:
        self._unwanted = [_keys(question.evidence) for question in self.dropped if question.evidence]

    def write_about(self, shares: Counter[str], text: SpanSet) -> list[Question]:
        """Write questions about `text`. If it is too short for some patterns, factual questions fill the gap."""
        written = self._write(shares, text.overlaps_with)
        if not self.writer.pool.calls.dry_run and (
            _FALLBACK_PATTERN in shares or _FALLBACK_PATTERN in pattern_mix(self.existing)
        ):
            written += self._write(Counter({_FALLBACK_PATTERN: shares.total() - len(written)}), text.overlaps_with)
        return written

    def write_replacements(self, wanted: Counter[str], edited: SpanSet, in_place: Sequence[Question]) -> list[Question]:
        """Write `wanted` questions of each pattern.

        `in_place` are the retired questions whose evidence was edited, not removed. Each gets one try at a
        replacement about the `edited` text, before the rest of the documents is used.
        """
        dry_run = self.writer.pool.calls.dry_run
        written = [] if dry_run else self._write(pattern_mix(in_place) & wanted, edited.overlaps_with, once=True)
        return written + self.write_anywhere(wanted - pattern_mix(written))

    def write_anywhere(self, wanted: Counter[str]) -> list[Question]:
        """Write `wanted` questions of each pattern about any part of the documents, and record any shortfall."""
        earlier, dry_run = len(self.quotas), self.writer.pool.calls.dry_run
        written = self._write(wanted, lambda span: True)
        short = [quota for quota in self.quotas[earlier:] if quota.missing and not dry_run]
        self.shortfalls += [f"{quota.missing} {quota.pattern.name}: {quota.shortfall()}" for quota in short]
        return written

    def _write(self, shares: Counter[str], within: Callable[[Evidence], bool], once: bool = False) -> list[Question]:
        def allowed(evidence: Sequence[Evidence]) -> bool:
            if not any(map(within, evidence)) or any(map(self.disputed.overlaps_with, evidence)):
                return False
            keys = _keys(evidence) if self._unwanted else set()
            return not any(unwanted <= keys for unwanted in self._unwanted)  # a reviewer dropped that question

        wanted = [(PATTERNS[name], count) for name, count in shares.items() if count > 0]
        if not wanted:
            return []
        rounds = Rounds(self.writer, self.judge, wanted, existing=[*self.existing, *self.dropped], allowed=allowed)
        once |= self.writer.pool.calls.dry_run
        while rounds.run_round() and not once:
            pass
        if not once and any(quota.missing and quota.rejections[CALL_FAILED] for quota in rounds.quotas):
            reason = next(line["reason"] for line in rounds.rejected if line["check"] == CALL_FAILED)
            raise call_failure("Calls failed while questions were written", reason, "--model")
        self.quotas += rounds.quotas
        self.rejected += rounds.rejected
        # Add the version to the id. The same wording may now have another answer, and runs are compared by id.
        written = [each.model_copy(update={"id": f"{each.id}-v{self.version}"}) for each in rounds.questions]
        self.existing += written
        return written

    def pattern_totals(self, patterns: Mapping[str, Mapping[str, Any]]) -> dict[str, dict[str, Any]]:
        """Add this refresh's draft counts to the manifest's, so that they still match rejected.jsonl."""
        totals = {name: dict(counts) for name, counts in patterns.items()}
        for quota in self.quotas:
            own = pattern_counts([quota])[quota.pattern.name]
            if before := totals.get(quota.pattern.name):
                summed = {name: before[name] + own[name] for name in ("written", "attempts")}
                rejected = Counter(before["rejected"]) + quota.rejections
                own = before | summed | {"rejected": dict(rejected.most_common())}
            totals[quota.pattern.name] = own
        return totals


def _keys(evidence: Sequence[Evidence]) -> set[str]:
    return {token_key(span.quote) for span in evidence}
