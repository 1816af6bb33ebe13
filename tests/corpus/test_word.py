import io

import docx
import pytest
from document_files import cell, paragraph, parsed, run, table, word


def text_of(body, **parts):
    return parsed(".docx", word(body, **parts)).text


def item(text, depth=0, name=1):
    return paragraph(text, f'<w:numPr><w:ilvl w:val="{depth}"/><w:numId w:val="{name}"/></w:numPr>')


def level(depth, form, pattern, more=""):
    settings = f'<w:start w:val="1"/><w:numFmt w:val="{form}"/><w:lvlText w:val="{pattern}"/>{more}'
    return f'<w:lvl w:ilvl="{depth}">{settings}</w:lvl>'


def test_a_file_with_the_styles_of_word():
    document = docx.Document()
    document.add_heading("Rules", 1)
    document.add_paragraph("One", "List Bullet")
    document.add_paragraph("First", "List Number")
    document.add_paragraph("Second", "List Number")
    document.add_paragraph("# of keys")
    document.sections[0].header.paragraphs[0].text = "Confidential"
    document.core_properties.keywords = "keys; depot rules, keys"
    document.save(stream := io.BytesIO())
    content = parsed(".docx", stream.getvalue())
    assert content.tags == ["keys", "depot rules"]
    assert (content.title, content.text) == ("Rules", "# Rules\n\n- One\n1. First\n2. Second\n\n\\# of keys\n")


@pytest.mark.parametrize("strict", [False, True])
def test_it_reads_as_it_would_with_all_changes_accepted(strict):
    box = f"<w:txbxContent>{paragraph('In a box.')}</w:txbxContent>"
    body = f"""{paragraph("Fees", '<w:outlineLvl w:val="1"/>')}
        <w:p>{run("Refund in ")}<w:del><w:r><w:delText>30</w:delText></w:r></w:del><w:ins>{run("14")}</w:ins>
        <w:moveFrom>{run("moved")}</w:moveFrom>{run("hidden", "<w:vanish/>")}
        <w:r><w:tab/><w:instrText>HYPERLINK</w:instrText></w:r><w:hyperlink>{run("days.")}</w:hyperlink>
        <w:r><w:footnoteReference w:id="5"/></w:r><w:r><mc:AlternateContent><mc:Choice>{box}</mc:Choice>
        <mc:Fallback>{box}</mc:Fallback></mc:AlternateContent></w:r></w:p>
        <w:sdt><w:sdtContent>{paragraph("In a control.")}</w:sdtContent></w:sdt>
        <w:sdt><w:sdtPr><w:showingPlcHdr/></w:sdtPr><w:sdtContent>{paragraph("Click here")}</w:sdtContent></w:sdt>"""
    note = f'<w:footnote w:id="5">{paragraph("Working days.")}</w:footnote>'
    assert text_of(body, footnotes=note, strict=strict) == (
        "## Fees\n\nRefund in 14 days.[1]\n\nIn a box.\n\nIn a control.\n\n[1] Working days.\n"
    )


def test_tables_stand_in_order_with_their_merged_cells():
    across = '<w:gridSpan w:val="2"/>'
    rows = [
        cell("Plan") + cell("Month") + cell("Year"),
        cell("City", '<w:vMerge w:val="restart"/>') + cell("a|b") + cell("5", more=table(cell("x") + cell("y"))),
        cell("", "<w:vMerge/>") + cell("Free", across),
        "<w:trPr><w:del/></w:trPr>" + cell("Deleted"),
        '<w:trPr><w:gridBefore w:val="2"/></w:trPr>' + cell("7"),
        cell("Total", across) + cell("12"),
    ]
    assert text_of(paragraph("Before.") + table(*rows) + table(cell("In a frame."))).splitlines() == [
        "Before.",
        "",
        "| Plan | Month | Year |",
        "| --- | --- | --- |",
        "| City | a\\|b | 5 x, y; |",
        "| City | Free | Free |",
        "|  |  | 7 |",
        "| Total |  | 12 |",
        "",
        "In a frame.",
    ]


