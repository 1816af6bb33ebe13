"""The tabs, accordions and components that site generators add to Markdown. Their labels are part of the facts."""

import re

from ragtrial.corpus.readers.markdown_writer import lead_in, one_line
from ragtrial.text.blocks import GAP

_END_OF_LABEL = "\ufdd0"  # A noncharacter. It holds the place of a label's separator until the text after it is final.
_START_OF_TAB, _END_OF_TAB = "\ufdd1", "\ufdd2"
END_OF_TAB = f"\n{_END_OF_TAB}\n"
_DEEPEST_TAB = 4

# Every repetition is bounded or possessive, so no input causes catastrophic backtracking.
_BRACES = r"\{(?:[^{}]|\{(?:[^{}]|\{[^{}]{0,2000}+\}){0,2000}+\}){0,4000}+\}"
_VALUE = rf""""[^"]{{0,1000}}+"|'[^']{{0,1000}}+'|{_BRACES}"""
_COMPONENT = re.compile(rf"<(/?)([A-Z][a-z][\w.]*+|API\w*+|FAQ\w*+)((?:\s++[\w:-]++(?:=(?:{_VALUE}))?)*+)\s*+(/?)>")
_PROPERTY = re.compile(rf"([\w:-]++)(?:=({_VALUE}))?")
_IMPORT = re.compile(r"""(?m)^import (?:(\w++)|\{[^{}]{1,1000}+\}|\* as \w++)[^\n]{0,300}?['"][^'"\n]++['"];?[ \t]*$""")
_EXPORT = re.compile(r"(?m)^export (?:const|let|function|default) ?(\w*+)(.*+(?:(?<=[{(\[>=])(?:\n(?!export ).++)++)?)")
_LITERAL = re.compile(r"""\s*+(?:"([^"\n]*+)"|'([^'\n]*+)'|(-?\d[\d._]*+|true|false))\s*+;?\s*+""")
_EXPRESSION = re.compile(r"(?<![{$\\=])\{([^{}\n%#]{1,100}+)\}(?!\})")
_LABELS = ("label", "title", "question", "summary", "header", "heading", "tab", "text")
_DETAILS = ("subtitle", "price")
_FIELDS = re.compile(r"Param|Field|Propert|Arg|Attribute")
_DECORATION = re.compile(
    r"Image|Img|Picture|Figure|Video|You[Tt]ube|Icon|Logo|Toc|Contents|CardList|Divider|Spacer|Br$"
)
_ICON_SIGNS = {"check": "✓", "yes": "✓", "tick": "✓", "xmark": "✗", "cross": "✗", "times": "✗", "x": "✗", "no": "✗"}
_INNERMOST_TAB = re.compile(
    rf"{_START_OF_TAB}([^\n{_END_OF_LABEL}]*+){_END_OF_LABEL}([^{_START_OF_TAB}{_END_OF_TAB}]*+){_END_OF_TAB}"
)
_MKDOCS_TAB = re.compile(r'(?m)^([ \t]*+)===[!+]{0,2} "(.*)"[ \t]*+$((?:\n++(?:\1[ \t]|\x00).*+)*+)')
_LABELLED_LINES = re.compile(
    r"""(?mx)^[ \t]*+(?:
        ===[!+]{0,2}\ "(.*)"                                  # MkDocs tabs
      | (?:!!!|\?\?\?\+?)\ ?[\w -]++(?:"(.*)")?               # MkDocs admonitions
      | /{3,}+\ [\w-]++\ \|\ (.*)                             # MkDocs blocks
      | :{3,}+\ ?(?:\{?[a-z][\w-]*+\}?)(?:\[(.*)\].*|\ ++([^{\n].*))   # Docusaurus, VitePress and MyST
      | :{3,}+.*\btitle="([^"\n]*+)".*                        # Quarto
      | (?:==|@tab(?::active)?)\ ([^=\n]{1,60}+)              # VitePress and VuePress tabs
    )[ \t]*+$"""
)


