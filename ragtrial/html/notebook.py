"""The short display of a result in a notebook."""

from collections.abc import Iterable, Sequence
from html import escape

from ragtrial.text.display import printable, shortened

_LONGEST_CELL = 200


def display(title: str, lines: Iterable[str], header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    """Return a title, some lines and a table as HTML. The classes keep MathJax from reading $ signs as formulas."""

    def text(tag: str, content: str) -> str:
        return f'<{tag} style="text-align:left">{escape(printable(shortened(content, _LONGEST_CELL)))}</{tag}>'

    body = "".join(f"<tr>{''.join(text('td', cell) for cell in row)}</tr>" for row in rows)
    table = f"<table><tr>{''.join(text('th', name) for name in header)}</tr>{body}</table>"
    paragraphs = "".join(text("p", line) for line in lines)
    return f'<div class="tex2jax_ignore mathjax_ignore">{text("h4", title)}{paragraphs}{table}</div>'
