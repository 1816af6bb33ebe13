"""Reading a web page's own content, without the navigation and other parts of the site around it."""

import re
from collections.abc import Iterator
from typing import Any

from ragtrial.corpus.readers.content import Content
from ragtrial.corpus.readers.html_elements import is_layout, parse_html, text_of
from ragtrial.corpus.readers.html_tree import BLOCK_TAGS, Element
from ragtrial.corpus.readers.markdown import title_of
from ragtrial.corpus.readers.markdown_writer import gap_warnings, one_line
from ragtrial.corpus.readers.plain_text import read_plain
from ragtrial.errors import Unreadable
from ragtrial.io import limits
from ragtrial.text.display import first_few

_MAIN = ("//*[@role='main']", "//main", "//*[@id='main-content' or @id='content' or @id='main']")
_SITE_TAGS = {"nav", "dialog", "search", "menu"}
_TAGS_NAMED_BY_ROLE = {"div", "ul", "ol", "td", "a", "aside", "table"}
_SITE_ROLES = {"navigation", "banner", "contentinfo", "complementary", "search", "dialog", "alertdialog", "menu"}
_SITE_NAME = re.compile(
    r"(?:\w+[-_]+){0,2}(?:nav|navbar|navigation|navbox|sidenav|menu|sidebar|breadcrumbs?|toc|pagination|pager|"
    r"skip|skiplink|editsection|share|sharing|related)(?:[-_]+(?:bar|links?|list|wrapper|container|articles|buttons))?"
    r"|(?:\w+[-_]+)?(?:cookie|consent)s?[-_]*(?:banner|bar|notice|consent|popup)\w*|dont-index|noprint|page-metadata"
    r"|(?:\w+[-_]+){0,2}(?:lang|language|locale)s?[-_]*(?:dropdown|switch|switcher|select|selector|picker|chooser|btn)"
)
_COMMON_WORDS = ("menu", "nav", "sidebar", "share", "sharing", "related")  # Content is named so too: "lunch-menu".
_FRAME_NAME = re.compile(r"(?:site[-_]?|page[-_]?|global[-_]?)?(?:header|footer|masthead|cookies?)")
_CALLOUT_NAME = re.compile(r"note|warning|tip|caution|danger|important|callout|admonition|alert|info|notice")
_LANGUAGE_ADDRESS = re.compile(r"(?:^|/|lang=|locale=|hl=)([a-z]{2}(?:[-_][A-Za-z]{2,4})?)(?:[/&]|$|\.\w+\.)")
_FEWEST_HIDDEN_WORDS = 4  # Less hidden text than this is a control's label, and not worth a warning.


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
    warnings = [*decoded.warnings, *gap_warnings(text, decoded.text), *hidden_text_warnings(main)]
    return Content(text, title_of(text) or stated_title, url or None, warnings=warnings)


def hidden_text_warnings(main: Element) -> list[str]:
    """Warn of hidden sentences that no tab or accordion is seen to open, as a script may still show them."""
    hidden = main.xpath(".//*[@hidden][not(ancestor::*[@hidden] or ancestor::form)]")
    texts = [
        one_line(" ".join(each.xpath(".//text()[not(parent::script or parent::style or ancestor::svg)]")))
        for each in hidden
    ]
    quoted = [f'"{text[:50]}"' for text in texts if len(text.split()) >= _FEWEST_HIDDEN_WORDS]
    return [f"hidden text is left out: {first_few(quoted, 2)}. If visitors can see it, unhide it."] if quoted else []


def _main(page: Element) -> Element:
    """Return the part that the page marks as its content, or else the whole page."""
    for path in _MAIN:
        found = [each for each in page.xpath(path) if each.get("hidden") is None and _length(each)]
        if len(found) == 1 and ("@id" not in path or _length(found[0]) > _length(page) / 4):
            return found[0]
    return page


def _site_parts(main: Element, whole_page: bool) -> Iterator[Element]:
    """Yield the menus, sidebars and banners. A part with most of the prose stays, even if it is named `has-sidebar`."""
    most = _prose_length(main) / 2
    waiting = [(child, whole_page) for child in main]
    while waiting:
        element, outside_article = waiting.pop()
        if element.tag in ("pre", "code"):
            continue
        named = _is_named_as_site(element, outside_article) or (outside_article and _is_row_of_links(element))
        is_marked = element.tag in _SITE_TAGS or element.get("role") in _SITE_ROLES
        if (
            is_marked
            or _is_language_menu(element)
            or (named and element.find(".//h1") is None and _prose_length(element) <= most)
        ):
            yield element
        elif element.tag == "table" and len(element.findall(".//tr")) > 1 and not is_layout(element):
            waiting += [(child, False) for child in element.xpath("(tr | */tr)/*/*")]  # Every row and cell stays.
        else:
            waiting += [(child, outside_article and element.tag not in ("article", "section")) for child in element]


def _is_named_as_site(element: Element, outside_article: bool) -> bool:
    # The id of a section or a heading is made from its title, so "main-menu" may be its subject, not its role.
    has_own_id = element.tag in _TAGS_NAMED_BY_ROLE and "section" not in element.get("class", "")
    names = f"{element.get('class', '')} {element.get('id', '') if has_own_id else ''}".lower().split()
    if element.tag == "aside" and _CALLOUT_NAME.search(f"{' '.join(names)} {element.get('role', '')}"):
        return False
    if element.tag == "footer" or (outside_article and element.tag in ("header", "aside")):
        return not element.xpath("parent::blockquote")
    found = [name for name in names if _SITE_NAME.fullmatch(name) or (outside_article and _FRAME_NAME.fullmatch(name))]
    if (
        found
        and all(name.endswith(_COMMON_WORDS) for name in found)
        and not (outside_article and element.tag in BLOCK_TAGS)
    ):
        return _prose_length(element) <= _length(element) / 2
    return bool(found)


def _is_row_of_links(element: Element) -> bool:
    """True for an unnamed menu. A list of links that a sentence or a heading introduces is content."""
    if element.tag not in ("ul", "div", "p", "td", "center"):
        return False
    if _is_introduced(element):
        return False
    return len(element.findall(".//a[@href]")) >= 3 and _prose_length(element) < _length(element) / 10


def _is_introduced(element: Element) -> bool:
    before = element.getprevious()
    return element.tag == "ul" and before is not None and before.tag in ("p", "h1", "h2", "h3", "h4")


def _is_language_menu(element: Element) -> bool:
    """True for links to the page in other languages, with at most a short label such as "5 languages"."""
    if element.tag not in ("ul", "div", "details", "span", "p") or element.find(".//a[@href]") is None:
        return False
    languages = []
    for link in element.iterfind(".//a[@href]"):
        in_address = _LANGUAGE_ADDRESS.search(link.get("href"))
        languages.append(link.get("hreflang") or link.get("lang") or (in_address and in_address[1]))
        if not languages[-1] or len(link.text_content().split()) > 3:
            return False
    if _is_introduced(element) and element.find(".//a[@hreflang]") is None:  # "/go/" and "/js/" are no languages.
        return False
    has_heading = next(element.iter("h1", "h2", "h3", "table"), None) is not None
    return len(set(languages)) == len(languages) > 1 and not has_heading and _prose_length(element) < 20


def _length(element: Element) -> int:
    return _letters(element.xpath(".//text()[not(parent::script or parent::style)]"))


def _prose_length(element: Element) -> int:
    return _letters(element.xpath(".//text()[not(parent::script or parent::style or ancestor::a[@href])]"))


def _letters(texts: list[Any]) -> int:
    return len(re.sub(r"\W+", "", "".join(texts)))
