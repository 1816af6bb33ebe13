"""Labels, corrections and calibration, with a judge whose errors are known by construction."""

import json
import runpy
from pathlib import Path

import pytest
from labelled_runs import JUDGE, RIGHT, example

import ragtrial

pytestmark = pytest.mark.usefixtures("server")

ROWS = [row | {"passed": row["output"] == RIGHT} for row in map(example, range(400))]
DRAW = ("label", "run", "--out", "sheet.csv", "--overwrite")
TRUTH = {row["id"]: row["passed"] for row in ROWS}


@pytest.fixture
def run():
    return ragtrial.score(ROWS, "run", metrics="correctness", judge=JUDGE, gates="correctness>=0.82")


def labels(ids, **extra):
    return [{"id": name, "metric": "correctness", "passed": TRUTH[name], **extra} for name in ids]


def drawn():
    return list(json.loads(Path("run/draw.json").read_text())["rows"])


def test_a_recorded_draw_corrects_the_rate_and_the_gate_reads_it(run, cli, jsonl):
    assert (run.metrics["correctness"].value, run.passed) == (0.85, True)
    assert cli(*DRAW, "--seed", 1).status == 0
    assert len(drawn()) == 100
    outcome = cli("report", "run", "--labels", jsonl("labels.jsonl", labels(drawn())))
    rate = ragtrial.read_run("run").metrics["correctness"].pass_rate
    assert rate.corrected.low < 0.7 < rate.corrected.high < rate.value == 0.85
    assert (rate.judge.method, rate.judge.labels, rate.judge.sensitivity.value) == ("prediction-powered", 100, 1)
    assert (outcome.status, rate.judge.good_enough) == (1, "no")
    assert "the judge alone said 0.85" in outcome.text
    assert "the corrected rate is" in outcome.text
    assert cli("report", "run").text == outcome.text
    assert ragtrial.score("run", metrics="correctness", judge=JUDGE).metrics["correctness"].pass_rate == rate
    assert (
        ragtrial.score("run", metrics="correctness", judge=JUDGE, labels="labels.jsonl")
        .metrics["correctness"]
        .pass_rate
        == rate
    )


def test_drawing_more_keeps_the_earlier_rows(run, cli):
    cli(*DRAW, "--count", 10)
    few = drawn()
    cli(*DRAW, "--count", 30)
    assert drawn()[:10] == few
    cli(*DRAW, "--count", 5)
    assert len(drawn()) == 30


def test_how_labels_were_chosen_is_never_assumed(run, cli, jsonl):
    own = jsonl("own.jsonl", labels(list(TRUTH)[:100]))
    assert "--labels-are" in cli("report", "run", "--labels", own).text
    cli(*DRAW, "--seed", 1)
    assert cli("report", "run", "--labels", own).status == 2
    assert (
        "have no correctness label"
        in cli("report", "run", "--labels", jsonl("picked.jsonl", labels(drawn()[::3]))).text
    )
    assert "40 labels" in cli("report", "run", "--labels", jsonl("first.jsonl", labels(drawn()[:40]))).text
    assert "(prediction-powered)" in cli("report", "run", "--labels", own, "--labels-are", "random").text
    assert "(rogan-gladen)" in cli("report", "run", "--labels", own, "--labels-are", "calibration").text


def test_labels_are_tied_to_their_answers(run, cli, jsonl):
    cli(*DRAW)
    file = jsonl("labels.jsonl", labels(drawn()))
    changed = [row | {"output": "It is 7 euros."} for row in ROWS]
    with pytest.raises(ragtrial.InputError, match="line 1 judged another answer"):
        ragtrial.score(changed, "run", metrics="correctness", judge=JUDGE, labels=file, overwrite=True)
    stale = jsonl("stale.jsonl", labels(["r1"], answer_hash="0" * 16))
    assert "judged another answer" in cli("report", "run", "--labels", stale, "--labels-are", "random").text


