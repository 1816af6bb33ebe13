"""Deciding whether a cell such as "7, 21(2)" or "Smith, John" holds one id or several."""

import re
from collections.abc import Iterator, Mapping
from typing import Any

from ragtrial.tables.columns import field_of

_OPPOSITE = {"retrieved_ids": "relevant_ids", "relevant_ids": "retrieved_ids"}
_SEPARATOR = re.compile(r"[,;|\n]")
# Text that looks like an id: it has no spaces, and is not a capitalised word, the "000" of 1,000 or a URL.
_SLUG = re.compile(r"(?![A-Z][a-z]+$|000)(?!.*://)\S+")
_ADDRESS = re.compile(r"\S*\w\.[A-Za-z]\w{1,7}|\w+://\S+")
_AS_JSON = 'To be sure, write the cell as JSON: ["one", "two"].'


def split_id_cells(record: Mapping[str, Any], fields: dict[str, Any]) -> Iterator[str]:
    """Split ids that were read as one although they contain a separator. Yield a note wherever that is a guess.

    The row's other list of ids settles it, if that has the whole cell or one of its pieces.
    """
    unsplit = {field: ids[0] for field in _OPPOSITE if len(ids := fields.get(field) or []) == 1}
    for field, cell in unsplit.items():
        if len(pieces := _pieces(cell)) < 2 or not _is_bare_text(record, field, cell):
            continue
        others = set(fields.get(_OPPOSITE[field]) or ())
        if cell in others and not _is_bare_text(record, _OPPOSITE[field], cell):
            continue
        opposite = unsplit.get(_OPPOSITE[field], cell)
        if opposite != cell and _is_bare_text(record, _OPPOSITE[field], opposite):
            others.update(_pieces(opposite))
        if not others.isdisjoint(pieces):
            fields[field] = pieces
        elif all(map(_SLUG.fullmatch, pieces)):
            fields[field] = pieces
            yield f"'{field}' is read as several ids, split at its commas or other separators. {_AS_JSON}"
        else:
            yield f"'{field}' has a comma or another separator, but is read as one id. {_AS_JSON}"


def _pieces(cell: str) -> list[str]:
    """Split at separators, or at spaces between file names, URLs or ids that differ only in their numbers."""
    spaced = cell.split()
    are_alike = len({re.sub(r"\d+", "0", piece) for piece in spaced}) == 1
    if not _SEPARATOR.search(cell) and (are_alike or all(map(_ADDRESS.fullmatch, spaced))):
        return spaced
    return [piece.strip() for piece in _SEPARATOR.split(cell) if piece.strip()]


def _is_bare_text(record: Mapping[str, Any], field: str, cell: str) -> bool:
    """True if the id is the whole text of its cell, and was not given as an item of a list."""
    return any(
        isinstance(value, str) and value.strip() == cell for name, value in record.items() if field_of(name) == field
    )
