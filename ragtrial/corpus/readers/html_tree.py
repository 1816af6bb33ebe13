"""Parsing HTML as people and wikis write it: with unclosed tags, and with Confluence's macros."""

import html
import re
from collections import defaultdict
from typing import Any

from ragtrial.io import limits
from ragtrial.text.blocks import GAP

Element = Any  # An lxml element. The library has no type annotations.

_BLOCKS = """address article aside blockquote body caption center dd details div dl dt fieldset figcaption figure footer
form h1 h2 h3 h4 h5 h6 header hr html legend li main nav ol p pre section summary table tbody td tfoot th thead tr ul"""
_INLINE = "a b big button code del em font i label mark s small span strike strong sub sup tt u"
BLOCK_TAGS, _INLINE_TAGS = frozenset(_BLOCKS.split()), frozenset(_INLINE.split())
_METADATA = ("title", "meta", "link", "base", "style", "script", "noscript")
_WRAPPERS = {"div", "center", "blockquote", "section", "article"}
_MOST_UNCLOSED = 50  # Wrappers. A few are harmless, and closing them early could end the page's main content.
_TAG = re.compile(r"(?is)<!--.*?(?:-->|\Z)|<(script|style)\b.*?(?:</\1|\Z)|<(/?)([a-z][\w:-]*+)([^<>]*+)>")
# Control characters, written out or as references. lxml parses them, but refuses to store them in an edited element.
_CONTROL = re.compile(
    r"(?i)[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]|&#0*(?:[1-8]|1[124-9]|2\d|3[01]|6553[45])(?!\d);?"
    r"|&#x0*(?:[1-8bcef]|1[\da-f]|fff[ef])(?![\da-f]);?"
)
_CDATA = re.compile(r"(?s)(<ac:plain-text-[\w-]*body>\s*)((?:<!\[CDATA\[.*?(?:\]\]>|\Z))+)")
_CONFLUENCE_TAGS = {
    "ac:plain-text-body": "pre",
    "ac:rich-text-body": "div",
    "ac:layout-cell": "div",
    "ac:adf-content": "div",
    "ac:task": "li",
    "ac:image": "img",
}
_CONFLUENCE_UNSEEN = ("ac:parameter", "ac:placeholder", "ac:task-id", "ac:task-uuid", "ac:adf-attribute")
_NAVIGATION_MACROS = {"toc", "anchor", "children", "pagetree", "livesearch", "recently-updated", "contentbylabel"}


def parse_tree(source: str) -> Element:
    from lxml import etree
    from lxml.html import Element as new_element
    from lxml.html import HTMLParser

    source = _CDATA.sub(lambda body: body[1] + html.escape(re.sub(r"<!\[CDATA\[|\]\]>", "", body[2])), source)
    # The parser would drop whatever follows a closing tag that comes too early.
    source = _with_tags_closed(re.sub(r"(?i)</(?:body|html)\s*>", "", _CONTROL.sub(" ", source)))
    parser = HTMLParser(encoding="utf-8", remove_comments=True, remove_pis=True, huge_tree=True)
    page = etree.fromstring(source.encode(errors="replace") or b" ", parser)
    if page is None:
        return new_element("html")
    limits.check_depth(page)
    # Without a `body` tag, the parser leaves newer elements such as `main` in the head.
    strays = [each for each in page.iterfind("head/*") if each.tag not in _METADATA]
    if strays and (body := page.find("body")) is not None:
        strays[-1].tail, body.text = (strays[-1].tail or "") + (body.text or ""), None
        body[:0] = strays
    if "<ac:" in source:
        _expand_confluence(page)
    return page


def names(element: Element) -> str:
    """Return the element's classes, with dashes between all their words: "faqAnswer" gives "faq-answer"."""
    return re.sub(r"(?<=[a-z])(?=[A-Z])|_+", "-", element.get("class", "")).lower()


def replace_with_text(element: Element, text: str, tag: str = "span") -> None:
    element.clear(keep_tail=True)
    element.tag, element.text = tag, text


def _with_tags_closed(source: str) -> str:
    """Close each unclosed inline element where its block ends. The parser would nest the rest of the page in it."""
    tags = [(tag.start(), tag[2], tag[3].lower()) for tag in _TAG.finditer(source) if tag[3] and tag[4][-1:] != "/"]
    opened: defaultdict[str, list[int]] = defaultdict(list)
    for start, closes, name in tags:
        if not closes:
            opened[name].append(start)
        elif opened[name]:
            opened[name].pop()
    too_many = {name for name in _WRAPPERS if len(opened[name]) > _MOST_UNCLOSED}
    unclosed = {start for name in _INLINE_TAGS | too_many for start in opened[name]}
    parts, done, waiting = [], 0, list[str]()
    for start, closes, name in tags if unclosed else ():
        ended = [each for each in waiting if each == name or (name in BLOCK_TAGS and each in _INLINE_TAGS)]
        if ended and not (closes and name in _INLINE_TAGS | too_many):
            parts += [source[done:start], *(f"</{each}>" for each in reversed(ended))]
            done, waiting = start, [each for each in waiting if each not in ended]
        if start in unclosed:
            waiting.append(name)
    return "".join(parts) + source[done:]


def _expand_confluence(page: Element) -> None:
    """Turn the elements of Confluence's storage format into the HTML that Confluence would show."""
    for element in reversed(list(page.iter())):
        name, macro = element.get("ac:name"), element.getparent()
        if element.tag == "ac:parameter" and (name == "title" or (name == "key" and macro.get("ac:name") == "jira")):
            element.tag = "p" if macro.get("ac:name") not in ("status", "jira") else "label"
        elif element.tag == "ac:structured-macro" and all(child.tag == "template" for child in element):
            # With no body and no title, it shows what Confluence would put in, such as another page or an equation.
            is_inline = macro.tag in ("p", "span", "td", "th", "li")
            replace_with_text(element, "" if name in _NAVIGATION_MACROS else GAP, "span" if is_inline else "p")
        elif element.tag == "ac:link" and not element.text_content().strip():
            titles = (each.get("ri:content-title") or each.get("ri:filename") for each in element)
            replace_with_text(element, next(filter(None, titles), element.get("ac:anchor", GAP)))
        elif element.tag == "ac:emoticon":
            sign = {"tick": "✓", "cross": "✗"}.get(name) or element.get("ac:emoji-fallback", f"({name})")
            replace_with_text(element, sign, "label")
        elif element.tag == "ac:task-status":
            replace_with_text(element, "☒ " if element.text == "complete" else "☐ ")
        elif element.tag in _CONFLUENCE_UNSEEN:
            element.tag = "template"
        elif element.tag in _CONFLUENCE_TAGS:
            element.tag = _CONFLUENCE_TAGS[element.tag]
            element.attrib.update({key: element.get(f"ac:{key}", "") for key in ("alt", "height")})
