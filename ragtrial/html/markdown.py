"""Markdown for a pull request or a dataset card, in which users' text stays text."""

import re
from collections.abc import Iterable, Sequence

from ragtrial.text.display import printable

_MARKUP = re.compile(
    r"""[\\`*|#~$]
    | (?<!\w)_ | _(?!\w) | (?<=_)_ | _(?=_)  # a single _ inside a word is not emphasis
    | (?<=\])[(\[:] | :(?=//) | (?<=www)\.   # links, written out or bare
    | ^[-+](?!\d) | ^[>\[]                  # what would begin a block
    """,
    re.VERBOSE | re.IGNORECASE,
)
# GitHub and others link @mentions, addresses and #numbers even when escaped, so a zero-width space breaks them.
_REFERENCE = re.compile(r"(?<!\w)@|@(?=[\w-]+\.\w)|#(?=\d)")


def escaped(text: str) -> str:
    """Escape a user's text to one line that can't produce markup, a link, a table break or an @mention."""
    line = " ".join(printable(text).split()).replace("&", "&amp;").replace("<", "&lt;")
    return _MARKUP.sub(r"\\\g<0>", _REFERENCE.sub("\\g<0>\u200b", line))


def table(header: Sequence[str], rows: Iterable[Iterable[object]]) -> str:
    """A Markdown table. The cells must be escaped already."""
    return "\n".join(f"| {' | '.join(map(str, cells))} |" for cells in (header, ["---"] * len(header), *rows))
