"""A frozen encoder from the Hub, read by a small network that ships with ragtrial."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

from ragtrial.models.calls import Calls, Failure
from ragtrial.models.local.batches import run_batched
from ragtrial.text.words import Span

WEIGHTS = Path(__file__).parent / "weights"

# One text or a pair, and for each kind of mark the spans of the last text that have it.
Input = tuple[Sequence[str], Sequence[Sequence[Span]]]


@dataclass(frozen=True)
class Adapter:
    name: str
    encoder: str
    auto_class: str  # of transformers
    layers: tuple[int, ...]
    labels: tuple[str, ...]

    @property
    def path(self) -> Path:
        return WEIGHTS / f"{self.name}.safetensors"

    def read(self, inputs: Sequence[Input], calls: Calls, step: str) -> list[dict[str, float] | Failure]:
        """For each input, a logit for each of the adapter's labels and of the encoder's own."""
        task = f"{self.name}-{_digest(self.path)}"
        return run_batched(calls, self.auto_class, self.encoder, task, inputs, self._forward, step)

    def _forward(self, tokenizer: Any, encoder: Any, batch: list[Input]) -> list[dict[str, float]]:
        from ragtrial.judges.local.network import encode

        network = _network(self.path)
        encoded = encode(tokenizer, encoder, [texts for texts, _ in batch], self.layers)
        logits = network([network.features(tokens, marks) for tokens, (_, marks) in zip(encoded, batch, strict=True)])
        return [
            dict(zip(self.labels, own, strict=True))
            | {encoder.config.id2label[index]: logit for index, logit in enumerate(tokens.logits.tolist())}
            for own, tokens in zip(logits.tolist(), encoded, strict=True)
        ]


@cache
def _digest(path: Path) -> str:
    return hashlib.sha256(path.read_bytes()).hexdigest()[:16]


@cache
def _network(path: Path) -> Any:
    from safetensors.torch import load_file

    from ragtrial.judges.local.network import Network

    return Network.restored(load_file(path))
