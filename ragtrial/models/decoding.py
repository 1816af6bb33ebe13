"""Batched generation that is bearable on a CPU.

`generate` would read each prompt's worked examples again for every request, and keep finished rows in the batch.
Here the examples are read once, each request is read on top of them, and only unfinished rows are decoded, together.
"""

import copy
import inspect
import math
from collections import OrderedDict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

import torch
from transformers import DynamicCache, DynamicLayer

from ragtrial.files import digest
from ragtrial.models.runtime import LOCK

_BATCH_BYTES = 2.4e9  # of attention cache
_KEPT_PREFIXES = 12
_RETRY_TEMPERATURE = 0.7


@dataclass(frozen=True)
class Job:
    messages: list[dict[str, str]]
    opening: str  # the reply's first characters; one that opens a JSON object ends when it is closed
    limit: int
    attempt: int  # the first is greedy; later ones sample, repeatably


@dataclass
class _Row:
    position: int
    job: Job
    prompt: list[int]
    random: Any
    written: list[int] = field(default_factory=list)


class Decoder:
    def __init__(self, tokenizer: Any, model: Any) -> None:
        self._tokenizer, self._model = tokenizer, model
        self._prefixes: OrderedDict[tuple[int, ...], Any] = OrderedDict()
        # transformers is renaming this argument.
        self._cache_argument = "cache" if "cache" in inspect.signature(model.forward).parameters else "past_key_values"
        ends = model.generation_config.eos_token_id
        self._ends = {tokenizer.eos_token_id, *(ends if isinstance(ends, list) else [ends])}

    def complete(self, jobs: Sequence[Job]) -> Iterator[tuple[int, str | None]]:
        """Each job's position and text as it finishes; None where the prompt does not fit."""
        rows = []
        for position, job in enumerate(jobs):
            prompt = self._encode(job.messages, job.opening)
            if len(prompt) + job.limit > getattr(self._model.config, "max_position_embeddings", 1 << 20):
                yield position, None
            else:
                seed = int(digest([job.messages, job.attempt], 8), 16)
                rows.append(_Row(position, job, prompt, torch.Generator().manual_seed(seed)))
        rows.sort(key=lambda row: len(row.prompt), reverse=True)
        while rows:
            size = math.ceil(len(rows) / math.ceil(len(rows) / self._rows_that_fit(rows[0])))  # even batches
            yield from self._decode(rows[:size])
            rows = rows[size:]

    def _rows_that_fit(self, longest: _Row) -> int:
        config = self._model.config
        heads = config.num_attention_heads
        width = config.hidden_size * (getattr(config, "num_key_value_heads", None) or heads) / heads
        token_bytes = 2 * config.num_hidden_layers * width * self._model.dtype.itemsize
        return max(1, int(_BATCH_BYTES / (token_bytes * (len(longest.prompt) + longest.job.limit))))

    def _encode(self, messages: list[dict[str, str]], opening: str | None) -> list[int]:
        with LOCK:
            text = self._tokenizer.apply_chat_template(
                messages, tokenize=False, add_generation_prompt=opening is not None
            )
            return list(self._tokenizer.encode(text + (opening or ""), add_special_tokens=False))

    def _forward(self, tokens: list[list[int]], cache: Any, **inputs: Any) -> Any:
        """The logits of each row's next token. The cache grows in place."""
        with LOCK, torch.no_grad():
            ids = torch.tensor(tokens, device=self._model.device)
            inputs[self._cache_argument] = cache
            return self._model(ids, use_cache=True, logits_to_keep=1, **inputs).logits[:, -1]

    def _read(self, row: _Row) -> tuple[Any, Any]:
        """The cache and next logits after one prompt."""
        prefix = tuple(self._encode(row.job.messages[:-1], None))
        if tuple(row.prompt[: len(prefix)]) != prefix:  # some templates rewrite earlier turns
            prefix = ()
        if prefix not in self._prefixes:
            self._prefixes[prefix] = DynamicCache()
            if prefix:
                self._forward([list(prefix)], self._prefixes[prefix])
            if len(self._prefixes) > _KEPT_PREFIXES:
                self._prefixes.popitem(last=False)
        self._prefixes.move_to_end(prefix)
        cache = copy.deepcopy(self._prefixes[prefix])
        return cache, self._forward([row.prompt[len(prefix) :]], cache)

    def _decode(self, rows: list[_Row]) -> Iterator[tuple[int, str]]:
        with LOCK:
            caches, first = zip(*(self._read(row) for row in rows), strict=True)
        width = max(len(row.prompt) for row in rows)
        cache, logits = _stacked(caches, width, max(row.job.limit for row in rows)), torch.cat(first)
        padding = torch.tensor([width - len(row.prompt) for row in rows], device=logits.device)
        while True:
            going = []
            for index, row in enumerate(rows):
                row.written.append(_choose(logits[index].float().cpu(), row))
                text = row.job.opening + self._tokenizer.decode(row.written, skip_special_tokens=True)
                closed = row.job.opening.startswith("{") and text.rstrip().endswith('"}')
                if closed or row.written[-1] in self._ends or len(row.written) >= row.job.limit:
                    yield row.position, text
                else:
                    going.append(index)
            if not going:
                return
            if len(going) < len(rows):
                # The last rows move into the places of the finished ones, and the others are not copied.
                going = [place if place in going else going.pop() for place in range(len(going))]
                for layer in cache.layers:
                    layer.keep(going)
                rows, padding = [rows[index] for index in going], padding[going]
            width += 1
            logits = self._forward(
                [row.written[-1:] for row in rows],
                cache,
                attention_mask=(torch.arange(width, device=padding.device) >= padding[:, None]).long(),
                position_ids=(width - 1 - padding)[:, None],
            )


class _RoomyLayer(DynamicLayer):  # type: ignore[misc]
    """One layer's attention cache, with room to grow. DynamicLayer copies all of itself for every token."""

    def __init__(self, rows: Sequence[Any], width: int, room: int) -> None:
        super().__init__()
        self.lazy_initialization(rows[0].keys, rows[0].values)
        self._stores = []
        for parts in ([row.keys for row in rows], [row.values for row in rows]):
            store = parts[0].new_zeros(len(rows), parts[0].shape[1], width + room, parts[0].shape[3])
            for index, part in enumerate(parts):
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


def _stacked(caches: Sequence[Any], width: int, room: int) -> Any:
    """One batch from single rows' caches, padded on the left. They are emptied as it fills, to spare memory."""
    batch = DynamicCache()
    for layers in zip(*(cache.layers for cache in caches), strict=True):
        batch.layers.append(_RoomyLayer(layers, width, room))
        for layer in layers:
            layer.keys = layer.values = None
    return batch


def _choose(logits: Any, row: _Row) -> int:
    if row.job.attempt == 0:
        return int(logits.argmax())
    likeliest = logits.topk(20)
    drawn = torch.multinomial((likeliest.values / _RETRY_TEMPERATURE).softmax(0), 1, generator=row.random)
    return int(likeliest.indices[drawn])
