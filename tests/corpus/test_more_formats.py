"""Slides, spreadsheets, notebooks, reStructuredText, JSON exports and zips."""

import io
import json
import unicodedata
import zipfile
from datetime import date, time, timedelta

import openpyxl
import pytest
from document_files import parsed, put
from lxml import etree
from openpyxl.cell.rich_text import CellRichText, TextBlock
from openpyxl.cell.text import InlineFont
from openpyxl.formatting.rule import FormulaRule
from openpyxl.styles import Font
from pptx import Presentation
from pptx.util import Inches

from ragtrial.corpus.load import read_corpus
from ragtrial.errors import InputError
from ragtrial.io import limits
from ragtrial.records import Document

FAQ = 'Question;Answer;Plan\nHow long is a loan?;"Three weeks, or 21 days.";Basic\n'
RST = """Loans
=====

A loan lasts **21** days; see :ref:`the fees <fees>`, :func:`renew` and `our site <https://example.com>`_.

.. a comment

.. versionchanged:: 2.0
   It was 14 days.

.. code-block:: sh
   :caption: Renewing

   renew --all

.. toctree::

   fees

This is version |release| of H\\ :sub:`2`\\ O.

.. list-table::
   :header-rows: 1

   * - Plan
     - Loans
   * - Basic
     - 3
"""


def saved(file):
    file.save(stream := io.BytesIO())
    return stream.getvalue()


