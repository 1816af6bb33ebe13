"""Writing, checking and replacing questions, in batches, until each pattern has its share or runs out of attempts."""

from collections import Counter
from collections.abc import Iterator, Sequence
from functools import partial
from itertools import chain
from typing import Any

from ragtrial.io.files import digest
from ragtrial.judges.protocol import Judge
from ragtrial.models.calls import Failure
from ragtrial.models.chat import ChatModel
from ragtrial.records import Evidence, Question, Step

from ..checks import CALL_FAILED, Asked, Candidate, check_by_judge, check_wording
from ..evidence.locate import with_evidence
from ..evidence.pool import Material
from ..patterns.adversarial import unarmed
from ..patterns.declaration import Draft, Pattern, Seed
from .quota import Quota
from .writer import Turn, write_drafts, writes_whole

# What counts against trying a fact, in units of ten places in its pattern's order.
_TRIED, _USED, _UNREADABLE, _SAME_DOCUMENT = 2, 6, 4, 0.2
_BUILT_ON_OTHERS = "multi_hop"  # it may use a fact that a simpler question has used


class Writer:
    def __init__(
        self,
        material: Material,
        shares: Sequence[tuple[Pattern, int]],
        model: ChatModel,
        judge: Judge,
        *,
        existing: Sequence[Question] = (),
    ) -> None:
        """No `existing` question is asked again."""
        self._material, self._model, self._judge = material, model, judge
        self.quotas = [Quota(pattern, wanted, self._seeds(pattern)) for pattern, wanted in shares]
        self.rejected: list[dict[str, Any]] = []
        self._asked = Asked(map(unarmed, existing))
        self._earlier = Counter(question.pattern for question in existing)
        self._wear: Counter[tuple[bool, str]] = Counter()  # by whether for multi_hop, and a span's quote
        self._per_document: Counter[str] = Counter()
        for question in existing:
            self._wear_out(question.evidence, _USED, question.pattern)
            self._per_document.update(question.relevant_ids)

    @property
    def questions(self) -> list[Question]:
        return [question for quota in self.quotas for question in quota.questions]

    def _seeds(self, pattern: Pattern) -> Iterator[Seed]:
        material, guess = self._material, pattern.guess
        can_decline = guess and any(writes_whole(self._model, material, fact) for fact in material.facts)
        guessed = guess(material) if guess and can_decline else ()
        seen = set()
        for seed in chain(
            pattern.plan(material), (each for each in guessed if writes_whole(self._model, material, each.facts[0]))
        ):
            key = (seed.kind, *sorted(fact.text for fact in seed.facts))
            if key not in seen:
                seen.add(key)
                yield seed

    def draft(self) -> list[tuple[Quota, Turn, Candidate]]:
        """The next drafts, before any check but their patterns' own rules."""
        turns = []
        for quota in sorted(self.quotas, key=lambda quota: quota.planned):  # those with least evidence choose first
            for turn in quota.next_turns(partial(self._wear_of, quota.pattern.name)):
                turns.append((quota, turn))
                self._wear_out(turn.seed.evidence, _TRIED, turn.pattern.name)
                self._per_document.update(self._sources(turn))
        drafts = write_drafts([turn for _, turn in turns], self._model, self._material)
        return [(quota, turn, self._candidate(turn, draft)) for (quota, turn), draft in zip(turns, drafts, strict=True)]

    def run_round(self) -> bool:
        """Try once more for every missing question. False when there is nothing left to try."""
        drafted, in_this_round = self.draft(), Asked()
        for _, _, candidate in drafted:
            check_wording(candidate, self._material, generated=True)
            self._asked.check(candidate)
            in_this_round.check(candidate)  # now, as a repeat is not worth a judge's calls
            if candidate.is_open:
                in_this_round.add(candidate.question.input)
        check_by_judge([candidate for _, _, candidate in drafted], self._material, self._judge)
        for quota, turn, candidate in [] if self._material.calls.dry_run else drafted:
            quota.attempts += 1
            if candidate.failures or not quota.missing:
                self._per_document.subtract(self._sources(turn))
            if candidate.failures:
                self._reject(quota, turn, candidate)
            elif quota.missing:
                self._keep(quota, turn, candidate)
        return bool(drafted)

    def _sources(self, turn: Turn) -> set[str]:
        return {fact.doc_id for fact in turn.seed.facts}

    def _wear_of(self, pattern: str, seed: Seed) -> float:
        return max(
            self._wear[pattern == _BUILT_ON_OTHERS, fact.evidence[-1].quote]
            + _SAME_DOCUMENT * self._per_document[fact.doc_id]
            for fact in seed.facts
        )

    def _wear_out(self, evidence: Sequence[Evidence], amount: int, pattern: str | None) -> None:
        self._wear.update({(pattern == _BUILT_ON_OTHERS, span.quote): amount for span in evidence})

    def _candidate(self, turn: Turn, draft: Draft | Failure) -> Candidate:
        pattern, seed, material = turn.pattern, turn.seed, self._material
        written = draft if isinstance(draft, Draft) else Draft("", "", rules=[(CALL_FAILED, False, draft.reason)])
        evidence = [] if pattern.expected == "abstain" else seed.evidence
        question = Question(
            id=f"{pattern.name}-{digest([written.question, [span.doc_id for span in evidence]], 10)}",
            input=written.question,
            reference=written.reference,
            pattern=pattern.name,
            expected=pattern.expected,
            tags=[
                *([seed.kind] if len(pattern.kinds) > 1 else []),
                *(["table"] if evidence and any(fact.cell for fact in seed.facts) else []),
                *(material.lookup.documents[seed.facts[0].doc_id].tags if seed.kind != "off_topic" else []),
            ],
            lineage=[
                Step(role=part.role, question=part.question, answer=part.answer)
                for part in written.parts
                if pattern.name != "factual" and part.question != written.question
            ],
            origin="generated",
            review="unreviewed",
        )
        candidate = Candidate(
            with_evidence(question, evidence, material.lookup),
            pattern,
            material.language(seed.facts[0].doc_id),
            written.parts,
            written.rewording,
            thorough=material.calls.dry_run,
        )
        for rule in written.rules:
            candidate.record(*rule)
        return candidate

    def _keep(self, quota: Quota, turn: Turn, candidate: Candidate) -> None:
        question = candidate.question.model_copy(update={"checks": candidate.passed})
        self._asked.add(question.input)
        self._wear_out(question.evidence, _USED, question.pattern)
        if finish := quota.pattern.finish:
            question = finish(question, self._earlier[question.pattern] + len(quota.questions), self._material)
        quota.keep(turn, question)

    def _reject(self, quota: Quota, turn: Turn, candidate: Candidate) -> None:
        check, reason = next(iter(candidate.failures.items()))
        for pattern in (None, _BUILT_ON_OTHERS):
            self._wear_out(candidate.unreadable, _UNREADABLE, pattern)
        quota.reject(turn, check, again=check != "writable")
        self.rejected.append(
            {
                "pattern": quota.pattern.name,
                "input": candidate.question.input or None,
                "reference": candidate.question.reference or None,
                "check": check,
                "reason": reason,
                "attempt": turn.attempt + 1,
                "evidence": [span.model_dump() for span in turn.seed.evidence],
            }
        )
