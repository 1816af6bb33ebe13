"""Batched calls to small local models. Callers split longer text to keep each input within `MAX_TOKENS`."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from ragtrial.models.calls import Calls, Failure
from ragtrial.models.local.batches import run_batched

MAX_TOKENS = 512
_WINDOWS_AT_ONCE = 32


def label_logits(
    inputs: Sequence[Sequence[str]], calls: Calls, step: str, model: str
) -> list[dict[str, float] | Failure]:
    """A sequence classifier's logit for each of its labels. An input is one text, or a pair, alike for all inputs."""

    def forward(tokenizer: Any, network: Any, batch: list[list[str]]) -> list[dict[str, float] | Failure]:
        columns = [list(column) for column in zip(*batch, strict=True)]
        encoded = tokenizer(*columns, padding=True, truncation=True, max_length=MAX_TOKENS, return_tensors="pt")
        logits = network(**encoded.to(network.device)).logits.float().tolist()
        labels = [network.config.id2label[index].lower() for index in range(network.config.num_labels)]
        return [
            Failure(f"the text is too long for {model}")
            if encoding.overflowing
            else dict(zip(labels, row, strict=True))
            for row, encoding in zip(logits, encoded.encodings, strict=True)
        ]

    requests = [list(texts) for texts in inputs]
    return run_batched(calls, "AutoModelForSequenceClassification", model, "logits", requests, forward, step)


@dataclass(frozen=True)
class Window:
    owner: int  # the position of its text
    encoding: Any  # the tokenizer's, with each token's word and offsets in that text
    logits: Any


def token_windows(tokenizer: Any, network: Any, texts: list[str]) -> Iterator[Window]:
    """Run a classifier over texts of any length, in overlapping windows of tokens."""
    positions = getattr(network.config, "max_position_embeddings", MAX_TOKENS)
    limit = min(tokenizer.model_max_length, positions, MAX_TOKENS)
    encoded = tokenizer(
        texts,
        padding=True,
        truncation=True,
        max_length=limit,
        stride=limit // 8,
        return_overflowing_tokens=True,
        return_tensors="pt",
    )
    owners = encoded.pop("overflow_to_sample_mapping").tolist()
    for first in range(0, len(owners), _WINDOWS_AT_ONCE):
        inputs = {name: rows[first : first + _WINDOWS_AT_ONCE].to(network.device) for name, rows in encoded.items()}
        for index, logits in enumerate(network(**inputs).logits.float().cpu(), first):
            yield Window(owners[index], encoded.encodings[index], logits)
