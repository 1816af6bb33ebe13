import csv
import io
import zipfile
from datetime import date
from pathlib import Path

import openpyxl
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from ragtrial.errors import InputError
from ragtrial.io import limits
from ragtrial.tables.load import import_rows
from ragtrial.tables.sheets import read_sheet, write_sheet

RISKY = ["=1+1", "+49 30 1", "- a bullet", "@team", " =A1", "'=quoted", "'tis", "007", "1e5", "#N/A", "TRUE", "a\x0cb"]
RISKY += ["_x000D_", "_x0041\x01", "2024-01-02", "a,b;c|d\te", '"', "😀" * 20_000, "x" * 32_767 + " " * 40_000]
TEXTS = st.text(st.characters(exclude_categories=["Cs"], exclude_characters="\r") | st.sampled_from("='\"\n,_x"))


def workbook(path, *sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for title, rows in sheets:
        sheet = book.create_sheet(title)
        for row in rows:
            sheet.append(row)
    book.save(path)
    return book


@pytest.mark.parametrize("suffix", ["csv", "xlsx"])
@settings(max_examples=25, derandomize=True, deadline=None, database=None)
@given(texts=st.lists(TEXTS.filter(str.strip), min_size=1, max_size=12))
@example(texts=RISKY)
def test_text_comes_back_unchanged(suffix, texts):
    rows = [{"id": f"q{number}", "input": text} for number, text in enumerate(texts)]
    write_sheet(Path(f"sheet.{suffix}"), ["id", "input", "note"], rows)
    assert read_sheet(Path(f"sheet.{suffix}")) == [(f"sheet.{suffix} row {n}", row) for n, row in enumerate(rows, 2)]


def test_no_cell_is_a_formula_or_longer_than_excel_takes():
    rows = [{"id": text[:9], "input": text} for text in RISKY]
    write_sheet(Path("a.xlsx"), ["id", "input", "action"], rows, choices={"action": ["keep", "drop"]})
    sheet = openpyxl.load_workbook("a.xlsx").active
    cells = [cell for row in sheet for cell in row if cell.value]
    assert {(cell.data_type, cell.number_format) for cell in cells} == {("s", "@")}
    assert max(len(cell.value.encode("utf-16-le")) // 2 for cell in cells) == 32_767
    assert [cell.value for cell in sheet[1]] == ["id", "input", "input (continued 1)", "input (continued 2)", "action"]
    (listed,) = sheet.data_validations.dataValidation
    assert (listed.formula1, "E2" in listed.sqref) == ('"keep,drop"', True)

    write_sheet(Path("a.csv"), ["id", "input"], rows[:-2])
    cells = [cell for row in csv.reader(io.StringIO(Path("a.csv").read_text("utf-8-sig"))) for cell in row]
    assert not [cell for cell in cells if cell.lstrip().startswith(tuple("=+-@"))]


@pytest.mark.parametrize("suffix", ["csv", "xlsx"])
def test_other_values_are_read_as_text(suffix):
    row = {"id": 7, "tags": ["é", "b"], "score": -0.5, "passed": True, "note": None, "input": "a\r\nb"}
    write_sheet(Path(f"a.{suffix}"), list(row), [row])
    expected = {"id": "7", "tags": '["é", "b"]', "score": "-0.5", "passed": "true", "input": "a\nb"}
    assert read_sheet(Path(f"a.{suffix}"))[0][1] == expected


def test_another_suffix_is_refused():
    with pytest.raises(InputError, match=r"\.xlsx or \.csv"):
        write_sheet(Path("a.ods"), ["id"], [])


@pytest.mark.parametrize(
    ("value", "layout", "text"),
    [
        (7.0, "General", "7"),
        (0.1 + 0.2, "General", "0.3"),
        (0.155, "0.0%", "15.5%"),
        (7, "000", "007"),
        (20, '"$"#,##0_);[Red]("$"#,##0)', "$20"),
        (4.5, "#,##0.00\\ [$€-407]", "4.5 €"),
        (4.5, "[$£-809]#,##0.00", "£4.5"),
        (-20, '"$"#,##0', "-$20"),
        (-7, "000", "-007"),
        (date(2024, 1, 2), "mm-dd-yy", "2024-01-02"),
        (True, "General", "TRUE"),
    ],
)
def test_what_excel_made_of_a_typed_answer(value, layout, text):
    book = workbook("a.xlsx", ("rows", [["input", "reference"], ["How much?", value]]))
    book["rows"]["B2"].number_format = layout
    book.save("a.xlsx")
    assert import_rows("a.xlsx").rows[0].reference == text


def test_an_unnamed_column_with_a_gap_can_hold_the_ids():
    Path("a.csv").write_text(",input\n7.0,Why?\n,How?\n")
    rows = import_rows("a.csv", ["id=column_1"]).rows
    assert (rows[0].id, [row.input for row in rows]) == ("7", ["Why?", "How?"])


def test_the_sheet_with_questions_is_found():
    rows = [["Results, May"], [], [None, "ID", "Question"], [None, 7.0, "Why?"], [], [None, 8, "How?", "aside"]]
    book = workbook("a.xlsx", ("Read me", [["About", "this"], ["id", "the ticket"]]), ("May", rows), ("June", rows))
    with pytest.raises(InputError, match="'May', 'June' could each be the table"):
        import_rows("a.xlsx")
    book["June"].sheet_state = "hidden"
    book.save("a.xlsx")
    assert read_sheet(Path("a.xlsx")) == [
        ("a.xlsx sheet 'May' row 4", {"ID": "7", "Question": "Why?"}),
        ("a.xlsx sheet 'May' row 6", {"ID": "8", "Question": "How?", "column_4": "aside"}),
    ]


def test_a_formula_gives_its_result_and_never_a_silent_gap():
    rows = [["id", "input", "output", "mine"], [1, "A?", "=1+1", "#REF!"], [2, "B?", "#NAME?"], [1.2e20, "C?", "x"]]
    workbook("a.xlsx", ("rows", rows))
    with pytest.raises(InputError, match=r"(?s)3 faults.*row 2: 'output' is a formula.*row 3: .*#NAME.*row 4: 'id'"):
        import_rows("a.xlsx")

    workbook("a.xlsx", ("rows", rows[:2]))
    with zipfile.ZipFile("a.xlsx") as old, zipfile.ZipFile("b.xlsx", "w") as new:
        for name in old.namelist():
            new.writestr(name, old.read(name).replace(b"<v></v>", b"<v>2</v>").replace(b"<v/>", b"<v>2</v>"))
    (row,) = import_rows("b.xlsx").rows
    assert (row.output, row.mine) == ("2", "#REF!")


def test_a_workbook_that_unpacks_to_too_much_is_refused(monkeypatch):
    workbook("a.xlsx", ("rows", [["input"], *[["Why? " * 6000]] * 40]))
    monkeypatch.setattr(limits, "UNPACKED_BYTES", limits.MB)
    with pytest.raises(InputError, match=r"a\.xlsx: it unpacks to more than the limit of 1 MB"):
        import_rows("a.xlsx")


def test_a_workbook_that_spans_too_much_is_refused():
    workbook("a.xlsx", ("rows", [["input"], ["Why?"]]))
    with zipfile.ZipFile("a.xlsx") as old, zipfile.ZipFile("b.xlsx", "w") as new:
        for name in old.namelist():
            new.writestr(name, old.read(name).replace(b'r="2"', b'r="2000000000"'))
    with pytest.raises(InputError, match=r"b\.xlsx: it spans more than the limit"):
        import_rows("b.xlsx")
