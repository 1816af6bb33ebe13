"""Retrieval without a judge: rank metrics, and matching what a system returns to the corpus."""

import random
import re

import ir_measures
import pytest

import ragtrial
from ragtrial.testset.store import read_set

MEASURES = {"hit@3": "Success@3", "recall@5": "R@5", "precision@5": "P@5", "mrr": "RR", "map": "AP", "ndcg@4": "nDCG@4"}


def test_rank_metrics_equal_ir_measures():
    generator, documents = random.Random(7), [f"d{n}" for n in range(15)]
    qrels = {
        f"q{n}": {d: generator.randint(0, 3) for d in generator.sample(documents, generator.randint(1, 8))}
        for n in range(200)
    }
    retrieved = {query: generator.sample(documents, generator.randint(1, 10)) for query in qrels}
    rows = [
        {"id": query, "input": query, "relevant_ids": qrels[query], "retrieved_ids": retrieved[query]}
        for query in qrels
    ]
    ours = {row.id: row.scores for row in ragtrial.score(rows, metrics=list(MEASURES)).rows}
    run = {query: {d: float(-rank) for rank, d in enumerate(ids)} for query, ids in retrieved.items()}
    for name, theirs in MEASURES.items():
        expected = {m.query_id: m.value for m in ir_measures.iter_calc([ir_measures.parse_measure(theirs)], qrels, run)}
        assert {query: scores[name].value for query, scores in ours.items()} == pytest.approx(expected)


def values(row, metrics):
    return [score.value for score in ragtrial.score([{"input": "q"} | row], metrics=metrics).rows[0].scores.values()]


def test_a_documents_repeats_count_once():
    assert values({"relevant_ids": ["b"], "retrieved_ids": ["a", "a", "b", "b"]}, "mrr,precision@2,map") == [
        0.5,
        0.5,
        0.5,
    ]


@pytest.mark.parametrize("retrieved", [["d2"], []])
def test_a_plain_miss_scores_zero(retrieved):
    assert values({"relevant_ids": ["d1"], "retrieved_ids": retrieved}, "mrr") == [0]


def test_labels_alone_give_no_recall():
    row = {"input": "q", "retrieved_ids": ["a", "b"], "retrieval_relevance": [False, True]}
    assert values(row, "mrr,hit@1") == [0.5, 0]
    with pytest.raises(ragtrial.InputError, match="relevant_ids"):
        ragtrial.score([row], metrics="recall@5")


QUOTE = "The **City plan** has a [minimum term](https://example.com/terms) of 3 months."
GOLD = {"evidence": [{"doc_id": "plans.md", "start": 0, "end": len(QUOTE), "quote": QUOTE}]}


@pytest.mark.parametrize(
    ("contexts", "recall", "mrr"),
    [
        (["Intro.", "THE CITY PLAN\n has a  minimum term of 3 months. More."], 1, 0.5),
        (["<p>The <b>City plan</b> has a minimum term of 3&nbsp;months.</p>"], 1, 1),
        (["Before. The City plan has a mini", "mum term of 3 months. After."], 1, 1),
        (["Before. The City plan has a minimum term"], pytest.approx(26 / 35), 1),
        (["The Touring plan has a minimum term of 6 months."], 0, 0),
        ([], 0, 0),
    ],
)
def test_gold_evidence_is_found_under_any_chunking(contexts, recall, mrr):
    assert values(GOLD | {"contexts": contexts}, "evidence_recall,mrr") == [recall, mrr]


def score_oracle(sample_set, reply, **options):
    """Scores a system that finds the gold evidence, and describes it as `reply` does."""
    evidence = {question.input: question.evidence for question in sample_set.questions}
    options = {"metrics": "recall@5,mrr,evidence_recall"} | options
    return ragtrial.score(sample_set, target=lambda question: {"output": "x"} | reply(evidence[question]), **options)


@pytest.mark.parametrize(
    "spell",
    [
        lambda name: name,
        lambda name: "C:\\kb\\" + name.replace("/", "\\"),
        lambda name: f"https://help.example.com/en/{name.rpartition('.')[0]}/?utm=1#section",
        lambda name: f"https://help.example.com/articles/{name.rpartition('/')[2].rpartition('.')[0]}.html",
        lambda name: name.rpartition("/")[2],
    ],
)
def test_paths_and_urls_map_to_documents(sample_set, spell):
    run = score_oracle(
        sample_set, lambda spans: {"retrieved_ids": [spell(s.doc_id) for s in spans]}, metrics="recall@5"
    )
    assert run.metrics["recall@5"].value == 1
    assert "Rank metrics counted documents." in run.summary.notes


def test_own_chunk_ids_fall_back_on_the_text(sample_set):
    run = score_oracle(
        sample_set,
        lambda spans: {"retrieved_ids": [f"c{s.start}" for s in spans], "contexts": [s.quote for s in spans]},
    )
    assert [metric.value for metric in run.metrics.values()] == [1, 1, 1]
    assert "Rank metrics counted passages." in run.summary.notes


