"""Batched generation that is bearable on a CPU.

`generate` would read each prompt's instructions and examples again for every request, and keep finished rows in the
batch. Here what prompts have in common is read once, and only unfinished rows are decoded, together.
"""

import inspect
import math
import re
from collections import OrderedDict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from functools import cached_property
from itertools import groupby
from typing import Any, NamedTuple

import torch
from jinja2 import TemplateError
from transformers import DynamicCache

from ragtrial.io.files import digest
from ragtrial.models.local.attention_cache import attends_only, first_tokens, share_key_heads, stacked
from ragtrial.models.local.grammar import Constraint, Form, Grammars
from ragtrial.models.local.lora import Lora, applied, load_lora
from ragtrial.models.local.runtime import LOCK

_BATCH_BYTES = 1.4e9  # of attention cache
_PREFIX_BYTES = 1.2e9  # Enough for all of the writer's prompts in 32 bits. With less, every round reads them again.
_ASKS_THE_DATE = re.compile(r"""strftime_now\(\s*(["'])(.*?)\1\s*\)""")
_FIXED_DATE = datetime(2026, 1, 1)
_RETRY_TEMPERATURE = 0.7

Tokens = tuple[int, ...]


@dataclass(frozen=True)
class Job:
    messages: list[dict[str, str]]
    limit: int  # tokens
    form: Form | None = None  # what the reply must match
    attempt: int = 0  # The first is greedy. Later ones sample, repeatably.
    adapter: Sequence[str] = ()  # the prompt that it was trained for, and its digest, which is part of the cache key


class Completion(NamedTuple):
    text: str
    confidence: float  # the probability of its first token, among those that the form allows


@dataclass
class _Row:
    position: int
    job: Job
    prompt: Tokens
    random: Any
    constraint: Constraint | None
    written: list[int] = field(default_factory=list)
    confidence: float = 0.0