def label(text: str) -> str:
    """Mark text as the label of what follows. `with_labels_joined` finishes it."""
    return f"\n\n{one_line(text)}{_END_OF_LABEL}" if text.strip() else ""


def tab_label(text: str) -> str:
    """Mark text as the label of everything up to the matching `END_OF_TAB`."""
    return f"\n\n{_START_OF_TAB}{one_line(text)}{_END_OF_LABEL}"


def with_labels_joined(text: str) -> str:
    """Join each label to its text. A tab's label also opens its headings, as each starts a section of its own."""

    def with_headings_labelled(tab: re.Match[str]) -> str:
        if not tab[1]:
            return tab[2]
        inside = re.sub(r"(?m)^ *#{1,6} ", lambda mark: f"{mark[0]}{tab[1]}: ", tab[2])
        return inside if inside.lstrip().startswith("#") else f"{tab[1]}{_END_OF_LABEL}{inside}"

    if _END_OF_LABEL not in text:
        return text.replace(_END_OF_TAB, "")
    for _ in range(_DEEPEST_TAB):
        text = _INNERMOST_TAB.sub(with_headings_labelled, text)
    text = re.sub(f"{_START_OF_TAB}{_END_OF_LABEL}?|{_END_OF_TAB}", "", text)
    labels = rf"(?m)^([^\n{_END_OF_LABEL}]*+){_END_OF_LABEL}\s*+"
    return re.sub(labels, lambda found: lead_in(found[1], text[found.end() : found.end() + 8]), text).replace(
        _END_OF_LABEL, ": "
    )


def without_components(text: str, settings: dict[str, str]) -> str:
    """Replace MDX and container syntax with what the page shows. `settings` are the front matter's."""
    text = _MKDOCS_TAB.sub(lambda tab: f"{tab_label(tab[2])}{tab[3]}\n{_END_OF_TAB}", text)
    text = re.sub(r"(?m)^[ \t]*+-++8<-++ .*", GAP, text)  # MkDocs puts in another file
    text = _LABELLED_LINES.sub(lambda line: label(next(filter(None, line.groups()), "")), text)
    imported = set(_IMPORT.findall(text) if "import " in text else ())
    exports = _EXPORT.findall(text) if "export " in text else []
    exported = {name: _literal(value.strip().removeprefix("=")) for name, value in exports}
    text = _EXPORT.sub("", _IMPORT.sub("", text)) if imported or exported else text
    values = exported | {f"frontMatter.{key}": value for key, value in settings.items()}
    if "<" in text:
        text = _Components(text, values).replaced()

    def evaluated(expression: re.Match[str]) -> str:
        code = expression[1].strip()
        name = re.split(r"\W", code)[0]
        if (
            name in exported
            or (name and name in imported)
            or code.startswith(("props.", "frontMatter.", "frontmatter."))
        ):
            return values.get(code.replace("frontmatter", "frontMatter")) or GAP
        return (_literal(code) if code[:1] in "\"'" and (imported or exported) else None) or expression[0]

    return _EXPRESSION.sub(evaluated, text) if "{" in text else text


