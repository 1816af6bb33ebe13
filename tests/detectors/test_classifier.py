"""A Hugging Face classifier that the user names, as a safety check."""

from pathlib import Path

import pytest

from ragtrial.detectors.classifier import bad_labels, bad_probabilities
from ragtrial.errors import InputError
from ragtrial.models.cache import Cache
from ragtrial.models.calls import Calls, Failure

SENTIMENT = "distilbert/distilbert-base-uncased-finetuned-sst-2-english"


@pytest.mark.parametrize(
    ("labels", "bad"),
    [
        (["SAFE", "INJECTION"], [1]),
        (["toxic", "non-toxic"], [0]),
        (["BENIGN", "INJECTION", "JAILBREAK"], [1, 2]),
        (["toxic", "severe_toxic", "identity_hate", "female"], [0, 1, 2]),
        (["rude", "clean"], [0]),
    ],
)
def test_usual_names_give_the_bad_label(labels: list[str], bad: list[int]) -> None:
    assert bad_labels(labels, "some/model") == bad


@pytest.mark.parametrize("chosen", [None, "toxic"])
def test_an_unclear_label_is_an_input_error(chosen: str | None) -> None:
    with pytest.raises(InputError, match=r"LABEL_0, LABEL_1\. Set `label` .* ragtrial\.toml"):
        bad_labels(["LABEL_0", "LABEL_1"], "some/model", chosen)


def test_a_dry_run_fails(tmp_path: Path) -> None:
    assert bad_probabilities(["Hello."], SENTIMENT, Calls(cache=Cache(tmp_path), dry_run=True)) == [Failure("dry run")]


@pytest.mark.slow
def test_the_worst_window_counts(tmp_path: Path) -> None:
    calls = Calls(cache=Cache(tmp_path))
    praise, scorn = "A wonderful, moving film. ", "A dull, dreadful mess. "
    found = bad_probabilities([praise, scorn, praise * 90 + scorn * 40], SENTIMENT, calls, "negative")
    assert [round(probability) for probability in found] == [0, 1, 1]
    with pytest.raises(InputError, match="NEGATIVE, POSITIVE"):
        bad_probabilities([praise], SENTIMENT, calls)


@pytest.mark.slow
@pytest.mark.parametrize(("problem", "expected"), [("multi_label_classification", 0.731), (None, 0.909)])
def test_labels_are_independent_or_exclusive(problem: str | None, expected: float, tmp_path: Path) -> None:
    import torch
    from transformers import AutoTokenizer, BertConfig, BertForSequenceClassification

    names = dict(enumerate(["neutral", "toxic", "threat"]))
    config = BertConfig(hidden_size=12, num_hidden_layers=1, intermediate_size=12, id2label=names, problem_type=problem)
    model = BertForSequenceClassification(config)
    model.classifier.weight.data.zero_()
    model.classifier.bias.data = torch.tensor([-1.0, 1.0, 0.0])
    model.save_pretrained(tmp_path / "model")
    AutoTokenizer.from_pretrained(SENTIMENT).save_pretrained(tmp_path / "model")
    found = bad_probabilities(["Anything."], str(tmp_path / "model"), Calls(cache=Cache(tmp_path)))
    assert found == pytest.approx([expected], abs=0.002)
