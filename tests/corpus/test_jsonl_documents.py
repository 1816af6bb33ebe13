from pathlib import Path

import pytest
from document_files import put

import ragtrial
from ragtrial.corpus.load import read_corpus
from ragtrial.errors import InputError


def chunk_texts(document):
    return {chunk.chunk_id: document.text[chunk.start : chunk.end] for chunk in document.chunks}


def test_the_chunks_of_a_page_stay_one_document_across_files(jsonl):
    chunks = {"a": "Refunds take 14 days. Gift cards are not", "b": "Gift cards are not refunded.", "c": "Ask us."}
    page = {"doc_id": "refunds", "url": "https://example.com/r", "title": "Refunds"}
    rows = [page | {"chunk_id": name, "text": text, "tags": ["billing", name]} for name, text in chunks.items()]
    other = {"doc_id": 17.0, "text": "Other.", "tags": "x; y"}
    refunds, second = read_corpus([jsonl("a.jsonl", [rows[0], other, rows[1]]), jsonl("b.jsonl", rows[2:])]).documents
    assert refunds.text == "Refunds take 14 days. Gift cards are not refunded.\n\nAsk us."
    assert chunk_texts(refunds) == chunks
    assert (refunds.title, refunds.url, refunds.tags) == ("Refunds", page["url"], ["billing", "a", "b", "c"])
    assert (second.doc_id, second.tags) == ("17", ["x", "y"])


def test_the_exports_of_other_tools(jsonl):
    rows = [
        {"page_content": "and a half.", "metadata": {"source": "hr/leave.md", "start_index": 20}},
        {"page_content": "Leave is a month", "metadata": {"source": "hr/leave.md", "start_index": 0}},
        {"id": 5, "Body": "<h1>Keys</h1><p>Free &amp; easy.</p>", "tags": [{"name": "bikes"}]},
    ]
    assert [
        (each.doc_id, each.title, each.text, each.tags) for each in read_corpus([jsonl("a.jsonl", rows)]).documents
    ] == [
        ("hr/leave.md", "", "Leave is a month and a half.", []),
        ("5", "Keys", "# Keys\n\nFree & easy.\n", ["bikes"]),
    ]


@pytest.mark.parametrize("spelled", [int, float, str])
def test_chunks_are_ordered_however_their_index_is_spelled(jsonl, spelled):
    chunks = {10: "Third.", 0: "First.", 9: "Second."}
    rows = [{"doc_id": "a", "chunk_index": spelled(index), "text": text} for index, text in chunks.items()]
    assert read_corpus([jsonl("a.jsonl", rows)]).documents[0].text == "First.\n\nSecond.\n\nThird."


def test_a_chunk_of_nothing_but_nul_is_left_out(jsonl):
    corpus = read_corpus([jsonl("a.jsonl", [{"doc_id": "a", "text": text} for text in ("Refunds", "\x00")])])
    assert [each.text for each in corpus.documents] == ["Refunds"]
    assert "line 2: it has no 'text'" in corpus.warnings[0]


def test_a_bad_line_is_named_and_the_rest_are_read(tmp_path):
    good = '{"doc_id": "a", "chunk_id": 1, "text": "Half \\ud83d\\u0000."}'
    bad = ['{"doc_id": "b", "te', '{"text": "No id."}', '{"doc_id": "c"}', good.replace("Half", "Other"), "[" * 9999]
    corpus = read_corpus([put(tmp_path, {"a.jsonl": "\r\n".join([good, "", *bad, good]).encode("utf-16")})])
    assert [each.text for each in corpus.documents] == ["Half \ufffd."]
    causes = ["not valid JSON", "no 'doc_id'", "no 'text'", "same 'chunk_id'", "nested deeper"]
    for number, (warning, cause) in enumerate(zip(corpus.warnings, causes, strict=True), 3):
        assert f"a.jsonl: left out line {number}: " in warning
        assert cause in warning


def test_an_array_is_refused_with_its_remedy():
    Path("a.jsonl").write_text('[\n{"doc_id": "a",\n"text": "Text."}\n]')
    with pytest.raises(InputError, match="one JSON array"):
        read_corpus(["a.jsonl"])


def test_two_exports_that_share_an_id_stay_apart(jsonl):
    corpus = read_corpus([jsonl(f"{name}.jsonl", [{"doc_id": 1, "text": name}]) for name in ("wiki", "help")])
    assert [each.doc_id for each in corpus.documents] == ["wiki.jsonl/1", "help.jsonl/1"]
    assert "its id is wiki.jsonl/1" in corpus.warnings[0]


def test_questions_inherit_tags_and_copies_give_no_second_question(jsonl, server):
    rules = {
        "keys": "A replacement key for the Tour bicycle costs 18 euros.",
        "locks": "The Ghent depot repairs a broken lock within 3 working days.",
        "lamps": "Every Cargo lamp has a warranty of 24 months.",
    }
    boilerplate = "The Quillmere support desk answers every message within 48 hours."
    rows = [{"doc_id": name, "text": f"{rule}\n\n{boilerplate}", "tags": [name]} for name, rule in rules.items()]
    docs = jsonl("a.jsonl", [*rows, rows[0] | {"doc_id": "copy"}])
    questions = ragtrial.synthesize(docs, "set", count=6, patterns="factual", model="openai:rules").questions
    quotes = [question.evidence[0].quote for question in questions]
    assert sorted(quotes) == sorted(rules.values())
    assert all(rules[question.tags[-1]] == quote for question, quote in zip(questions, quotes, strict=True))
