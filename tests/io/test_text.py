"""Bytes become the same text however they were saved, and JSON lines are read or their faults named."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ragtrial.errors import InputError, Unreadable
from ragtrial.io.json_lines import BadJson, json_lines, read_jsonl
from ragtrial.io.text import TextFile
from ragtrial.tables.load import import_rows

ROWS = "question,answer\nHow do I reset my password?,Use the link on the sign-in page.\nWhat does shipping cost?,{}\n"
FILLER = "How long is the refund window?,Thirty days from delivery.\n"


def read(data):
    file = TextFile.of(data)
    assert "".join(file.lines()) == file.whole()
    return file.whole(), file.is_guess


@settings(max_examples=200, derandomize=True, deadline=None)
@given(
    st.sampled_from(["", "BM", "GIF89a", "<meta charset=koi8-r>", "# coding: latin-1\n", "+AGE-", "\x1b[31m"]),
    st.text(st.characters(codec="utf-8", exclude_characters="\0\r\x1a\ufeff")),
)
def test_valid_utf8_is_read_as_utf8(opening, text):
    assert read((opening + text).encode()) == (opening + text, False)


@pytest.mark.parametrize(
    ("encoding", "cell"),
    [
        ("cp1252", "It’s £5, or 6 €."),
        ("cp1252", "Café"),
        ("cp1252", "Add ½ litre."),
        ("cp1250", "Zwrot pieniędzy w ciągu 14 dni od złożenia zamówienia."),
        ("cp1251", "Возврат денег в течение 14 дней."),
        ("cp932", "返品は14日以内に受け付けます。"),
    ],
)
def test_a_short_file_in_a_code_page_is_read_and_marked_as_a_guess(encoding, cell):
    assert read(ROWS.format(cell).encode(encoding)) == (ROWS.format(cell), True)


@pytest.mark.parametrize("encoding", ["utf-8", "cp1252", "utf-16", "utf-16-be"])
@pytest.mark.parametrize("length", [2**16 - 1, 300_000])
def test_the_only_accent_may_come_late(encoding, length):
    text = (FILLER * 6000)[: length - 4] + " café au lait\n"
    assert read(text.encode(encoding))[0] == text


def test_line_ends_and_an_old_end_of_file_mark():
    assert read(b"a\r\nb\r\r\nc\rd\n\x1a")[0] == "a\nb\nc\nd\n"


def test_a_byte_that_does_not_fit_is_named_by_its_line():
    file = TextFile.of(("é\n" + FILLER * 5000).encode() + b"caf\xe9 noir\n")
    for reading in (file.whole, lambda: list(file.lines())):
        with pytest.raises(Unreadable, match="line 5002 "):
            reading()


def test_rows_in_a_guessed_encoding_come_with_a_note(tmp_path):
    (tmp_path / "rows.csv").write_bytes(ROWS.format("£5").encode("cp1252"))
    table = import_rows(tmp_path / "rows.csv")
    assert table.rows[1].output == "£5"
    assert "rows.csv: not UTF-8" in table.notes[0]


def test_a_faulty_json_line_does_not_hide_the_rest():
    first, broken, last, cut = json_lines(['\ufeff{"a": 1}\n', "\n", "{'a': 2}\n", '{"a": "x\ty"}\n', '{"a": "'])
    assert (first, last) == ((1, {"a": 1}), (4, {"a": "x\ty"}))
    assert broken == (3, BadJson('is not valid JSON (a quote other than "). Correct or remove it.', 2))
    assert cut[1].unfinished


def test_a_whole_file_of_objects_or_an_error(tmp_path):
    assert read_jsonl(tmp_path / "a.jsonl", missing_ok=True) == []
    (tmp_path / "a.jsonl").write_text('{"a": 1}\n[2]\n')
    with pytest.raises(InputError, match="line 2 is not a JSON object"):
        read_jsonl(tmp_path / "a.jsonl")


@pytest.mark.parametrize("text", ["Add ½ litre.", "Größe für Müller. " * 20, "Возврат денег.", "返品は無料です。"])
@pytest.mark.parametrize("opening", ["Notes\n", FILLER * 40, '<html><meta charset="utf-8">\n'])
def test_utf8_with_a_stray_byte_is_refused_at_that_line(opening, text):
    with pytest.raises(Unreadable, match=f"line {opening.count(chr(10)) + 2} .*mixes encodings"):
        read(f"{opening}{text}\n".encode() + b"It\x92s free.\n")


@pytest.mark.parametrize("cell", ["50 µg", "3 × 4", "¥500", "§ 12", "±0.5", "naïve", "Tromsø", "£5", "José"])
@pytest.mark.parametrize("rows", ["{}", "size\n{}\n", ROWS])
def test_a_few_western_signs_are_read_rightly_or_refused(rows, cell):
    try:
        found = read(rows.format(cell).encode("cp1252"))[0]
    except Unreadable as refusal:
        found = str(refusal)
    assert found == rows.format(cell) or "save the file as UTF-8" in found


@pytest.mark.parametrize(
    ("encoding", "line"),
    [("cp1250", "Zwrot pieniędzy w ciągu 14 dni od złożenia zamówienia."), ("cp932", "返品は14日以内に受け付けます。")],
)
def test_much_english_does_not_hide_another_code_page(encoding, line):
    assert read((FILLER * 40 + line).encode(encoding))[0].endswith(line)


@pytest.mark.parametrize("encoding", ["utf-16", "utf-32"])
def test_a_letter_that_holds_the_byte_of_a_line_end(encoding):
    text = "上午上海上班，不上网。\n" * 3
    assert read(text.encode(encoding))[0] == text
