import re
from collections import Counter
from pathlib import Path

import pytest

from ragtrial.corpora import sample_folder
from ragtrial.corpus.load import read_corpus
from ragtrial.text.words import words

SOURCES = Path(__file__).parents[2] / "corpora" / "sources"
BRIDGES = ["Rotterdam depot", "Ghent depot", "Bremen depot", "Heronline Freight", "Pellam Couriers", "Lantern team"]
BRIDGES += ["Saltmarsh Ferries", "Cinderbox Logistics", "Compass team", "Anchor team", "Waypost app", "Kestrel bike"]


@pytest.fixture(scope="module")
def corpus():
    return read_corpus([sample_folder()])


def test_the_sample_reads_cleanly_in_three_formats(corpus):
    assert (corpus.skipped, corpus.warnings) == ([], [])
    assert Counter(Path(each.doc_id).suffix for each in corpus.documents) == {".md": 9, ".pdf": 2, ".docx": 2}
    assert sorted(len(each.page_starts) for each in corpus.documents if each.page_starts) == [1, 2]
    assert all(200 <= len(words(each.text)) <= 450 for each in corpus.documents)


def test_built_files_match_their_sources(corpus):
    for document in corpus.documents:
        if not document.doc_id.endswith(".md"):
            source = SOURCES / f"{Path(document.doc_id).stem}.md"
            assert words(document.text) == words(source.read_text(encoding="utf-8"))


@pytest.mark.parametrize("name", BRIDGES)
def test_facts_chain_across_files(corpus, name):
    assert sum(name in " ".join(each.text.split()) for each in corpus.documents) >= 2


def test_every_address_is_fictional(corpus):
    for document in corpus.documents:
        hosts = re.findall(r"(?:@|://)([\w.-]*\w)", f"{document.text} {document.url}")
        assert all(host.endswith("example.com") for host in hosts)
