"""Running a local model over many inputs."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

from ragtrial.models.calls import Calls
from ragtrial.models.runtime import LOCK, load_weights, weights_identity

# Takes the tokenizer, the model and a batch of requests; returns a JSON value for each.
Forward = Callable[[Any, Any, list[Any]], Sequence[Any]]
_BATCH_CHARACTERS = 8000
_BATCH_SIZE = 64


def run_batched(
    calls: Calls, auto_class: str, name: str, task: str, requests: Sequence[Any], forward: Forward, step: str
) -> list[Any]:
    """A cached result or a Failure for each request. `task` names what `forward` computes, and is part of the key."""

    def execute(missing: Sequence[Any]) -> Iterator[Mapping[int, Any]]:
        with LOCK:
            tokenizer, model = load_weights(auto_class, name)
        import torch

        for positions in _similar_lengths([len(str(request)) for request in missing]):
            with LOCK, torch.inference_mode():
                results = forward(tokenizer, model, [missing[position] for position in positions])
            yield dict(zip(positions, results, strict=True))

    return calls.run({"model": weights_identity(name), "task": task}, requests, execute, step)


def _similar_lengths(lengths: Sequence[int]) -> Iterator[list[int]]:
    """Batches of positions. Inputs of a similar length waste little on padding."""
    batch: list[int] = []
    for position in sorted(range(len(lengths)), key=lengths.__getitem__):
        if batch and (len(batch) == _BATCH_SIZE or (len(batch) + 1) * lengths[position] > _BATCH_CHARACTERS):
            yield batch
            batch = []
        batch.append(position)
    if batch:
        yield batch
