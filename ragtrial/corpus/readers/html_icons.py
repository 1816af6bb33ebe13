"""What stands for words in a page without being text: icons, small pictures, check boxes and equations."""

import re
from itertools import islice

from ragtrial.corpus.readers.equations import linear
from ragtrial.corpus.readers.html_styles import APART
from ragtrial.corpus.readers.html_tree import BLOCK_TAGS, Element, names, replace_with_text
from ragtrial.corpus.readers.markdown_writer import LONGEST_ALT, is_mid_sentence, one_line
from ragtrial.text.blocks import GAP

FOR_SCREEN_READERS = {"sr-only", "visually-hidden", "visuallyhidden", "screen-reader-text", "show-for-sr"}
_TYPESET = {"katex", "mwe-math-element", "MathJax", "MathJax_CHTML", "MathJax_SVG", "MathJax_Preview"}
_ICON_NAME = re.compile(r"icon|emoji|material-symbols|\b(?:fa[srlb]?|bi|mdi|lucide|ti|ri|bx|pi)\b")
_SIGNS = {
    "✗": re.compile(
        r"(?<![a-z])(?:times|xmark|x-mark|cross|close|cancel|ban|unchecked|no|not-included)\b|(?:^|[- ])x\b"
        r"|box-(?:outline-)?blank"
    ),
    "✓": re.compile(r"(?<![a-z])(?:check|checked|checkmark|tick|done|yes|included)(?![a-z])"),
    "–": re.compile(r"-(?:minus|dash)\b"),
}
_TALLEST_ICON = 64  # Pixels.
_NEAR = 12  # Neighbours that are looked at, on each side.


def write_equations(page: Element) -> None:
    """Replace each equation with its text. KaTeX and MathJax hold it twice, and only the MathML or TeX is read."""
    for element in page.xpath("//math | //script[@type] | //span[@class] | //mjx-container | //*[name()='mml:math']"):
        if element.tag == "script" and element.get("type").startswith("math/tex"):
            text = f"${one_line(element.text or '')}$"
        elif element.tag.endswith("math"):
            text = linear(element)
            text = f"${one_line(tex)}$" if text == GAP and (tex := element.get("alttext")) else text
        elif element.tag == "mjx-container" or _TYPESET.intersection(element.get("class", "").split()):
            following = islice(element.itersiblings(), 2)
            has_source = any(each.get("type", "").startswith("math/tex") for each in following)
            math = next(element.iter("math"), None)
            text = "" if has_source else GAP if math is None else linear(math)
        else:
            continue
        replace_with_text(element, text)
        element.set(APART, "")


def write_icons(page: Element) -> None:
    """Replace each icon that carries meaning with its label or sign. Decoration and large pictures are left out."""
    for task in page.xpath("//ul[contains(@class, 'inline-task-list')]/li"):  # Confluence draws its boxes with CSS.
        task.text = f"{'☒' if 'checked' in task.get('class', '').split() else '☐'} {task.text or ''}"
    for box in page.xpath("//div[@class='checkbox checkbox-on' or @class='checkbox checkbox-off']"):  # So does Notion.
        replace_with_text(box, "☒ " if box.get("class").endswith("-on") else "☐ ")
    for element in list(page.iter("img", "svg", "i", "span", "input", "select", "time", "ion-icon", "mat-icon")):
        is_in_page = page in element.iterancestors()  # It may have been inside an icon that is replaced by now.
        if is_in_page and (text := _text_for(element)) is not None:
            is_hidden = element.get("hidden") is not None
            replace_with_text(element, "" if is_hidden else text)
            if len(text) > 2 or text in "✓✗☒☐":
                element.set(APART, "")


def _text_for(element: Element) -> str | None:
    """Return the text that the element stands for, or None to leave it as it is."""
    if element.tag == "time":
        return None if element.text_content().strip() else element.get("datetime")
    if element.tag == "select":
        return next(iter(element.xpath(".//option[@selected]/text()")), None) if _surroundings(element)[0] else None
    if element.tag == "input" and element.get("type", "text") in ("text", "number", "date"):  # a filled-in field
        return str(element.get("value", "")) or None
    if element.tag == "input":
        is_task = element.get("type") == "checkbox" and element.getparent().tag in ("li", "td", "p", "label")
        is_task |= element.get("type") == "radio" and element.getparent().tag in ("td", "p")  # Others switch tabs.
        return None if not is_task else "☐" if element.get("checked") is None else "☒"
    if element.tag == "img" and 0 < len(element.get("alt", "")) <= 2:  # A tick or an emoji.
        return str(element.get("alt"))
    if element.tag in ("img", "svg"):
        return _picture_text(element)
    text, label = element.text_content().strip(), element.get("aria-label") or element.get("title")
    if not FOR_SCREEN_READERS.isdisjoint(names(element).split()):
        before, after, block = _surroundings(element)
        return text if block.tag == "td" and not before + after else None
    if len(element) or not (_ICON_NAME.search(f"{element.tag} {names(element)}") or (label and not text)):
        is_empty = not text and not len(element) and element.get("class")
        return _picture_text(element) if is_empty and _sign(element) else None
    is_drawn_by_font = bool(re.fullmatch("[\ue000-\uf8ff]?", text)) or "material" in names(element)
    return _picture_text(element) or "" if is_drawn_by_font or element.tag == "mat-icon" else None


