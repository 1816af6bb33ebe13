import io

import pytest
from document_files import PICTURE, line, lines, parsed, pdf
from pypdf import PdfWriter
from pypdf.generic import ArrayObject, DictionaryObject, NameObject, NumberObject, StreamObject

from ragtrial.corpus.passages import evidence_at
from ragtrial.corpus.readers.registry import parse
from ragtrial.records import Document

FULL = "The depot repairs every bicycle that a rider brings in and then"
BODY = [FULL, "sends it back."]


def text_of(*pages):
    return parsed(".pdf", pdf(*pages)).text


def row(cells, y, lefts=(50, 150, 250), **style):
    return "".join(line(text, y, x, **style) for text, x in zip(cells, lefts, strict=False) if text)


def test_ligatures_headings_and_lists():
    page = line("Of\x01ce rules", 740, size=18) + lines(BODY) + line("Fees", 660, bold=True)
    page += lines(["• Keys cost 5.", "• Locks cost 9."], 640) + line("# of bikes: 2", 600)
    content = parsed(".pdf", pdf(page))
    assert content.title == "Office rules"
    assert content.text.split("\n\n") == [
        *("# Office rules", " ".join(BODY), "### Fees", "- Keys cost 5.\n- Locks cost 9.", "\\# of bikes: 2"),
    ]


@pytest.mark.parametrize(
    ("first", "second", "mended"),
    [
        ("inter-", "national", "international"),
        ("long-", "term", "long-term"),
        ("re-", "sign", "re-sign"),  # as the document spells it elsewhere
        ("EU-", "Recht", "EU-Recht"),
        ("10-", "20", "10-20"),
        ("pre-", "and post-sale", "pre- and post-sale"),
    ],
)
def test_a_word_cut_by_the_end_of_a_line(first, second, mended):
    assert f"then {mended} checks." in text_of(lines([f"{FULL} {first}", f"{second} checks. Riders re-sign yearly."]))


def test_headers_and_footers_go_and_a_sentence_keeps_its_page():
    bodies = [["Keys are free.", FULL], ["sends it back.", "Locks cost 9."], ["Lamps cost 4.", "Bells cost 2."]]
    pages = [
        line("Rider handbook", 770) + lines(body) + line(f"Issue 7, sheet {number + 10}", 30)
        for number, body in enumerate(bodies)
    ]
    content = parsed(".pdf", pdf(*pages))
    assert content.text.split() == " ".join(text for body in bodies for text in body).split()
    assert " ".join(BODY) in content.text
    document = Document(doc_id="d", text=content.text, page_starts=content.page_starts)
    starts = [content.text.index(word) for word in ("depot", "sends", "Bells")]
    assert [evidence_at(document, start, start + 5).page for start in starts] == [1, 2, 3]


def test_a_rule_that_ends_each_page_is_no_footer():
    pages = [lines([f"The {name} plan has a bicycle.", "A deposit is due."]) for name in ("City", "Cargo", "Tour")]
    assert text_of(*pages).count("A deposit is due.") == 3


def test_what_a_browser_prints_around_one_page_goes():
    margins = row(["3/1/24, 9:05 AM", "Help"], 770, size=8) + row(["https://example.com/help", "", "1/1"], 20, size=8)
    assert text_of(lines(BODY, 750) + margins) == " ".join(BODY)


def test_columns_are_read_in_turn_and_a_title_drawn_last_comes_first():
    left, right = [FULL[:50] + str(number) for number in range(12)], ["and then sends it back.", "Keys are free."]
    text = text_of(lines(left) + lines(right, x=320) + line("Repairs", 740, size=18))
    assert text.split() == " ".join(["# Repairs", *left, *right]).split()


def test_a_justified_line_is_no_table():
    # Helvetica's digits are all as wide as two of its spaces, so these lines are equally long.
    stretched = [line("11111 22222 33333", y, spacing=16.68) for y in (688, 676, 664)]
    assert "|" not in text_of(line("111111 222222 333333333") + "".join(stretched))


def test_a_table_keeps_its_header_over_wrapped_cells_gaps_and_pages():
    header = row(["Plan", "Fee", "Cover"], 700, bold=True)
    first = header + row(["City", "5", "Theft and"], 680) + line("damage", 668, 250) + row(["Tour", "", "None"], 650)
    second = header + row(["Cargo", "9", "Theft"], 680) + row(["Kids", "2", "Loss"], 660)
    assert text_of(first, second).splitlines() == [
        "| Plan | Fee | Cover |",
        "| --- | --- | --- |",
        "| City | 5 | Theft and damage |",
        "| Tour |  | None |",
        "| Cargo | 9 | Theft |",
        "| Kids | 2 | Loss |",
    ]


