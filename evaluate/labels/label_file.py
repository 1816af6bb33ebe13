"""The file given with --labels: a random sample of a run's rows, or a calibration.

The right correction depends on how the rows were chosen, so that must be recorded in a draw or stated by the user.
"""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from pydantic import ValidationError

from ragtrial.errors import InputError, describe_invalid, suggest
from ragtrial.io.files import read_versioned
from ragtrial.models.budget import Usage
from ragtrial.records import Row
from ragtrial.tables.cells import truth_of

from ..metrics.catalog import canonical
from ..run.schema import Labelling, MetricInfo, Sampled, can_pass
from ..run.store import LABELS
from ..stats.correction import Confusion
from .calibration import Calibration
from .draws import answer_hash, random_prefix, read_draw, read_labels

_KINDS = ("random", "calibration")


@dataclass(frozen=True)
class _Label:
    place: str
    id: str
    metric: str
    passed: bool | None  # None is "can't tell"
    answer_hash: str | None


class LabelFile:
    """A file of labels. It is read and checked early, before the system or any judge is called."""

    def __init__(self, path: Path, kind: str | None, runs: Sequence[Path]) -> None:
        """`runs` are the folders in which a draw may be recorded."""
        if kind not in (None, *_KINDS):
            raise InputError(f"--labels-are is '{kind}'. {suggest(kind or '', _KINDS)}")
        self._path, self._kind = path, kind
        self._is_saved_in = [run for run in runs if path.resolve() == (run / LABELS).resolve()]
        self._calibration = _read_calibration(path)
        self._labels = [] if self._calibration else _checked_labels(path)
        self._draw: Mapping[str, str] = {}
        if self._calibration and kind == "random":
            raise InputError(
                f"{path} is a calibration on other rows, not a sample of this run. Leave out --labels-are."
            )
        if not (self._calibration or kind):
            draws = [draw.rows for draw in map(read_draw, runs) if draw]
            self._draw = next((draw for draw in draws if all(label.id in draw for label in self._labels)), {})
            if not self._draw:
                raise self._how_chosen("no draw by `ragtrial label` is recorded for these rows")

    @property
    def metrics(self) -> set[str]:
        return {self._calibration.metric} if self._calibration else {label.metric for label in self._labels}

    def _how_chosen(self, problem: str) -> InputError:
        return InputError(
            f"{self._path}: {problem}, so say how they were chosen. Give --labels-are random for a random sample of "
            "this run, or --labels-are calibration for rows chosen by their true outcome. Rows picked by hand or by "
            "the judge's verdict suit neither."
        )

    def check_metrics(self, metrics: Mapping[str, MetricInfo], usage: Usage) -> None:
        wanted = [(label.place, label.metric) for label in self._labels]
        for place, name in wanted + ([(str(self._path), self._calibration.metric)] if self._calibration else []):
            if name not in metrics:
                raise InputError(f"{place} is about '{name}', which this run does not score. {suggest(name, metrics)}")
            if not can_pass(metrics[name]):
                raise InputError(f"{place}: {name} has no threshold, so no row passes or fails. Give it one.")
        if self._calibration and self._calibration.fingerprint != metrics[self._calibration.metric].fingerprint:
            raise InputError(
                f"{self._path} measured another judge, prompt or threshold ({', '.join(self._calibration.judges)}) "
                f"than this run's {self._calibration.metric} has. Run `ragtrial calibrate` again with this run's."
            )
        if self._calibration and usage.served_otherwise(self._calibration.usage, self._calibration.judges):
            raise InputError(
                f"{self._path} measured {', '.join(self._calibration.usage.served)}, but another model now answers "
                f"to {', '.join(self._calibration.judges)}. Run `ragtrial calibrate` again: the verdicts are cached."
            )

    def check_rows(self, rows: Sequence[Row]) -> None:
        hashes = {row.id: answer_hash(row) for row in rows}
        for label in self._labels:
            if label.id not in hashes:
                raise InputError(
                    f"{label.place}: this run has no row '{label.id}'. For labels on other rows, run "
                    "`ragtrial calibrate FILE --metric NAME --out calibration.json` and give that as --labels."
                )
            if {label.answer_hash, self._draw.get(label.id)} - {None, hashes[label.id]}:
                raise InputError(
                    f"{label.place} judged another answer than row '{label.id}' now has. "
                    "Use it with the run that it was made for, or label this run."
                )

    def added_to(
        self, earlier: Mapping[str, Labelling], rows: Sequence[Row], folder: Path | None
    ) -> dict[str, Labelling]:
        """Return a run's labels with this file's added.

        A calibration replaces an earlier file's calibration and sample. A sample replaces only the sample.
        """
        changes: dict[str, dict[str, object]] = {}
        if self._calibration:
            changes[self._calibration.metric] = {"calibration": self._calibration.confusion, "sample": None}
        for name, (sample, verdicts) in self.samples(rows).items():
            if self._kind == "calibration":
                pairs = (
                    (label, verdicts[row]) for row, label in sample.items() if label is not None and row in verdicts
                )
                changes[name] = {"calibration": Confusion.of(pairs), "sample": None}
            else:
                changes[name] = {
                    "sample": sample,
                    "sample_file": None if folder in self._is_saved_in else self._path.name,
                }
        return {
            **earlier,
            **{name: earlier.get(name, Labelling()).model_copy(update=new) for name, new in changes.items()},
        }

    def samples(self, rows: Sequence[Row]) -> dict[str, tuple[Sampled, dict[str, bool]]]:
        """For each metric, the labels and the judge's verdicts by row id. Raises if drawn rows were passed over."""
        samples: dict[str, Sampled] = defaultdict(dict)
        for label in self._labels:
            samples[label.metric][label.id] = label.passed
        result = {}
        for name, sample in samples.items():
            verdicts = {
                row.id: passed for row in rows if name in row.scores and (passed := row.scores[name].passed) is not None
            }
            order = [row_id for row_id in self._draw if row_id in verdicts]
            places = [place for place, row_id in enumerate(order, 1) if row_id in sample]
            if len(random_prefix(order, sample)) < len(places):
                raise InputError(
                    f"{self._path}: {places[-1] - len(places)} of the first {places[-1]} drawn rows have no {name} "
                    "label, and leaving out the hard ones would bias the figure. Label those too. Or, if chance alone "
                    "left them out, give the file to `ragtrial report` with --labels-are random."
                )
            result[name] = sample, verdicts
        return result


