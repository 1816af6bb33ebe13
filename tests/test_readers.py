import io
import os
import subprocess
import sys

import docx
import pytest
from docx.opc.packuri import PackURI
from docx.opc.part import Part
from docx.oxml import parse_xml
from pypdf import PdfWriter
from pypdf.generic import ContentStream, DictionaryObject, NameObject

from ragtrial.corpus.reading import read_corpus
from ragtrial.errors import InputError

NAMESPACES = (
    'xmlns:w="http://schemas.openxmlformats.org/wordprocessingml/2006/main" '
    'xmlns:mc="http://schemas.openxmlformats.org/markup-compatibility/2006"'
)
PICTURE = "BI /W 1 /H 1 /CS /G /BPC 8 ID x EI"


def put(folder, files):
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return folder


def read_one(folder, name, content):
    return read_corpus([put(folder, {name: content}) / name]).documents[0]


def ids(*paths):
    return [document.doc_id for document in read_corpus(paths).documents]


def saved(save):
    stream = io.BytesIO()
    save(stream)
    return stream.getvalue()


def pdf(*pages, password=None, drawing=""):
    def names(**entries):
        return DictionaryObject({NameObject(f"/{key}"): value for key, value in entries.items()})

    writer = PdfWriter()
    font = names(Type=NameObject("/Font"), Subtype=NameObject("/Type1"), BaseFont=NameObject("/Helvetica"))
    for text in pages:
        page = writer.add_blank_page(300, 300)
        page[NameObject("/Resources")] = names(Font=names(F1=font))
        content = ContentStream(None, writer)
        content.set_data(f"{drawing} BT /F1 12 Tf 20 200 Td ({text}) Tj ET".encode())
        page.replace_contents(content)
    if password is not None:
        writer.encrypt(password, "owner", algorithm="AES-128")
    return saved(writer.write)


def word(body, footnotes=""):
    document = docx.Document()
    document.element.body[:0] = list(parse_xml(f"<w:body {NAMESPACES}>{body}</w:body>"))
    if footnotes:
        blob = f"<w:footnotes {NAMESPACES}>{footnotes}</w:footnotes>".encode()
        part = Part(PackURI("/word/footnotes.xml"), "application/xml", blob, document.part.package)
        document.part.relate_to(part, "http://schemas.openxmlformats.org/officeDocument/2006/relationships/footnotes")
    return saved(document.save)


def run(text):
    return f'<w:r><w:t xml:space="preserve">{text}</w:t></w:r>'


def paragraph(text, settings=""):
    return f"<w:p><w:pPr>{settings}</w:pPr>{run(text)}</w:p>"


def cell(text, settings="", more=""):
    return f"<w:tc><w:tcPr>{settings}</w:tcPr>{paragraph(text)}{more}</w:tc>"


def test_a_folder_is_walked_in_order_and_nothing_goes_missing_silently(tmp_path):
    names = ["b.MD", "a/z.txt", "a/c d.md", ".git/x.md", ".hidden.md", "~$lock.docx", "logo.png"]
    put(tmp_path, dict.fromkeys(names, "Text.") | {"empty.md": " \n", "lfs.pdf": "version https://git-lfs"})
    corpus = read_corpus([tmp_path])
    assert [(each.doc_id, each.title) for each in corpus.documents] == [
        ("a/c d.md", "c d"),
        ("a/z.txt", "z"),
        ("b.MD", "b"),
    ]
    reasons = {file.path.name: file.reason for file in corpus.skipped}
    assert list(reasons) == ["empty.md", "lfs.pdf", "logo.png"]
    assert ".png files are not read" in reasons["logo.png"]
    assert "git lfs pull" in reasons["lfs.pdf"]
    assert ids(tmp_path / "a" / "z.txt") == ["z.txt"]


def test_colliding_ids_are_told_apart_in_any_order(tmp_path):
    put(tmp_path, dict.fromkeys(["en/docs/faq.md", "en/docs/only.md", "de/docs/faq.md"], "Text."))
    english, german = tmp_path / "en" / "docs", tmp_path / "de" / "docs"
    assert ids(english, german) == ["en/docs/faq.md", "only.md", "de/docs/faq.md"]
    assert ids(german, english) == ["de/docs/faq.md", "en/docs/faq.md", "only.md"]
    assert "its id is en/docs/faq.md" in read_corpus([english, german]).warnings[0]
    assert ids(english, english / "faq.md", english) == ["faq.md", "only.md"]


