"""The CSS that changes what a page says: hidden, struck-out, raised and lowered text, and symbol fonts.

A page's own `<style>` and `style` rules are applied. Linked style sheets are not at hand, so the class names of the
common frameworks stand in for them.
"""

import re
from collections.abc import Iterator
from contextlib import suppress
from functools import lru_cache
from typing import Any

from ragtrial.corpus.readers.html_tree import Element, names, replace_with_text
from ragtrial.corpus.readers.symbols import in_unicode, is_symbol_font

Style = dict[str, str]

APART = "data-apart"  # Set on an inline element that is laid out as a box of its own.
_PROPERTIES = {"display", "visibility", "text-decoration", "vertical-align", "font-family", "position", "top"}
_PROPERTIES |= {"content", "list-style"}
_LIST_TYPES = {"lower-alpha": "a", "lower-latin": "a", "lower-roman": "i"}
_LIST_TYPES |= {name.replace("lower", "upper"): letter.upper() for name, letter in _LIST_TYPES.items()}
_TELLING = re.compile(r"[\w$€£¥₹%✓✔✅✗✘✕✖❌]")  # Other text that CSS adds is decoration, such as an arrow.
_SIGNS = ("-", "−", "–", "+", "<", ">", "≤", "≥", "~")  # These are no decoration before a figure.
_FIGURE = re.compile(r"[$€£¥₹]?\d")
_MATTERS = re.compile(r"(?i)display|visibility|line-through|vertical-align|symbol|dings|position|content|list-style")
_CLASS_STYLES = {
    r"d-none|hidden|hide|is-hidden|w3-hide|uk-hidden": {"display": "none"},
    r"(?:text-|text-decoration-|is-|has-text-|[a-z]+-text-|wysiwyg-)?(?:line-?through|strike(?:-?through|-?out|d)?|struck(?:-out)?)"
    r"|crossed-out|(?:[\w-]+-)?(?:(?:old|was|compare|compare-at)-price|price-+(?:old|was|compare|compare-at))": {
        "text-decoration": "line-through"
    },
    r"sup|superscript|align-super|(?:[\w-]+-)?cents": {"vertical-align": "super"},
    r"subscript|align-sub": {"vertical-align": "sub"},
    r"(?:d-|inline-|d-inline-|is-)?(?:flex|grid)": {"display": "flex"},
    r"(?:d-|is-)?block|(?:\w+-)?badge|tag|pill|chip|classifier": {"display": "block"},
    **{name.replace("-", ""): {"list-style": name} for name in _LIST_TYPES},  # as docutils and Sphinx name them
}
# What a click changes. An element that is shown in such a state counts as shown.
_OPEN_STATE = re.compile(
    r":checked|:target|\[open\]|\.(?:is-)?(?:active|open|opened|expanded|selected|current)(?![\w-])"
)
_SHOWN_WHEN_WIDE = re.compile(r"(?:\b(?:sm|md|lg|x+l|2xl)[:-]|\w:)(?:block|flex|grid|inline|table)")


def apply_styles(page: Element) -> None:
    """Express each style as plain HTML: the `hidden` attribute, or the tags `s`, `sup` and `sub`."""
    fonts: dict[Element, str] = {}
    boxes = set()
    for element, style in list(_styles(page)):
        parent, display = element.getparent(), style.get("display", "")
        is_invisible = style.get("visibility") in ("hidden", "collapse")
        if (display == "none" and "opens" not in style) or (is_invisible and element.tag not in ("td", "th")):
            element.set("hidden", "")
        elif is_invisible:
            _strike(element)
        _add_content(element, style)
        if element.tag == "ol" and (form := _LIST_TYPES.keys() & style.get("list-style", "").split()):
            element.set("type", _LIST_TYPES[form.pop()])
        if display.endswith(("flex", "grid")):
            boxes.add(element)
        # An animation gives each letter of a word a box of its own.
        is_box = display == "inline-block" and len(element.text or "") > 1 and element.tag not in ("sup", "sub")
        if is_box or parent in boxes or display in ("block", "flex", "grid", "table-cell", "list-item"):
            element.set(APART, "")
        if "line-through" in style.get("text-decoration", ""):
            _strike(element)
        elif element.tag in ("span", "font", "a", "i", "em", "b", "small") and (tag := _script_tag(element, style)):
            element.tag = tag
        if font := style.get("font-family") or element.get("face") or fonts.get(parent):
            fonts[element] = font
    for element, font in fonts.items():
        if is_symbol_font(first := font.partition(",")[0]):
            _decode_symbols(element, first)


def _styles(page: Element) -> Iterator[tuple[Element, Style]]:
    """Yield each element with the style that it gets from class names, style sheets and its own attribute."""
    import cssselect2

    sheets = (each.text or "" for each in page.iter("style") if each.get("media", "").strip() != "print")
    matcher = _matcher("\n".join(filter(_MATTERS.search, sheets)))
    wrappers = cssselect2.ElementWrapper.from_html_root(page).iter_subtree() if matcher else None
    for element in page.iter():
        style = dict(_class_style(names(element))) if element.get("class") else {}
        rules = [
            [(important, f"{part} {name}" if part else name, setting) for important, name, setting in declarations]
            for _, _, part, declarations in (matcher.match(next(wrappers)) if matcher and wrappers else ())
        ]
        rules += [_declarations(inline)] if (inline := element.get("style")) else []
        for _, name, setting in sorted((each for rule in rules for each in rule), key=lambda each: each[0]):
            style[name] = setting
        yield element, style


