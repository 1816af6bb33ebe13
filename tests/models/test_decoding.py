"""Batched decoding writes what `generate` writes, and does less work for it."""

import json
import shutil
from dataclasses import replace
from pathlib import Path

import pytest
import torch
from safetensors.torch import load_file, save_file
from tiny_models import CHAT, byte_tokenizer, saved, tiny

from ragtrial.errors import InputError
from ragtrial.judges import load_judge
from ragtrial.judges.protocol import Check
from ragtrial.models.chat import Request, TooLong
from ragtrial.models.local import chat, lora
from ragtrial.models.local.decoder import Decoder, Job
from ragtrial.models.local.embeddings import embed
from ragtrial.models.local.quantization import can_quantize, fbgemm_product, onednn_product, quantized
from ragtrial.models.local.weights import find_weights
from ragtrial.models.options import model_calls
from ragtrial.models.specs import load_chat_model
from ragtrial.prompts import template
from ragtrial.prompts.template import PlainText, Prompt

pytestmark = pytest.mark.slow

EXAMPLES = [
    {"role": "system", "content": "Answer in a few words, from the passage alone."},
    {"role": "user", "content": "When does the depot open?"},
    {"role": "assistant", "content": "At eight."},
]
LIMITS = {"Hi": 9, "Which river runs through the capital?": 3, "Name a colour.": 14, "¿Y mañana?": 1, "Why?": 12}
JOBS = [Job([*EXAMPLES, {"role": "user", "content": question}], limit) for question, limit in LIMITS.items()]
SHORT = Prompt("answer", PlainText, local_tokens=8)


def generated(tokenizer, model, job):
    prompt = tokenizer.apply_chat_template(job.messages, add_generation_prompt=True, return_tensors="pt")
    tokens = model.generate(**prompt, max_new_tokens=job.limit, do_sample=False)[0, prompt["input_ids"].shape[1] :]
    return tokenizer.decode(tokens, skip_special_tokens=True)


def written(decoder, jobs):
    return {position: completion.text for position, completion in decoder.complete(jobs)}


def watched(model):
    """The rows and tokens of each pass through the model."""
    shapes = []
    model.get_input_embeddings().register_forward_pre_hook(lambda _, inputs: shapes.append(tuple(inputs[0].shape)))
    return shapes


@pytest.mark.parametrize(
    ("family", "settings"),
    [
        ("llama", {}),
        ("qwen3", {}),
        ("gpt2", {}),
        ("mistral", {"sliding_window": 16}),
        ("gemma3_text", {"sliding_window": 16, "layer_types": ["sliding_attention", "full_attention"]}),
        ("lfm2", {"layer_types": ["conv", "full_attention"]}),
    ],
)
def test_a_batch_is_what_generate_writes_for_each(family, settings):
    tokenizer, model = byte_tokenizer(), tiny("AutoModelForCausalLM", family, **settings)
    decoder, expected = Decoder(tokenizer, model), dict(enumerate(generated(tokenizer, model, job) for job in JOBS))
    assert written(decoder, JOBS) == expected
    assert written(decoder, JOBS) == expected  # from the kept prefix
    assert len(set(expected.values())) > 3


def test_the_examples_are_read_once_and_finished_rows_leave_the_batch():
    model = tiny("AutoModelForCausalLM", "llama")
    decoder, passes = Decoder(byte_tokenizer(), model), watched(model)
    for _ in range(2):
        list(decoder.complete(JOBS))
    assert sum(tokens > 80 for _, tokens in passes) == 1
    assert [rows for rows, _ in passes[-13:]] == [4] * 2 + [3] * 6 + [2] * 3 + [1] * 2


def test_another_attempt_writes_something_else_whatever_shares_its_batch():
    decoder = Decoder(byte_tokenizer(), tiny("AutoModelForCausalLM", "llama"))
    attempts = [Job(JOBS[0].messages, 12, attempt=attempt) for attempt in range(3)]
    together = written(decoder, attempts)
    assert len(set(together.values())) == 3
    assert written(decoder, [attempts[2], *JOBS])[0] == together[2]


@pytest.fixture
def adapter(tmp_path, monkeypatch):
    """Gives the prompt SHORT an adapter with random weights, and returns its file."""
    path, layer = tmp_path / "answer.safetensors", "model.layers.1.mlp.down_proj"
    torch.manual_seed(0)
    save_file({f"{layer}.down": torch.randn(64, 2), f"{layer}.up": torch.randn(2, 32)}, path)
    for module in (template, lora):
        monkeypatch.setattr(module, "adapter_file", lambda prompt: tmp_path / f"{prompt}.safetensors")
    yield path
    lora.load_lora.cache_clear()


def test_an_adapter_changes_its_own_replies_and_no_others(adapter):
    decoder = Decoder(byte_tokenizer(), tiny("AutoModelForCausalLM", "llama"))
    plain, adapted = written(decoder, JOBS), replace(JOBS[2], adapter=["answer", "digest"])
    mixed = written(decoder, [*JOBS, adapted])
    assert plain[2] != mixed.pop(len(JOBS)) == written(decoder, [adapted])[0]
    assert mixed == plain == written(decoder, JOBS)


def test_only_the_default_model_gets_a_prompts_adapter_and_a_new_one_is_not_served_from_the_cache(adapter, monkeypatch):
    def reply():
        lora.load_lora.cache_clear()
        with model_calls() as calls:
            request = Request(replace(SHORT), JOBS[2].messages)
            return load_chat_model(f"local:{folder}", calls).ask([request], "Writing")[0].text

    folder = saved("model", tiny("AutoModelForCausalLM", "llama"))
    plain = reply()
    monkeypatch.setattr(chat, "ADAPTED_MODEL", folder)
    assert reply() != plain
    save_file({name: 0 * matrix for name, matrix in load_file(adapter).items()}, adapter)
    assert reply() == plain


