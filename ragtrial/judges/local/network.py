"""The small network that is trained on top of a frozen encoder. Importing this module imports torch."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn.utils.rnn import pad_sequence

from ragtrial.text.words import Span


@dataclass(frozen=True)
class Tokens:
    """What an encoder made of the last text of an input. The first token stands for the whole input."""

    states: Tensor  # by token, layer and dimension
    offsets: list[Span]
    logits: Tensor  # of the encoder's own classifier; empty if it has none


def encode(tokenizer: Any, encoder: Any, inputs: Sequence[Sequence[str]], layers: Sequence[int]) -> list[Tokens]:
    """An input is one text or a pair, alike for all inputs."""
    columns = [list(column) for column in zip(*inputs, strict=True)]
    encoded = tokenizer(*columns, padding=True, truncation=True, max_length=512, return_tensors="pt")
    output = encoder(**encoded.to(encoder.device), output_hidden_states=True)
    results = []
    for row, encoding in enumerate(encoded.encodings):
        kept = [0, *(index for index, text in enumerate(encoding.sequence_ids) if text == len(columns) - 1)]
        states = torch.stack([output.hidden_states[layer][row, kept] for layer in layers], dim=1).cpu()
        logits = output.logits[row].float().cpu() if "logits" in output else torch.zeros(0)
        results.append(Tokens(states, [encoding.offsets[index] for index in kept], logits))
    return results


def marked(offsets: Sequence[Span], marks: Sequence[Sequence[Span]]) -> Tensor:
    """For each token and each kind of mark, whether the token touches a span of that kind."""
    rows = [[any(left < end and start < right for left, right in spans) for spans in marks] for start, end in offsets]
    return torch.tensor(rows, dtype=torch.float32).reshape(len(offsets), len(marks))


class Head(nn.Module):  # type: ignore[misc]
    """Reads each token beside its neighbours, then pools the tokens into a logit for each label."""

    def __init__(self, inputs: int, labels: int, width: int = 64) -> None:
        super().__init__()
        self.token = nn.Linear(inputs, width)
        self.neighbours = nn.Conv1d(width, width, kernel_size=3, padding=1)
        self.dropout = nn.Dropout(0.2)
        self.label = nn.Linear(3 * width, labels)

    def forward(self, features: Tensor, mask: Tensor) -> tuple[Tensor, Tensor]:
        """The logits, and the state of each token."""
        mask = mask.unsqueeze(-1)
        states = self.dropout(self.token(features).relu()) * mask
        states = (states + self.neighbours(states.transpose(1, 2)).transpose(1, 2).relu()) * mask
        pooled = torch.cat([states[:, 0], states.sum(1) / mask.sum(1), states.amax(1)], dim=1)
        return self.label(self.dropout(pooled)), states


class Network(nn.Module):  # type: ignore[misc]
    """Several heads, trained from different seeds, over the principal components of the encoder's layers."""

    def __init__(self, centre: Tensor, components: Tensor, heads: Sequence[Head] = ()) -> None:
        super().__init__()
        self.centre = nn.Buffer(centre)  # by layer and dimension
        self.components = nn.Buffer(components)  # by layer, dimension and component
        self.heads = nn.ModuleList(heads)

    @classmethod
    def restored(cls, weights: dict[str, Tensor]) -> "Network":
        count = sum(name.endswith(".token.weight") for name in weights)
        (width, inputs), labels = weights["heads.0.token.weight"].shape, len(weights["heads.0.label.bias"])
        heads = [Head(inputs, labels, width) for _ in range(count)]
        network = cls(weights["centre"].float(), weights["components"].float(), heads)
        network.load_state_dict(weights)
        network.eval()
        return network

    def features(self, tokens: Tokens, marks: Sequence[Sequence[Span]]) -> Tensor:
        """A row for each token: its components, its marks and the encoder's own verdict."""
        reduced = torch.einsum("tld,ldc->tlc", tokens.states.float() - self.centre, self.components).flatten(1)
        verdict = tokens.logits.log_softmax(0).expand(len(reduced), -1)
        return torch.cat([reduced, 4 * marked(tokens.offsets, marks), verdict], dim=1)

    def forward(self, features: Sequence[Tensor]) -> Tensor:
        batch = padded(features)
        return torch.stack([head(*batch)[0] for head in self.heads]).mean(0)


def padded(features: Sequence[Tensor]) -> tuple[Tensor, Tensor]:
    """A batch, and which of its places hold a token."""
    batch = pad_sequence(list(features), batch_first=True)
    return batch, torch.arange(batch.shape[1]) < torch.tensor([[len(each)] for each in features])
