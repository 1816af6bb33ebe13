"""Getting every verdict that some rows need, from all their judges at once."""

from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from typing import Any

from ragtrial.config.targets import AllowedWording
from ragtrial.errors import InputError
from ragtrial.io.threads import as_finished
from ragtrial.judges.protocol import Judge
from ragtrial.models.calls import Calls
from ragtrial.models.specs import is_local
from ragtrial.records import Row

from ..metrics import verdicts
from ..metrics.verdicts import Asks, Classification, Detector

Wanted = tuple[Asks, int]  # a question, and the position of the row that it is about
Voter = str | None  # a judge's name, or None for detectors
Task = tuple[Voter, object]  # a voter, and the kind of question that it is asked


def ask_all(
    rows: Sequence[Row],
    restated: Sequence[Row],
    judges: Mapping[str, Judge],
    wanted: Mapping[Voter, Collection[Wanted]],
    wording: AllowedWording,
    calls: Calls,
) -> dict[Voter, dict[Wanted, Any]]:
    """Ask each judge or detector its questions, and return a verdict or a Failure for each.

    `restated` holds the same rows with each variant's question replaced by its original's. Grounding, retrieval and
    grading use those. Other checks may depend on the wording, so they use `rows`.
    """
    tasks: dict[Task, list[Wanted]] = defaultdict(list)
    for voter, entries in wanted.items():
        for asks, index in entries:
            tasks[voter, "classify" if isinstance(asks, Classification) else asks].append((asks, index))

    # Group the tasks into queues, each of which runs in one thread. A judge's two passage orders share a queue, so that
    # identical calls are paid for once. All of a local judge's tasks share one, as they would only compete for the
    # processor.
    queues: dict[object, list[Task]] = defaultdict(list)
    for voter, kind in tasks:
        queues[voter and (judges[voter].fingerprint, None if is_local(voter.split()[0]) else kind)].append(
            (voter, kind)
        )

    def work(queue: Sequence[Task]) -> dict[Task, Sequence[Any]]:
        shown = {task: restated if task[1] in ("grounding", "retrieval", "grade") else rows for task in queue}
        return {task: _ask(shown[task], judges.get(task[0] or ""), tasks[task], wording, calls) for task in queue}

    answers: dict[Voter, dict[Wanted, Any]] = defaultdict(dict)
    for _, finished in as_finished(work, list(queues.values()), len(queues)):
        for task, results in finished.items():
            answers[task[0]].update(zip(tasks[task], results, strict=True))
    return answers


def _ask(
    rows: Sequence[Row], judge: Judge | None, entries: Sequence[Wanted], wording: AllowedWording, calls: Calls
) -> Sequence[Any]:
    """Ask one judge or detector questions that are all of the same kind."""
    kind, about = entries[0][0], [rows[index] for _, index in entries]
    if isinstance(kind, Detector):
        return kind.run(about, calls)
    if judge is None:
        raise InputError("No judge is named. Give --judge.")
    if kind == "grounding":
        return verdicts.ground(about, judge, wording)
    if kind == "retrieval":
        return verdicts.assess_retrieval(about, judge)
    if kind == "grade":
        return verdicts.grade(about, judge, wording)
    return verdicts.classify([(rows[at], asks) for asks, at in entries if isinstance(asks, Classification)], judge)
