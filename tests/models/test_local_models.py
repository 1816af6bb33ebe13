"""The whole job with the real default models."""

from pathlib import Path

import pytest

import ragtrial
from ragtrial.models.local.decoder import Decoder, Job
from ragtrial.models.local.runtime import load_pretrained

pytestmark = pytest.mark.slow

SMALL = "HuggingFaceTB/SmolLM2-135M-Instruct"


def test_the_whole_job_runs_with_a_small_model_as_writer_and_reader(monkeypatch):
    """The model is too small to write well, so its drafts need only be whole, and get a verdict."""
    monkeypatch.setattr("ragtrial.models.local.chat.DEFAULT_CHAT_MODEL", SMALL)
    Path("fees.md").write_text("# Keys\n\nA replacement key for the frame lock costs 15 euros.")
    made = ragtrial.synthesize("fees.md", "set", count=1, patterns="factual")
    counts = made.patterns["factual"]
    assert counts["written"] + sum(counts["rejected"].values()) == counts["attempts"] > 0
    assert counts["rejected"].get("call_failed", 0) < counts["attempts"]


def test_batched_decoding_writes_what_generate_writes():
    tokenizer, model = (
        load_pretrained("AutoTokenizer", SMALL),
        load_pretrained("AutoModelForCausalLM", SMALL, dtype="float32"),
    )
    questions = {"Name a colour.": 6, "What is the capital of France, and which river runs through it?": 12, "Hi": 9}
    jobs = [
        Job([{"role": "system", "content": "Be brief."}, {"role": "user", "content": question}], limit)
        for question, limit in questions.items()
    ]
    written = dict(Decoder(tokenizer, model).complete(jobs))
    for position, job in enumerate(jobs):
        prompt = tokenizer.apply_chat_template(
            job.messages, add_generation_prompt=True, return_tensors="pt", return_dict=True
        )
        tokens = model.generate(**prompt, max_new_tokens=job.limit, do_sample=False)[0, prompt["input_ids"].shape[1] :]
        assert written[position].text == tokenizer.decode(tokens, skip_special_tokens=True)


def test_a_model_without_its_tokenizer_is_refused():
    load_pretrained("AutoConfig", "sentence-transformers/all-MiniLM-L6-v2").save_pretrained("half-a-model")
    with pytest.raises(ragtrial.InputError, match="tokenizer's files are missing"):
        load_pretrained("AutoTokenizer", "half-a-model")


def test_dense_retrieval_finds_what_shares_no_word(sample_set):
    from ragtrial.corpus.search import Search

    texts = ["Invoices are sent monthly.", "Bicycles may be parked in the cellar."]
    assert [Search(texts, method).top(["Where can I leave my bike?"], 1) for method in ("bm25", "dense")] == [
        [[]],
        [[1]],
    ]
    run = ragtrial.score(sample_set, target="baseline:retriever=hybrid", metrics="hit@5")
    assert run.metrics["hit@5"].value > 0.9


def test_a_criterion_is_refused_by_the_local_judge_before_any_work():
    with pytest.raises(ragtrial.InputError, match="can't decide 'helpfulness' reliably"):
        ragtrial.score([{"input": "q", "output": "a"}], metrics="helpfulness")
