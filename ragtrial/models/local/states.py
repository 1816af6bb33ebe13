"""The instruction-tuned T5's encoding of a prompt, as input for a linear classifier."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ragtrial.models.calls import Calls, Failure
from ragtrial.models.local.batches import run_batched
from ragtrial.models.local.embeddings import decode_vector, encode_vector

INSTRUCTED = "google/flan-t5-base"
Vector = NDArray[np.float32]


def encoder_states(prompts: Sequence[str], calls: Calls, step: str) -> list[Vector | Failure]:
    """The mean of the encoder's last states over each prompt's tokens."""
    stored = run_batched(calls, "AutoModelForSeq2SeqLM", INSTRUCTED, "encoder-mean", list(prompts), _mean_states, step)
    return [each if isinstance(each, Failure) else decode_vector(each) for each in stored]


def _mean_states(tokenizer: Any, network: Any, prompts: list[str]) -> list[str]:
    inputs = tokenizer(prompts, padding=True, return_tensors="pt").to(network.device)
    states = network.get_encoder()(**inputs).last_hidden_state.float()
    mask = inputs["attention_mask"].unsqueeze(-1)
    means = ((states * mask).sum(1) / mask.sum(1)).cpu().numpy()
    return [encode_vector(mean) for mean in means]
