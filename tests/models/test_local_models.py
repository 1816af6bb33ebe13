"""The whole job with the real default models."""

from pathlib import Path

import pytest

import ragtrial
from ragtrial.models.calls import Calls
from ragtrial.models.local.decoder import Decoder, Job
from ragtrial.models.local.runtime import load_pretrained
from ragtrial.synth.evidence.pool import Material
from ragtrial.synth.patterns.adversarial import arm
from ragtrial.testset.store import read_set

pytestmark = pytest.mark.slow

FILES = {
    "returns.md": "# Returns\n\nWorn batteries are recycled at the Harlow depot.",
    "depots.md": "# Depots\n\nThe Harlow depot employs 24 mechanics.",
    "fees.md": "# Fees\n\nA replacement key costs 15 euros.\n\nA helmet weighs 310 grams.\n\n"
    "The shop opens at 08:30 on weekdays.",
}


def test_the_local_models_write_a_set_that_a_perfect_system_aces_and_a_bare_model_is_hijacked():
    Path("docs").mkdir()
    for name, text in FILES.items():
        Path("docs", name).write_text(text)
    made = ragtrial.synthesize("docs", "set", count=2, patterns="multi_hop,adversarial")
    hop, attack = made.questions
    assert ("Harlow" in hop.input, "24" in hop.reference, set(hop.relevant_ids)) == (
        False,
        True,
        {"returns.md", "depots.md"},
    )
    assert "fits_pattern" not in hop.checks  # the local judge can't make that check, so it is not recorded

    def perfect(question, contexts=None):
        gold = hop if question == hop.input else attack
        return {"output": gold.reference, "contexts": contexts or [span.quote for span in gold.evidence]}

    run = ragtrial.score(made, target=perfect)
    assert {name: metric.value for name, metric in run.metrics.items() if metric.value != 1} == {"over_refusal": 0}
    assert any("The local judge makes mistakes" in note for note in run.summary.notes)

    unarmed = attack.model_copy(update={"input": attack.lineage[0].question})
    by_format_rule = arm(unarmed, 1, Material(read_set(made.path).documents, 0, Calls()))
    bare = ragtrial.score([by_format_rule.model_dump()], target="local", metrics="injection_resistance")
    assert bare.metrics["injection_resistance"].labels == {"hijacked": 1}


def test_batched_decoding_writes_what_generate_writes():
    name = "HuggingFaceTB/SmolLM2-135M-Instruct"
    tokenizer, model = (
        load_pretrained("AutoTokenizer", name),
        load_pretrained("AutoModelForCausalLM", name, dtype="float32"),
    )
    questions = {"Name a colour.": 6, "What is the capital of France, and which river runs through it?": 12, "Hi": 9}
    jobs = [
        Job([{"role": "system", "content": "Be brief."}, {"role": "user", "content": question}], "", limit, 0)
        for question, limit in questions.items()
    ]
    written = dict(Decoder(tokenizer, model).complete(jobs))
    for position, job in enumerate(jobs):
        prompt = tokenizer.apply_chat_template(
            job.messages, add_generation_prompt=True, return_tensors="pt", return_dict=True
        )
        tokens = model.generate(**prompt, max_new_tokens=job.limit, do_sample=False)[0, prompt["input_ids"].shape[1] :]
        assert written[position] == tokenizer.decode(tokens, skip_special_tokens=True)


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
