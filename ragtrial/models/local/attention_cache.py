"""The attention cache of a batch whose rows were read one at a time, and finish one at a time."""

from collections.abc import Sequence
from typing import Any

import torch
from transformers import AttentionInterface, AttentionMaskInterface, DynamicCache, DynamicLayer

_SHARED_KEY_HEADS = "ragtrial_sdpa"


def attends_only(config: Any) -> bool:
    """False for a model with recurrent or convolutional layers, which keep another kind of state."""
    kinds = getattr(config.get_text_config(), "layer_types", None) or ()
    return set(kinds) <= {"full_attention", "sliding_attention"}


class _RoomyLayer(DynamicLayer):  # type: ignore[misc]
    """One layer's attention cache, with room to grow. DynamicLayer copies all of itself for every token."""

    def __init__(self, rows: Sequence[Any], width: int, room: int) -> None:
        super().__init__()
        self.lazy_initialization(rows[0].keys, rows[0].values)
        self._stores = []
        for parts in ([row.keys for row in rows], [row.values for row in rows]):
            store = parts[0].new_empty(len(rows), parts[0].shape[1], width + room, parts[0].shape[3])
            for index, part in enumerate(parts):
                store[index, :, : width - part.shape[2]] = 0
                store[index, :, width - part.shape[2] : width] = part[0]
            self._stores.append(store)
        self._show(len(rows), width)

    def update(self, keys: Any, values: Any, *_: Any, **__: Any) -> tuple[Any, Any]:
        self._show(len(keys), self.keys.shape[2] + 1)
        self.keys[:, :, -1:], self.values[:, :, -1:] = keys, values
        return self.keys, self.values

    def keep(self, rows: Sequence[int]) -> None:
        for place, row in enumerate(rows):
            if place != row:
                self.keys[place], self.values[place] = self.keys[row], self.values[row]
        self._show(len(rows), self.keys.shape[2])

    def _show(self, rows: int, width: int) -> None:
        self.keys, self.values = (store[:rows, :, :width] for store in self._stores)


def stacked(caches: Sequence[Any], width: int, room: int) -> Any:
    """One batch from single rows' caches, padded on the left. They are emptied as it fills, to spare memory."""
    batch = DynamicCache()
    for layers in zip(*(cache.layers for cache in caches), strict=True):
        batch.layers.append(_RoomyLayer(layers, width, room))
        for layer in layers:
            layer.keys = layer.values = None
    return batch


def first_tokens(cache: Any, count: int) -> Any:
    """A copy of one row's cache, cut to its first tokens."""
    copy = DynamicCache()
    for index, layer in enumerate(cache.layers):
        copy.update(layer.keys[:, :, :count], layer.values[:, :, :count], index)
    return copy


def share_key_heads(model: Any) -> None:
    """Stop transformers from copying a padded batch's whole cache for every query head, at every token."""
    if model.config._attn_implementation == "sdpa":
        AttentionInterface.register(_SHARED_KEY_HEADS, _attend)
        AttentionMaskInterface.register(_SHARED_KEY_HEADS, AttentionMaskInterface()["sdpa"])
        model.set_attn_implementation(_SHARED_KEY_HEADS)


def _attend(module: Any, query: Any, key: Any, value: Any, attention_mask: Any, **options: Any) -> Any:
    rows, heads, tokens, size = query.shape
    if tokens > 1 or attention_mask is None or attention_mask.dtype != torch.bool:
        return AttentionInterface()["sdpa"](module, query, key, value, attention_mask, **options)
    # The query heads that share a key head are treated as so many tokens of it.
    grouped = query.reshape(rows, key.shape[1], -1, size) * (options.get("scaling") or size**-0.5)
    scores = (key @ grouped.mT).mT.float().masked_fill(~attention_mask, -torch.inf)
    return (scores.softmax(-1).to(value.dtype) @ value).reshape(rows, 1, heads, -1), None
