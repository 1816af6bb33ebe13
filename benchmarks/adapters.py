"""What the scripts that train the local judge's adapters share. The encoders stay frozen, so each text is read once."""

import random
import zlib
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch
from safetensors.torch import save_file
from torch import Tensor
from torch.nn import functional

from ragtrial.judges.local import network
from ragtrial.judges.local.adapter import Adapter
from ragtrial.judges.local.network import Head, Network, Tokens, padded
from ragtrial.models.local.weights import find_weights

BATCH = 32
FOLDS = 3
_SAMPLE = 700  # inputs whose tokens give the principal components
_COMPONENT_DROPOUT = 0.3
_TOKEN_WEIGHT = 4


@dataclass(frozen=True)
class Example:
    features: Tensor
    label: int | Tensor  # one class; or, where labels are independent, 1, 0 or NaN (unknown) for each
    group: str  # examples of one group are held out together
    prior: float = 0.0  # added to the last label's logit in training, so that a source's own rate is not learned
    at_fault: Tensor | None = None  # for each token, where the data says so

    @property
    def fold(self) -> int:
        return fold_of(self.group)


def fold_of(group: str) -> int:
    return zlib.crc32(group.encode()) % FOLDS


def encoded(adapter: Adapter, inputs: Sequence[Sequence[str]]) -> list[Tokens]:
    tokenizer, encoder = find_weights(adapter.auto_class, adapter.encoder).load()
    unique = sorted({tuple(texts) for texts in inputs}, key=lambda texts: (sum(map(len, texts)), texts))
    found = {}
    with torch.no_grad():
        for start in range(0, len(unique), 16):
            batch = unique[start : start + 16]
            found.update(zip(batch, network.encode(tokenizer, encoder, batch, adapter.layers), strict=True))
    return [found[tuple(texts)] for texts in inputs]


def untrained(tokens: Sequence[Tokens], size: int) -> Network:
    """A network without heads. Each layer's components are half whitened, so that the largest don't drown the rest."""
    states = torch.cat([each.states for each in random.Random(0).sample(tokens, _SAMPLE)]).float()
    centre, components = states.mean(0), []
    for layer in (states - centre).unbind(1):
        variances, directions = torch.linalg.eigh(layer.T @ layer / len(layer))
        variances, directions = variances[-size:], directions[:, -size:]
        components.append(directions * variances**-0.25 / variances.sqrt().mean().sqrt())
    return Network(centre.half().float(), torch.stack(components).half().float())


def trained(examples: Sequence[Example], labels: int, components: int, epochs: int, seed: int) -> Head:
    """`components` is how many of the features come from the encoder's states; only those are dropped out."""
    torch.manual_seed(seed)
    chance = random.Random(seed)
    head = Head(examples[0].features.shape[1], labels)
    blame = torch.nn.Linear(head.token.out_features, 1)  # only in training: it teaches the head where to look
    ordered = sorted(examples, key=lambda each: len(each.features) + 8 * chance.random())
    batches = [ordered[start : start + BATCH] for start in range(0, len(ordered), BATCH)]
    optimizer = torch.optim.AdamW([*head.parameters(), *blame.parameters()], weight_decay=0.1, fused=True)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimizer, 2e-3, epochs * len(batches), pct_start=0.15)
    for _ in range(epochs):
        for batch in chance.sample(batches, len(batches)):
            features, mask = padded([each.features for each in batch])
            features[..., :components] *= functional.dropout(torch.ones(len(batch), 1, components), _COMPONENT_DROPOUT)
            logits, states = head(features, mask)
            optimizer.zero_grad()
            _loss(batch, logits, blame(states)[..., 0]).backward()
            optimizer.step()
            schedule.step()
    return head.eval()


def priors(truth: np.ndarray, sources: np.ndarray) -> list[float]:
    """For each example, the log-odds of a true label in its source."""
    rates = {source: truth[sources == source].mean() for source in set(sources)}
    return [float(np.log(rates[source] / (1 - rates[source]))) for source in sources]


def cross_trained(
    adapter: Adapter, reduced: Network, examples: Sequence[Example], epochs: int, seeds: int
) -> np.ndarray:
    """Writes the weights, and returns each example's log-odds by the heads that did not learn from its group.

    Where labels are independent there is a column for each. Otherwise they are the odds of the second of two classes.
    """
    heads, logits = [], torch.zeros(len(examples), len(adapter.labels))
    components = len(reduced.components) * reduced.components.shape[2]
    for fold in range(FOLDS):
        held = [n for n, each in enumerate(examples) if each.fold == fold]
        rest = [each for each in examples if each.fold != fold]
        own = [trained(rest, len(adapter.labels), components, epochs, seed) for seed in range(seeds)]
        logits[held] = logits_of(own, [examples[n].features for n in held])
        heads += own
    save(adapter, reduced, heads)
    return (logits if isinstance(examples[0].label, Tensor) else logits.diff()[:, 0]).numpy()


def _loss(batch: Sequence[Example], logits: Tensor, token_logits: Tensor) -> Tensor:
    if isinstance(batch[0].label, Tensor):
        truth = torch.stack([each.label for each in batch])
        return functional.binary_cross_entropy_with_logits(logits[~truth.isnan()], truth[~truth.isnan()])
    priors = functional.pad(torch.tensor([[each.prior] for each in batch]), (logits.shape[1] - 1, 0))
    loss = functional.cross_entropy(logits + priors, torch.tensor([each.label for each in batch]))
    by_token = [
        functional.binary_cross_entropy_with_logits(row[: len(each.at_fault)], each.at_fault, reduction="none")
        for each, row in zip(batch, token_logits, strict=True)
        if each.at_fault is not None
    ]
    return loss + _TOKEN_WEIGHT * torch.cat(by_token).mean() if by_token else loss


def logits_of(heads: Sequence[Head], features: Sequence[Tensor]) -> Tensor:
    with torch.no_grad():
        batches = (padded(features[start : start + BATCH]) for start in range(0, len(features), BATCH))
        return torch.cat([torch.stack([head(*batch)[0] for head in heads]).mean(0) for batch in batches])


def save(adapter: Adapter, reduced: Network, heads: Sequence[Head]) -> None:
    weights = Network(reduced.centre, reduced.components, heads).state_dict()
    save_file({name: each.half().contiguous() for name, each in weights.items()}, adapter.path)
