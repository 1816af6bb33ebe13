"""Opening a DOCX with python-docx, within the limits on size."""

import io
import posixpath
import re
import zipfile
from typing import TYPE_CHECKING, Any
from urllib.parse import unquote

from ragtrial.io import limits

if TYPE_CHECKING:
    from docx.document import Document

Element = Any  # An lxml element. The library has no type annotations.

W = "{http://schemas.openxmlformats.org/wordprocessingml/2006/main}"
_STRICT_NAMESPACE = re.compile(rb"(?<=[\"'])http://purl\.oclc\.org/ooxml/(\w+)/")
_MAIN_TYPE = re.compile(rb"application/[\w.-]+\.main\+xml")
_DOCUMENT_TYPE = b"application/vnd.openxmlformats-officedocument.wordprocessingml.document.main+xml"
_NEEDED_PARTS = {"officeDocument", "core-properties", "styles", "numbering", "footnotes", "endnotes"}


def open_document(data: bytes) -> "Document":
    """Open a copy that holds only the parts with text.

    python-docx refuses strict OOXML, templates, and files with a broken link to a picture, all of which Word opens.
    """
    import docx

    limits.check_zip(data)
    copy = io.BytesIO()
    with zipfile.ZipFile(io.BytesIO(data)) as source, zipfile.ZipFile(copy, "w") as target:
        names = {name.replace("\\", "/").lower(): name for name in source.namelist()}
        content_types = source.read(names["[content_types].xml"])
        target.writestr("[Content_Types].xml", _MAIN_TYPE.sub(_DOCUMENT_TYPE, content_types))
        parts = [""]
        for part in parts:
            folder, name = posixpath.split(part)
            listing = posixpath.join(folder, "_rels", f"{name}.rels")
            if listing in names:
                relations, linked = _needed_relations(source.read(names[listing]), folder, set(names) - set(parts))
                target.writestr(listing, relations)
                parts += linked
        for part in parts[1:]:
            xml = _STRICT_NAMESPACE.sub(rb"http://schemas.openxmlformats.org/\1/2006/", source.read(names[part]))
            _parse(xml)
            target.writestr(part, xml)
    return docx.Document(copy)


def related(document: "Document", kind: str) -> list[Element]:
    """Return the elements of a part that python-docx has no objects for, such as `footnotes`."""
    from docx.oxml import parse_xml

    parts = (relation.target_part for relation in document.part.rels.values() if relation.reltype.endswith(f"/{kind}"))
    return [element for part in parts for element in parse_xml(part.blob)]


def value(element: Element, path: str) -> str | None:
    """Return the setting at a path such as `pPr/pStyle`: None if it is missing, and "" if it has no value."""
    for step in path.split("/"):
        if (element := next(element.iterchildren(W + step), None)) is None:
            return None
    return str(element.get(W + "val", ""))


def is_on(element: Element, path: str) -> bool:
    return value(element, path) not in (None, "0", "false", "off")


def _needed_relations(xml: bytes, folder: str, names: set[str]) -> tuple[bytes, list[str]]:
    """Keep only the relations to needed parts that exist. Return the new XML, and the names of those parts."""
    from lxml import etree

    relations, linked = _parse(xml), []
    for relation in list(relations):
        kind = relation.get("Type", "").rpartition("/")[2]
        name = posixpath.normpath(posixpath.join("/", folder, unquote(relation.get("Target", "")))).lower()[1:]
        if kind in _NEEDED_PARTS and name in names and name not in linked:
            family = "package/2006/relationships/metadata" if "core" in kind else "officeDocument/2006/relationships"
            relation.attrib.update({"Type": f"http://schemas.openxmlformats.org/{family}/{kind}", "Target": f"/{name}"})
            linked.append(name)
        else:
            relations.remove(relation)
    return etree.tostring(relations), linked


def _parse(xml: bytes) -> Element:
    """Parse a part, and refuse it if it is over a limit."""
    from lxml import etree

    limits.check_markup(xml)
    try:
        root = etree.fromstring(xml, etree.XMLParser(resolve_entities=False))
    except etree.XMLSyntaxError as error:
        if "depth" in str(error):  # The parser has its own limit, a little above ours.
            raise limits.too_deep() from error
        raise
    if root.getroottree().docinfo.doctype:
        raise ValueError("Office writes no document type, and entities could name other files")
    limits.check_depth(root)
    return root
