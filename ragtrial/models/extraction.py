"""Pointing at the answer in a text, with a reader that was trained to find none where there is none."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from ragtrial.models.batches import run_batched
from ragtrial.models.calls import Calls, Failure
from ragtrial.models.encoders import MAX_TOKENS

READER = "deepset/roberta-base-squad2"
_LONGEST_ANSWER = 40  # tokens


@dataclass(frozen=True)
class Extract:
    text: str  # the likeliest answer, however unlikely
    margin: float  # its logit, less that of "no answer"


def extracts(pairs: Sequence[tuple[str, str]], calls: Calls, step: str) -> list[Extract | Failure]:
    """For each question and text. Callers keep the two within `MAX_TOKENS`."""
    requests = [list(pair) for pair in pairs]
    found = run_batched(calls, "AutoModelForQuestionAnswering", READER, "best-span", requests, _best_spans, step)
    return [each if isinstance(each, Failure) else Extract(*each) for each in found]


def _best_spans(tokenizer: Any, network: Any, batch: list[list[str]]) -> list[list[Any]]:
    import torch

    questions, texts = map(list, zip(*batch, strict=True))
    encoded = tokenizer(questions, texts, padding=True, truncation=True, max_length=MAX_TOKENS, return_tensors="pt")
    output = network(**encoded.to(network.device))
    results = []
    for text, encoding, starts, ends in zip(
        texts, encoded.encodings, output.start_logits.float().cpu(), output.end_logits.float().cpu(), strict=True
    ):
        in_text = torch.tensor([part == 1 for part in encoding.sequence_ids])
        allowed = (in_text[:, None] & in_text[None, :]).triu().tril(_LONGEST_ANSWER)
        scores = (starts[:, None] + ends[None, :]).masked_fill(~allowed, -100)
        first, last = divmod(int(scores.argmax()), len(ends))
        answer = text[encoding.offsets[first][0] : encoding.offsets[last][1]].strip()
        results.append([answer, float(scores[first, last] - starts[0] - ends[0])])
    return results