def zipped(files):
    with zipfile.ZipFile(stream := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return stream.getvalue()


def workbook(*rows):
    book = openpyxl.Workbook()
    book.active.title = "Fees"
    for row in rows:
        book.active.append(row)
    return book


def ids(*docs, **options):
    return [document.doc_id for document in read_corpus(docs, **options).documents]


def test_slides_have_numbers_tables_and_notes_but_nothing_hidden_or_struck():
    deck = Presentation()
    first, hidden, last = (deck.slides.add_slide(deck.slide_layouts[1]) for _ in range(3))
    first.shapes.title.text, hidden.shapes.title.text, last.shapes.title.text = "Loans", "Draft", "Fees"
    hidden.element.set("show", "0")
    styled = [("Now ", {}), ("14", {"strike": "sngStrike"}), ("21 days, 10", {}), ("3", {"baseline": "30000"})]
    for text, style in styled:
        run = first.placeholders[1].text_frame.paragraphs[0].add_run()
        run.text = text
        run.font._element.attrib.update(style)
    first.notes_slide.notes_text_frame.text = "Staff get 28 days."
    table = last.shapes.add_table(3, 2, 0, 0, 100, 100).table
    for cell, text in zip(table.iter_cells(), ["Plan", "Fee", "Basic", "$4", "Plus", ""], strict=True):
        cell.text = text
    table.cell(1, 1).merge(table.cell(2, 1))
    content = parsed(".pptx", saved(deck))
    assert content.text == (
        "# Slide 1: Loans\n\nNow 21 days, 10^3\n\nNotes: Staff get 28 days.\n\n"
        "# Slide 3: Fees\n\n| Plan | Fee |\n| --- | --- |\n| Basic | $4 |\n| Plus | $4 |\n"
    )
    assert content.page_starts[2] == content.text.index("# Slide 3")
    assert (content.title, content.warnings) == ("Loans", ["hidden slides are left out: 2."])


@pytest.mark.parametrize(
    ("value", "layout", "text"),
    [
        (0.999, "0.0%", "99.9%"),
        (1234.5, '"$"#,##0.00', "$1,234.50"),
        (16.665, "0.00\\ [$€-407]", "16.67 €"),
        (30, '0" days"', "30 days"),
        (5, 'General" GB"', "5 GB"),
        (2500000, '0.0,,"M"', "2.5M"),
        (-4, "0;[Red]0", "-4"),
        (0, '0;-0;"Free"', "Free"),
        (501, "00000", "00501"),
        (5550100, "000-0000", "555-0100"),
        (7, '[>5]"many";0', "many"),
        (1, '[=1]0" day";0" days"', "1 day"),
        (2500, '[>=1000000]0.0,,"M";[>=1000]0.0,"K";0', "2.5K"),
        (0.5, ".00", "0.50"),
        (2.75, "# ?/?", "2 3/4"),
        (-3, '0;0" below"', "3 below"),
        (1234567.5, "#\\ ###\\ ##0.00", "1 234 567.50"),
        ("Plus", '@" plan"', "Plus plan"),
        (date(2031, 3, 1), "dddd", "Saturday"),
        (time(9), 'h:mm AM/PM" UTC"', "9:00 AM UTC"),
        (time(21), "h:mm AM/PM", "21:00"),
        (timedelta(minutes=90), '[h]" h "mm" min"', "1 h 30 min"),
        (timedelta(minutes=45), '[m]" minutes"', "45 minutes"),
        (time(0, 45), 'm" minutes"', "45 minutes"),
        (time(0, 4, 5), 'm:ss" min"', "4:05 min"),
        (2.25, 'd" days "h" hours"', "2 days 6 hours"),
        (0.25, 'd" days "h" hours"', "0 days 6 hours"),
        (date(2031, 3, 1), '"FY"yy', "FY31"),
        (date(2031, 3, 1), '"from "mmmm yyyy', "from March 2031"),
        (date(2031, 3, 1), '"Due "d" de "mmmm" de "yyyy', "Due 2031-03-01"),
        (timedelta(hours=30), '[h]" hours"', "30 hours"),
        ("4\n500 a year", "General", "4; 500 a year"),
        (date(2031, 3, 1), "mmm yyyy", "March 2031"),
        (date(2031, 3, 1), "dd/mm/yyyy", "2031-03-01"),
        ("=1+1", "0", "[…]"),
        (CellRichText(TextBlock(InlineFont(strike=True), "20"), "25 days"), "General", "25 days"),
    ],
)
def test_a_cell_reads_as_it_is_shown(value, layout, text):
    book = workbook(["Plan", "Value"], ["Basic", value])
    book.active["B2"].number_format = layout
    assert f"| Basic | {text} |" in parsed(".xlsx", saved(book)).text


def test_a_sheet_keeps_its_caption_and_its_header_across_a_blank_row_and_leaves_out_what_is_hidden():
    book = workbook(["Prices"], ["Plan", "Fee", "Cost"], ["Basic", "four", 1], [], ["Plus", "nine", 2])
    book.active.column_dimensions["C"].hidden = True
    content = parsed(".xlsx", saved(book))
    assert content.text == "# Fees\n\nPrices\n\n| Plan | Fee |\n| --- | --- |\n| Basic | four |\n| Plus | nine |\n"
    assert "hidden" in content.warnings[0]


def test_tables_side_by_side_are_read_apart_but_a_blank_column_splits_no_table():
    apart = workbook(["Zone", "Days", None, "Size", "Fee"], ["North", 2, None, "Small", 5], [*[None] * 3, "Large", 9])
    assert "| North | 2 |\n\n| Size | Fee |" in parsed(".xlsx", saved(apart)).text
    spaced = workbook(["Item", "Basic", None, "Plus", "Max"], ["Disk", "1 GB", None, "5 GB", "9 GB"])
    assert "| Disk | 1 GB | 5 GB | 9 GB |" in parsed(".xlsx", saved(spaced)).text


def test_a_section_keeps_its_tables_header_and_a_row_of_years_starts_a_new_table():
    rows = [["Item", "Fee"], ["Europe"], ["Letter", 2], [], ["Asia"], ["Letter", 5], [], ["Year", 2031], ["Vans", 4]]
    text = parsed(".xlsx", saved(workbook(*rows))).text
    assert "| Letter | 2 |\n| Asia |  |\n| Letter | 5 |\n\n| Year | 2031 |" in text


@pytest.mark.parametrize(
    ("boxes", "text"),
    [
        ([("Then pay.", 0, 2), ("Order first.", 0, 1), ("A parked draft.", 12, 1)], "Order first.\n\nThen pay."),
        (
            [("Basic", 0, 1), ("Plus", 3, 1), ("$4", 0, 2), ("$9", 3, 2)],
            "| Basic | Plus |\n| --- | --- |\n| $4 | $9 |",
        ),
        ([("Left", 0, 1), ("Below it", 0, 2), ("Right", 3, 1)], "Left\n\nBelow it\n\nRight"),
    ],
)
def test_text_boxes_are_read_by_their_places(boxes, text):
    deck = Presentation()
    group = deck.slides.add_slide(deck.slide_layouts[6]).shapes
    for words, left, top in boxes:
        group.add_textbox(Inches(left), Inches(top), Inches(2), Inches(0.8)).text_frame.text = words
    assert parsed(".pptx", saved(deck)).text == f"# Slide 1\n\n{text}\n"


def test_a_format_that_is_not_read_gets_a_remedy(tmp_path):
    [problem] = read_corpus(put(tmp_path, {"a.md": "Read.", "guide.adoc": "= Guide"})).problems
    assert ".adoc files are not read" in problem
    assert "Give the HTML" in problem


@pytest.mark.parametrize("data", [FAQ.encode(), FAQ.replace(";", "\t").encode("utf-16"), f"sep=;\r\n{FAQ}".encode()])
def test_a_faq_list_becomes_sections(data):
    assert parsed(".csv", data).text == "## How long is a loan?\n\nThree weeks, or 21 days.\n\nPlan: Basic\n"


def test_a_row_with_too_many_cells_is_a_gap():
    content = parsed(".csv", "Plan,Fee\nBasic,4\nPlus,1,200\n")
    assert ("| Basic | 4 |\n| […] | […] |" in content.text, "row 3" in content.warnings[0]) == (True, True)


def test_a_stray_quote_is_named_with_its_row():
    outcome = parsed(".tsv", 'Plan\tSeats\nBasic\t1\n"Plus" plan\t5\nTeam\t9\n')
    assert "row 3 starts with a quote" in str(outcome)


def test_a_category_row_of_a_faq_list_heads_the_questions_below_it():
    text = parsed(".csv", "Topic,Question,Answer\n,Cash?,No.\nDelivery,,\n,Free?,Yes.\n").text
    assert text == "## Cash?\n\nNo.\n\n# Delivery\n\n## Free?\n\nYes.\n"


def test_a_merged_value_outlasts_a_hidden_column_and_a_rule_that_strikes_gets_a_warning():
    book = workbook(["Plan", "Old", "Fee"], ["Basic", 5])
    book.active.merge_cells("B2:C2")
    book.active.column_dimensions["B"].hidden = True
    book.active.conditional_formatting.add("A2", FormulaRule(formula=["B2>9"], font=Font(strike=True)))
    content = parsed(".xlsx", saved(book))
    assert content.text.endswith("| Basic | 5 |\n")
    assert "conditional formatting" in content.warnings[1]


def test_a_blank_row_makes_no_header_of_a_sentence():
    rows = ["Light,Remedy", "Red,Wait 10 minutes.", "", "Blue,Move the hub nearer to a window or a door.", "Off,Call."]
    assert parsed(".csv", "\n".join(rows)).text.count("| --- | --- |") == 1


def test_details_above_a_table_do_not_set_its_width():
    content = parsed(".csv", "```csv\nExported,May\n\nPlan,Fee,Seats\nBasic,4,2\n```\n")
    assert content.text.endswith("| Plan | Fee | Seats |\n| --- | --- | --- |\n| Basic | 4 | 2 |\n")


def test_data_in_a_folder_is_read_only_when_named(tmp_path):
    files = {
        "faq.csv": FAQ,
        "fees.csv": "Plan,Fee\nBasic,4\n",
        "orders.csv": "name,total\n" + "Ada,4\n" * 500,
        "members.csv": "email,plan\n" + "".join(f"member{number}@example.com,Basic\n" for number in range(11)),
        "log.csv": "question\nWhy?\n",
        "tests.csv": "input,reference\nWhy?,Because.\n",
        "answers.csv": "question,answer,contexts\nWhy?,Because.,Some text\n",
        "package.json": '{"name": "site", "description": "Our docs", "scripts": {"html": "make"}}',
    }
    assert ids(put(tmp_path, files)) == ["faq.csv", "fees.csv"]
    assert len(read_corpus([tmp_path, tmp_path / "orders.csv"]).documents) == 3
    assert ids(tmp_path / "orders.csv") == ids(tmp_path, include=["orders.csv"]) == ["orders.csv"]
    assert not any(each.holds_many for each in read_corpus(tmp_path).skipped)


def test_a_notebook_gives_its_text_and_code():
    cells = [
        {"cell_type": "markdown", "source": ["# Tour\n", "It retries [3 times](x.md)."]},
        {"cell_type": "code", "source": "# retry\nrun(3)", "outputs": [{"text": "secret"}]},
    ]
    content = parsed(".ipynb", json.dumps({"cells": cells}))
    assert (content.title, content.text) == ("Tour", "# Tour\nIt retries 3 times.\n\n```\n# retry\nrun(3)\n```\n")


def test_a_code_block_ends_with_its_notebook_cell():
    cells = [{"cell_type": "markdown", "source": "```\nrun"}, {"cell_type": "code", "source": "a[0](1)"}]
    assert parsed(".ipynb", json.dumps({"cells": cells})).text == "```\nrun\n```\n\n```\na[0](1)\n```\n"


def test_rst_loses_its_markup_and_includes_no_file(tmp_path):
    put(tmp_path, {"other.txt": "Private words."})
    content = parsed(".rst", f"{RST}\n.. include:: {tmp_path / 'other.txt'}\n")
    assert content.text == (
        "# Loans\n\nA loan lasts 21 days; see the fees, renew and our site.\n\n"
        "Changed in version 2.0: It was 14 days.\n\nRenewing\n\n```\nrenew --all\n```\n\n"
        "This is version […] of H2O.\n\n| Plan | Loans |\n| --- | --- |\n| Basic | 3 |\n\n[…]\n"
    )
    assert "2 places" in content.warnings[0]


@pytest.mark.parametrize(
    ("source", "text"),
    [
        (".. class:: Loan(days=21)\n\n   It renews.", "Class Loan(days=21): It renews."),
        (".. versionchanged:: 2.0 The limit\n   is 5.", "Changed in version 2.0 The limit is 5."),
        ("days : int\n   How long.", "days int\n\nHow long."),
        ("(a) Pay.\n(b) Go.", "a. Pay.\nb. Go."),
    ],
)
def test_rst_says_what_sphinx_shows(source, text):
    assert parsed(".rst", source).text.strip() == text


def test_a_set_that_holds_rst_with_its_markup_keeps_it_after_an_edit(tmp_path):
    put(tmp_path, {"loans.rst": (edited := RST.replace("21", "28"))})
    for before, after in [(RST, edited), (parsed(".rst", RST).text, parsed(".rst", edited).text)]:
        [document] = read_corpus(tmp_path, stored=[Document(doc_id="loans.rst", text=before)]).documents
        assert document.text == after


def test_a_help_centre_export_gives_its_published_articles(tmp_path):
    articles = [
        {"id": 1, "title": "Loans", "body": "For <b>21</b> days.", "url": "/api/1", "html_url": "https://a.example/1"},
        {"id": 2, "title": "Soon", "body": "<p>Not yet.</p>", "draft": True},
        {"id": 3, "title": "Fees", "body": {"storage": {"value": "<p>None.</p>"}}},
        {"id": 4, "title": None, "body": "No title."},
    ]
    corpus = read_corpus(put(tmp_path, {"export.json": json.dumps({"articles": articles})}))
    assert {each.doc_id: each.text for each in corpus.documents} == {
        "https://a.example/1": "# Loans\n\nFor 21 days.\n",
        "3": "# Fees\n\nNone.\n",
        "4": "No title.",
    }
    assert "Soon" in corpus.warnings[0]


@pytest.mark.parametrize(
    ("fields", "text", "warning"),
    [
        ({"body": "Pay <s>8</s>6 per 10<sup>3</sup>."}, "Pay 6 per 10^3.", None),
        ({"body": "Run `<a>` <del>8</del>6 times."}, "Run `<a>` 6 times.", None),
        ({"body": {"export_view": {"value": "<p>Pay 6.</p>"}}}, "Pay 6.", None),
        ({"type": "article", "description": "Plus only.", "body": "<p>Pay 6.</p>"}, "Plus only.\n\nPay 6.", None),
        ({"body": "<p>Pay 6.</p><p hidden>The old fee was 8.</p>"}, "Pay 6.", "'Fees': hidden text"),
        ({"body": {"atlas_doc_format": {"value": "{}"}}}, None, "left out 'Fees'"),
        ({"description": "<p>Pay 9.</p>", "description_text": "Pay 9.", "status": 1}, None, "drafts"),
    ],
)
def test_an_article_is_read_as_shown_or_named_in_a_warning(tmp_path, fields, text, warning):
    articles = [{"id": 1, "title": "Loans", "body": "Free."}, {"id": 2, "title": "Fees", **fields}]
    corpus = read_corpus(put(tmp_path, {"export.json": json.dumps(articles)}))
    assert [each.text.strip() for each in corpus.documents[1:]] == [f"# Fees\n\n{text}"] * bool(text)
    assert [warning in each for each in corpus.warnings] == [True] * bool(warning)


def test_a_zip_is_read_as_a_folder(tmp_path):
    table = f"Plans {'a1' * 16}.csv"
    files = {"hr/leave.md": "Leave.", "../../up.md": "Up.", ".git/a.md": "No.", "part.zip": zipped({table: "x,y\n1,2"})}
    put(tmp_path, {"docs/wiki.zip": zipped(files), "docs/bad.zip": b"PK no"})
    assert ids(tmp_path / "docs/wiki.zip") == ["up.md", "hr/leave.md", f"part.zip/{table}"]
    assert ids(tmp_path / "docs", exclude=["hr", "*.csv"]) == ["wiki.zip/up.md"]
    assert "damaged" in read_corpus(tmp_path / "docs").problems[0]
    assert not list(tmp_path.rglob("*.md"))


@pytest.mark.parametrize(
    ("encoding", "name"),
    [("utf-8", "Größe.md"), ("cp850", "Informações.md"), ("cp866", "Правила возврата.md"), ("cp932", "就業規則.md")],
)
def test_a_zip_from_macos_or_windows_keeps_its_names(tmp_path, encoding, name):
    written = unicodedata.normalize("NFD" if encoding == "utf-8" else "NFC", name).encode(encoding)
    blank = "x" * len(written)  # zipfile would mark the real name as UTF-8, which these systems don't
    data = zipped({"hr/": "", f"hr\\{blank}": "Leave.", f"__MACOSX/hr/._{blank}": "\0\5", "hr/Thumbs.db": "\0"})
    corpus = read_corpus(put(tmp_path, {"a.zip": data.replace(blank.encode(), written)}) / "a.zip")
    assert ([each.doc_id for each in corpus.documents], corpus.problems) == ([f"hr/{name}"], [])


def test_a_damaged_zip_inside_a_zip_is_skipped_alone(tmp_path):
    corpus = read_corpus(put(tmp_path, {"wiki.zip": zipped({"leave.md": "Leave.", "logs.zip": "PK no"})}))
    assert [each.doc_id for each in corpus.documents] == ["wiki.zip/leave.md"]
    assert [each.path.name for each in corpus.skipped] == ["logs.zip"]


def test_a_notion_export_gives_each_database_once_under_ids_that_outlast_the_export(tmp_path):
    table = f"Wiki/Plans {'a1' * 16}"
    part = zipped({f"{table}.csv": "Name,Fee\nBasic,4", f"{table}_all.csv": "Name,Fee\nBasic,4\nPlus,9"})
    put(tmp_path, {"a.zip": zipped({"Export-0c1d2e3f-4a5b-4c6d-8e7f-9a0b1c2d3e4f-Part-1.zip": part})})
    corpus = read_corpus(tmp_path / "a.zip")
    assert [(each.doc_id, each.title) for each in corpus.documents] == [(f"{table}_all.csv", "Plans")]
    assert ("| Plus | 9 |" in corpus.documents[0].text, corpus.problems) == (True, [])


def test_a_zip_that_unpacks_to_too_much_is_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "UNPACKED_BYTES", 10_000)
    inner = zipped({"a.txt": "a" * 9000})
    for files in ({"a.txt": "a" * 20_000}, {"1.zip": inner, "2.zip": inner}):
        with pytest.raises(InputError, match="more than the limit"):
            read_corpus(put(tmp_path, {"big.zip": zipped(files)}))


@pytest.mark.parametrize("suffix", [".pptx", ".xlsx", ".ipynb"])
def test_a_damaged_file_gets_a_reason(suffix):
    assert "damaged" in parsed(suffix, b"PK broken")


def test_a_text_box_whose_own_style_strikes_out_keeps_only_the_runs_that_undo_it():
    deck = Presentation()
    frame = deck.slides.add_slide(deck.slide_layouts[6]).shapes.add_textbox(0, 0, Inches(4), Inches(1)).text_frame
    frame.text = "20"
    frame.paragraphs[0].add_run().text = "25 days"
    frame.paragraphs[0].runs[1].font._element.set("strike", "noStrike")
    namespace = "http://schemas.openxmlformats.org/drawingml/2006/main"
    style = f'<lvl1pPr xmlns="{namespace}"><defRPr strike="sngStrike"/></lvl1pPr>'
    frame._element.find("{*}lstStyle").append(etree.fromstring(style))
    assert parsed(".pptx", saved(deck)).text == "# Slide 1\n\n25 days\n"