@pytest.mark.parametrize("kind", ["random", "calibration"])
def test_a_judge_no_better_than_chance_corrects_nothing_and_passes_no_gate(run, cli, jsonl, kind):
    coin = [label | {"passed": index // 20 % 2 == 0} for index, label in enumerate(labels(list(TRUTH)[:200]))]
    outcome = cli("report", "run", "--labels", jsonl("coin.jsonl", coin), "--labels-are", kind)
    assert ragtrial.read_run("run").metrics["correctness"].pass_rate.corrected is None
    assert (outcome.status, "better than chance" in outcome.text) == (1, True)


def test_calibration_measures_the_judge_and_is_tied_to_it(cli, jsonl):
    data = jsonl("labelled.jsonl", ROWS[:200])
    outcome = cli("calibrate", data, "--metric", "correctness", "--judge", JUDGE, "--out", "judge.json")
    result = json.loads(Path("judge.json").read_text())
    figures = [result[name]["value"] for name in ("sensitivity", "specificity", "balanced_accuracy", "f1")]
    assert figures == pytest.approx([1, 0.5, 0.75, 2 / 3])
    assert {mistake["output"] for mistake in result["mistakes"]} == {"It is not 5 euros."}
    assert (outcome.status, "30 rows were judged wrongly" in outcome.text) == (0, True)

    rate = (
        ragtrial.score(ROWS, metrics="correctness", judge=JUDGE, labels="judge.json").metrics["correctness"].pass_rate
    )
    assert (rate.corrected.value, rate.judge.method) == (pytest.approx(0.7), "rogan-gladen")
    with pytest.raises(ragtrial.InputError, match="another judge"):
        ragtrial.score(ROWS, metrics="correctness", judge="openai:other", labels="judge.json")


@pytest.mark.parametrize(("count", "status"), [(3, 1), (39, 1), (40, 0)])
def test_too_few_labels_leave_a_failed_gate_failed(cli, jsonl, count, status):
    assert not ragtrial.score(ROWS, "run", metrics="correctness", judge=JUDGE, gates="correctness>=0.9").passed
    generous = jsonl("generous.jsonl", labels(list(TRUTH)[:count], passed=True))
    outcome = cli("report", "run", "--labels", generous, "--labels-are", "random")
    assert (outcome.status, "it takes 40 labels" in outcome.text) == (status, status == 1)


@pytest.mark.parametrize(("count", "status"), [(3, 0), (10, 1)])
def test_few_labels_fail_a_passed_gate_only_by_showing_the_judge_to_be_poor(run, cli, jsonl, count, status):
    harsh = jsonl("harsh.jsonl", labels(list(TRUTH)[:count], passed=False))
    assert cli("report", "run", "--labels", harsh, "--labels-are", "random").status == status
    assert ("The judge is not good enough" in Path("run/report.html").read_text(encoding="utf-8")) == (status == 1)


@pytest.mark.parametrize(("scale", "passes"), [(1, False), (50, True)])
def test_a_calibration_passes_a_failed_gate_only_when_the_rise_is_clear(jsonl, scale, passes):
    strict = [example(n) | {"passed": True} for n in [0] * 9 + [19]] + [example(19) | {"passed": False}] * 10
    data = jsonl("labelled.jsonl", [row | {"id": n} for n, row in enumerate(strict * scale)])
    ragtrial.calibrate(data, "correctness", judge=JUDGE, out="judge.json")
    scored = ragtrial.score(ROWS, metrics="correctness", judge=JUDGE, labels="judge.json", gates="correctness>=0.9")
    assert (scored.metrics["correctness"].pass_rate.corrected.value, scored.passed) == (
        pytest.approx(0.85 / 0.9),
        passes,
    )


@pytest.fixture
def calibrated(jsonl):
    ragtrial.calibrate(jsonl("labelled.jsonl", ROWS[:200]), "correctness", judge=JUDGE, out="judge.json")
    options = {"gates": "correctness>=0.8", "thresholds": {"correctness": 0.8}, "labels": "judge.json"}
    return ragtrial.score(ROWS, "run", metrics="correctness", judge=JUDGE, **options)


def test_a_target_reads_the_corrected_rate(calibrated):
    metric = calibrated.metrics["correctness"]
    assert (metric.value, metric.meets_target, calibrated.passed) == (0.85, False, False)


def test_another_judge_cannot_pass_a_gate_by_dropping_the_calibration(calibrated, cli):
    again = ("evaluate", "run", "--metrics", "correctness", "--judge", "openai:other", "--out", "again")
    refused = cli(*again, "--gate", "correctness>=0.8")
    assert (refused.status, "has a calibration for correctness" in refused.text) == (2, True)
    assert "correctness is no longer corrected" in cli(*again).text
    assert "correctness is no longer corrected" in cli("report", "again").text
    assert cli("evaluate", "run/rows.jsonl", *again[2:-1], "plain", "--gate", "correctness>=0.8").status == 0


def test_overwriting_a_run_keeps_its_calibration_or_says_why_not(calibrated):
    options = {"metrics": "correctness", "judge": JUDGE, "overwrite": True}
    assert ragtrial.score(ROWS, "run", **options).metrics["correctness"].corrected.value == pytest.approx(0.7)
    notes = ragtrial.score(ROWS[:100], "run", **options).summary.notes
    assert "correctness is no longer corrected: its labels were for other answers" in notes[0]


def test_a_few_labels_do_not_displace_a_calibration(calibrated, cli, jsonl):
    outcome = cli("report", "run", "--labels", jsonl("few.jsonl", labels(["r0", "r1", "r2"])), "--labels-are", "random")
    assert (outcome.status, "(rogan-gladen)" in outcome.text) == (1, True)


def test_a_calibration_that_cannot_explain_the_run_corrects_nothing(jsonl):
    strict = [row | {"passed": row["output"] != "It is 9 euros." or index % 40 < 20} for index, row in enumerate(ROWS)]
    ragtrial.calibrate(jsonl("labelled.jsonl", strict), "correctness", judge=JUDGE, out="judge.json")
    all_right = [row for row in ROWS if row["passed"]]
    rate = (
        ragtrial.score(all_right, metrics="correctness", judge=JUDGE, labels="judge.json")
        .metrics["correctness"]
        .pass_rate
    )
    assert (rate.corrected, "does not fit its calibration" in rate.judge.refused) == (None, True)


def test_ragtruths_files_convert_to_rows_for_calibration(jsonl, monkeypatch):
    passages = "passage 1:The deposit is 100 euros.\n\npassage 2:Parking is free.\n\n"
    jsonl(
        "source_info.jsonl",
        [{"source_id": "1", "task_type": "QA", "source_info": {"question": "Deposit?", "passages": passages}}],
    )
    responses = [("100", [], "test"), ("900", [{"start": 15}], "test"), ("800", [], "train")]
    jsonl(
        "response.jsonl",
        [
            {
                "id": amount,
                "source_id": "1",
                "response": f"The deposit is {amount} euros.",
                "labels": spans,
                "split": split,
            }
            for amount, spans, split in responses
        ],
    )
    monkeypatch.setattr("sys.argv", ["ragtruth.py", ".", "rows.jsonl"])
    runpy.run_path(str(Path(__file__).parents[2] / "benchmarks/ragtruth.py"), run_name="__main__")
    result = ragtrial.calibrate("rows.jsonl", "fully_faithful", judge=JUDGE)
    assert (result.rows, result.balanced_accuracy.value) == (2, 1)
    assert result.balanced_accuracy.low < 0.6


def test_an_ambiguous_label_is_not_guessed(jsonl):
    with pytest.raises(ragtrial.InputError, match=r"line 1: 'label' is 1\. For toxicity"):
        ragtrial.calibrate(jsonl("rows.jsonl", [{"output": "x", "label": 1}]), "toxicity", judge=JUDGE)
