"""Whatever a file holds, a span is exactly its document's text. The cases are random, from fixed seeds."""

import json
import random
import re
from itertools import pairwise
from string import ascii_uppercase

import pytest
from document_files import cell, line, paragraph, parsed, pdf, read_one, table, word

from ragtrial.corpus.passages import evidence_at, split
from ragtrial.records import Document
from ragtrial.synth.evidence.sections import sections_of
from ragtrial.text.sentences import sentence_spans

PROSE = [
    *("The Tour plan costs 12.50 euros a month. ", "The Tour plan costs 12.50 euros a month. ", "Dr. Vos said “no”. "),
    *(
        "It takes 3 days",
        "员工可以休假。",
        "👩‍🎨 ",
        "cafe\u0301 ",
        "İß ",
        "\xa0",
        "\u2028",
        "\xad",
        "\t",
        "  ",
        "x" * 90,
    ),
]
MARKUP = [
    *(
        "\n",
        "\n\n",
        "\r\n",
        "\n# Fees\n",
        "\n## ",
        "\n- ",
        "\n1. ",
        "\n```\n",
        "`",
        "\n> ",
        "\n---\n",
        "**",
        "[a](b)",
        "[",
    ),
    *(
        "\n| Plan | Fee |\n|--|--|\n| City | 5 |\n",
        "|",
        "{% if a %}",
        "{{ a.b }}",
        "{% endif %}",
        "<p>",
        "<br>",
        "<li>",
    ),
    *(
        "<ul>",
        "</ul>",
        "<table><tr><td colspan=2>",
        "<td>",
        "</table>",
        "<h2>",
        "</h2>",
        "<pre>",
        "<!--",
        "&amp;",
        "\\",
    ),
]


def jumble(chance, parts, count):
    return "".join(chance.choices(parts, k=count))


def random_file(suffix, chance):
    if suffix == ".docx":
        settings = ["", "", '<w:outlineLvl w:val="0"/>', '<w:numPr><w:numId w:val="1"/></w:numPr>']
        blocks = [paragraph(jumble(chance, PROSE, 4), chance.choice(settings)) for _ in range(10)]
        blocks.append(table(*("".join(cell(chance.choice(PROSE)) for _ in range(width)) for width in (3, 2, 3))))
        return word("".join(chance.sample(blocks, len(blocks))))
    return "Text. " + jumble(chance, PROSE * 2 + MARKUP, 80)


def assert_exact(document, chance):
    text, size = document.text, chance.choice([20, 150, 800])
    for passage in split([document], size, chance.choice([0, size // 4])):
        assert passage.text == text[passage.start : passage.end] == passage.text.strip()
        assert 0 < len(passage.text) <= size
    assert all(first[0] < first[1] <= second[0] for first, second in pairwise(sentence_spans(text)))
    quoted = [line for section in sections_of(document) for line in section.lines]
    assert all(0 <= line.start < line.end <= len(text) for line in quoted)
    assert Document.model_validate_json(document.model_dump_json()) == document
    return len(quoted)


@pytest.mark.parametrize("suffix", [".txt", ".md", ".html", ".docx"])
def test_passages_and_evidence(suffix):
    quoted = 0
    for seed in range(40):
        chance = random.Random(seed)
        text = parsed(suffix, random_file(suffix, chance)).text
        assert "\x00" not in text and "\r" not in text
        quoted += assert_exact(Document(doc_id=f"seed-{seed}", text=text), chance)
    assert quoted > 20


@pytest.mark.parametrize("suffix", [".md", ".html", ".docx", ".pdf"])
def test_a_row_far_down_a_table_keeps_its_headers_as_evidence(suffix):
    rows = [["Plan", "Deposit"], *([f"Tour {letter * 9}", f"{ord(letter)} euros"] for letter in ascii_uppercase)]
    files = {
        ".md": "\n".join(" | ".join(row) for row in [rows[0], ["---", "---"], *rows[1:]]),
        ".html": "<table>" + "".join(f"<tr><td>{plan}<td>{deposit}" for plan, deposit in rows),
        ".docx": word(table(*(cell(plan) + cell(deposit) for plan, deposit in rows))),
        ".pdf": pdf(
            "".join(line(row[0], 700 - 20 * at) + line(row[1], 700 - 20 * at, 250) for at, row in enumerate(rows))
        ),
    }
    last = list(sections_of(Document(doc_id="d", text=parsed(suffix, files[suffix]).text)))[-1].lines[-1]
    assert (last.lead_in.text, last.text) == ("| Plan | Deposit |", "| Tour ZZZZZZZZZ | 90 euros |")


def test_every_word_of_a_pdf_is_read_once_and_knows_its_page():
    for seed in range(25):
        chance = random.Random(seed)
        pages, page_of = [], {}
        for number in range(1, 6):
            pages.append("")
            for index in range(chance.choice([0, 1, 4, 12]) + (number == 3)):
                for x in chance.choice([[50], [50], [50, 250, 450], [250]]):
                    drawn = ["w" + jumble(chance, "abcdefgh", 8) for _ in range(chance.randint(1, 3))]
                    page_of |= dict.fromkeys(drawn, number)
                    style = chance.choice([{}, {}, {}, {"bold": True}, {"size": 12}])
                    pages[-1] += line(" ".join(drawn) + chance.choice(["", "."]), 700 - 14 * index, x, **style)
        content = parsed(".pdf", pdf(*pages))
        document = Document(doc_id="d", text=content.text, page_starts=content.page_starts)
        found = [evidence_at(document, *match.span()) for match in re.finditer(r"w[a-h]{8}", content.text)]
        assert sorted((span.quote, span.page) for span in found) == sorted(page_of.items()), seed
        assert_exact(document, chance)


def test_the_users_own_chunks_lie_where_they_are_said_to(tmp_path):
    for seed in range(40):
        chance = random.Random(seed)
        source = jumble(chance, [*PROSE, "\n", "\n| a | b |"], 60)
        size, overlap = chance.randint(40, 200), chance.choice([0, 5, 30])
        pieces = [source[start : start + size] for start in range(0, len(source), size - overlap)]
        chunks = {str(number): text for number, text in enumerate(pieces) if text.strip()}
        rows = [{"doc_id": "d", "chunk_id": name, "text": text} for name, text in chunks.items()]
        document = read_one(tmp_path, "a.jsonl", "\n".join(json.dumps(row, ensure_ascii=False) for row in rows))
        assert {chunk.chunk_id: document.text[chunk.start : chunk.end] for chunk in document.chunks} == chunks
        assert_exact(document, chance)


@pytest.mark.parametrize("suffix", [".pdf", ".docx"])
def test_a_damaged_file_gives_text_or_a_reason(suffix):
    whole = pdf(line("One.") + line("Two.", 680), line("Three.")) if suffix == ".pdf" else word(paragraph("One."))
    reasons = 0
    for seed in range(100):
        chance, data = random.Random(seed), bytearray(whole)
        for _ in range(chance.randint(1, 8)):
            data[chance.randrange(len(data))] = chance.randrange(256)
        outcome = parsed(suffix, bytes(data))
        reasons += isinstance(outcome, str)
        assert (outcome if isinstance(outcome, str) else outcome.text).strip()
    assert 0 < reasons < 100