@pytest.mark.skipif(sys.platform != "linux", reason="needs links, pipes and names in any encoding")
def test_links_and_odd_names(tmp_path):
    put(tmp_path, dict.fromkeys(["real.md", "cafe\u0301.md", os.fsdecode(b"gr\xf6.md")], "Text."))
    for name, target in {"alias.md": "real.md", "loop": ".", "broken.md": "nowhere"}.items():
        (tmp_path / name).symlink_to(target)
    os.mkfifo(tmp_path / "pipe.txt")
    assert ids(tmp_path) == ["caf\u00e9.md", "gr\\xf6.md", "real.md"]
    assert {file.path.name for file in read_corpus([tmp_path]).skipped} == {"broken.md", "pipe.txt"}


def test_a_missing_path_or_nothing_readable_is_an_error(tmp_path):
    with pytest.raises(InputError, match="No readable documents"):
        read_corpus([tmp_path])
    put(tmp_path, {"scan.pdf": pdf("")})
    with pytest.raises(InputError, match=r"scan\.pdf: .*OCR"):
        read_corpus([tmp_path])
    for missing in (tmp_path / "typo", ""):
        with pytest.raises(InputError, match="no file or folder"):
            read_corpus([tmp_path, missing])


@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp1252"])
def test_text_reads_the_same_however_it_was_saved(tmp_path, encoding, newline):
    text = "The café’s crème brûlée costs 5 €.\n\nGröße: 2\n"
    assert read_one(tmp_path, "a.txt", text.replace("\n", newline).encode(encoding)).text == text


@pytest.mark.parametrize(
    ("encoding", "text"),
    [
        ("cp1250", "Pracownik może wziąć urlop w każdym miesiącu, jeśli zgłosi to wcześniej. Opłata to pięć złotych."),
        ("cp1251", "Сотрудник может взять отпуск в любом месяце, если сообщит об этом заранее."),
        ("gb18030", "员工如果提前通知，可以在任何月份休假。费用为五十元。"),
    ],
)
def test_a_guessed_code_page_is_reported(tmp_path, encoding, text):
    corpus = read_corpus([put(tmp_path, {"a.txt": text.encode(encoding)})])
    assert corpus.documents[0].text == text
    assert f"read as {encoding}" in corpus.warnings[0]


@pytest.mark.parametrize(
    ("source", "title", "url", "text"),
    [
        ('---\ntitle: "A: \\"b\\""\nurl: /a # moved\n---\n\n# H\n', 'A: "b"', "/a", "# H\n"),
        ("---\nseo:\n  title: No\ntitle: >-\n  Two\n  lines\n---\nText", "Two lines", None, "Text"),
        ("+++\ntitle = 'T'\n+++\nText", "T", None, "Text"),
        ("---\ntags: [x\n---\n# The **plan** #\n", "The plan", None, "# The **plan** #\n"),
        ("---\nJust prose.\n\n---\nMore", "a", None, "---\nJust prose.\n\n---\nMore"),
        ("```\n# code\n```\nReal\n====\n", "Real", None, "```\n# code\n```\nReal\n====\n"),
    ],
)
def test_markdown_front_matter_and_title(tmp_path, source, title, url, text):
    document = read_one(tmp_path, "a.md", source.replace("\n", "\r\n").encode("utf-8-sig"))
    assert (document.title, document.url, document.text) == (title, url, text)


def test_pdf_pages_and_those_without_text(tmp_path):
    put(tmp_path, {"a.pdf": pdf("One.", "", "Three.", password=""), "b.pdf": pdf("Scanned", drawing=PICTURE)})
    corpus = read_corpus([tmp_path])
    assert (corpus.documents[0].text, corpus.documents[0].page_starts) == ("One.\n\nThree.", [0, 4, 6])
    assert "a.pdf: no text on page 2" in corpus.warnings[0]
    assert "b.pdf: a picture and hardly any text on page 1" in corpus.warnings[1]