@lru_cache(maxsize=4096)
def _class_style(classes: str) -> Style:
    found = (style for name in classes.split() for form, style in _CLASS_STYLES.items() if re.fullmatch(form, name))
    style = {
        key: setting
        for each in sorted(found, key=lambda each: "none" in each.values())
        for key, setting in each.items()
    }
    return style | {"display": "block"} if _SHOWN_WHEN_WIDE.search(classes) else style


@lru_cache(maxsize=8)  # The pages of one site share their style sheet.
def _matcher(sheet: str) -> Any:
    """Compile the rules that hold on a wide screen. Return None if there are none that matter."""
    import cssselect2
    import tinycss2

    matcher, is_used = cssselect2.Matcher(), False
    for rule in _rules(tinycss2.parse_stylesheet(sheet, skip_comments=True, skip_whitespace=True)):
        declarations, selectors = _declarations(tinycss2.serialize(rule.content)), tinycss2.serialize(rule.prelude)
        entries = [(selectors, declarations)] if declarations else []
        if _OPEN_STATE.search(selectors) and any(name == "display" and to != "none" for _, name, to in declarations):
            entries.append((_OPEN_STATE.sub("", selectors), [(False, "opens", "true")]))
        for written, settings in entries:
            with suppress(cssselect2.SelectorError):  # A browser also skips a rule that it doesn't understand.
                for selector in cssselect2.compile_selector_list(written):
                    matcher.add_selector(selector, settings)
                    is_used = True
    return matcher if is_used else None


def _rules(rules: list[Any]) -> Iterator[Any]:
    import tinycss2

    for rule in rules:
        if rule.type == "qualified-rule":
            yield rule
        elif rule.type == "at-rule" and rule.lower_at_keyword in ("media", "layer", "supports") and rule.content:
            is_special = re.search(r"print|max-width|prefers|\bnot\b|<", tinycss2.serialize(rule.prelude))
            yield from () if is_special else _rules(tinycss2.parse_rule_list(rule.content))


@lru_cache(maxsize=4096)
def _declarations(css: str) -> list[tuple[bool, str, str]]:
    """Parse the declarations that matter. Each is whether it is `!important`, its property and its value."""
    import tinycss2

    return [
        (
            each.important,
            name,
            _string(each.value) if name == "content" else tinycss2.serialize(each.value).strip().lower(),
        )
        for each in tinycss2.parse_declaration_list(css, skip_comments=True)
        if each.type == "declaration" and (name := re.sub("-(?:line|type)$", "", each.lower_name)) in _PROPERTIES
    ]


def _string(tokens: list[Any]) -> str:
    """Return the text of a value that is one string. Counters and attributes give ""."""
    values = [token for token in tokens if token.type != "whitespace"]
    return str(values[0].value) if [token.type for token in values] == ["string"] else ""


def _add_content(element: Element, style: Style) -> None:
    """Write what `::before` and `::after` add, such as the currency of a price or the cross before a feature."""
    for part in ("before", "after"):
        text = style.get(f"{part} content", "")
        if not text or style.get(f"{part} display") == "none" or not _says_something(text, part, element):
            continue
        added = element.makeelement("span", {APART: ""})
        added.text = "".join(filter(str.isprintable, text))
        if part == "before":
            added.tail, element.text = element.text, None
        element.insert(0 if part == "before" else len(element), added)


def _says_something(added: str, part: str, element: Element) -> bool:
    """False for decoration: a bullet, a prompt in code, or one letter for which an icon font draws a picture."""
    is_sign = part == "before" and added in _SIGNS and element.tag != "li" and _FIGURE.match(element.text or "")
    is_icon = len(added) == 1 and added.isalnum()
    return bool(is_sign or _TELLING.search(added)) and not is_icon and not element.xpath("ancestor-or-self::pre")


def _strike(element: Element) -> None:
    """A struck-out cell or list item stays as an empty one, so that the others keep their columns and numbers."""
    for part in element.xpath("td | th") if element.tag == "tr" else [element]:
        if part.tag in ("td", "th", "li"):
            part.text, part[:] = None, []
        elif part.tag not in ("html", "body"):
            replace_with_text(part, re.sub(r"\S", "", part.text_content()), "s")


def _script_tag(element: Element, style: Style) -> str | None:
    """Return `sup` or `sub` for text that CSS raises or lowers."""
    align, shift = style.get("vertical-align", ""), style.get("top", "") if style.get("position") == "relative" else ""
    if align in ("super", "sub"):
        return align[:3]
    if (element.text or "").strip().isdecimal() and not len(element):
        is_raised = align in ("top", "text-top") or re.match(r"0?\.?[1-9]", align) or shift.startswith("-")
        return "sup" if is_raised else None
    return None


def _decode_symbols(element: Element, font: str) -> None:
    if element.text and element.tag not in ("style", "script"):
        element.text = in_unicode(element.text, font)
    for child in element:
        if child.tail:
            child.tail = in_unicode(child.tail, font)
