"""What users stored in format 1 must open whole in every later version. The samples are never written again."""

import json
import shutil
from pathlib import Path

import pyarrow.parquet
import pytest

import ragtrial
from ragtrial.config import load_config
from ragtrial.evaluate.labels.calibration import Calibration
from ragtrial.models.chat import Request
from ragtrial.models.options import model_calls
from ragtrial.models.specs import load_chat_model
from ragtrial.prompts.template import JsonReply, Prompt
from ragtrial.testset.store import read_dropped, read_set

SAMPLES = Path(__file__).parent / "data/format-1"


@pytest.fixture(autouse=True)
def samples(isolated):
    shutil.copytree(SAMPLES, ".", dirs_exist_ok=True)


def holds(opened, stored):
    """A later version may add fields, but loses none."""
    if isinstance(stored, dict):
        return all(name in opened and holds(opened[name], value) for name, value in stored.items())
    if isinstance(stored, list):
        return len(opened) == len(stored) and all(map(holds, opened, stored))
    return opened == stored


def dumped(records):
    return [record.model_dump(mode="json") for record in records]


def lines(name):
    return [json.loads(line) for line in (SAMPLES / name).read_text(encoding="utf-8").splitlines()]


def test_the_set():
    opened = read_set(Path("set"))
    for records, name in ((opened.questions, "questions"), (opened.documents, "corpus")):
        assert holds(dumped(records), pyarrow.parquet.read_table(SAMPLES / f"set/data/{name}.parquet").to_pylist())
    assert holds(dumped(read_dropped(Path("set"))), lines("set/dropped.jsonl"))
    assert (len(opened.questions), opened.manifest["version"]) == (7, 2)


def test_the_run():
    run = ragtrial.read_run("run")
    assert holds(dumped(run.rows), lines("run/rows.jsonl"))
    assert holds(run.summary.model_dump(mode="json"), json.loads((SAMPLES / "run/summary.json").read_bytes()))


def test_the_labels_still_correct_their_run(cli):
    assert cli("report", "run", "--labels", "run/labels.jsonl").status == 0
    assert ragtrial.read_run("run").metrics["correctness"].pass_rate.corrected.value == pytest.approx(0.4)


def test_the_calibration():
    stored = json.loads(Path("calibration.json").read_bytes())
    assert holds(Calibration.model_validate(stored).model_dump(mode="json"), stored)


def test_the_calibration_still_corrects_a_run_of_its_judge(cli):
    """The run's own labels would take its place, so they are taken out first."""
    summary = json.loads(Path("run/summary.json").read_bytes())
    summary["setup"]["labels"] = {}
    Path("run/summary.json").write_text(json.dumps(summary))
    Path("run/labels.jsonl").unlink()
    assert cli("report", "run").status == 0
    assert ragtrial.read_run("run").metrics["correctness"].pass_rate.corrected is None

    assert cli("report", "run", "--labels", "calibration-200.json").status == 0
    rate = ragtrial.read_run("run").metrics["correctness"].pass_rate
    # The judge passes every right answer and a fifth of the wrong ones: (0.8 - 0.2) / (1 - 0.2).
    assert (rate.value, rate.corrected.value) == pytest.approx((0.8, 0.75))


def test_the_configuration_still_runs_the_set(server, cli):
    config = load_config()
    assert (config.targets["bot"].stream, config.criteria["tone"].passing) == ("sse", ["polite"])
    assert cli("evaluate", "nightly", "--out", "again").status == 0
    assert ragtrial.read_run("again").metrics["faithfulness"].threshold == 0.95


class Grade(JsonReply):
    reason: str
    label: str


def test_the_cache_answers_the_request_that_filled_it(monkeypatch):
    """The request is stored too, as prompts change between releases. With no calls allowed, a miss raises."""
    stored = json.loads(Path("cached_request.json").read_bytes())
    monkeypatch.setenv("OPENAI_BASE_URL", stored["base_url"])
    with model_calls(cache="cache", max_calls=0) as calls:
        model, prompt = load_chat_model("team", calls), Prompt("judge/grade", Grade)
        assert model.ask([Request(prompt, stored["messages"])], "") == [
            Grade(reason="by word overlap", label="incomplete")
        ]
        assert (calls.budget.usage.cached, calls.budget.usage.served) == (1, {"unrecorded": 1})
        with pytest.raises(ragtrial.Stopped, match="--max-calls 0"):
            model.ask([Request(prompt, stored["messages"][1:])], "")