def test_a_chunks_file_resolves_ids_and_replaces_previews(sample_set, jsonl):
    spans = {span for question in sample_set.questions for span in question.evidence}
    names = {span: f"c{number}" for number, span in enumerate(spans)}
    chunks = jsonl("chunks.jsonl", [{"id": names[span], "text": span.quote, "source": span.doc_id} for span in spans])

    def previews(spans):
        return {
            "retrieved_ids": [names[span] for span in spans],
            "contexts": [span.quote[:30] + "..." for span in spans],
        }

    cut_off = score_oracle(sample_set, previews)
    assert any("cut-off previews" in note for note in cut_off.summary.notes)
    assert cut_off.metrics["evidence_recall"].scored == 0
    resolved = score_oracle(sample_set, previews, chunks=chunks)
    assert [metric.value for metric in resolved.metrics.values()] == [1, 1, 1]
    assert resolved.summary.notes == ["Rank metrics counted documents."]


def test_what_maps_to_nothing_is_said_and_not_scored_even_later(sample_set):
    foreign = {"retrieved_ids": ["8841"], "contexts": ["Text from another knowledge base altogether."]}
    for run in (score_oracle(sample_set, lambda spans: foreign, out="run"), ragtrial.score("run", metrics="mrr")):
        assert {metric.scored for metric in run.metrics.values()} == {0}
        assert any(re.search("Nothing .* maps to the corpus.*'8841'", note) for note in run.summary.notes)


def test_sources_that_are_only_addresses_are_ids_and_not_text(sample_set, server):
    run = score_oracle(
        sample_set, lambda spans: {"sources": [s.doc_id for s in spans]}, metrics=None, judge="openai:rules"
    )
    assert (run.metrics["recall@5"].value, run.summary.setup.left_out["faithfulness"]) == (1, "no row has contexts")


def test_one_lucky_match_does_not_make_misses_of_the_rest(sample_set):
    def opaque(spans):
        return {
            "retrieved_ids": [
                s.doc_id if "plans" in s.doc_id else f"/articles/{len(s.doc_id)}{s.doc_id[6]}" for s in spans
            ]
        }

    assert score_oracle(sample_set, opaque, metrics="mrr").metrics["mrr"].scored == 0


def test_the_baseline_takes_its_options(sample_set):
    run = ragtrial.score(sample_set, target="baseline:k=2,chunk_size=150", metrics="hit@5")
    texts = {document.doc_id: document.text for document in read_set(sample_set.path).documents}
    retrieved = [row for row in run.rows if row.expected == "answer"]
    assert {len(row.contexts) for row in retrieved} == {2}
    for row in retrieved:
        assert all(
            len(text) <= 150 and text in texts[name] for text, name in zip(row.contexts, row.retrieved_ids, strict=True)
        )
    with pytest.raises(ragtrial.InputError, match="Did you mean 'chunk_size'"):
        ragtrial.score(sample_set, target="baseline:chunksize=5")


@pytest.mark.parametrize(
    ("gold", "retrieved", "hit"),
    [
        ("get?id=A", "get?id=B", 0),
        ("get?id=A&lang=en", "get?id=B&lang=en", 0),
        ("#/billing", "#/parking", 0),
        ("get?id=A&lang=en", "get?lang=en&from=chat&id=A#top", 1),
        ("billing", "billing?from=chat", 1),
        ("fees.pdf?X-Amz-Date=1", "fees.pdf?X-Amz-Date=2", 1),
    ],
)
def test_addresses_that_differ_in_their_query_are_different_documents(gold, retrieved, hit):
    site = "https://help.example/"
    row = {"input": "q", "relevant_ids": [site + gold], "retrieved_ids": [site + retrieved]}
    assert ragtrial.score([row], metrics="hit@1").metrics["hit@1"].value == hit


@pytest.mark.parametrize(
    ("quote", "passage"),
    [
        ("Run `add <name>` to add a dock.", "<p>Run <code>add &lt;name&gt;</code> to add a dock.</p>"),
        ("Run `add <name>` to add a dock.", "Run <code>add &lt;<span>name</span>&gt;</code> to add a dock."),
        ("See [fees](https://a.example/Fee_(dock)_list) first.", 'See <a href="/Fee_(dock)_list">fees</a> first.'),
        ("See [docks[0]](https://a.example/?id[]=1) first.", 'See <a href="/?id[]=1">docks[0]</a> first.'),
    ],
)
def test_markdown_evidence_is_found_in_its_html(quote, passage):
    evidence = [{"doc_id": "a.md", "start": 0, "end": len(quote), "quote": quote}]
    rows = [{"input": "q", "evidence": evidence, "contexts": [text]} for text in (passage, "<p>Docks are free.</p>")]
    run = ragtrial.score(rows, metrics="evidence_recall")
    assert [row.scores["evidence_recall"].value for row in run.rows] == [1, 0]
