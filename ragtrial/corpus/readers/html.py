"""HTML: a page's own content, without the site around it."""

import re
from collections.abc import Iterator
from typing import Any

from ragtrial.corpus.readers.content import Content
from ragtrial.corpus.readers.html_elements import Element, parse_html, text_of
from ragtrial.corpus.readers.markdown import title_of
from ragtrial.corpus.readers.markdown_writer import one_line
from ragtrial.corpus.readers.plain_text import read_plain
from ragtrial.errors import Unreadable
from ragtrial.io import limits

_MAIN = ("//*[@role='main']", "//main", "//*[@id='main-content' or @id='content' or @id='main']")
_SITE_TAGS = {"nav", "dialog", "search", "menu"}
_SITE_ROLES = {"navigation", "banner", "contentinfo", "complementary", "search", "dialog", "alertdialog", "menu"}
_SITE_NAME = re.compile(
    r"(?:\w+[-_]+){0,2}(?:nav|navbar|navigation|navbox|sidenav|menu|sidebar|breadcrumbs?|toc|pagination|pager|"
    r"skip|skiplink|editsection|share|sharing|related)(?:[-_]+(?:bar|links?|list|wrapper|container|articles|buttons))?"
    r"|(?:\w+[-_]+)?(?:cookie|consent)s?[-_]*(?:banner|bar|notice|consent|popup)\w*|dont-index|noprint"
)
_FRAME_NAME = re.compile(r"(?:site[-_]?|page[-_]?|global[-_]?)?(?:header|footer|masthead|cookies?)")


def read_html(data: bytes) -> Content:
    decoded = read_plain(data)
    limits.check_markup(data)
    page = parse_html(decoded.text)
    stated_title = one_line(page.findtext("head/title") or "")
    addresses = page.xpath("//link[@rel='canonical']/@href") or page.xpath("//meta[@property='og:url']/@content")
    is_redirect = bool(page.xpath("//meta[translate(@http-equiv, 'REFSH', 'refsh')='refresh']"))
    has_scripts = page.find(".//script") is not None
    main = _main(page)
    for part in list(_site_parts(main, whole_page=main is page)):
        part.drop_tree()
    text = text_of(main)
    if is_redirect and len(text) < 300:
        raise Unreadable("it only redirects to another page.")
    if has_scripts and not text.strip():
        raise Unreadable("it holds no text, but scripts that may draw some. Save the page from a browser.")
    url = str(addresses[0]).strip() if addresses else None
    return Content(text, title_of(text) or stated_title, url or None, warnings=decoded.warnings)


def _main(page: Element) -> Element:
    """The part that the page marks as its content, or else all of it."""
    for path in _MAIN:
        found = [each for each in page.xpath(path) if each.get("hidden") is None and _length(each)]
        if len(found) == 1 and ("@id" not in path or _length(found[0]) > _length(page) / 4):
            return found[0]
    return page


def _site_parts(main: Element, whole_page: bool) -> Iterator[Element]:
    """A name such as `has-sidebar` may be on the wrapper of everything, so no part with most of the prose goes."""
    most = _prose_length(main) / 2
    waiting = [(child, whole_page) for child in main]
    while waiting:
        element, outside_article = waiting.pop()
        if element.tag in ("pre", "code", "head"):
            continue
        named = _is_named_as_site(element, outside_article) or (outside_article and _is_row_of_links(element))
        is_marked = element.tag in _SITE_TAGS or element.get("role") in _SITE_ROLES
        if is_marked or (named and element.find(".//h1") is None and _prose_length(element) <= most):
            yield element
        else:
            waiting += [(child, outside_article and element.tag not in ("article", "section")) for child in element]


def _is_named_as_site(element: Element, outside_article: bool) -> bool:
    # The id of a section or a heading is made from its words: "Main menu" may be what it is about.
    has_own_id = element.tag in ("div", "ul", "td", "a", "aside", "table") and "section" not in element.get("class", "")
    names = f"{element.get('class', '')} {element.get('id', '') if has_own_id else ''}".lower().split()
    if element.tag == "footer" or (outside_article and element.tag in ("header", "aside")):
        return True
    return any(_SITE_NAME.fullmatch(name) or (outside_article and _FRAME_NAME.fullmatch(name)) for name in names)


def _is_row_of_links(element: Element) -> bool:
    """A menu with no name. A list of links that a sentence or a heading introduces is content."""
    if element.tag not in ("ul", "div", "p", "td", "center"):
        return False
    before = element.getprevious()
    if element.tag == "ul" and before is not None and before.tag in ("p", "h1", "h2", "h3", "h4"):
        return False
    return len(element.findall(".//a[@href]")) >= 3 and _prose_length(element) < _length(element) / 10


def _length(element: Element) -> int:
    return _letters(element.xpath(".//text()[not(parent::script or parent::style)]"))


def _prose_length(element: Element) -> int:
    return _letters(element.xpath(".//text()[not(parent::script or parent::style or ancestor::a[@href])]"))


def _letters(texts: list[Any]) -> int:
    return len(re.sub(r"\W+", "", "".join(texts)))