def test_automatic_numbers_are_those_that_word_shows():
    levels = level(0, "upperRoman", "Article %1", '<w:pStyle w:val="H"/>') + level(1, "decimal", "%1.%2", "<w:isLgl/>")
    levels += level(2, "lowerLetter", "(%3)") + level(3, "bullet", "o")
    restart = '<w:lvlOverride w:ilvl="0"><w:startOverride w:val="9"/></w:lvlOverride>'
    numbering = f"""<w:abstractNum w:abstractNumId="7">{levels}</w:abstractNum>
        <w:num w:numId="1"><w:abstractNumId w:val="7"/></w:num>
        <w:num w:numId="2"><w:abstractNumId w:val="7"/>{restart}</w:num>"""
    styles = """<w:style w:styleId="H"><w:name w:val="heading 1"/>
        <w:pPr><w:numPr><w:numId w:val="1"/></w:numPr></w:pPr></w:style>"""
    heading = '<w:pStyle w:val="H"/>'
    body = paragraph("Scope", heading) + item("Who", 1) + item("staff", 2) + item("guests", 2) + item("all", 3)
    body += paragraph("", f"{heading}<w:rPr><w:del/></w:rPr>") + paragraph("Pay", heading)
    body += item("When", 1) + item("monthly", 2) + item("Annex", name=2) + item("Next", name=2) + item("Lost", name=5)
    assert [line.strip() for line in text_of(body, numbering=numbering, styles=styles).splitlines() if line] == [
        *("# Article I Scope", "1.1 Who", "(a) staff", "(b) guests", "- all"),
        *("# Article II Pay", "2.1 When", "(a) monthly", "Article IX Annex", "Article X Next", "- Lost"),
    ]


def test_a_raised_figure_does_not_join_its_neighbour():
    body = "<w:p>" + run("750") + run("1", '<w:vertAlign w:val="superscript"/>') + "</w:p>"
    assert text_of(body) == "750[1]\n"


UP, DOWN = '<w:vertAlign w:val="superscript"/>', '<w:vertAlign w:val="subscript"/>'


TAB = "<w:r><w:tab/></w:r>"
UNFILLED = f"<w:sdt><w:sdtPr><w:showingPlcHdr/></w:sdtPr><w:sdtContent>{run('Click here')}</w:sdtContent></w:sdt>"


def line_of(*runs, **parts):
    return text_of(f"<w:p>{''.join(runs)}</w:p>", **parts).strip()


def math(name, **parts):
    """An equation's construct. Each part is text, or further constructs."""
    inside = "".join(f"<m:{key}>{each if '<' in each else typed(each)}</m:{key}>" for key, each in parts.items())
    return f"<m:{name}>{inside}</m:{name}>"


def typed(text):
    return f"<m:r><m:t>{text}</m:t></m:r>"


def field(code, settings="", result=None):
    def mark(step, inside=""):
        return f'<w:r><w:fldChar w:fldCharType="{step}">{inside}</w:fldChar></w:r>'

    code = code if "<" in code else f"<w:r><w:instrText>{code}</w:instrText></w:r>"
    shown = "" if result is None else mark("separate") + run(result)
    return mark("begin", f"<w:ffData>{settings}</w:ffData>") + code + shown + mark("end")


def picture(alt, height=150_000):
    inside = f'<w:extent cy="{height}"/><w:docPr descr="{alt}"/><w:blip/>'
    return f"<w:r><w:drawing><w:inline>{inside}</w:inline></w:drawing></w:r>"


