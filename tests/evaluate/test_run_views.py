"""Runs and sets as tables, in a notebook and in a failed test."""

from pathlib import Path

import pytest
from openpyxl import load_workbook

import ragtrial
from ragtrial.tables.sheets import read_sheet

MARKUP = "<img src=x onerror=alert(1)>"


def run(out=None, **options):
    asked = {"relevant_ids": ["a"], "retrieved_ids": ["a"], "output": "007", "cost": "free"}
    rows = [
        asked | {"id": "good", "input": "=1+1", "target_usage": {"cost": 0.5}, "extra": 1},
        asked | {"id": "bad", "input": "Where is \x1b[31mit?", "retrieved_ids": ["b"], "extra": {"a": 1}},
        asked | {"id": "skipped", "input": "Who?", "expected": "abstain", "relevant_ids": []},
    ]
    return ragtrial.score(rows, out, **{"metrics": "hit@1"} | options)


def test_a_run_is_a_flat_table_in_which_no_score_is_not_zero():
    frame = run(name="v1").to_pandas().set_index("id")
    assert (frame["hit@1"].mean(), frame["hit@1"].isna().tolist()) == (0.5, [False, False, True])
    assert frame[~frame["hit@1_passed"]].index.tolist() == ["bad"]
    assert frame.loc["skipped", "hit@1_reason"].startswith("not applicable: ")
    assert frame.loc["good", ["cost", "user_cost", "run"]].tolist() == [0.5, "free", "v1"]
    assert "smoke_test" not in frame
    assert run(limit=2).to_dataset()["smoke_test"] == [True, True]
    assert run().to_dataset()["extra"] == ["1", '{"a": 1}', None]


def test_a_set_is_a_flat_table(sample_set):
    stored = ragtrial.read_set(sample_set)
    assert stored.to_pandas().equals(sample_set.to_pandas())
    first, question = stored.to_dataset()[0], stored.questions[0]
    assert (first["input"], first["reference_contexts"]) == (question.input, [each.quote for each in question.evidence])
    assert (len(repr(sample_set)) < 200, "multi_hop" in sample_set._repr_html_()) == (True, True)
    assert len(ragtrial.score(stored, target="baseline", metrics="hit@5", limit=7).to_pandas()["pattern"].unique()) == 7


def test_a_notebook_shows_text_as_text():
    html = run(name=MARKUP, gates="hit@1>0.9")._repr_html_()
    assert ("<img" in html, "&lt;img" in html, "0.50 [" in html, "1 of 1 gate failed" in html) == (False, *[True] * 3)


@pytest.mark.parametrize("kind", ["csv", "xlsx"])
def test_a_run_is_exported_as_a_sheet(cli, kind):
    run("run")
    command = ["export", "run", "--to", kind, "--out", f"run.{kind}"]
    assert [cli(*command).status, cli(*command).status, cli(*command, "--overwrite").status] == [0, 2, 0]
    good = read_sheet(Path(f"run.{kind}"))[0][1]
    assert (good["input"], good["output"], good["hit@1_passed"]) == ("=1+1", "007", "true")
    if kind == "xlsx":
        assert [cell.data_type for cell in load_workbook("run.xlsx").active[2][:3]] == ["s"] * 3
    else:
        assert '"\'=1+1"' in Path("run.csv").read_text("utf-8")


def test_an_export_of_a_run_replaces_no_sheet_with_notes():
    ragtrial.export(run(), "csv", "run.csv")
    Path("run.csv").write_text("id,input,cause,our notes\ngood,q,,check this\n")
    with pytest.raises(ragtrial.InputError, match="another kind of file"):
        ragtrial.export(run(), "csv", "run.csv", overwrite=True)
    with pytest.raises(ragtrial.InputError, match="csv or xlsx"):
        ragtrial.export(run(), "ragas", "run.jsonl")


def test_a_failed_gate_shows_its_worst_questions():
    run("earlier", gates="hit@1>0.1").assert_passed()
    failed = run(gates=["hit@1>0.9", "hit@1>0.1"])
    with pytest.raises(AssertionError) as raised:
        failed.assert_passed()
    message = str(raised.value)
    assert "hit@1>0.9: the mean is 0.500" in message
    assert "bad: Where is \\x1b[31mit?\n    answer: 007\n    retrieved: b\n    relevant: a" in message
    assert ("=1+1" in message, "hit@1>0.1" in message, "Where is" in repr(failed)) == (False, False, True)