def test_cells_that_nearly_touch_are_told_apart():
    rows = [["Code", "Fee"], ["1000", "5"], ["2000", "7"]]
    text = text_of("".join(row(cells, 700 - 14 * index, (50, 82)) for index, cells in enumerate(rows)))
    assert text.splitlines() == ["| Code | Fee |", "| --- | --- |", "| 1000 | 5 |", "| 2000 | 7 |"]


def test_numbered_clauses_are_no_table_and_contents_are_left_out():
    clauses = [[f"4.{number}", f"Rule {name} holds."] for number, name in enumerate("ABC", 1)]
    page = "".join(row([number, "Rules . . . . . . . . 3"], 760 - 14 * int(number), (50, 80)) for number in "123")
    page += "".join(row(cells, 680 - 14 * index, (50, 80)) for index, cells in enumerate(clauses))
    assert text_of(page).splitlines() == [" ".join(cells) for cells in clauses]


def test_a_footnote_mark_does_not_join_a_figure():
    assert text_of(line("Pay 750") + line("1", 704, 86.8, size=6)) == "Pay 750[1]"


@pytest.mark.parametrize("password", [None, "sesame"])
def test_what_is_filled_into_a_form(password):
    form = b"""<< /Fields [
        << /FT /Tx /T (f1) /TU (Daily rate:) /V (12\\neuros\\000) >> << /FT /Tx /T (Left empty) >>
        << /FT /Tx /T (PIN) /Ff 8192 /V (4711) >> << /FT /Tx /T (Rider) /V <FEFF005A006F00EB0000> >>
        << /FT /Ch /T (Depots) /V [(Ghent) (2)] /Opt [(Ghent) [(2) (Bremen)]] >>
        << /T (Code) /V (4712) /Parent << /T (Login) /FT /Tx /Ff 8192 >> >>
        << /FT /Btn /T (Plan) /V /1 /Opt [(City) (Family)] >> << /FT /Btn /T (Lamp) /V null >>
        << /FT /Btn /T (Insured) /V /Yes >> << /FT /Btn /T (Helmet) /V /Off >> ] >>"""
    writer = PdfWriter(clone_from=io.BytesIO(pdf(lines(BODY))))
    read = DictionaryObject.read_from_stream(io.BytesIO(form), None)
    read["/Fields"][:] = map(writer._add_object, read["/Fields"])
    writer.root_object[NameObject("/AcroForm")] = read
    if password:
        writer.encrypt(password, algorithm="AES-128")
    writer.write(stream := io.BytesIO())
    assert parse(".pdf", stream.getvalue(), password).text.strip().split("\n\n")[1:] == [
        "## Form entries",
        "- Daily rate: 12 euros\n- Rider: Zoë\n- Depots: Ghent, Bremen\n- Plan: Family\n- Insured: Yes",
    ]


def turned(text, matrix, size=10):
    return f"BT /F1 {size} Tf {matrix} Tm ({text}) Tj ET\n"


def in_font(drawing, font, meanings=None):
    """A PDF whose regular font has this name. `meanings` gives the text of the glyphs A, B, C and so on."""
    writer = PdfWriter(clone_from=io.BytesIO(pdf(drawing)))
    fonts = writer.pages[0]["/Resources"]["/Font"]
    fonts["/F1"][NameObject("/BaseFont")] = NameObject(font)
    fonts["/F1"][NameObject("/Subtype")] = NameObject("/TrueType")
    fonts["/F1"][NameObject("/Widths")] = ArrayObject([NumberObject(500)] * 128)
    if meanings:
        pairs = "\n".join(f"<{code:X}> <{text.encode('utf-16-be').hex()}>" for code, text in enumerate(meanings, 65))
        table = StreamObject()
        codes = "1 begincodespacerange <00> <FF> endcodespacerange"
        table.set_data(f"{codes} {len(meanings)} beginbfchar\n{pairs}\nendbfchar".encode())
        fonts["/F1"][NameObject("/ToUnicode")] = writer._add_object(table)
    writer.write(stream := io.BytesIO())
    return stream.getvalue()


@pytest.mark.parametrize(
    ("pieces", "text"),
    [
        ("(Under 10) Tj /F1 6 Tf 4 Ts (-6) Tj /F1 10 Tf 0 Ts (, or less) Tj", "Under 10^-6, or less"),
        ("(Code 101) Tj /F1 6 Tf -2 Ts (2) Tj /F1 10 Tf 0 Ts ( of CO) Tj /F1 6 Tf -2 Ts (2) Tj", "Code 101_2 of CO2"),
        ("(Try 2) Tj /F1 6 Tf 4 Ts (n) Tj /F1 10 Tf 0 Ts ( times) Tj", "Try 2^n times"),
        ("/F1 6 Tf 4 Ts (3) Tj /F1 10 Tf 0 Ts (Working days.) Tj", "[3] Working days."),
    ],
)
def test_raised_and_lowered_text(pieces, text):
    assert text_of(f"BT /F1 10 Tf 50 700 Td {pieces} ET") == text