@pytest.mark.parametrize(
    ("equation", "written"),
    [
        (math("f", num="3", den="4"), "3/4"),
        (typed("2") + math("f", num="3", den="4"), "2 3/4"),
        (math("f", num="a+b", den="2c"), "(a+b)/(2c)"),
        (typed("6÷") + math("f", num="3", den="4"), "6÷(3/4)"),
        (typed("5×") + math("sSup", e="10", sup="-7"), "5×10^-7"),
        (math("sSubSup", e="x", sub="1", sup="n+1"), "x_1^(n+1)"),
        (math("rad", deg="", e="x+1") + typed("-") + math("rad", deg="3", e="8"), "√(x+1)-8^(1/3)"),
        (math("sSup", e=math("d", e="1+r"), sup="12"), "(1+r)^12"),
        (math("nary", naryPr='<m:chr m:val="∑"/>', sub="i=1", sup="9", e="i"), "∑_(i=1)^9 i"),
        (math("f", fPr='<m:type m:val="noBar"/>', num="5", den="2"), "[…]"),
        (math("m", mr=math("e", r=typed("1"))), "[…]"),
    ],
)
def test_equations(equation, written):
    content = parsed(".docx", word(f"<w:p>{run('Use 9')}<m:oMath>{equation}</m:oMath>{run(' parts.')}</w:p>"))
    assert content.text == f"Use 9 {written} parts.\n"
    assert bool(content.warnings) == (written == "[…]")


@pytest.mark.parametrize(
    ("runs", "text"),
    [
        ([run("10"), run("–", UP), run("9", UP), run(" m")], "10^−9 m"),
        ([run("3x10"), run("8", UP)], "3x10^8"),
        ([run("2"), run("n+1", UP), run(" and 2"), run("k", UP)], "2^(n+1) and 2^k"),
        ([run("3"), run("1", UP), run("/"), run("4", DOWN)], "3 1/4"),
        ([run("110"), run("2", DOWN), run(", CO"), run("2", DOWN)], "110_2, CO2"),
        ([run("2"), run("nd", UP), run(" Acme"), run("®", UP)], "2nd Acme®"),
        ([run("10"), run("5", '<w:position w:val="6"/>')], "10^5"),
        ([run("Wait "), run("3", "<w:strike/>"), run("7 days")], "Wait 7 days"),
        ([run("Wait "), run("3", "<w:dstrike/>"), run(" 7"), run(" days", '<w:strike w:val="0"/>')], "Wait 7 days"),
        ([run("Wait"), run(" only ", "<w:strike/>"), run("7"), run(" or 8", "<w:strike/>"), run(".")], "Wait 7."),
        ([run("Gold"), TAB, run("4"), TAB, TAB, run("500")], "Gold 4; 500"),
        ([run("Give "), UNFILLED, run(" days.")], "Give […] days."),
        ([run("8 "), run("W", '<w:rFonts w:ascii="Symbol"/>'), run(" or W")], "8 Ω or W"),
        ([run("\uf0a3", '<w:rFonts w:ascii="Symbol"/>'), run("4")], "≤4"),
        (['<w:r><w:sym w:font="Wingdings" w:char="F0FE"/></w:r>', run(" Paid")], "☑ Paid"),
        ([run("1"), '<w:r><w:sym w:font="Acme Signs" w:char="F041"/></w:r>', run("2")], "1[…]2"),
        ([field("FORMCHECKBOX", '<w:checkBox><w:default w:val="1"/></w:checkBox>'), run("Keys")], "☒ Keys"),
        ([field("FORMCHECKBOX", '<w:checkBox><w:default w:val="1"/><w:checked w:val="0"/></w:checkBox>')], "☐"),
        ([field("FORMDROPDOWN", '<w:ddList><w:listEntry w:val="Red"/><w:listEntry w:val="Tan"/></w:ddList>')], "Red"),
        ([field(field("MERGEFIELD age", result="70"), result="Senior"), run(" rate")], "Senior rate"),
        ([run("1"), field("EQ \\f(1,3)"), run(" at 4"), field('SYMBOL 176 \\f "Symbol"')], "1 1/3 at 4 °"),
        ([run("Add "), "<w:r><w:object/></w:r>", run(" litres")], "Add […] litres"),
        ([run("Press "), picture("Stop"), run(" or "), picture(""), run(" twice")], "Press Stop or […] twice"),
        ([run("See"), picture("Map", 4_000_000), run(" below."), picture("Logo")], "See below."),
    ],
)
def test_formatting_that_changes_the_meaning(runs, text):
    assert line_of(*runs) == text


