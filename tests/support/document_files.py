"""Small documents of each format, built for the readers' tests."""

import io
import zipfile
from xml.sax.saxutils import escape

from pypdf import PdfWriter
from pypdf.generic import ArrayObject, ContentStream, DictionaryObject, NameObject, NumberObject

from ragtrial.corpus.load import read_corpus
from ragtrial.corpus.readers.registry import parse

NAMESPACES = (
    'xmlns:w="http://schemas.openxmlformats.org/wordprocessingml/2006/main" '
    'xmlns:mc="http://schemas.openxmlformats.org/markup-compatibility/2006" '
    'xmlns:m="http://schemas.openxmlformats.org/officeDocument/2006/math"'
)
PICTURE = "BI /W 1 /H 1 /CS /G /BPC 8 ID x EI"
_WORD_TYPE = "application/vnd.openxmlformats-officedocument.wordprocessingml"
_RELATION = "http://schemas.openxmlformats.org/officeDocument/2006/relationships"


def put(folder, files):
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return folder


def read_one(folder, name, content):
    return read_corpus([put(folder, {name: content}) / name]).documents[0]


def parsed(suffix, content):
    """Parse a document in this process, which is quicker than starting the sandbox for each case."""
    return parse(suffix, content if isinstance(content, bytes) else content.encode())


def line(text, y=700, x=50, size=10, bold=False, spacing=0):
    """One line of a PDF's page. The byte 1 is the ligature fi."""
    text = text.replace("(", "\\(").replace(")", "\\)")
    return f"BT /F{1 + bold} {size} Tf {spacing} Tw {x} {y} Td ({text}) Tj ET\n"


def lines(texts, y=700, **style):
    return "".join(line(text, y - 12 * index, **style) for index, text in enumerate(texts))


def pdf(*pages, password=None):
    def names(**entries):
        return DictionaryObject(
            {
                NameObject(f"/{key}"): NameObject(each) if isinstance(each, str) else each
                for key, each in entries.items()
            }
        )

    writer = PdfWriter()
    encoding = names(BaseEncoding="/WinAnsiEncoding", Differences=ArrayObject([NumberObject(1), NameObject("/fi")]))
    regular, bold = (
        names(Type="/Font", Subtype="/Type1", BaseFont=name, Encoding=encoding)
        for name in ("/Helvetica", "/Helvetica-Bold")
    )
    for drawing in pages:
        page = writer.add_blank_page(600, 800)
        page[NameObject("/Resources")] = names(Font=names(F1=regular, F2=bold))
        content = ContentStream(None, writer)
        content.set_data(drawing.encode("cp1252"))
        page.replace_contents(content)
    if password is not None:
        writer.encrypt(password, "owner", algorithm="AES-128")
    writer.write(stream := io.BytesIO())
    return stream.getvalue()


def word(body, strict=False, extra=None, **parts):
    """A DOCX. `parts` are such as `styles` and `footnotes`; `extra` are other files in the archive."""

    def relations(targets):
        listed = "".join(
            f'<Relationship Id="{kind}" Type="{_RELATION}/{kind}" Target="{name}"/>' for kind, name in targets.items()
        )
        return f'<Relationships xmlns="http://schemas.openxmlformats.org/package/2006/relationships">{listed}</Relationships>'

    types = "".join(
        f'<Override PartName="/word/{name}.xml" ContentType="{_WORD_TYPE}.{kind}+xml"/>'
        for name, kind in {"document": "document.main", **{name: name for name in parts}}.items()
    )
    files = {
        "[Content_Types].xml": f'<Types xmlns="http://schemas.openxmlformats.org/package/2006/content-types">{types}</Types>',
        "_rels/.rels": relations({"officeDocument": "word/document.xml"}),
        "word/_rels/document.xml.rels": relations({"image": "lost.png"} | {name: f"{name}.xml" for name in parts}),
    }
    for name, inside in {"document": f"<w:body>{body}</w:body>", **parts}.items():
        files[f"word/{name}.xml"] = f"<w:{name} {NAMESPACES}>{inside}</w:{name}>"
    with zipfile.ZipFile(stream := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for name, text in files.items():
            for family in ("wordprocessingml", "officeDocument") if strict else ():
                text = text.replace(f"schemas.openxmlformats.org/{family}/2006", f"purl.oclc.org/ooxml/{family}")
            archive.writestr(name, text)
        for name, content in (extra or {}).items():
            archive.writestr(name, content)
    return stream.getvalue()


def run(text, settings=""):
    return f'<w:r><w:rPr>{settings}</w:rPr><w:t xml:space="preserve">{escape(text)}</w:t></w:r>'


def paragraph(text, settings=""):
    return f"<w:p><w:pPr>{settings}</w:pPr>{run(text)}</w:p>"


def cell(text, settings="", more=""):
    return f"<w:tc><w:tcPr>{settings}</w:tcPr>{paragraph(text)}{more}</w:tc>"


def table(*rows):
    return "<w:tbl>" + "".join(f"<w:tr>{row}</w:tr>" for row in rows) + "</w:tbl>"
