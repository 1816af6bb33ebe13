"""Reading what was typed into a PDF's form, which is not part of any page's text."""

from typing import Any

from ragtrial.corpus.readers.markdown_writer import one_line, visible
from ragtrial.corpus.readers.plain_text import without_codes

_SECRET = 1 << 13  # The flag of a password field.


def form_entries(reader: Any) -> list[str]:
    """Return each filled field of pypdf's reader as `label: value`."""
    fields = reader.get_fields() or {}
    stated = [(str(field.get("/TU") or name), without_codes(_value(field))) for name, field in fields.items()]
    return [visible(one_line(f"{label.rstrip(': ')}: {value}")) for label, value in stated if value.strip()]


def _value(field: Any) -> str:
    from pypdf.generic import create_string_object

    value, kind = field.get("/V"), _inherited(field, "/FT")
    if kind == "/Sig" or (_inherited(field, "/Ff") or 0) & _SECRET:
        return ""
    if isinstance(value, bytes):  # pypdf does not decode a string that holds a NUL.
        value = create_string_object(value.replace(b"\0", b""))
    chosen = [each for each in (value if isinstance(value, list) else [value]) if isinstance(each, str)]
    options = [each.get_object() for each in _inherited(field, "/Opt") or []]
    if kind == "/Btn":  # A button's state is a name, or the index of one of its options.
        shown = {f"/{place}": text for place, text in enumerate(options)}
        return ", ".join(shown.get(each, each[1:]) for each in chosen if each != "/Off")
    shown = dict(each for each in options if isinstance(each, list))  # Pairs of stored value and shown text.
    return ", ".join(shown.get(each, each) for each in chosen)


def _inherited(field: Any, key: str) -> Any:
    found = field.indirect_reference.get_object().get_inherited(key)
    return None if found is None else found.get_object()
