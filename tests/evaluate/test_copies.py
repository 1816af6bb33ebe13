"""Retrieving an identical copy of the gold document is a hit."""

import pytest

from ragtrial.evaluate.matching.ranking import ranking_of
from ragtrial.evaluate.matching.sources import source_matcher
from ragtrial.records import Document, Row

TEXT = "The harbour office opens at seven.\nA mooring costs 12 euros a night."
DOCUMENTS = [
    Document(doc_id="archive/harbour.md", text=TEXT.replace("\n", "\r\n")),
    Document(doc_id="help/harbour.md", text=TEXT),
    Document(doc_id="help/last-year.md", text=TEXT.replace("12", "11")),
]


@pytest.mark.parametrize(
    ("retrieved", "grades"),
    [
        ({"retrieved_ids": ["archive/harbour.md"]}, (1,)),
        ({"retrieved_ids": ["harbour.md"]}, (1,)),
        ({"contexts": [TEXT]}, (1,)),
        ({"retrieved_ids": ["help/last-year.md", "archive/harbour.md", "help/harbour.md"]}, (0, 1)),
    ],
)
def test_a_copy_counts_as_the_gold_document_once(retrieved, grades):
    row = Row(id="1", input="When?", relevant_ids=["help/harbour.md"], **retrieved)
    match, _ = source_matcher([row], DOCUMENTS, {})
    assert ranking_of(match(row)) == (grades, (1,), "documents")
