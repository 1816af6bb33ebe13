"""Reading reStructuredText. docutils turns it into HTML, with stand-ins for Sphinx's directives and roles."""

import re
from typing import Any

from ragtrial.corpus.readers.content import Content
from ragtrial.corpus.readers.html_elements import parse_html, text_of
from ragtrial.corpus.readers.markdown import title_of
from ragtrial.corpus.readers.markdown_writer import gap_warnings
from ragtrial.corpus.readers.plain_text import read_plain
from ragtrial.errors import Unreadable
from ragtrial.text.blocks import GAP

_SETTINGS = {
    "_disable_config": True,
    "file_insertion_enabled": False,  # A document must not pull in other files or URLs.
    "raw_enabled": False,
    "halt_level": 5,
    "warning_stream": False,
    "traceback": True,
    "doctitle_xform": False,
    "docinfo_xform": False,
    "initial_header_level": 1,
    "syntax_highlight": "none",
    "embed_stylesheet": False,
    "output_encoding": "unicode",
}
_CODE = {"code", "code-block", "sourcecode", "doctest", "testcode", "testoutput"}
_UNSEEN = {"toctree", "contents", "index", "highlight", "module", "currentmodule", "todo", "meta", "tabularcolumns"}
_UNLABELLED = {"tab", "tabs", "tab-set", "tab-item", "group-tab", "dropdown", "glossary", "card", "grid", "hlist"}
_LABELS = {
    "versionadded": "Added in version",
    "versionchanged": "Changed in version",
    "versionremoved": "Removed in version",
    "deprecated": "Deprecated since version",
    "seealso": "See also",
}


def read_rst(data: bytes) -> Content:
    from docutils import core

    decoded = read_plain(data)
    _register_stand_ins(decoded.text)
    try:
        tree = core.publish_doctree(decoded.text, settings_overrides=_SETTINGS)
        _mark_faults(tree)
        page = core.publish_from_doctree(tree, writer="html5", settings_overrides=_SETTINGS | {"report_level": 5})
    except MemoryError:
        raise
    except Exception as error:  # docutils raises many kinds on markup that it can't follow
        raise Unreadable("its markup can't be read as reStructuredText. Correct it, or name it .txt.") from error
    text = text_of(parse_html(page))
    warnings = decoded.warnings + gap_warnings(text, decoded.text)
    return Content(text, title_of(text), warnings=warnings, as_written=decoded.text)


def _mark_faults(tree: Any) -> None:
    """Leave a gap for a block that docutils could not read, and for a substitution that is defined elsewhere."""
    from docutils import nodes

    for message in list(tree.findall(nodes.system_message)):
        is_lost = message.next_node(nodes.literal_block) and (
            message["level"] > 2 or "disabled" in message.astext() or "deactivated" in message.astext()
        )
        message.parent.replace(message, [nodes.paragraph(text=GAP)] if is_lost else [])
    for fault in list(tree.findall(nodes.problematic)):
        text = fault.astext()
        is_link = len(text) > 1 and text.endswith("_")
        fault.parent.replace(
            fault, nodes.Text(GAP if re.match(r"\|.", text) else text.strip("`_") if is_link else text)
        )


def _register_stand_ins(source: str) -> None:
    """Give each directive and role that docutils lacks a plain reading, so that its text is not lost."""
    from docutils import nodes
    from docutils.parsers.rst import Directive, directives, languages, roles

    class StandIn(Directive):  # type: ignore[misc]
        has_content = True

        def run(self) -> list[Any]:
            name = self.name.lower()
            if name in _UNSEEN:
                return []
            if name.startswith("auto") or name.endswith("include"):
                return [nodes.paragraph(text=GAP)]
            argument = self.block_text.partition("\n")[0].partition("::")[2].strip()
            body = self.content[1:] if argument else self.content
            captions = []
            while body and (option := re.match(r":([\w-]+):(?: |$)(.*)", body[0])):
                captions += [nodes.paragraph(text=option[2])] if option[1] == "caption" else []
                body = body[1:]
            if name in _CODE:
                return [*captions, nodes.literal_block(text="\n".join(body).strip("\n"))]
            kind = "" if name in _UNLABELLED else _LABELS.get(name, name.rpartition(":")[2].capitalize())
            label, box = f"{kind} {argument}".strip(), nodes.container()
            self.state.nested_parse(body, self.content_offset, box)
            goes_on = name in _LABELS and " " in argument  # The text began on the directive's own line.
            words = self.state.inline_text(label + ":" * bool(label and len(box) and not goes_on) + " ", self.lineno)[0]
            if not (len(box) and isinstance(box[0], nodes.paragraph)):
                box.insert(0, nodes.paragraph())
            box[0][:0] = words
            return [box]

    def role(name: str, raw: str, text: str, *_: Any) -> tuple[list[Any], list[Any]]:
        titled = re.fullmatch(r"(?s)(.*\S)\s+<[^<>]+>", text)
        return [nodes.Text(titled[1] if titled else text.lstrip("~!") if re.match(r"[~!][^\W\d]", text) else text)], []

    english = languages.get_language("en")
    for name in set(re.findall(r"\.\. +([\w:+.-]+?) ?::", source.lower())):
        if name in _CODE | _UNSEEN | {"class"} or name not in english.directives:
            directives.register_directive(name, StandIn)
    for name in set(re.findall(r"(?<!\w):([\w:+.-]{1,40}):`", source.lower())) - set(english.roles):
        roles.register_local_role(name, role)
