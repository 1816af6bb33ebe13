"""Running a local model over many inputs, here or on a cluster."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import partial
from typing import Any

from ragtrial.models.calls import Calls
from ragtrial.models.local.devices import explain_out_of_memory
from ragtrial.models.local.runtime import LOCK, task_identity
from ragtrial.models.local.weights import Weights, find_weights

# Takes the tokenizer, the model and a batch of requests; returns a JSON value for each. It may be sent to a worker.
Forward = Callable[[Any, Any, list[Any]], Sequence[Any]]
# Takes a batch of requests, and yields results by their position in it.
Work = Callable[[list[Any]], Iterable[Mapping[int, Any]]]
_BATCH_CHARACTERS = 8000
_BATCH_SIZE = 64


def run_batched(
    calls: Calls, auto_class: str, name: str, task: str, requests: Sequence[Any], forward: Forward, step: str
) -> list[Any]:
    """A cached result or a Failure for each request. `task` names what `forward` computes, and is part of the key."""

    def execute(missing: Sequence[Any]) -> Iterator[Mapping[int, Any]]:
        batches = list(_similar_lengths([len(str(request)) for request in missing]))
        return in_batches(calls, partial(_forward_pass, find_weights(auto_class, name), forward), missing, batches)

    return calls.run(task_identity(name, task), requests, execute, step)


def in_batches(
    calls: Calls, work: Work, requests: Sequence[Any], batches: Sequence[Sequence[int]]
) -> Iterator[Mapping[int, Any]]:
    """Run the batches here or on the cluster, and yield results by position.

    A cluster gets the same batches as one machine, since rounding depends on which inputs share a batch.
    """
    inputs = ([requests[position] for position in batch] for batch in batches)
    finished: Iterable[tuple[int, Iterable[Mapping[int, Any]]]] = (
        calls.cluster.map(partial(_collect, work), inputs) if calls.cluster else enumerate(map(work, inputs))
    )
    for number, parts in finished:
        for part in parts:
            yield {batches[number][index]: result for index, result in part.items()}


def _collect(work: Work, batch: list[Any]) -> list[Mapping[int, Any]]:
    return list(work(batch))


def _forward_pass(weights: Weights, forward: Forward, batch: list[Any]) -> list[Mapping[int, Any]]:
    tokenizer, model = weights.load()
    import torch

    with LOCK, torch.inference_mode(), explain_out_of_memory(weights.source):
        return [dict(zip(range(len(batch)), forward(tokenizer, model, batch), strict=True))]


def _similar_lengths(lengths: Sequence[int]) -> Iterator[list[int]]:
    """Group positions into batches of inputs of similar length, which waste little on padding."""
    batch: list[int] = []
    for position in sorted(range(len(lengths)), key=lengths.__getitem__):
        if batch and (len(batch) == _BATCH_SIZE or (len(batch) + 1) * lengths[position] > _BATCH_CHARACTERS):
            yield batch
            batch = []
        batch.append(position)
    if batch:
        yield batch
