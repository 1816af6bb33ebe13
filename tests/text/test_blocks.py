from itertools import pairwise

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ragtrial.text.blocks import blocks, headings
from ragtrial.text.sentences import sentences

PAGE = """# Plans {#plans}

Pick one:

1. **Free**, for one bike
   - no repairs
2. Pro

> Prices include tax.

Plan | Price
--- | ---
Free | a \\| b

```sh
# not a heading
bikes list
```
"""


def test_each_block_has_its_kind_and_exact_span():
    assert [(block.kind, block.level, PAGE[block.start : block.end]) for block in blocks(PAGE)] == [
        ("heading", 1, "# Plans {#plans}"),
        ("paragraph", 0, "Pick one:"),
        ("item", 1, "**Free**, for one bike"),
        ("item", 2, "no repairs"),
        ("item", 1, "Pro"),
        ("paragraph", 0, "Prices include tax."),
        ("table_header", 0, "Plan | Price"),
        ("table_row", 0, "Free | a \\| b"),
        ("code", 0, "```sh\n# not a heading\nbikes list\n```"),
    ]


@pytest.mark.parametrize("line_end", ["\n", "\r\n"])
def test_rows_know_their_header_and_code_its_content(line_end):
    heading, *_, row, code = blocks(PAGE.replace("\n", line_end))
    assert (row.header.cells, row.cells) == (("Plan", "Price"), ("Free", "a | b"))
    assert (heading.content, code.content) == ("Plans", "# not a heading\nbikes list\n")


def test_a_chunk_that_begins_inside_a_table_still_has_rows():
    assert [(block.kind, block.cells, block.header) for block in blocks("| Pro | $9 |\n| Max | $20 |")] == [
        ("table_row", ("Pro", "$9"), None),
        ("table_row", ("Max", "$20"), None),
    ]


def test_an_indented_comment_and_a_paragraph_above_a_rule_are_no_headings():
    text = "Fees\n---\n\n    # a comment\n\nTwo lines\nof prose.\n---\n"
    assert [heading.text for heading in headings(text)] == ["Fees"]


@pytest.mark.parametrize(
    "expected",
    [
        ["We ship to the U.S.", "It takes 3 days."],
        ["Choose Plan B.", "It suits Dr. Lee and item No. 5 best."],
        ["**Returns are free.**", "*Repairs* are not.[1]", "Ask us."],
        ["Add 2 tsp. of oil under the EU-U.S. Framework.", "Stir."],
        ["Open /search?q=bike now.", "A lone \ud800 does no harm."],
    ],
)
def test_sentences_end_where_a_reader_would_end_them(expected):
    assert sentences(" ".join(expected)) == expected


PIECES = ["a", "B c", ". ", "\n", "\r", "- ", "> ", "|", "---", "```", "# ", "    ", "1. ", "**", "\xa0", "> " * 30]


@settings(derandomize=True, deadline=None, database=None)
@given(st.lists(st.sampled_from(PIECES), max_size=30).map("".join))
def test_blocks_are_in_order_and_lose_no_words(text):
    found = blocks(text)
    assert all(first.end <= second.start for first, second in pairwise(found))
    assert sum(text[block.start : block.end].count("B") for block in found) == text.count("B")


@settings(derandomize=True, deadline=None, database=None)
@given(st.text("aé1.) #>|-*`~=\t\xa0", max_size=12))
def test_a_single_line_reads_the_same_with_a_line_end(line):
    assert blocks(f"a{line}") == blocks(f"a{line}\n")
