"""What users stored in format 1 must open whole in every later version. The samples are never written again."""

import json
import shutil
from contextlib import closing
from pathlib import Path

import pyarrow.parquet
import pytest

import ragtrial
from ragtrial.config import load_config
from ragtrial.evaluate.labels.calibration import Calibration
from ragtrial.models.cache import Cache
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


def test_the_configuration_still_runs_the_set(server, cli):
    config = load_config()
    assert (config.targets["bot"].stream, config.criteria["tone"].passing) == ("sse", ["polite"])
    assert cli("evaluate", "nightly", "--out", "again").status == 0
    assert ragtrial.read_run("again").metrics["faithfulness"].threshold == 0.95


def test_the_cache():
    key = "10e3a8a80bde9fa4f40c20c6bf0129c2024febb3"
    with closing(Cache("cache")) as cache:
        assert list(cache.get([key])) == [key]