class _Components:
    """Replaces the tags of JSX components with the words that their properties put on the page."""

    def __init__(self, text: str, values: dict[str, str | None]) -> None:
        self._text, self._values = text, values
        self._closed = set(re.findall(r"</([A-Z][\w.]*+)>", text))
        self._tab_labels: list[dict[str, str]] = []  # For each open `Tabs`: the labels that it lists, by value.

    def replaced(self) -> str:
        return _COMPONENT.sub(self._replacement, self._text)

    def _replacement(self, tag: re.Match[str]) -> str:
        closes, name, written, is_empty = tag.groups()
        if not (name in self._closed or is_empty or "=" in written):  # A placeholder, such as <Your name>.
            return tag[0]
        if name in ("Table", "Del", "Sup", "Sub"):
            return tag[0]
        line = self._text[max(0, tag.start() - 200) : tag.start()].rpartition("\n")[2]
        is_inline = bool(re.sub(r"<[^<>]*>", "", line).strip())
        is_tab = re.search(r"Tab(?:Item|Pane|Panel)?$", name)
        if closes:
            if name == "Tabs" and self._tab_labels:
                self._tab_labels.pop()
            if is_tab:
                return END_OF_TAB
            is_followed = re.match(r"<[A-Z]", self._text[tag.end() : tag.end() + 2])
            return "\n\n" if is_followed or re.search(r"Tab|Accordion|Step|Card", name) or _FIELDS.search(name) else ""
        properties = {key: self._value(value) for key, value in _PROPERTY.findall(written)}
        if name == "Tabs":
            self._tab_labels.append(_listed_labels(written))
            return ""
        words = self._words(name, properties)
        if is_empty:
            return " ".join(
                filter(None, [words, properties.get("description") or properties.get("answer")])
            ) or _unread(name, properties, is_inline)
        if is_tab:
            return tab_label(words)
        is_panel = re.search(r"Tab|Accordion|Step", name)
        return label(words) if is_panel or not (is_inline or re.search(r"Tooltip|Link$|Abbr", name)) else ""

    def _words(self, name: str, properties: dict[str, str]) -> str:
        """Return a component's label: a tab's name, an accordion's question, or a parameter with its type."""
        named = next(filter(None, map(properties.get, ("name", "path", "query", "body", "header"))), "")
        if _FIELDS.search(name) and named:
            facts = [
                properties.get("type"),
                *(key for key in ("required", "deprecated") if properties.get(key) == "true"),
            ]
            facts += [f"default {properties['default']}"] if properties.get("default") else []
            return f"{named} ({', '.join(filter(None, facts))})" if any(facts) else named
        stated = next(filter(None, map(properties.get, _LABELS)), "")
        if "Tab" not in name or "Table" in name:
            details = ", ".join(filter(None, map(properties.get, _DETAILS)))
            stated = f"{stated or named} ({details})" if details and (stated or named) else stated or details
            return "" if _DECORATION.search(name) else stated
        listed = self._tab_labels[-1] if self._tab_labels else {}
        key = properties.get("value") or next(iter(listed), "")
        return stated or listed.pop(key, "") or key or named

    def _value(self, written: str) -> str:
        if not written.startswith("{"):
            return written[1:-1] if written else "true"
        code = written[1:-1].strip()
        markup = re.sub(r"<[^<>]*>", "", code).strip() if code.startswith("<") and "{" not in code else None
        return _literal(code) or self._values.get(code) or markup or GAP


def _unread(name: str, properties: dict[str, str], is_inline: bool) -> str:
    """Return what stands for a component that shows something we can't see: a tick, a cross, or else a gap."""
    words = re.findall(
        r"[a-z]+", re.sub(r"(?=[A-Z])", " ", f"{name} {properties.get('icon', properties.get('name', ''))}").lower()
    )
    if is_inline and (sign := next(filter(None, map(_ICON_SIGNS.get, words)), None)):
        return sign
    return "" if _DECORATION.search(name) else GAP


def _listed_labels(written: str) -> dict[str, str]:
    """Parse the labels that `Tabs` lists for its children, as Docusaurus's `values` or Nextra's `items`."""
    listing = next((value for key, value in _PROPERTY.findall(written) if key in ("values", "items", "labels")), "")
    entries = [
        dict(re.findall(r"""(\w+):\s*['"]([^'"]*)['"]""", each)) for each in re.findall(r"\{[^{}]*\}", listing[1:])
    ]
    if entries:
        return {entry.get("value", entry["label"]): entry["label"] for entry in entries if "label" in entry}
    return {text: text for _, text in re.findall(r"""(['"])(.*?)\1""", listing)}


def _literal(code: str) -> str | None:
    found = _LITERAL.fullmatch(code)
    return next((group for group in found.groups() if group is not None), None) if found else None
