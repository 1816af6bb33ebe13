import logging
import random
from concurrent.futures import ThreadPoolExecutor
from itertools import pairwise

import numpy as np
import pytest

from ragtrial.corpus import search
from ragtrial.corpus.passages import evidence_at, split
from ragtrial.corpus.search import Search
from ragtrial.errors import InputError
from ragtrial.records import Document

TEXTS = ["Refunds take five days.", "The depot opens early.", "The depot opens early.", "员工可以休假。", "the of"]


def cut(text, size=800, overlap=0):
    return split([Document(doc_id="d", text=text)], size, overlap)


def squeezed(text):
    return "".join(text.split())


@pytest.mark.parametrize("size", [1, 7, 40, 200])
def test_passages_are_exact_and_cover_the_text(size):
    parts = ["Same words. ", "word ", "\n", "\n\n", "\t", "\xa0", "休假。", "😀", "x" * 50, "\n- item", " " * 30]
    for seed in range(15):
        text = "".join(random.Random(seed).choices(parts, k=80))
        passages = cut(text, size)
        assert all(each.text == text[each.start : each.end] and 0 < len(each.text) <= size for each in passages)
        assert all(first.end <= second.start for first, second in pairwise(passages))
        assert squeezed("".join(each.text for each in passages)) == squeezed(text)


def test_overlap_repeats_whole_words_within_the_size():
    text = "The same paragraph again.\n\n" * 20
    passages = cut(text, 70, 20)
    assert all(each.text == text[each.start : each.end] and len(each.text) <= 70 for each in passages)
    for first, second in pairwise(passages):
        assert 0 < first.end - second.start <= 20
        assert text[second.start - 1].isspace()
    with pytest.raises(InputError, match="overlap"):
        cut(text, 50, 50)


@pytest.mark.parametrize(
    "sentence",
    ["员工如果提前通知，可以在任何月份休假。", "A line of a PDF\nends mid-sentence. "],
    ids=["chinese", "pdf"],
)
def test_cuts_fall_between_sentences(sentence):
    assert all(each.text.endswith(sentence.strip()) for each in cut(sentence * 30, 100))


def test_a_heading_or_lead_in_stays_with_what_follows():
    body = "One short sentence. " * 22
    passages = cut(f"# Title\n\n## Fees\n\n{body}\n\n**Note**\n\n{body}\n\nLater\n-----\nText.\n\n## Empty\n", 200)
    assert passages[0].text.startswith("# Title\n\n## Fees\n\nOne")
    assert all(each.text.endswith(".") and len(each.text) <= 200 for each in passages)
    assert [each.heading for each in passages] == ["Fees"] * (len(passages) - 1) + ["Later"]
    assert cut("# Only a heading\n") == cut("") == []
    assert [each.text for each in cut("# A heading longer than the size\nText.", 20)] == ["Text."]


def test_evidence_knows_its_heading():
    text = "Intro.\n\n## Set `up`\n\n````sh\n```\n# a comment\n````\n\n#hashtag\n\nRun it.\n\n# Next\nMore."
    document = Document(doc_id="d", text=text)
    evidence = evidence_at(document, text.index("Run"), text.index("Run") + 7)
    assert (evidence.quote, evidence.heading, evidence.page) == ("Run it.", "Set up", None)
    assert evidence_at(document, 0, 6).heading is None
    with pytest.raises(ValueError, match="no span"):
        evidence_at(document, 0, 999)


def test_evidence_knows_its_page():
    document = Document(doc_id="d", text="# Qty\n\nThree.", page_starts=[0, 5, 7])
    found = [evidence_at(document, start, start + 5) for start in (0, 7)]
    assert [(each.page, each.heading) for each in found] == [(1, "Qty"), (3, "Qty")]


def test_bm25_ranks_by_stems_and_leaves_out_what_does_not_match(capfd, caplog):
    caplog.set_level(logging.DEBUG)
    index = Search(TEXTS)
    assert index.top(["refund day at a depot", "休假", "unknown", "the", ""], 9) == [[0, 1, 2], [3], [], [], []]
    assert index.top(["depots"], 1) == [[1]]
    assert index.top(["depots"], 0) == Search([]).top(["x"], 3) == Search(["the", ""]).top(["x"], 3) == [[]]
    assert (capfd.readouterr(), caplog.records) == (("", ""), [])
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(lambda _: index.top(["depot"], 2), range(40))) == [[[1, 2]]] * 40


def test_dense_and_hybrid(monkeypatch):
    vectors = {"money back": [1, 0], "refund office": [0.8, 0.6], "depot": [0, 1], "refund": [1, 0]}
    monkeypatch.setattr(search, "embed", lambda texts, *_: np.array([vectors[text] for text in texts]))
    texts = ["depot", "money back", "refund office"]
    assert Search(texts, "dense").top(["refund"], 3) == [[1, 2, 0]]
    assert Search(texts, "hybrid").top(["refund"], 2) == [[2, 1]]
    with pytest.raises(InputError, match="Did you mean 'hybrid'"):
        Search(texts, "hybird")
