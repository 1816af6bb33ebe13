import pytest

from ragtrial.judges.answer import read_answer
from ragtrial.judges.protocol import Source

PASSAGES = ("Bikes are serviced on Mondays.", "Locks cost $9.", "# Opening hours\nWe open at nine.")
NAMED = (
    Source(1, ("docs/Service_Plan.pdf#2",)),
    Source(2, ("https://spokes.test/help/locks/",)),
    Source(3, ("kb-77",)),
)


def cited(answer, sources=NAMED):
    return [(part.text, [each.passages for each in part.citations]) for part in read_answer(answer, PASSAGES, sources)]


@pytest.mark.parametrize(
    ("marker", "passages"),
    [
        ("[1]", [(0,)]),
        ("[1, 3]", [(0,), (2,)]),
        ("[1][2]", [(0,), (1,)]),
        ("[1], [2]", [(0,), (1,)]),
        ("[1-3]", [(0,), (1,), (2,)]),
        ("[^2]", [(1,)]),
        ("[doc2]", [(1,)]),
        ("[Source 3]", [(2,)]),
        ("(passage 2)", [(1,)]),
        ("(see passages 1 and 2)", [(0,), (1,)]),
        ("<sup>2</sup>", [(1,)]),
        ("【2†source】", [(1,)]),
        ("【4:0†Service_Plan.pdf】", [(0,)]),
        ("[Service_Plan.pdf#page=3]", [(0,)]),
        ("(Service_Plan.pdf, p. 3)", [(0,)]),
        ("[Source: Service plan]", [(0,)]),
        ("(Source: Opening hours)", [(2,)]),
        ("[kb-77]", [(2,)]),
        ("[[1]](https://spokes.test/help/locks)", [(1,)]),
        ("([Locks](https://www.spokes.test/help/locks#price))", [(1,)]),
        ("[9]", [()]),
        ("[Other.pdf]", [()]),
        ("[source](https://spokes.test/help/bells)", [()]),
    ],
)
def test_a_citation_is_taken_out_of_its_sentence_and_resolved(marker, passages):
    expected = [("It is so.", passages), ("Ride on.", [])]
    assert cited(f"It is so {marker}. Ride on.") == expected
    assert cited(f"It is so.{marker} Ride on.") == expected


def test_a_name_cannot_be_checked_when_the_passages_have_none():
    assert cited("It is so [Other.pdf].", ()) == [("It is so.", [None])]


@pytest.mark.parametrize(
    "text", ["Read `rows[1]` first.", "It costs $9 (or 2 tokens).", "The [2019] model (3) is red."]
)
def test_other_brackets_are_not_citations(text):
    assert cited(text) == [(text.replace("`", ""), [])]


@pytest.mark.parametrize(
    "ending",
    [
        "**Sources:**\n[1] [Locks](https://spokes.test/help/locks)",
        "## References\n\n1. https://spokes.test/help/locks",
        "[1]: https://spokes.test/help/locks",
    ],
)
def test_a_list_of_sources_says_what_a_number_means(ending):
    assert cited(f"Locks cost $9 [1].\n\n{ending}\n\nAnything else?") == [
        ("Locks cost $9.", [(1,)]),
        ("Anything else?", []),
    ]


def test_sources_that_are_only_listed_cover_the_whole_answer():
    assert cited("One is so. Two is so.\n\nSource: Service_Plan.pdf") == [
        ("One is so.", [(0,)]),
        ("Two is so.", [(0,)]),
    ]


def test_a_link_in_a_sentence_keeps_its_words():
    answer = "Our [locks](https://spokes.test/help/locks) cost $9."
    assert cited(answer) == [("Our locks cost $9.", [(1,)])]


def test_lists_tables_and_code_carry_their_introduction_and_its_citation():
    answer = (
        "Any rider can do it [1]:\n\n1. Open the app.\n2. Run this [2]:\n   ```sh\n   spokes book\n   ```\n\n"
        "It is quick.\n\n| Part | Price |\n|---|---|\n| **Lock** | $9 [2] |"
    )
    parts = read_answer(answer, PASSAGES)
    assert [(part.kind, part.text, part.introduction, [c.marker for c in part.citations]) for part in parts] == [
        ("introduction", "Any rider can do it:", "", ["[1]"]),
        ("sentence", "Open the app.", "Any rider can do it:", ["[1]"]),
        ("introduction", "Run this:", "Any rider can do it:", ["[2]"]),
        ("code", "spokes book", "Run this:", ["[2]"]),
        ("sentence", "It is quick.", "", []),
        ("table_row", "Part: Lock, Price: $9", "", ["[2]"]),
    ]
    assert all(part.written in answer for part in parts)


def test_a_statement_under_the_word_sources_is_still_read():
    answer = "Locks cost $9.\n\nSources:\n- Every lock also comes with a free bell and a ten-year warranty."
    assert [text for text, _ in cited(answer)][-1].startswith("Every lock")
    assert [text for text, _ in cited("Sources:\n- Wind\n- Sun")] == ["Sources:", "Wind", "Sun"]
