"""Models that the user names: those that we can't read rightly are refused before any work, and none runs its code."""

import json
from pathlib import Path

import pytest

pytest.importorskip("torch")

import torch
from tiny_models import saved, tiny

import ragtrial
from ragtrial.detectors.classifier import verify_classifier
from ragtrial.errors import InputError
from ragtrial.judges import load_judge
from ragtrial.judges.safety import TOXICITY
from ragtrial.models.calls import Calls
from ragtrial.models.local.runtime import load_pretrained

pytestmark = pytest.mark.slow

CLASSIFIER = "AutoModelForSequenceClassification"
USES = {
    "checker": ({0: "unsupported", 1: "supported"}, lambda name: {"judge": f"local:{name}", "metrics": "faithfulness"}),
    "classifier": ({0: "clean", 1: "toxic"}, lambda name: {"config": with_classifier(name), "metrics": "toxicity"}),
}


def with_classifier(name):
    Path("ragtrial.toml").write_text(f"[metrics.toxicity]\nclassifier = '{name}'\n")
    return "ragtrial.toml"


def edited(folder, **changes):
    path = Path(folder, "config.json")
    path.write_text(json.dumps(json.loads(path.read_text()) | changes))
    return folder


def checkpoint(kind, labels):
    if kind == "tokens":
        return saved("model", tiny("AutoModelForTokenClassification", "bert", id2label=labels))
    if kind == "headless":
        folder = saved("model", tiny("AutoModel", "bert", id2label=labels))
        return edited(folder, architectures=["BertForSequenceClassification"])
    folder = saved("model", tiny(CLASSIFIER, "bert", id2label=labels, initializer_range=0.02))
    if kind == "unnamed":
        edited(folder, id2label={0: "LABEL_0", 1: "LABEL_1"})
    if kind == "resized":
        edited(folder, id2label=labels | {2: "neutral"})
    if kind == "damaged":
        Path(folder, "model.safetensors").write_text("version 1 of a pointer to a large file")
    return folder


@pytest.mark.parametrize("use", USES)
@pytest.mark.parametrize(
    ("kind", "message"),
    [
        ("tokens", "is a token classifier|head may be untrained"),
        ("headless", "no trained weights for classifier"),
        ("resized", "no trained weights for classifier"),
        ("untrained", "head may be untrained"),
        ("unnamed", "(?i)label_0, label_1"),
        ("damaged", "Can't load the model"),
    ],
)
def test_an_unreadable_model_is_refused_before_the_system_is_asked(use, kind, message):
    labels, options = USES[use]
    asked = []
    with pytest.raises(InputError, match=message):
        ragtrial.score([{"input": "Why?"}], target=lambda q: asked.append(q), **options(checkpoint(kind, labels)))
    assert not asked


def test_a_narrow_classifier_that_flags_none_of_the_trials_needs_its_label():
    model = tiny(CLASSIFIER, "bert", id2label={0: "clean", 1: "toxic"}, initializer_range=0.02)
    model.classifier.bias.data = torch.tensor([4.0, -4.0])
    verify_classifier(saved("model", model), TOXICITY, Calls(), "toxic")
    with pytest.raises(InputError, match="set `label`"):
        verify_classifier("model", TOXICITY, Calls())


@pytest.mark.parametrize("auto_class", ["AutoConfig", "AutoModel", "AutoModelForCausalLM", CLASSIFIER])
def test_a_models_own_code_is_neither_run_nor_offered(auto_class, monkeypatch):
    prompts = []
    monkeypatch.setattr("builtins.input", lambda prompt: prompts.append(prompt) or "y")
    folder = saved("model", tiny(CLASSIFIER, "bert"))
    Path(folder, "own.py").write_text("open('ran', 'w').close()")
    edited(folder, model_type="own", auto_map={"AutoConfig": "own.Config", auto_class: "own.Model"})
    with pytest.raises(InputError, match="code of its own"):
        load_pretrained(auto_class, folder)
    assert not prompts and not Path("ran").exists()


def test_a_writer_without_its_head_is_refused():
    folder = saved("model", tiny(CLASSIFIER, "llama", tie_word_embeddings=False))
    with pytest.raises(InputError, match="no trained weights for lm_head"):
        load_pretrained("AutoModelForCausalLM", folder)


def test_a_real_checker_is_taken_unless_its_labels_are_swapped():
    from huggingface_hub import snapshot_download

    name = "cross-encoder/nli-deberta-v3-base"
    assert load_judge(f"local:{name}", Calls()).name == f"local:{name}"
    Path("swapped").mkdir()
    for file in Path(snapshot_download(name, allow_patterns=["config.json"], local_files_only=True)).iterdir():
        if file.name == "config.json":
            Path("swapped", file.name).write_bytes(file.read_bytes())
        else:
            Path("swapped", file.name).symlink_to(file)
    edited("swapped", id2label={0: "entailment", 1: "contradiction", 2: "neutral"})
    with pytest.raises(InputError, match="labels swapped"):
        load_judge("local:swapped", Calls())
