"""Calibrations hold for as long as the local judge's version does."""

from importlib.resources import files

import pytest

from ragtrial.io.files import digest
from ragtrial.judges.local import judge
from ragtrial.judges.local.adapter import WEIGHTS
from ragtrial.models.calls import Calls


def test_new_coefficients_or_prompts_come_with_a_new_version():
    sources = [*files("ragtrial.judges.local").iterdir(), *WEIGHTS.iterdir()]
    sources = [file for file in sources if file.name.endswith((".json", ".safetensors"))]
    sources += [file for file in files("ragtrial.prompts.judge").iterdir() if file.name.startswith("local_")]
    contents = {file.name: file.read_bytes().hex() for file in sources}
    assert (judge.VERSION, digest(contents)) == (2, "b9601d6f18f7562e"), (
        "Raise a version, and note the new digest here."
    )


def test_version_1_is_the_judge_of_the_first_release(monkeypatch):
    pytest.importorskip("torch")
    monkeypatch.setattr(judge, "VERSION", 1)
    assert judge.LocalJudge(Calls()).fingerprint == "1c98d820bb1086a2"
    monkeypatch.setattr(judge, "VERSION", 2)
    assert judge.LocalJudge(Calls()).fingerprint != "1c98d820bb1086a2"
    assert judge.LocalJudge(Calls()).classify_fingerprint == "1c98d820bb1086a2"
