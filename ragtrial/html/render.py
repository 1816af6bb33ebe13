"""Filling a page's template. Users' text is escaped by the template, or reaches the page's script as JSON."""

import base64
import hashlib
import json
from collections.abc import Iterator, Sequence
from importlib.resources import files
from typing import Any
from urllib.parse import urlencode

from ragtrial.text.display import counted

# Limits on a page's list of rows, so that the file opens quickly and is small enough to send.
MOST_ROWS = 10_000
MOST_CHARACTERS = 30_000_000
_LONGEST_TEXT = 50_000
_SHARED = "ragtrial.html"
_ENCODER = json.JSONEncoder(ensure_ascii=False, allow_nan=False, separators=(",", ":"))


def render(packages: Sequence[str], template: str, scripts: Sequence[str], **values: Any) -> Iterator[str]:
    """Render a page as a stream of strings. Templates and scripts are found in each package's `templates` folder."""
    import jinja2
    from markupsafe import Markup

    def read(name: str) -> str:
        places = (files(package) / "templates" / name for package in (*packages, _SHARED))
        return next(place for place in places if place.is_file()).read_text(encoding="utf-8")

    environment = jinja2.Environment(
        loader=jinja2.FunctionLoader(read),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.globals.update(counted=counted, rows_link=_rows_link)
    environment.filters.update(as_json=lambda value: Markup(as_json(value)), number="{:,}".format, spaced=spaced)
    script = "\n".join(map(read, ["page.js", *scripts]))
    # The Content Security Policy allows only this script's hash, so injected markup could not run.
    script_hash = base64.b64encode(hashlib.sha256(script.encode()).digest()).decode()
    return environment.get_template(template).generate(script=Markup(script), script_hash=script_hash, **values)


def as_json(value: Any) -> str:
    """Encode a value as JSON with `<` escaped, so that a `</script>` in it can't end the element that holds it."""
    return _ENCODER.encode(value).replace("<", "\\u003c")


def clipped(text: str | None) -> str | None:
    """Cut a very long text, and say how much is left out."""
    if text is None or len(text) <= _LONGEST_TEXT:
        return text
    return f"{text[:_LONGEST_TEXT]}\n[This page leaves out {len(text) - _LONGEST_TEXT:,} more characters.]"


def spaced(name: str) -> str:
    return name.replace("_", " ")


def _rows_link(**filters: str) -> str:
    return "#" + urlencode(filters, errors="replace")