def _read_calibration(path: Path) -> Calibration | None:
    head = b""
    with suppress(OSError), path.open("rb") as file:
        head = file.read(2000)
    if not (head.lstrip().startswith(b"{") and b'"fingerprint"' in head):
        return None
    try:
        return Calibration.model_validate(read_versioned(path))
    except ValidationError as error:
        raise InputError(f"{path}: {describe_invalid(error)}. Make it again with `ragtrial calibrate`.") from error


def _checked_labels(path: Path) -> list[_Label]:
    labels: dict[tuple[str, str], _Label] = {}
    for place, record in read_labels(path):
        columns = {name: value for name, value in record.items() if value not in (None, "")}
        if not {"id", "metric"} <= columns.keys():
            raise InputError(
                f"{place} needs 'id', 'metric' and 'passed'. Fill them in, or remove the row. "
                "A sheet from `ragtrial label --out` goes to `ragtrial label --apply`."
            )
        if "passed" in columns or truth_of(columns.get("unsure")):  # other rows are not labelled yet
            row_id, metric = str(columns["id"]).strip(), canonical(str(columns["metric"]))
            label = _Label(place, row_id, metric, record["passed"], columns.get("answer_hash"))
            if (earlier := labels.setdefault((row_id, metric), label)).passed != label.passed:
                raise InputError(f"{place} contradicts {earlier.place}. Keep one of them.")
    if not labels:
        raise InputError(f"{path} holds no label. Fill in 'passed' with true or false.")
    return list(labels.values())
