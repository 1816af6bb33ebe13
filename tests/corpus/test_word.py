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
