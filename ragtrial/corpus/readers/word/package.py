"""The XML parts inside a DOCX."""

import io
import posixpath
import zipfile
from typing import Any
from urllib.parse import unquote

from ragtrial.io import limits

Element = Any  # of lxml, which is untyped

W = "{http://schemas.openxmlformats.org/wordprocessingml/2006/main}"
# Strict OOXML has the same elements under other names.
_STRICT = {
    f"{{http://purl.oclc.org/ooxml/{family}/{name}}}": f"{{http://schemas.openxmlformats.org/{family}/2006/{name}}}"
    for family, name in [("wordprocessingml", "main"), ("officeDocument", "math")]
}


class Package:
    def __init__(self, data: bytes) -> None:
        limits.check_zip(data)
        self._archive = zipfile.ZipFile(io.BytesIO(data))
        self._names = {name.replace("\\", "/").lower(): name for name in self._archive.namelist()}
        self._places = self._relations("")
        self._places |= self._relations(self._places["officeDocument"])
        self.main = self._parse(self._places["officeDocument"])

    def related(self, kind: str) -> list[Element]:
        """The elements of a part such as `styles`; none if there is no such part."""
        return list(self._parse(self._places[kind])) if kind in self._places else []

    def title_and_keywords(self) -> tuple[str, str]:
        from docx.oxml import parse_xml
        from docx.oxml.coreprops import CT_CoreProperties
        from lxml import etree

        place = self._places.get("core-properties")
        stated = parse_xml(etree.tostring(self._parse(place))) if place else None  # parsed within our limits first
        return (stated.title_text, stated.keywords_text) if isinstance(stated, CT_CoreProperties) else ("", "")

    def _relations(self, part: str) -> dict[str, str]:
        folder, name = posixpath.split(part)
        listing = posixpath.join(folder, "_rels", f"{name}.rels")
        places = {}
        for relation in self._parse(listing) if listing in self._names else []:
            target = posixpath.normpath(posixpath.join("/", folder, unquote(relation.get("Target", "")))).lower()
            if target[1:] in self._names:
                places[relation.get("Type", "").rpartition("/")[2]] = target[1:]
        return places

    def _parse(self, name: str) -> Element:
        from lxml import etree

        data = self._archive.read(self._names[name])
        limits.check_markup(data)
        parser = etree.XMLParser(resolve_entities=False, remove_comments=True, remove_pis=True)
        try:
            root = etree.fromstring(data, parser)
        except etree.XMLSyntaxError as error:
            if "depth" in str(error):  # the parser has a limit of its own, a little above ours
                raise limits.too_deep() from error
            raise
        if root.getroottree().docinfo.doctype:
            raise ValueError("Office writes no document type, and entities could name other files")
        limits.check_depth(root)
        if root.tag.startswith(tuple(_STRICT)):
            for element in root.iter():
                element.tag = _transitional(element.tag)
                element.attrib.update({_transitional(key): value for key, value in element.attrib.items()})
        return root


def value(element: Element, path: str) -> str | None:
    """The setting at a path such as `pPr/pStyle`; empty if it is there with no value."""
    for step in path.split("/"):
        if (element := next(element.iterchildren(W + step), None)) is None:
            return None
    return str(element.get(W + "val", ""))


def _transitional(name: str) -> str:
    space, brace, local = name.rpartition("}")
    return _STRICT.get(space + brace, space + brace) + local
