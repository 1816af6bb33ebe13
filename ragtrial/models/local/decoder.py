"""Batched generation that is bearable on a CPU.

`generate` would read each prompt's worked examples again for every request, and keep finished rows in the batch.
Here the examples are read once, each request is read on top of them, and only unfinished rows are decoded, together.
"""

import copy
import inspect
import math
import re
from collections import OrderedDict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from functools import cached_property
from itertools import takewhile
from typing import Any

import torch
from jinja2 import TemplateError
from transformers import DynamicCache

from ragtrial.io.files import digest
from ragtrial.models.local.attention_cache import attends_only, stacked
from ragtrial.models.local.runtime import LOCK

_BATCH_BYTES = 2.4e9  # of attention cache
_KEPT_PREFIXES = 12
_ASKS_THE_DATE = re.compile(r"""strftime_now\(\s*(["'])(.*?)\1\s*\)""")
_FIXED_DATE = datetime(2026, 1, 1)
_RETRY_TEMPERATURE = 0.7
_CLOSED_OBJECT = re.compile(r'(?<!\\)"\s*\}\s*$')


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
        if not attends_only(self._model.config):
            yield from ((row.position, self._decode_alone(row)) for row in rows)
            return
        rows.sort(key=lambda row: len(row.prompt), reverse=True)
        while rows:
            size = math.ceil(len(rows) / math.ceil(len(rows) / self._rows_that_fit(rows[0])))  # even batches
            yield from self._decode(rows[:size])
            rows = rows[size:]

    def _rows_that_fit(self, longest: _Row) -> int:
        return max(1, int(_BATCH_BYTES / (self._token_bytes * (len(longest.prompt) + longest.job.limit))))

    @cached_property
    def _token_bytes(self) -> int:
        """Measured, since each family of models states the sizes of its cache in another way."""
        cache = DynamicCache()
        self._forward([[0]], cache, attention_mask=torch.ones(1, 1, device=self._model.device))
        return sum(layer.keys.nbytes + layer.values.nbytes for layer in cache.layers)

    @cached_property
    def _template(self) -> str:
        """The model's chat template with a fixed date in place of today's, so that results don't change by the day."""
        return _ASKS_THE_DATE.sub(lambda call: repr(_FIXED_DATE.strftime(call[2])), self._tokenizer.get_chat_template())

    def _encode(self, messages: list[dict[str, str]], opening: str | None) -> list[int]:
        # A thinking model would spend its few tokens on thoughts.
        options = {
            "tokenize": False,
            "add_generation_prompt": opening is not None,
            "enable_thinking": False,
        }
        with LOCK:
            try:
                text = self._tokenizer.apply_chat_template(messages, chat_template=self._template, **options)
            except TemplateError:  # some templates have no system turn
                system, first, *rest = messages
                merged = {**first, "content": f"{system['content']}\n\n{first['content']}"}
                text = self._tokenizer.apply_chat_template([merged, *rest], chat_template=self._template, **options)
            return list(self._tokenizer.encode(text + (opening or ""), add_special_tokens=False))

    def _forward(self, tokens: list[list[int]], cache: Any, **inputs: Any) -> Any:
        """The logits of each row's next token. The cache grows in place."""
        with LOCK, torch.no_grad():
            ids = torch.tensor(tokens, device=self._model.device)
            inputs[self._cache_argument] = cache
            return self._model(ids, use_cache=True, logits_to_keep=1, **inputs).logits[:, -1]

    def _read(self, row: _Row) -> tuple[Any, Any]:
        """The cache and next logits after one prompt."""
        # With an empty last turn, not without one: templates write earlier turns by what follows them.
        fixed = self._encode([*row.job.messages[:-1], {"role": "user", "content": ""}], None)
        shared = takewhile(lambda pair: pair[0] == pair[1], zip(fixed, row.prompt[:-1], strict=False))
        prefix = tuple(token for token, _ in shared)
        if prefix not in self._prefixes:
            cache = DynamicCache()
            if prefix:
                self._forward([list(prefix)], cache)
            self._prefixes[prefix] = cache  # only now: after a Ctrl-C, half of it would be kept
            if len(self._prefixes) > _KEPT_PREFIXES:
                self._prefixes.popitem(last=False)
        self._prefixes.move_to_end(prefix)
        cache = copy.deepcopy(self._prefixes[prefix])
        return cache, self._forward([row.prompt[len(prefix) :]], cache)

    def _decode(self, rows: list[_Row]) -> Iterator[tuple[int, str]]:
        with LOCK:
            caches, first = zip(*(self._read(row) for row in rows), strict=True)
        width = max(len(row.prompt) for row in rows)
        cache, logits = stacked(caches, width, max(row.job.limit for row in rows)), torch.cat(first)
        padding = torch.tensor([width - len(row.prompt) for row in rows], device=logits.device)
        while True:
            going = []
            for index, row in enumerate(rows):
                if self._write_token(row, logits[index]):
                    yield row.position, self._text(row)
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

    def _decode_alone(self, row: _Row) -> str:
        """A recurrent layer's state can't be padded and stacked as an attention cache can."""
        device, finished = self._model.device, False

        def choose(_: Any, scores: Any) -> Any:
            nonlocal finished
            finished = self._write_token(row, scores[0])
            return torch.nn.functional.one_hot(torch.tensor(row.written[-1:]), scores.shape[1]).to(scores)

        with LOCK:
            self._model.generate(
                torch.tensor([row.prompt], device=device),
                attention_mask=torch.ones(1, len(row.prompt), dtype=torch.long, device=device),
                max_new_tokens=row.job.limit,
                do_sample=False,
                logits_processor=[choose],
                stopping_criteria=[lambda *_, **__: torch.tensor([finished], device=device)],
            )
        return self._text(row)

    def _write_token(self, row: _Row, logits: Any) -> bool:
        """Whether the row is now finished."""
        row.written.append(_choose(logits.float().cpu(), row))
        closed = row.job.opening.startswith("{") and _CLOSED_OBJECT.search(self._text(row))
        return bool(closed) or row.written[-1] in self._ends or len(row.written) >= row.job.limit

    def _text(self, row: _Row) -> str:
        return row.job.opening + str(self._tokenizer.decode(row.written, skip_special_tokens=True))


def _choose(logits: Any, row: _Row) -> int:
    if row.job.attempt == 0:
        return int(logits.argmax())
    likeliest = logits.topk(20)
    chances = (likeliest.values.cpu() / _RETRY_TEMPERATURE).softmax(0)  # the seeded generator is on the CPU
    return int(likeliest.indices[int(torch.multinomial(chances, 1, generator=row.random))])
