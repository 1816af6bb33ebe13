"""A user's own questions, for the writer to imitate."""

from collections.abc import Sequence
from pathlib import Path

from ragtrial.corpus.load import read_corpus
from ragtrial.detectors.sensitive import masked, sensitive_in_each
from ragtrial.errors import InputError
from ragtrial.models.calls import Calls
from ragtrial.tables.load import import_rows

_MOST = 8
_LONGEST = 300  # characters


def read_examples(examples: str | Path | Sequence[str] | None, allow: Sequence[str], dry_run: bool) -> list[str]:
    """From a list, a text file with one on each line, or a table. They go into every prompt, so few are kept.

    They are often real tickets, so personal data and secrets are masked.
    """
    if examples is None:
        return []
    if not isinstance(examples, str | Path):
        lines = list(examples)
    elif Path(examples).suffix.lower() in (".txt", ".md"):
        lines = [line.lstrip("-* ") for line in read_corpus([examples]).documents[0].text.splitlines()]
    else:
        lines = [row.input for row in import_rows(examples).rows]
    usable = list(dict.fromkeys(" ".join(line.split()) for line in lines if 0 < len(line.strip()) <= _LONGEST))
    if lines and not usable:
        raise InputError(f"--examples has no question of at most {_LONGEST} characters. Give one on each line.")
    chosen = usable[:: max(1, len(usable) // _MOST)][:_MOST]
    return list(map(masked, chosen, sensitive_in_each(chosen, allow, None if dry_run else Calls(cache=None))))
