"""Build the sample's PDF and DOCX files from the text beside this script.

Needs `pip install fpdf2 python-docx`; run `python corpora/sources/build.py`. In a source, blank lines separate blocks:
a heading, a paragraph, a `- ` list, a pipe table (DOCX only) or `---`, a page break (PDF only).
"""

from datetime import UTC, datetime
from pathlib import Path

import docx
from fpdf import FPDF  # type: ignore[import-not-found, import-untyped, unused-ignore]

SOURCES = Path(__file__).parent
POLICIES = SOURCES.parent / "sample" / "policies"
AUTHOR = "Quillmere Cycles"
CREATED = datetime(2026, 1, 1, tzinfo=UTC)  # fixed, so that a rebuild changes as little as possible


def blocks_of(name: str) -> list[str]:
    return (SOURCES / f"{name}.md").read_text(encoding="utf-8").strip().split("\n\n")


def build_pdf(name: str) -> None:
    blocks = blocks_of(name)
    pdf = FPDF(format="A4")
    pdf.set_title(blocks[0].lstrip("# "))
    pdf.set_author(AUTHOR)
    pdf.set_creation_date(CREATED)
    pdf.set_margin(22)
    pdf.add_page()
    for block in blocks:
        if block == "---":
            pdf.add_page()
            continue
        size = {"#": 18, "##": 13}.get(block.split()[0])
        pdf.set_font("Helvetica", "B" if size else "", size or 11)
        pdf.multi_cell(0, 6, block.lstrip("# "), align="L")
        pdf.ln(4)
    pdf.output(str(POLICIES / f"{name}.pdf"))


def build_docx(name: str) -> None:
    blocks = blocks_of(name)
    document = docx.Document()
    properties = document.core_properties
    properties.title, properties.author, properties.comments = blocks[0].lstrip("# "), AUTHOR, ""
    properties.created = properties.modified = CREATED
    for block in blocks:
        if block.startswith("#"):
            document.add_heading(block.lstrip("# "), level=len(block.split()[0]))
        elif block.startswith("- "):
            for line in block.splitlines():
                document.add_paragraph(line.removeprefix("- "), style="List Bullet")
        elif block.startswith("|"):
            rows = [line.strip("| ").split(" | ") for line in block.splitlines()]
            table = document.add_table(0, len(rows[0]), style="Table Grid")
            for row in rows:
                for cell, text in zip(table.add_row().cells, row, strict=True):
                    cell.text = text
        else:
            document.add_paragraph(block)
    document.save(str(POLICIES / f"{name}.docx"))


if __name__ == "__main__":
    build_pdf("battery-safety")
    build_pdf("theft-and-damage")
    build_docx("cancellation")
    build_docx("business-accounts")