class Decoder:
    def __init__(self, tokenizer: Any, model: Any) -> None:
        self._tokenizer, self._model = tokenizer, model
        # Attention caches: of the fixed parts of recent prompts, and of the whole of the last one.
        self._prefixes: OrderedDict[Tokens, Any] = OrderedDict()
        self._last: dict[Tokens, Any] = {}
        # transformers is renaming this argument.
        self._cache_argument = "cache" if "cache" in inspect.signature(model.forward).parameters else "past_key_values"
        ends = model.generation_config.eos_token_id
        self._ends = {tokenizer.eos_token_id, *(ends if isinstance(ends, list) else [ends])} - {None}
        share_key_heads(model)

    def complete(self, jobs: Sequence[Job]) -> Iterator[tuple[int, Completion | None]]:
        """Each job's position and completion as it finishes; None where the prompt does not fit."""
        rows = []
        for position, job in enumerate(jobs):
            prompt = self.encode(job.messages)
            if len(prompt) + job.limit > getattr(self._model.config, "max_position_embeddings", 1 << 20):
                yield position, None
            else:
                random = torch.Generator().manual_seed(int(digest([job.messages, job.attempt], 8), 16))
                constraint = self._grammars.constraint(job.form) if job.form else None
                rows.append(_Row(position, job, prompt, random, constraint))
        if not attends_only(self._model.config):
            yield from ((row.position, self._decode_alone(row)) for row in rows)
            return
        rows.sort(key=lambda row: row.prompt)  # Prompts that begin alike are read one after the other.
        while rows:
            longest = max(len(row.prompt) + row.job.limit // 2 for row in rows)
            batches = math.ceil(len(rows) / max(1, int(_BATCH_BYTES / (self._token_bytes * longest))))
            adapter, alike = next(groupby(rows[: math.ceil(len(rows) / batches)], key=lambda row: row.job.adapter))
            batch = list(alike)
            yield from self._decode(batch, load_lora(adapter[0], str(self._model.device)) if adapter else {})
            rows = rows[len(batch) :]

    @cached_property
    def _grammars(self) -> Grammars:
        return Grammars(self._tokenizer, self._model.config.get_text_config().vocab_size, self._ends)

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

    def encode(self, messages: list[dict[str, str]], *, to_answer: bool = True) -> Tokens:
        # A thinking model would spend its few tokens on thoughts.
        options = {"tokenize": False, "add_generation_prompt": to_answer, "enable_thinking": False}
        with LOCK:
            try:
                text = self._tokenizer.apply_chat_template(messages, chat_template=self._template, **options)
            except TemplateError:  # Some templates have no system turn.
                system, first, *rest = messages
                merged = {**first, "content": f"{system['content']}\n\n{first['content']}"}
                text = self._tokenizer.apply_chat_template([merged, *rest], chat_template=self._template, **options)
            return tuple(self._tokenizer.encode(text, add_special_tokens=False))

    def _forward(self, tokens: Sequence[Sequence[int]], cache: Any, **inputs: Any) -> Any:
        """The logits of each row's next token. The cache grows in place."""
        with LOCK, torch.no_grad():
            ids = torch.tensor(tokens, device=self._model.device)
            inputs[self._cache_argument] = cache
            return self._model(ids, use_cache=True, logits_to_keep=1, **inputs).logits[:, -1]

    def _read(self, row: _Row) -> tuple[Any, Any]:
        """The cache and the next logits after one prompt. It starts from the kept cache that has most of it."""
        kept = {**self._prefixes, **self._last}
        closest = max(kept, key=lambda tokens: in_common(tokens, row.prompt), default=())
        known = in_common(closest, row.prompt[:-1])
        cache = first_tokens(kept[closest], known) if known else DynamicCache()
        logits = self._forward([row.prompt[known:]], cache)
        self._last = {row.prompt: first_tokens(cache, len(row.prompt))}
        # With an empty last turn, not without one: templates write earlier turns by what follows them.
        fixed = self.encode([*row.job.messages[:-1], {"role": "user", "content": ""}], to_answer=False)
        prefix = row.prompt[: in_common(fixed, row.prompt)]
        if prefix not in self._prefixes:
            self._prefixes[prefix] = first_tokens(cache, len(prefix))
        self._prefixes.move_to_end(prefix)
        while sum(map(len, self._prefixes)) * self._token_bytes > _PREFIX_BYTES:
            self._prefixes.popitem(last=False)
        return cache, logits

    def _decode(self, waiting: list[_Row], lora: Lora) -> Iterator[tuple[int, Completion]]:
        rows, caches = [], []
        for row in waiting:
            with LOCK:
                cache, logits = self._read(row)
            if self._write_token(row, logits[0]):
                yield row.position, self._completion(row)
            else:
                rows.append(row)
                caches.append(cache)
        if not rows:
            return
        width = max(len(row.prompt) for row in rows)
        cache = stacked(caches, width)
        padding = torch.tensor([width - len(row.prompt) for row in rows], device=self._model.device)
        while rows:
            width += 1
            with LOCK, applied(lora, self._model):
                logits = self._forward(
                    [row.written[-1:] for row in rows],
                    cache,
                    attention_mask=(torch.arange(width, device=padding.device) >= padding[:, None]).long(),
                    position_ids=(width - 1 - padding)[:, None],
                )
            going = []
            for index, row in enumerate(rows):
                if self._write_token(row, logits[index]):
                    yield row.position, self._completion(row)
                else:
                    going.append(index)
            if len(going) < len(rows):
                # The last rows move into the places of the finished ones, and the others are not copied.
                going = [place if place in going else going.pop() for place in range(len(going))]
                for layer in cache.layers:
                    layer.keep(going)
                rows, padding = [rows[index] for index in going], padding[going]

    def _decode_alone(self, row: _Row) -> Completion:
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
        return self._completion(row)

    def _write_token(self, row: _Row, logits: Any) -> bool:
        """Choose the row's next token, and say whether the row is now finished."""
        logits = logits.float().cpu()  # The seeded generator is on the CPU.
        logits = row.constraint.allowed(logits) if row.constraint else logits
        if row.job.attempt == 0:
            token = int(logits.argmax())
        else:
            likeliest = logits.topk(20)
            chances = (likeliest.values / _RETRY_TEMPERATURE).softmax(0)
            token = int(likeliest.indices[int(torch.multinomial(chances, 1, generator=row.random))])
        if not row.written:
            row.confidence = float(logits.softmax(0)[token])
        row.written.append(token)
        whole = row.constraint is not None and row.constraint.finishes_with(token)
        return whole or token in self._ends or len(row.written) >= row.job.limit

    def _completion(self, row: _Row) -> Completion:
        text = self._tokenizer.decode(row.written, skip_special_tokens=True, clean_up_tokenization_spaces=False)
        return Completion(str(text), row.confidence)


def in_common(one: Tokens, other: Tokens) -> int:
    """How many tokens both begin with."""
    return next((n for n, (a, b) in enumerate(zip(one, other, strict=False)) if a != b), min(len(one), len(other)))