@pytest.mark.parametrize(
    ("name", "make", "reason"),
    [
        ("scan.pdf", lambda: pdf("", drawing=PICTURE), "OCR"),
        ("locked.pdf", lambda: pdf("Text.", password="secret"), "password"),
        ("cut.pdf", lambda: pdf("Text.")[:60], "damaged"),
        ("cut.docx", lambda: word(paragraph("Text."))[:900], "damaged"),
        ("locked.docx", lambda: b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1", "password"),
        ("blank.docx", lambda: word("<w:p/>"), "no text"),
        ("binary.txt", lambda: bytes(range(128)) * 4, "binary"),
        ("mixed.md", lambda: "Größe\n".encode() + b"caf\xe9", "line 2"),
    ],
)
def test_an_unreadable_file_is_reported_and_the_rest_are_read(tmp_path, name, make, reason):
    corpus = read_corpus([put(tmp_path, {name: make(), "good.md": "Text."})])
    (skipped,) = corpus.skipped
    assert (skipped.path.name, len(corpus.documents)) == (name, 1)
    assert reason in skipped.reason


def test_a_damaged_pdf_prints_nothing(tmp_path):
    put(tmp_path, {"cut.pdf": b"<html>", "good.md": "Text."})
    code = "import sys; from ragtrial.corpus.reading import read_corpus; read_corpus(sys.argv[1:])"
    result = subprocess.run([sys.executable, "-c", code, tmp_path], capture_output=True, check=True)
    assert result.stdout + result.stderr == b""


def test_docx_headings_and_lists(tmp_path):
    nested = '<w:numPr><w:ilvl w:val="1"/><w:numId w:val="1"/></w:numPr>'
    body = paragraph("Rules", '<w:pStyle w:val="Heading1"/>') + paragraph("Fees", '<w:outlineLvl w:val="1"/>')
    body += paragraph("One", '<w:pStyle w:val="ListBullet"/>') + paragraph("Two", nested) + paragraph("End.")
    document = read_one(tmp_path, "a.docx", word(body))
    assert (document.title, document.text) == ("Rules", "# Rules\n\n## Fees\n\n- One\n  - Two\n\nEnd.\n")


def test_docx_reads_as_it_would_with_all_changes_accepted(tmp_path):
    box = f"<w:txbxContent>{paragraph('In a box.')}</w:txbxContent>"
    body = f"""<w:p>{run("Refund in ")}<w:del><w:r><w:delText>30</w:delText></w:r></w:del><w:ins>{run("14")}</w:ins>
        <w:moveFrom>{run("moved")}</w:moveFrom><w:r><w:rPr><w:vanish/></w:rPr><w:t>hidden</w:t></w:r>
        <w:r><w:tab/><w:instrText>HYPERLINK</w:instrText></w:r><w:hyperlink>{run("days.")}</w:hyperlink>
        <w:r><w:footnoteReference w:id="5"/></w:r><w:r><mc:AlternateContent><mc:Choice>{box}</mc:Choice>
        <mc:Fallback>{box}</mc:Fallback></mc:AlternateContent></w:r></w:p>
        <w:sdt><w:sdtContent>{paragraph("In a control.")}</w:sdtContent></w:sdt>"""
    note = f'<w:footnote w:id="5">{paragraph("Working days.")}</w:footnote>'
    text = read_one(tmp_path, "a.docx", word(body, note)).text
    assert text == "Refund in 14 days.[1]\n\nIn a box.\n\nIn a control.\n\n[1] Working days.\n"


def test_docx_tables(tmp_path):
    inner = f"<w:tbl><w:tr>{cell('x')}{cell('y')}</w:tr></w:tbl>"
    rows = [
        cell("Plan", '<w:gridSpan w:val="2"/>') + cell("Fee"),
        cell("City", '<w:vMerge w:val="restart"/>') + cell("a|b") + cell("5", more=inner),
        cell("", "<w:vMerge/>") + cell("c") + cell("6"),
        "<w:trPr><w:del/></w:trPr>" + cell("Deleted"),
        '<w:trPr><w:gridBefore w:val="2"/></w:trPr>' + cell("7"),
    ]
    table = "<w:tbl>" + "".join(f"<w:tr>{row}</w:tr>" for row in rows) + "</w:tbl>"
    assert read_one(tmp_path, "a.docx", word(table)).text.splitlines() == [
        "| Plan | Plan | Fee |",
        "| --- | --- | --- |",
        "| City | a\\|b | 5 x, y; |",
        "| City | c | 6 |",
        "|  |  | 7 |",
    ]
