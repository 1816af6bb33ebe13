"""Markdown for a pull request or a dataset card, in which users' text stays text."""

import re
from collections.abc import Iterable, Sequence

from ragtrial.text.display import printable

_MARKUP = re.compile(
    r"""[\\`*|#~$]
    | (?<!\w)_ | _(?!\w) | (?<=_)_ | _(?=_)  # within a word, one is no emphasis
    | (?<=\])[(\[:] | :(?=//) | (?<=www)\.   # links, written out or bare
    | ^[-+](?!\d) | ^[>\[]                  # what would begin a block
    """,
    re.VERBOSE | re.IGNORECASE,
)
# Code hosts find mentions, addresses and issue numbers after unescaping, so an unseen character must break them.
_REFERENCE = re.compile(r"(?<!\w)@|@(?=[\w-]+\.\w)|#(?=\d)")


def escaped(text: str) -> str:
    """No markup, link, table break or @mention can come from the user's text."""
    line = " ".join(printable(text).split()).replace("&", "&amp;").replace("<", "&lt;")
    return _MARKUP.sub(r"\\\g<0>", _REFERENCE.sub("\\g<0>\u200b", line))


def table(header: Sequence[str], rows: Iterable[Iterable[object]]) -> str:
    """The cells are Markdown already."""
    return "\n".join(f"| {' | '.join(map(str, cells))} |" for cells in (header, ["---"] * len(header), *rows))
