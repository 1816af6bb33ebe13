"""Tabs, accordions and collapsed answers: content that a click shows, and the labels that say what it is about."""

import re
from collections.abc import Iterator
from itertools import islice, takewhile

from ragtrial.corpus.readers.html_tree import Element, names, replace_with_text
from ragtrial.corpus.readers.markdown_writer import one_line
from ragtrial.text.blocks import GAP

LABEL = "data-panel-label"  # Set on a tab's panel, with the text of its tab.
_LONGEST_LABEL = 80
_TAB_NAME = re.compile(r"(?<![a-z])(?:tab(?:s|bed|list|bar|nav|set|links?|buttons?)?|nav-pills|switcher)(?![a-z])")
_PANEL_NAME = re.compile(r"pane|content|block|body")
_OPENING_NAME = re.compile(
    r"answer|accordion|collaps|faq|expand|toggle|spoiler|disclosure|reveal|question|details|(?:read|show)-?more"
    r"|more-text|\btab(?:s|bed|content|pane|panel)?\b|carousel|slide"
)
_NEVER_OPENED = re.compile(r"modal|dialog|tooltip|toast|error|success|feedback|cookie|template|no-?results")
_POINTERS = ("aria-controls", "data-bs-target", "data-target", "data-tabs-target", "data-hs-tab", "data-tab", "href")
_CONTROLS = ("a", "button", "label", "li")


def open_panels(page: Element) -> None:
    """Show what a click would show, and move each tab's label to its panel."""
    by_id = {element.get("id"): element for element in page.xpath("//*[@id]")}
    for bar in [element for element in page.iter() if len(element) > 1 and element.tag not in ("tr", "p")]:
        if _is_tab_bar(bar) and (tabs := _tabs(bar)):
            if panels := _linked_panels(tabs, by_id) or _following_panels(bar, tabs):
                _label(tabs, panels)
        elif _is_named_as_tab(bar):  # Some generators put the tabs and their panels side by side in one element.
            parts = [
                child for child in bar if child.tag != "input" and (child.tag == "label" or _is_named_as_tab(child))
            ]
            tabs = [part for part in parts if part.tag in ("label", "button") or part.tag.endswith("-tab")]
            if 0 < len(tabs) == len(parts) / 2:
                _label(tabs, [part for part in parts if part not in tabs])
        elif all(child.tag == "button" for child in bar) and (tabs := _tabs(bar)):  # Tabs that a script switches.
            panels = _linked_panels(tabs, by_id) or _following_panels(bar, tabs)
            if sum(panel is not None and panel.get("hidden") is not None for panel in panels) >= len(tabs) - 1:
                _label(tabs, panels)
    for panel in page.xpath("//*[@role='tabpanel' or @data-title or @data-label or @data-tab-title]"):
        label = panel.get("data-title") or panel.get("data-label") or panel.get("data-tab-title")
        if label and panel.get(LABEL) is None and panel.tag in ("div", "section") and _TAB_NAME.search(names(panel)):
            panel.set(LABEL, one_line(label))
    controlled = {_target(control, by_id) for control in page.iter() if control.attrib and is_toggle(control)}
    for element in page.xpath("//*[@hidden]"):
        if element in controlled or _opens(element):
            del element.attrib["hidden"]
            if (opener := element.getprevious()) is not None and opener.tag == "button":
                opener.set("aria-expanded", "true")


def is_toggle(element: Element) -> bool:
    """True for a control that opens something, such as the question of an accordion."""
    if any(key.endswith(("toggle", "aria-expanded", "aria-controls", "-target")) for key in element.attrib):
        return not re.search(r"modal|dropdown|tooltip|clipboard", str(element.attrib))
    return element.tag in ("button", "a", "summary") and bool(_OPENING_NAME.search(names(element)))


def _is_tab_bar(element: Element) -> bool:
    if element.get("role") == "tablist" or element.get("uk-tab") is not None:
        return True
    near = [*element[:2], element, *islice(element.iterancestors(), 2)]
    return any(each.get("role") == "tab" or _is_named_as_tab(each) for each in near)


def _is_named_as_tab(element: Element) -> bool:
    return bool(_TAB_NAME.search(f"{element.tag} {names(element)} {element.get('id', '')}"))


def _tabs(bar: Element) -> list[Element]:
    """Return the bar's tabs, or nothing if it holds anything else or its links lead to other pages."""
    tabs = [child for child in bar if child.tag not in ("script", "style") and _text(child)]
    for tab in tabs:
        is_named = _TAB_NAME.search(names(tab)) and not _PANEL_NAME.search(names(tab))
        is_control = tab.tag in _CONTROLS or tab.xpath("descendant-or-self::*[@role='tab']") or is_named
        is_short = len(_text(tab)) <= _LONGEST_LABEL and not tab.xpath(".//pre | .//table | .//ul")
        links = () if tab.tag == "label" else tab.iter("a")
        leaves_page = any(not re.match(r"$|.*#|javascript:", link.get("href", "")) for link in links)
        if not is_control or not is_short or (leaves_page and not tab.xpath("descendant-or-self::*[@role='tab']")):
            return []
    return tabs if len(tabs) > 1 else []


def _target(control: Element, by_id: dict[str, Element]) -> Element | None:
    """Return the element that a control names by its id."""
    pointers = [control.get(key, "").rpartition("#")[2] for key in _POINTERS]
    pointers += re.findall(r"""['"]#?([\w-]+)['"]""", control.get("onclick", ""))
    return next((by_id[name] for name in pointers if name and by_id.get(name, control) is not control), None)