def test_a_sloping_line_has_no_superscripts():
    text = "Every rider pays a deposit of 250 euros and then 35 euros a month"
    assert text_of(turned(text, "1 .018 -.018 1 50 700")) == text


def test_a_large_pale_title_is_no_watermark():
    assert "Up 40%" in text_of(f"q 0.9 g {line('Up 40%', 740, size=44)} Q {lines(BODY)}")


def test_a_stacked_fraction():
    page = line("Add 2") + line("3", 704, 77, size=7) + line("4", 696.5, 77, size=7) + line("cups", 700, 84.5)
    assert text_of(page + "77 702.3 4 0.4 re f") == "Add 2 3/4 cups"


@pytest.mark.parametrize(
    ("rule", "text"),
    [("50 702.7 11 0.5", "45 days"), ("50 698.5 11 0.5", "3045 days"), ("10 702.7 500 0.5", "3045 days")],
    ids=["strike-out", "underline", "grid line"],
)
def test_only_a_strike_out_removes_text(rule, text):
    assert text_of(line("3045 days") + f"{rule} re f") == text


def test_symbol_fonts_and_glyphs_without_a_meaning():
    page = "BT /F2 10 Tf 50 700 Td (Take 50 ) Tj /F1 10 Tf (A) Tj /F2 10 Tf (g daily.) Tj ET"
    assert parsed(".pdf", in_font(page, "/ABCDEF+SymbolMT", ["\uf06d"])).text == "Take 50 μg daily."
    content = parsed(".pdf", in_font(page, "/Acme", ["\ue123"]))
    assert content.text == "Take 50 […]g daily."
    assert "1 place" in content.warnings[0]


@pytest.mark.parametrize(
    ("from_the_left", "text"),
    [
        (["م", "لا", "س"], "سلام"),
        (["م", "\ufefb", "س"], "سلام"),
        (["د", "مح", "أ"], "أمحد"),
        ([*".%25 ", *"مصخ"], "خصم 25%."),
        ([*"(םוי) Pro Max 1.5 ", *"ריחמ"], "מחיר Pro Max 1.5 (יום)"),
    ],
)
def test_right_to_left_text(from_the_left, text):
    codes = "".join(" " if glyph == " " else chr(65 + place) for place, glyph in enumerate(from_the_left))
    assert parsed(".pdf", in_font(line(codes), "/Helvetica", from_the_left)).text == text


@pytest.mark.parametrize(
    "watermark",
    [turned("NOT FINAL", ".8 .6 -.6 .8 90 400", 50), f"q 0.8 g {line('SAMPLE', 400, size=70)} Q "],
)
def test_a_watermark_is_left_out(watermark):
    assert text_of(line(FULL) + watermark + line(BODY[1], 688)) == " ".join(BODY)


@pytest.mark.parametrize("matrices", [("0 1 -1 0 100 90", "0 1 -1 0 112 90"), ("0 -1 1 0 300 600", "0 -1 1 0 288 600")])
def test_each_direction_of_writing_is_read_by_itself(matrices):
    page = line("The rules are printed sideways.") + "".join(map(turned, BODY, matrices))
    assert text_of(page) == f"The rules are printed sideways.\n\n{' '.join(BODY)}"


def test_the_title_and_the_outline_of_a_locked_file():
    writer = PdfWriter(clone_from=io.BytesIO(pdf(line("Repairs", 740) + lines(BODY))))
    writer.add_metadata({"/Title": "Depot guide"})
    writer.add_outline_item(title="Repairs", page_number=0)
    writer.encrypt("sésame", algorithm="AES-256")
    writer.write(stream := io.BytesIO())
    content = parse(".pdf", stream.getvalue(), "sésame")
    assert (content.title, content.text, content.locked) == ("Depot guide", f"## Repairs\n\n{' '.join(BODY)}", True)
    assert "does not open it" in parse(".pdf", stream.getvalue(), "sesame")


def test_pypdf_reads_a_file_that_pdfium_refuses():
    assert parsed(".pdf", b" " * 2000 + pdf(lines(BODY))).text == " ".join(BODY)


@pytest.mark.parametrize(
    ("drawing", "text"),
    [
        ("50 699 9 9 re S", "☐ Flood"),
        ("50 699 9 9 re S 52 703 m 54 701 l 57 706 l S", "☑ Flood"),
        ("50 699 9 9 re S 50 699 m 59 708 l S 50 708 m 59 699 l S", "☒ Flood"),
        (f"50 699 9 9 re S q 7 0 0 7 51 700 cm {PICTURE} Q", "[…] Flood"),
        ("q 1 0 0 rg 50 699 9 9 re B Q", "Flood"),
    ],
)
def test_a_drawn_check_box_is_read_and_a_charts_key_is_not(drawing, text):
    assert text_of(f"{drawing}\n{line('Flood', x=64)}") == text