def test_formatting_comes_from_styles_too():
    styles = f"""<w:style w:styleId="Old"><w:rPr><w:strike/></w:rPr></w:style>
        <w:style w:styleId="Older"><w:basedOn w:val="Old"/></w:style>
        <w:style w:styleId="Power"><w:rPr>{UP}</w:rPr></w:style>"""
    old, power = '<w:rStyle w:val="Older"/>', '<w:rStyle w:val="Power"/>'
    assert line_of(run("4", old), run("6 m"), run("3", power), styles=styles) == "6 m^3"
    lifted = '<w:style w:styleId="Power"><w:rPr><w:position w:val="8"/></w:rPr></w:style>'
    assert line_of(run("10"), run("6", power), styles=lifted) == "10^6"
    kept = run("Kept.", '<w:strike w:val="0"/>')
    assert line_of('<w:pPr><w:pStyle w:val="Old"/></w:pPr>', run("Gone. "), kept, styles=styles) == "Kept."


def test_a_cross_as_a_bullet_stays():
    bullet = level(0, "bullet", "\uf0fb", '<w:rPr><w:rFonts w:ascii="Wingdings"/></w:rPr>')
    numbering = f"""<w:abstractNum w:abstractNumId="1">{bullet}</w:abstractNum>
        <w:num w:numId="1"><w:abstractNumId w:val="1"/></w:num>"""
    assert text_of(item("Flood cover"), numbering=numbering) == "- ✗ Flood cover\n"


def test_a_floating_chart_leaves_a_gap_after_its_paragraph():
    chart = '<w:r><w:drawing><anchor xmlns="urn:drawing"><chart/></anchor></w:drawing></w:r>'
    content = parsed(".docx", word(f"<w:p>{run('Sales ')}{chart}{run('rose.')}</w:p>"))
    assert content.text == "Sales rose.\n\n[…]\n"
    assert "1 place" in content.warnings[0]


def test_a_deleted_paragraph_break_joins_its_sentence():
    joins = "<w:rPr><w:del/></w:rPr>"
    body = paragraph("Fees are ", joins) + paragraph("not ", joins) + paragraph("refundable.") + paragraph("Ask.")
    assert text_of(body) == "Fees are not refundable.\n\nAsk.\n"


def test_a_line_break_in_a_list_item_keeps_numbers_apart():
    lines = f"{run('Level 4')}<w:r><w:br/></w:r>{run('500 seats')}"
    assert line_of('<w:pPr><w:numPr><w:numId w:val="1"/></w:numPr></w:pPr>', lines) == "- Level 4; 500 seats"


def test_a_blank_in_an_inner_table_keeps_its_place():
    inner = table(cell("Size") + cell("S") + cell("M"), cell("Fee") + cell("") + cell("4"))
    assert "Size, S, M; Fee, , 4;" in text_of(table(cell("Keys") + cell("", more=inner)))


def test_a_font_raises_a_number_inside_an_equation_too():
    power = f"<m:r><m:t>10</m:t></m:r><m:r><w:rPr>{UP}</w:rPr><m:t>3</m:t></m:r>"
    assert line_of(run("Use "), f"<m:oMath>{power}</m:oMath>", run(" parts.")) == "Use 10^3 parts."


def test_word_art_is_a_paragraph_of_its_own():
    art = '<w:r><w:pict><shape xmlns="urn:vml"><textpath string="Members only"/></shape></w:pict></w:r>'
    assert line_of(run("Entry is "), art, run("free.")) == "Entry is free.\n\nMembers only"
