"""Train the adapter with which the default local model writes questions. It takes an hour on two cores, and 20 GB.

    python benchmarks/train_writer.py

It learns from the model-written examples in written/questions/, on invented documents. They have the form of those in
prompts/write/tasks.toml, and an empty reply declines. Each is seen once, so the loss printed is on unseen examples.
"""

import json
import random
import tomllib
from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import torch
from safetensors.torch import save_file
from transformers import DynamicCache

from ragtrial.models.local.attention_cache import first_tokens
from ragtrial.models.local.chat import ADAPTED_MODEL
from ragtrial.models.local.decoder import Decoder, Tokens, in_common
from ragtrial.models.local.lora import Lora, applied
from ragtrial.models.local.quantization import Int8Linear, quantized
from ragtrial.models.local.runtime import load_pretrained
from ragtrial.prompts.template import Message, adapter_file
from ragtrial.prompts.write import Written, writing_messages
from ragtrial.synth.patterns import PATTERNS

EXAMPLES = Path(__file__).parent / "written" / "questions"
LAYERS, PARTS = range(12, 36), ("self_attn.q_proj", "self_attn.o_proj", "mlp.up_proj", "mlp.down_proj")
RANK, SCALE, RATE, BATCH = 4, 8, 4e-4, 4
REPLIES = {kind: pattern.reply for pattern in PATTERNS.values() for kind in pattern.kinds}


class Example(NamedTuple):
    kind: str
    fields: dict[str, Any]

    @property
    def messages(self) -> list[Message]:
        own = self.fields
        return writing_messages(self.kind, own["sections"].items(), own, own.get("manner", ()))

    @property
    def reply(self) -> Written:
        return REPLIES[self.kind].model_validate(self.fields["reply"] or {"message": None})


def examples() -> Iterator[Example]:
    for path in sorted(EXAMPLES.glob("*.toml")):
        for kind, tables in tomllib.loads(path.read_text(encoding="utf-8")).items():
            yield from (Example(kind, fields) for fields in tables)


class _Through(torch.autograd.Function):
    """An 8-bit layer has no gradient of its own. Another one, with the weights transposed, passes it back."""

    @staticmethod
    def forward(context: Any, states: Any, forward: Any, backward: Any) -> Any:
        context.backward_layer = backward
        return forward(states)

    @staticmethod
    def backward(context: Any, gradient: Any) -> Any:
        return context.backward_layer(gradient), None, None


def trainable(model: Any) -> Any:
    """The model in 8 bits, as it runs on a CPU, which is also twice as fast to train."""
    backward: dict[str, Any] = {
        name: Int8Linear(layer.weight.T.contiguous(), None, torch.bfloat16)
        for name, layer in model.model.layers.named_modules(prefix="model.layers")
        if type(layer) is torch.nn.Linear and int(name.split(".")[2]) in LAYERS
    }
    # In 8 bits, the gradient of every unlikely token would be rounded to zero.
    backward["lm_head"] = partial(torch.matmul, other=model.lm_head.weight.detach().clone())
    model = quantized(model.requires_grad_(False), "bfloat16")
    for name, back in backward.items():
        layer = model.get_submodule(name)
        layer.forward = lambda states, forward=layer.forward, back=back: _Through.apply(states, forward, back)
    return model


def untrained(model: Any) -> dict[str, Any]:
    torch.manual_seed(0)
    lora = {}
    for name in (f"model.layers.{number}.{part}" for number in LAYERS for part in PARTS):
        outputs, inputs = model.get_submodule(name).weight.shape
        lora[f"{name}.down"] = ((2 * torch.rand(inputs, RANK) - 1) / inputs**0.5).requires_grad_()
        lora[f"{name}.up"] = torch.zeros(RANK, outputs, requires_grad=True)
    return lora


def scaled(lora: Lora) -> Lora:
    return {name: matrix * SCALE if name.endswith(".up") else matrix for name, matrix in lora.items()}


def loss_of(model: Any, lora: Lora, cache: Any, batch: Sequence[tuple[Tokens, Tokens]]) -> Any:
    """The batch's prompts and then its replies follow the cached tokens in one row. Each sees only its own."""
    shared = cache.get_seq_length()
    owners, places = [-1] * shared, list(range(shared))

    def logits(parts: Sequence[Tokens], kept: int) -> Any:
        start = len(owners)
        for number, part in enumerate(parts):
            first = shared + owners.count(number)
            owners.extend([number] * len(part))
            places.extend(range(first, first + len(part)))
        owner, place = torch.tensor(owners), torch.tensor(places)
        mask = ((owner == -1) | (owner == owner[start:, None])) & (place <= place[start:, None])
        tokens = torch.tensor([sum(parts, ())])
        return model(tokens, mask[None, None], place[None, start:], cache, logits_to_keep=kept).logits[0]

    with torch.no_grad():
        logits([prompt[shared:] for prompt, _ in batch], kept=1)
    with applied(scaled(lora), model):
        found = logits([reply[:-1] for _, reply in batch], kept=0)
    return torch.nn.functional.cross_entropy(found.float(), torch.tensor(sum((reply[1:] for _, reply in batch), ())))


def main() -> None:
    tokenizer = load_pretrained("AutoTokenizer", ADAPTED_MODEL)
    model = load_pretrained("AutoModelForCausalLM", ADAPTED_MODEL, dtype="auto")
    lora, model = untrained(model), trainable(model)
    decoder, chance = Decoder(tokenizer, model), random.Random(0)
    by_instructions = defaultdict(list)
    for each in examples():
        reply = tokenizer.encode(json.dumps(each.reply.model_dump(), ensure_ascii=False), add_special_tokens=False)
        by_instructions[each.messages[0]["content"]].append((decoder.encode(each.messages), tuple(reply)))
    batches = []
    for pairs in by_instructions.values():
        chance.shuffle(pairs)
        cache = DynamicCache()
        with torch.no_grad():
            shared = pairs[0][0][: min(in_common(pairs[0][0], prompt) for prompt, _ in pairs)]
            model(torch.tensor([shared]), None, None, cache, logits_to_keep=1)
        batches += [(cache, pairs[start : start + BATCH]) for start in range(0, len(pairs), BATCH)]
    chance.shuffle(batches)
    optimizer = torch.optim.AdamW(lora.values(), RATE, betas=(0.9, 0.97), weight_decay=0)
    schedule = torch.optim.lr_scheduler.LambdaLR(optimizer, lambda step: min((step + 1) / 6, 1 - step / len(batches)))
    for step, (cache, batch) in enumerate(batches, 1):
        loss = loss_of(model, lora, first_tokens(cache, cache.get_seq_length()), batch)
        optimizer.zero_grad()
        loss.backward()
        torch.nn.utils.clip_grad_norm_(lora.values(), 1)
        optimizer.step()
        schedule.step()
        print(f"step {step} of {len(batches)}: loss {loss.item():.3f}", flush=True)
    save_file({name: each.detach().half() for name, each in scaled(lora).items()}, adapter_file("write/question"))


if __name__ == "__main__":
    main()
