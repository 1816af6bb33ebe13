from pathlib import Path
from types import SimpleNamespace

import pytest

import ragtrial
from ragtrial.corpora import sample_folder
from ragtrial.corpus.load import read_corpus


def texts(docs, **options):
    return {each.doc_id: each.text for each in read_corpus(docs, **options).documents}


def test_langchain_pages_are_joined_by_their_source():
    from langchain_core.documents import Document

    pages = [Document(text, metadata={"source": Path("a/guide.pdf")}) for text in ("One.", " ", "Two.")]
    corpus = read_corpus(iter([*pages, Document("Three.", id="3"), Document("Four.")]))
    assert [each.text for each in corpus.documents] == ["One.\n\nTwo.", "Three.", "Four."]
    assert [each.doc_id[:11] for each in corpus.documents[:2]] == ["a/guide.pdf", "3"]
    assert "document 2" in corpus.warnings[0]


def test_objects_shaped_like_llamaindex_documents_and_nodes():
    filed = SimpleNamespace(text="One.", id_="random", metadata={"file_name": "guide.md"}, embedding=[0.1])
    nodes = [SimpleNamespace(text=f"Part {n}.", id_=f"n{n}", ref_doc_id="faq", metadata={}) for n in (1, 2)]
    documents = read_corpus([filed, *nodes, SimpleNamespace(text="Own.", id_="own", metadata={})]).documents
    assert [(each.doc_id, len(each.chunks)) for each in documents] == [("guide.md", 0), ("faq", 2), ("own", 0)]


def test_llamaindex_nodes_are_joined_in_their_documents_order():
    parts = {9: "Two.", 0: "One."}
    nodes = [SimpleNamespace(text=parts[at], id_=f"n{at}", ref_doc_id="faq", start_char_idx=at) for at in parts]
    assert texts(nodes) == {"faq": "One.\n\nTwo."}


def test_dicts_frames_and_paths_go_together():
    import pandas

    Path("file.md").write_text("From a file.")
    rows = [{"doc_id": "a", "text": "One.", "title": "A"}, {"doc_id": "private/b", "text": "Two."}]
    assert texts(pandas.DataFrame(rows)) == {"a": "One.", "private/b": "Two."}
    assert texts(rows[0]) == {"a": "One."}
    assert list(texts(["file.md", *rows], exclude=["private/"])) == ["file.md", "a"]


@pytest.mark.parametrize(
    ("docs", "message"),
    [([7], "document 1: it is int"), (["A title\nSome text."], "read as a path"), ([{"words": "One."}], "no text")],
)
def test_what_is_no_document_is_refused(docs, message):
    with pytest.raises(ragtrial.InputError, match=message):
        read_corpus(docs)


def test_a_set_is_made_and_refreshed_from_memory(server):
    docs = {each.doc_id: each.text for each in read_corpus(sample_folder(), include=["*.md"]).documents}

    def given():
        return ({"doc_id": name, "text": text} for name, text in docs.items())

    made = ragtrial.synthesize(given(), "set", count=3, patterns="factual", model="openai:rules")
    assert (len(made.questions), ragtrial.refresh("set", given(), check=True).stale) == (3, [])
    span = made.questions[0].evidence[0]
    docs[span.doc_id] = docs[span.doc_id].replace(span.quote, "This was withdrawn.")
    assert made.questions[0].id in ragtrial.refresh("set", given(), check=True).stale
