"""The two steps of a run: asking the system, and scoring. Each checks its input before any paid call."""

from collections import deque
from collections.abc import Collection, Sequence
from datetime import UTC, datetime
from importlib.metadata import version
from pathlib import Path

from ragtrial.config.scoring import EvaluationConfig
from ragtrial.errors import InputError
from ragtrial.models.calls import Calls
from ragtrial.records import Row

from .analysis.changes import common_rows
from .analysis.gates import PRESET, gates_for, named_gates
from .analysis.regression import regression_metrics
from .analysis.resources import RESOURCES
from .finalize import diagnosed, finish
from .inputs import Dataset, read_chunks
from .labels.inheritance import check_calibrations, inherit, replaced_run
from .labels.label_file import LabelFile
from .matching.sources import source_matcher, with_full_text
from .metrics.declaration import Metric
from .privacy import Mask, with_gold_names
from .run.commit import current_commit
from .run.journal import Journal
from .run.resume import as_recorded
from .run.rows import Rows, lazy_map
from .run.schema import Labelling, Setup
from .run.store import Run, read_run
from .scoring.plan import Plan
from .smoke import spread_sample
from .targets.collect import collect, questions_for
from .targets.dry_run import stand_ins, unscored
from .targets.protocol import Target


class Evaluation:
    def __init__(
        self,
        dataset: Dataset,
        options: EvaluationConfig,
        metrics: Sequence[str | Metric],
        labels: LabelFile | None,
        calls: Calls,
    ) -> None:
        self._dataset, self._options, self._labels, self._calls = dataset, options, labels, calls
        resources = RESOURCES.keys() - calls.config.criteria.keys()
        gated = [gate.metric for gate in named_gates(options.gates) if gate.metric not in resources]
        self._plan = Plan(metrics, options, calls, gated=gated, thresholds_gated=PRESET in options.gates)
        self._earlier = read_run(options.against) if options.against else None
        self._chunks = read_chunks(options.chunks) if options.chunks else {}
        self._rows = dataset.rows
        self._limited_from = dataset.stored.summary.setup.limited_from if dataset.stored else None
        if options.limit and options.limit < len(dataset.rows):
            self._limited_from = self._limited_from or len(dataset.rows)
            self._rows = spread_sample(dataset.rows, options.limit)
        if self._earlier and self._earlier.summary.setup.limited_from and not self._limited_from:
            raise InputError(f"{options.against} is a smoke test, made with --limit. Give --against a full run.")
        self._commit = current_commit()  # read now, as the checkout may change during a long run
        self._stored = dataset.stored  # the run whose answers are scored again
        self._provided: Collection[str] = ()  # the fields that the system may have filled
        self._target_notes: list[str] = []

    def ask(self, system: Target, journal: Journal | None) -> None:
        """Ask the system every question. Its answers replace any recorded ones."""
        questions = questions_for(self._rows, self._dataset.documents, system, self._options.attack_via)
        self._rows, self._stored = Rows(row for row, _ in questions), None
        from_chunks = ["contexts"] if self._chunks and "retrieved_ids" in system.provides else []
        self._check(self._rows, {*system.provides, *from_chunks})
        if self._calls.dry_run:
            rows = stand_ins(questions, system, list(self._chunks))
        else:
            rows, self._target_notes = collect(questions, system, journal, self._calls)
        self._rows, self._provided = Rows(map(with_gold_names, rows)), system.provides

    def score(self, folder: Path | None, label: str | None) -> Run:
        """Score the rows, summarize them and check the gates. The caller stores the run."""
        rows, notes = self._with_sources()
        # A reply that lacks a field which others have fails that row. If all lack it, the target is misconfigured.
        returned = {
            name
            for name in self._provided
            if any(getattr(row, name) is not None and not (name == "contexts" and row.contexts_given) for row in rows)
        }
        try:
            self._check(rows, returned)
        except InputError as error:
            raise InputError(" ".join([str(error), *self._target_notes])) from None
        if self._labels and not self._calls.dry_run:
            self._labels.check_rows(rows)
            if self._stored:
                self._labels.samples(self._stored.rows)  # finds skipped rows before the judge is paid
        scored = self._calls.with_current_models(lambda: self._scored(rows))
        self._check_gates_and_labels()  # check again: only the replies show which model really judged
        return finish(scored, self._setup(scored, notes, folder, label), self._earlier, folder)

    def _scored(self, rows: Sequence[Row]) -> Rows:
        plan = self._plan
        self._calls.settle_batches(lambda: deque(plan.score(rows), maxlen=0))
        if self._calls.dry_run:
            return Rows(unscored(plan.score(rows), plan.described()))
        return Rows(diagnosed(plan.score(rows)))

    def _check(self, rows: Sequence[Row], to_come: Collection[str]) -> None:
        self._plan.fit(rows, to_come)
        metrics = self._plan.described()
        if self._earlier:
            regression_metrics(metrics, self._earlier)
            common_rows([self._earlier.rows.indexed, self._rows.indexed])
        self._check_gates_and_labels()

    def _check_gates_and_labels(self) -> None:
        metrics, usage = self._plan.described(), self._calls.budget.usage
        gates = gates_for(self._options.gates, metrics, self._rows.indexed)
        if self._stored:
            gated = {gate.metric for gate in gates if not gate.slice}
            unlabelled = gated - (self._labels.metrics if self._labels else set())
            check_calibrations(self._stored, metrics, usage, sorted(unlabelled))
        if self._labels:
            self._labels.check_metrics(metrics, usage)

    def _with_sources(self) -> tuple[Sequence[Row], list[str]]:
        mask = Mask()
        self._rows = mask.rows(self._rows)  # before a judge or the cache sees them
        chunks, documents = mask.chunks(self._chunks), mask.documents(self._dataset.documents)
        # Keep the stored matches if there is no corpus to match against now.
        if self._stored and not (chunks or documents):
            return self._rows, self._stored.summary.setup.notes
        rows = lazy_map(lambda row: with_full_text(row, chunks), self._rows) if chunks else self._rows
        match, notes = source_matcher(rows, documents, chunks)
        return lazy_map(match, rows), notes

    def _setup(self, scored: Rows, notes: Sequence[str], folder: Path | None, name: str | None) -> Setup:
        metrics, dataset = self._plan.described(), self._dataset
        labels, dropped = dict[str, Labelling](), dict[str, str]()
        for source in () if self._calls.dry_run else filter(None, (replaced_run(folder), dataset.stored)):
            kept, lost = inherit(source, scored, metrics, self._calls.budget.usage, folder)
            labels, dropped = labels | kept, dropped | lost
        now, first = datetime.now(UTC), self._stored.summary.setup if self._stored else None
        return Setup(
            ragtrial=version("ragtrial"),
            created=now.isoformat(timespec="seconds"),
            name=name or (first.name if first else None),
            commit=first.commit if first else self._commit,
            answered=first.answered or first.created if first else now.isoformat(timespec="microseconds"),
            limited_from=self._limited_from,
            options=as_recorded(self._options, self._stored),
            dataset_version=dataset.version,
            dataset_commit=dataset.commit,
            metrics=metrics,
            left_out=self._plan.left_out,
            notes=[*dataset.notes, *self._target_notes, *notes],
            labels=self._labels.added_to(labels, scored, folder) if self._labels else labels,
            dropped_labels=dropped,
            usage=self._calls.budget.usage,
        )