def _picture_text(element: Element) -> str | None:
    height = re.search(
        r"(?:^|(?<![-\w])height:\s*)(\d{1,5})(?:px|\s)", f"{element.get('height', '')} {element.get('style', '')}"
    )
    is_yes_or_no = element.get("alt", "").lower() in ("yes", "no", "included", "not included")
    if height and not 2 < int(height[1]) <= _TALLEST_ICON and not is_yes_or_no:
        return None
    if any(each.tag in ("button", "summary", "pre", "svg", "h1", "h2", "h3") for each in element.iterancestors()):
        return None
    before, after, block = _surroundings(element)
    stated = (element.get("alt"), element.get("aria-label"), element.get("title"), element.findtext("title"))
    label, sign = one_line(next(filter(None, stated), "")), _sign(element)
    if (wrapper := element.getparent()).tag in ("span", "i", "div", "td") and not wrapper.text_content().strip():
        label, sign = label or wrapper.get("aria-label") or wrapper.get("title", ""), sign or _sign(wrapper)
    label = label if len(label) <= LONGEST_ALT and not re.search(r"\.(?:png|gif|jpe?g|svg)$", label) else ""
    is_decoration = element.get("alt") == "" or element.get("aria-hidden") == "true" or element.tag != "img"
    is_typed = "twemoji" in names(wrapper).split()  # MkDocs gives no name to an icon that the author put in the text.
    if block.tag in ("td", "dd") and not before + after:
        if any(FOR_SCREEN_READERS.intersection(names(each).split()) for each in block.iter("span")):
            return None
        return sign if element.xpath("ancestor::a") else label or sign or (None if element.get("alt") == "" else GAP)
    if is_mid_sentence(before, after) and not element.xpath("ancestor::a"):
        return label or sign or (None if is_decoration and not is_typed else GAP)
    if after and not before and not element.xpath("ancestor::a"):  # It opens an item, as a tick or a cross does.
        is_named = label and len(label.split()) <= 3 and (sign or is_yes_or_no or block.tag in ("li", "td"))
        return label if is_named else sign or (GAP if is_typed else None)
    return None


def _sign(element: Element) -> str | None:
    """Return a tick or a cross if the icon's class, file or name says that it is one."""
    sources = [each.get(key, "") for each in element.iter() for key in ("src", "href", "xlink:href")]
    files = [re.split("[/#]", source)[-1] for source in sources if not source.startswith("data:")]
    own = [names(element), element.get("name", ""), element.get("data-icon", ""), element.text or "", *files]
    described = re.sub(r"\b(?:no-\w+|[\w-]+-x-\d)\b", "", " ".join(own).lower().replace("_", "-"))
    return next((sign for sign, pattern in _SIGNS.items() if pattern.search(described)), None)


def _surroundings(element: Element) -> tuple[str, str, Element]:
    """Return the text before and after the element on its line, and the block that holds it."""
    before, after = [], []
    while (parent := element.getparent()) is not None:
        earlier = list(islice(element.itersiblings(preceding=True), _NEAR))
        before += [text for each in earlier for text in (_spaced(each.tail), _inline_text(each))] + [
            _spaced(parent.text)
        ]
        later = islice(element.itersiblings(), _NEAR)
        after += [_spaced(element.tail), *(text for each in later for text in (_inline_text(each), _spaced(each.tail)))]
        element = parent
        is_cell_wrapper = parent.tag in ("p", "div") and parent.getparent().tag in ("td", "dd", "li")
        if parent.tag in BLOCK_TAGS and not (is_cell_wrapper and len(parent.getparent()) == 1):
            break
    return "".join(reversed(before)).rpartition("\n")[2].strip(), "".join(after).partition("\n")[0].strip(), element


def _inline_text(element: Element) -> str:
    if element.tag in BLOCK_TAGS or element.tag == "br":
        return "\n"
    return "" if element.tag in ("svg", "script", "style") else _spaced(element.text_content())


def _spaced(text: str | None) -> str:
    return re.sub(r"\s+", " ", text or "")
