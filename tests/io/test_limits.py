import json
import re
import sys
import time
from pathlib import Path

import pytest
from document_files import line, lines, paragraph, parsed, pdf, put, word

from ragtrial.corpus.load import read_corpus
from ragtrial.io import limits

DEEP = limits.NESTING + 1


def refusal(name, content):
    """Why the file is skipped, while its neighbour is still read."""
    corpus = read_corpus([put(Path("docs"), {name: content, "good.md": "Text."})])
    assert [each.doc_id for each in corpus.documents] == ["good.md"]
    return corpus.skipped[0].reason


def with_stated_size(archive, size):
    at = archive.rindex(b"PK\x01\x02") + 24  # the last file's size, in the archive's directory
    return archive[:at] + size.to_bytes(4, "little") + archive[at + 4 :]


@pytest.mark.parametrize(("name", "limit"), [("a.pdf", limits.DOCUMENT_BYTES), ("a.md", limits.TEXT_BYTES)])
def test_a_file_that_is_too_large_is_not_opened(name, limit):
    with (put(Path("docs"), {"good.md": "Text."}) / name).open("wb") as file:
        file.truncate(limit + 1)
    assert f"larger than the limit of {limit // limits.MB} MB" in read_corpus(["docs"]).skipped[0].reason


def test_a_docx_is_not_unpacked_beyond_the_limit_whatever_it_states():
    archive = word(paragraph("Text."), extra={"filler": bytes(limits.MB)})
    assert parsed(".docx", archive).text == "Text.\n"
    assert "unpacks to more than the limit" in parsed(".docx", with_stated_size(archive, limits.UNPACKED_BYTES))
    assert "damaged" in parsed(".docx", with_stated_size(archive, 10))


@pytest.mark.parametrize("depth", [DEEP, 5000])
def test_nesting(depth):
    assert "nested deeper" in parsed(".html", "<div>" * depth + "Text." + "</div>" * depth)
    assert "nested deeper" in parsed(".md", "<ul>" * depth + "Text." + "</ul>" * depth)
    assert "nested deeper" in parsed(".docx", word("<w:sdt>" * depth + paragraph("Text.") + "</w:sdt>" * depth))
    assert "nested deeper" in refusal("a.jsonl", f'{{"doc_id": 1, "text": "A.", "x": {"[" * depth}{"]" * depth}}}')


def test_nesting_within_the_limit_is_read():
    depth = limits.NESTING - 10
    assert parsed(".html", "<div>" * depth + "Text.").text == "Text.\n"
    assert parsed(".html", "<table><tr><th>" * (depth // 4) + "Text.").text == "Text.\n"
    assert parsed(".docx", word("<w:sdt>" * depth + paragraph("Text.") + "</w:sdt>" * depth)).text == "Text.\n"
    limits.check_nesting(json.loads("[" * depth + "]" * depth))


@pytest.mark.parametrize(
    ("limit", "suffix", "make", "named"),
    [
        ("PAGES", ".pdf", lambda: pdf(*[line("Text.")] * 6), "5 pages"),
        ("PACKED_FILES", ".docx", lambda: word(paragraph("Text."), extra=dict.fromkeys("abc", "")), "5 parts"),
        ("MARKUP_TAGS", ".html", lambda: "<p>Text." * 6, "5 tags"),
        ("MARKUP_TAGS", ".docx", lambda: word(paragraph("Text.")), "5 tags"),
        ("TABLE_CELLS", ".html", lambda: "<table><tr><td colspan=9>A<td>B</table>", "5 cells"),
        ("TEXT_BYTES", ".pdf", lambda: pdf(line("Some text.")), "more text"),
    ],
)
def test_counts(monkeypatch, limit, suffix, make, named):
    assert parsed(suffix, make()).text
    monkeypatch.setattr(limits, limit, 5)
    assert named in parsed(suffix, make())


def test_a_file_that_takes_too_long_is_stopped(monkeypatch):
    monkeypatch.setattr(limits, "PARSING_SECONDS", 0.01)
    assert "longer to read than the limit" in refusal("a.pdf", pdf(*[lines(["Some words. " * 9] * 50)] * 30))
    assert "longer to read than the limit" in refusal("a.md", "<ul>a</ul>" * 50_000)


@pytest.mark.skipif(sys.platform != "linux", reason="memory is capped only on Linux")
def test_a_file_that_takes_too_much_memory_is_stopped(monkeypatch):
    monkeypatch.setattr(limits, "PARSING_BYTES", 100 * limits.MB)
    assert "more memory than the limit of 100 MB" in refusal("a.html", "<p>a" * 1_000_000)


@pytest.mark.parametrize(
    "unit",
    ["[", "[a](", "![a]", "<a ", "<!--", "`a", "{{", "{% if a %}", "|-", "~~a", "> ", " ", "# a\n", "---\n", "*a "],
)
def test_unclosed_markup_takes_no_more_than_linear_time(unit):
    started = time.process_time()
    parsed(".md", "# A " + unit * (30_000 // len(unit)) + "z")
    assert time.process_time() - started < 2


def test_the_manual_states_every_limit():
    page = (Path(__file__).parents[2] / "docs" / "performance.md").read_text(encoding="utf-8")
    stated = dict(re.findall(r"(?m)^\| `(\w+)` \| ([\d,]+)", page))
    values = {name: value for name, value in vars(limits).items() if name.isupper() and name != "MB"}
    assert stated == {name: f"{value // limits.MB if 'BYTES' in name else value:,}" for name, value in values.items()}