def _linked_panels(tabs: list[Element], by_id: dict[str, Element]) -> list[Element | None]:
    """Find each tab's panel by id. A panel that only a script would add is None."""
    targets = [[_target(each, by_id) for each in tab.iter()] for tab in tabs]
    panels = [next((each for each in found if each is not None), None) for found in targets]
    found = [panel for panel in panels if panel is not None]
    # Links to headings are a table of contents, and tabs that share one panel only swap what it shows.
    is_valid = (
        found and len(set(found)) == len(found) and not any(re.fullmatch(r"h\d|a|span", each.tag) for each in found)
    )
    return panels if is_valid and (len(found) == len(tabs) or found[0].get("role") == "tabpanel") else []


def _following_panels(bar: Element, tabs: list[Element]) -> list[Element | None]:
    """Find the panels by position: the nearest group after the bar with one element for each tab."""
    for start in [bar, *islice(bar.iterancestors(), 2)]:
        for group in _groups(list(islice(start.itersiblings(), 4 * len(tabs))), depth=3):
            marked = [each for each in group if each.get("role") == "tabpanel"]
            named = [each for each in group if _TAB_NAME.search(names(each)) or _PANEL_NAME.search(names(each))]
            boxes = list(takewhile(lambda each: each.tag in ("div", "section", "li", "article", "pre"), group))
            if panels := next((each for each in (marked, named, boxes) if len(each) == len(tabs)), None):
                return _in_order_of(tabs, panels)
            selected = [bool(tab.xpath("descendant-or-self::*[@aria-selected='true']")) for tab in tabs]
            if len(marked) == 1 == sum(selected):
                return [marked[0] if is_selected else None for is_selected in selected]
    return []


def _groups(siblings: list[Element], depth: int) -> Iterator[list[Element]]:
    """Yield these siblings, then the children of the first of them, and so on downwards."""
    group = [each for each in siblings if each.tag not in ("input", "script", "style", "hr", "br")]
    # A wrapper of panels comes first. If its neighbour shares a class with it, both are panels instead.
    classes = [set(names(each).split()) for each in group[:2]]
    is_alone = len(classes) == 1 or (classes and classes[0].isdisjoint(classes[1]))
    if is_alone and re.search(r"tab\w*-(?:content|panels|panes)|blocks", names(group[0])):
        yield from _groups(list(group[0]), 0)
    yield group
    if group and depth:
        yield from _groups(list(group[0]), depth - 1)


def _in_order_of(tabs: list[Element], panels: list[Element]) -> list[Element | None]:
    """Sort the panels by the tabs that they name, in `aria-labelledby` or with the same `data-` value."""

    def keys(element: Element) -> set[str]:
        return {value for key, value in element.items() if key in ("id", "aria-labelledby") or key.startswith("data-")}

    own = [set().union(*map(keys, tab.iter())) for tab in tabs]
    shared = {"", "true", "false", "active", "inactive"}
    matches = [[panel for panel in panels if (keys(panel) & each) - shared] for each in own]
    ordered = [found[0] for found in matches if len(found) == 1]
    return list(ordered if len(set(ordered)) == len(panels) else panels)


def _label(tabs: list[Element], panels: list[Element | None]) -> None:
    """Label each panel and remove its tab. A tab without a panel stays, with a gap for what it would show."""
    for tab, panel in zip(tabs, panels, strict=True):
        label = _text(tab)
        if panel is None or not (len(panel) or _text(panel)):
            replace_with_text(tab, f"{label}: {GAP}", "p")
            continue
        headings = list(panel.iter("h1", "h2", "h3", "h4", "h5", "h6"))
        opens_with_heading = bool(headings) and _text(panel).startswith(_text(headings[0]))
        for heading in headings:  # Each starts a section, which is read without the lines above it.
            heading.text = f"{label}: {heading.text or ''}" if label not in _text(heading) else heading.text
        panel.attrib.pop("hidden", None)
        panel.set(LABEL, "" if opens_with_heading else label)
        replace_with_text(tab, "")


def _opens(element: Element) -> bool:
    """True if a click shows this hidden element, to judge by its role, its names and what comes before it."""
    if element.get(LABEL) is not None or element.get("role") in ("tabpanel", "region") or element.tag == "dd":
        return True
    if element.xpath("parent::details"):
        return True
    if element.get("hidden") == "until-found" or element.tag in ("html", "body") or element.get("x-show"):
        return True
    own = f"{names(element)} {element.get('id', '').lower()}"
    if _NEVER_OPENED.search(own) or element.get("role") in ("dialog", "alert", "tooltip", "menu"):
        return False
    if _OPENING_NAME.search(own) or own.split() == ["more"]:
        return True
    before = next((each for each in islice(element.itersiblings(preceding=True), 5) if _text(each)), None)
    if before is None or (before.tail or "").strip() or len(_text(before)) > 300:
        return False
    is_control = any(is_toggle(each) or each.tag == "button" or each.get("onclick") for each in before.iter())
    is_in_accordion = _OPENING_NAME.search(names(before)) or re.search(r"accordion|faq", names(element.getparent()))
    return bool(is_control or is_in_accordion or _text(before).rstrip("+›▸▼ ").endswith(("?", "？", "؟")))


def _text(element: Element) -> str:
    return one_line("".join(element.xpath(".//text()[not(ancestor::svg or parent::script or parent::style)]")))
