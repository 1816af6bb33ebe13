"""The attention cache of a batch whose rows were read one at a time, and finish one at a time."""

from collections.abc import Sequence
from typing import Any

import torch
from torch.nn.functional import pad
from transformers import AttentionInterface, AttentionMaskInterface, DynamicCache, DynamicLayer

_SHARED_KEY_HEADS = "ragtrial_sdpa"
_ROOM = 32  # tokens
_MOST_SCORES = 1 << 26  # held at once. A longer prompt goes to the usual kernel, which takes them in blocks.


def attends_only(config: Any) -> bool:
    """False for a model with recurrent or convolutional layers, which keep another kind of state."""
    kinds = getattr(config.get_text_config(), "layer_types", None) or ()
    return set(kinds) <= {"full_attention", "sliding_attention"}


class _RoomyLayer(DynamicLayer):  # type: ignore[misc]
    """One layer's attention cache, with room to grow. DynamicLayer copies all of itself for every token."""

    def __init__(self, rows: Sequence[Any], width: int) -> None:
        super().__init__()
        self.lazy_initialization(rows[0].keys, rows[0].values)
        self._stores = [
            torch.cat([pad(part, (0, 0, width - part.shape[2], _ROOM)) for part in parts])
            for parts in ([row.keys for row in rows], [row.values for row in rows])
        ]
        self._show(len(rows), width)

    def update(self, keys: Any, values: Any, *_: Any, **__: Any) -> tuple[Any, Any]:
        if self.keys.shape[2] == self._stores[0].shape[2]:
            self._stores = [pad(used, (0, 0, 0, _ROOM)) for used in (self.keys, self.values)]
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


def stacked(caches: Sequence[Any], width: int) -> Any:
    """One batch from single rows' caches, padded on the left. They are emptied as it fills, to spare memory."""
    batch = DynamicCache()
    for layers in zip(*(cache.layers for cache in caches), strict=True):
        batch.layers.append(_RoomyLayer(layers, width))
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
    """On a CPU, attend without copying the cache for every query head, as transformers does wherever it has a mask."""
    if model.config._attn_implementation == "sdpa" and model.device.type == "cpu":
        AttentionInterface.register(_SHARED_KEY_HEADS, _attend)
        AttentionMaskInterface.register(_SHARED_KEY_HEADS, AttentionMaskInterface()["sdpa"])
        model.set_attn_implementation(_SHARED_KEY_HEADS)


def _attend(module: Any, query: Any, key: Any, value: Any, attention_mask: Any, **options: Any) -> Any:
    (rows, heads, tokens, size), (_, key_heads, length, _) = query.shape, key.shape
    if attention_mask is None or attention_mask.dtype != torch.bool or rows * heads * tokens * length > _MOST_SCORES:
        return AttentionInterface()["sdpa"](module, query, key, value, attention_mask, **options)
    # A matrix product would copy a slice of a roomy layer, so its empty room is taken along, and masked.
    if tokens == 1 and all(part._base is not None and part._base.stride() == part.stride() for part in (key, value)):
        key, value = key._base[:rows], value._base[:rows]
    hidden = pad(~attention_mask, (0, key.shape[2] - length), value=True)
    # The query heads that share a key head are treated as so many more tokens of it.
    grouped = query.reshape(rows, key_heads, -1, size) * (options.get("scaling") or size**-0.5)
    weights = (grouped @ key.mT).view(rows, heads, tokens, -1).masked_fill_(hidden, -torch.inf).softmax(-1)
    attended = weights.view(*grouped.shape[:3], -1) @ value
    return attended.view(rows, heads, tokens, -1).transpose(1, 2).contiguous(), None
