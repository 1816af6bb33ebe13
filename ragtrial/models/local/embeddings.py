"""Sentence embeddings from a local encoder."""

import base64
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ragtrial.errors import Stopped
from ragtrial.models.calls import Calls, Failure
from ragtrial.models.local.batches import run_batched

DEFAULT_EMBEDDER = "sentence-transformers/all-MiniLM-L6-v2"


def embed(texts: Sequence[str], calls: Calls, model: str = DEFAULT_EMBEDDER) -> NDArray[np.float32]:
    """A unit vector for each text: the mean over its tokens, window by window where it is too long for the model."""
    stored = run_batched(calls, "AutoModel", model, "mean-pooled", list(texts), _mean_pooled, "Embedding")
    for vector in stored:
        if isinstance(vector, Failure):
            raise Stopped(f"No embeddings from {model}: {vector.reason}.")
    return np.array([decode_vector(vector) for vector in stored], dtype=np.float32)


def encode_vector(vector: NDArray[Any]) -> str:
    """A vector as the cache stores it: little-endian float32, in base64."""
    return base64.b64encode(vector.astype("<f4").tobytes()).decode()


def decode_vector(stored: str) -> NDArray[np.float32]:
    return np.frombuffer(base64.b64decode(stored), "<f4")


def _mean_pooled(tokenizer: Any, model: Any, texts: list[str]) -> list[str]:
    import torch

    limit = min(tokenizer.model_max_length, 512)
    windows = tokenizer(
        texts, padding=True, truncation=True, max_length=limit, return_overflowing_tokens=True, return_tensors="pt"
    )
    owners = windows.pop("overflow_to_sample_mapping")
    states = model(**windows.to(model.device)).last_hidden_state.float()
    sums = (states * windows["attention_mask"].unsqueeze(-1)).sum(1).cpu()
    vectors = torch.nn.functional.normalize(torch.zeros(len(texts), sums.shape[1]).index_add(0, owners, sums))
    return [encode_vector(vector.numpy()) for vector in vectors]
