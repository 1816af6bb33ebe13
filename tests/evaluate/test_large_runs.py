"""Rows are streamed, and a run's files change together."""

import json
import shutil
import tracemalloc
from pathlib import Path

import pytest

import ragtrial
from ragtrial.io.batches import BATCH_SIZE


def recorded(count, passage="text"):
    for n in range(count):
        yield {
            "input": f"q{n}",
            "contexts": [f"{n} {passage}"],
            "retrieved_ids": [f"d{n % 7}"],
            "relevant_ids": [f"d{n % 5}"],
            "tags": [f"t{n % 3}"],
        }


def test_the_rows_texts_are_not_held_in_memory(jsonl):
    ragtrial.score(recorded(2), metrics="mrr")  # so that imports are not counted
    path = Path(jsonl("rows.jsonl", recorded(1000, "x" * 100_000)))
    tracemalloc.start()
    try:
        run = ragtrial.score(path, metrics="mrr")
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert peak < path.stat().st_size / 2
    assert (len(run.rows), run.rows[-1].input, [row.input for row in run.rows[3:5]]) == (1000, "q999", ["q3", "q4"])


def test_a_slices_figure_is_that_of_its_rows_alone():
    rows = list(recorded(900))
    whole = ragtrial.score(rows, metrics="hit@1").summary
    for kind, column, value in (("tag", "tags", "t1"), ("document", "relevant_ids", "d2")):
        alone = ragtrial.score([row for row in rows if value in row[column]], metrics="hit@1").metrics["hit@1"]
        sliced = whole.slices[kind][value]["hit@1"]
        assert (sliced.value, sliced.low, sliced.high, sliced.scored, sliced.documents) == pytest.approx(
            (alone.value, alone.low, alone.high, alone.scored, alone.documents)
        )


def test_a_late_row_that_lacks_a_field_is_named():
    rows = [*recorded(3000), {"id": "late", "input": "q", "retrieved_ids": ["d1"], "tags": ["t1"]}]
    with pytest.raises(ragtrial.InputError, match=r"row 3001 \(id late\) lacks 'relevant_ids'"):
        ragtrial.score(rows, metrics="map")


@pytest.mark.parametrize(
    ("line", "fault"),
    [
        ('{"input": "q" "output": "a"}', "line 1501, column 15 is not valid JSON"),
        ('{"input": "q", "retrieval_relevance": "high"}', "line 1501: 'retrieval_relevance' holds"),
    ],
)
def test_a_fault_deep_in_a_large_file_is_named_by_its_line(line, fault):
    lines = list(map(json.dumps, recorded(1600, "x" * 1000)))
    lines[700], lines[1500] = "", line  # a blank line counts too
    Path("rows.jsonl").write_text("\n".join(lines))
    with pytest.raises(ragtrial.InputError, match=f"^rows.jsonl {fault}"):
        ragtrial.score("rows.jsonl", metrics="mrr")


def test_every_row_gets_its_own_scores_across_batches():
    count = 5 * BATCH_SIZE + 1
    rows = [row | ({"error": f"timeout {n}"} if n % 50 == 3 else {}) for n, row in enumerate(recorded(count))]
    scored = ragtrial.score(rows, metrics="hit@1,mrr").rows
    assert [[score.reason or score.value for score in row.scores.values()] for row in scored] == [
        [f"the system failed: timeout {n}" if n % 50 == 3 else n % 7 == n % 5] * 2 for n in range(count)
    ]


def test_a_crash_between_two_renames_leaves_one_whole_run():
    ragtrial.score(recorded(3), "run", metrics="mrr")
    ragtrial.score(recorded(5), "newer", metrics="map")
    shutil.copy("newer/rows.jsonl", "run/rows.jsonl")
    shutil.copy("newer/summary.json", "run/.summary.json.new")
    Path("run/.replacing-run").touch()
    run = ragtrial.read_run("run")
    assert (len(run.rows), list(run.metrics)) == (5, ["map"])
    assert json.loads(Path("run/summary.json").read_text())["rows"] == 5


def test_a_number_too_large_for_a_float_is_kept_as_text():
    Path("rows.jsonl").write_text('{"input": "q", "output": "a", "reference": "a", "own": [{"limit": 9e999}]}\n' * 2)
    assert ragtrial.score("rows.jsonl", metrics="similarity").rows[0].own == [{"limit": "inf"}]


@pytest.mark.parametrize(
    ("late", "holds"),
    [
        ({"input": "q0"}, lambda rows: rows[-1].id == f"{rows[0].id}-2"),
        ({"tags": {"own": "kind"}}, lambda rows: (rows[0].tags, rows[0].user_tags) == ([], ["t0"])),
        ({"team": float("nan")}, lambda rows: rows[-1].team is None),
    ],
)
def test_the_last_row_can_change_how_earlier_rows_are_read(jsonl, late, holds):
    rows = list(recorded(20))
    assert holds(ragtrial.score(jsonl("rows.jsonl", [*rows[:-1], rows[-1] | late]), metrics="mrr").rows)
