"""Running a classifier over texts of any length, in overlapping windows of tokens."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

_LONGEST_WINDOW = 512
_WINDOWS_AT_ONCE = 32


@dataclass(frozen=True)
class Window:
    owner: int  # the position of its text
    encoding: Any  # the tokenizer's, with each token's word and offsets in that text
    logits: Any


def token_windows(tokenizer: Any, network: Any, texts: list[str]) -> Iterator[Window]:
    positions = getattr(network.config, "max_position_embeddings", _LONGEST_WINDOW)
    limit = min(tokenizer.model_max_length, positions, _LONGEST_WINDOW)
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