def test_a_template_with_no_system_turn_gets_it_in_the_first_question():
    strict = "{% if messages[0].role == 'system' %}{{ raise_exception('no') }}{% endif %}" + CHAT
    tokenizer, model = byte_tokenizer(strict), tiny("AutoModelForCausalLM", "llama")
    merged = {"role": "user", "content": f"{EXAMPLES[0]['content']}\n\n{EXAMPLES[1]['content']}"}
    expected = generated(tokenizer, model, Job([merged, *JOBS[0].messages[2:]], JOBS[0].limit))
    assert written(Decoder(tokenizer, model), JOBS[:1]) == {0: expected}


@pytest.mark.skipif(not can_quantize(), reason="this processor has no 8-bit kernels")
def test_a_layer_at_8_bits_is_close_to_32_bits_even_with_a_huge_input():
    torch.manual_seed(0)
    model, states = torch.nn.Sequential(torch.nn.Linear(256, 40)), torch.randn(2, 3, 256)
    with torch.no_grad():
        states[..., 7], model[0].weight[:, 7] = 100, 0  # Plain rounding would leave an error of about 25%.
        exact, rounded = model(states), quantized(model, "float32")(states)
    assert not isinstance(model[0], torch.nn.Linear)
    assert 0 < (rounded - exact).norm() / exact.norm() < 0.2


@pytest.mark.skipif(not can_quantize(), reason="this processor has no 8-bit kernels")
@pytest.mark.parametrize("product", [fbgemm_product, onednn_product])
def test_an_8_bit_product_is_exact_even_at_the_largest_values(product):
    torch.manual_seed(0)
    weights, rows = torch.randint(-63, 64, (40, 128)), torch.randint(-127, 128, (3, 128)).float()
    weights[0], weights[1], rows[0] = 63, -63, 127
    found = product(weights.to(torch.int8), torch.full((40,), 0.5))(rows)
    assert torch.equal(found, rows @ weights.T.float() / 2)


def test_an_embedding_table_stays_in_16_bits_and_gives_rows_in_32():
    model = torch.nn.Sequential(torch.nn.Embedding(5, 4, dtype=torch.bfloat16))
    expected = model[0].weight[[3]].float()
    found = quantized(model, "float32")(torch.tensor([3]))
    assert (model[0].weight.dtype, found.dtype, found.tolist()) == (torch.bfloat16, torch.float32, expected.tolist())


def test_even_a_model_of_random_weights_keeps_to_a_nested_schema():
    step = {"type": "object", "properties": {"word": {"enum": ['a"}', "b"]}}, "required": ["word"]}
    step["additionalProperties"] = False
    schema = step | {"properties": {"first": step, "second": step}, "required": ["first", "second"]}
    decoder = Decoder(byte_tokenizer(), tiny("AutoModelForCausalLM", "llama"))
    for text in written(decoder, [Job(job.messages, 80, schema) for job in JOBS]).values():
        assert [each["word"] in ('a"}', "b") for each in json.loads(text).values()] == [True, True]


def test_confidence_is_the_first_tokens_share_of_those_allowed():
    tokenizer, model = byte_tokenizer(), tiny("AutoModelForCausalLM", "llama")
    [(_, completion)] = Decoder(tokenizer, model).complete([Job(JOBS[0].messages, 1, "Yes|No")])
    prompt = tokenizer.apply_chat_template(JOBS[0].messages, add_generation_prompt=True, return_tensors="pt")
    shares = model(**prompt).logits[0, -1, tokenizer.convert_tokens_to_ids(["Y", "N"])].softmax(0).detach()
    assert completion == ("YN"[shares.argmax()], pytest.approx(float(shares.max()), abs=1e-4))


def test_a_local_chat_model_can_be_the_judge():
    folder = saved("model", tiny("AutoModelForCausalLM", "llama"))
    with model_calls() as calls:
        judge = load_judge(f"local:{folder}", calls)
    assert judge.can_classify(Check("helpful", "Is it helpful?", ("yes", "no")))


def test_a_prompt_that_does_not_fit_fails_alone():
    folder = saved("model", tiny("AutoModelForCausalLM", "llama", max_position_embeddings=64))
    requests = [Request(SHORT, [{"role": "user", "content": text}]) for text in ("long " * 20, "short")]
    with model_calls() as calls:
        long, short = load_chat_model(f"local:{folder}", calls).ask(requests, "Writing")
    assert (type(long), type(short)) == (TooLong, PlainText)


def test_batches_hold_texts_of_a_similar_length_and_results_keep_their_places():
    folder = saved("model", tiny("AutoModel", "bert"))
    texts = [f"{number:03}" + " word" * (number % 2 * 23) for number in range(128)]
    passes = watched(find_weights("AutoModel", folder).load()[1])
    with model_calls() as calls:
        vectors = embed(texts, calls, folder)
    assert passes == [(64, 3), (64, 118)]
    with model_calls(cache="other") as calls:
        assert vectors[77] == pytest.approx(embed([texts[77]], calls, folder)[0], abs=1e-5)


def test_a_model_is_loaded_once_under_any_name_until_its_files_change():
    first = find_weights("AutoModel", saved("model", tiny("AutoModel", "bert")))
    model = first.load()[1]
    assert find_weights("AutoModel", str(Path("model").resolve())).load()[1] is model
    shutil.rmtree("model")
    assert find_weights("AutoModel", saved("model", tiny("AutoModel", "bert", seed=1))).load()[1] is not model
    with pytest.raises(InputError, match="not the model that the run began with"):
        first.load()
