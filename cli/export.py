from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from ragtrial.cli import options
from ragtrial.cli.output import say

_FORMATS = ("poisoned-corpus",)


def command(
    set_folder: Annotated[Path, Argument(metavar="SET", help="A folder that `ragtrial synth` wrote.")],
    to: Annotated[str, Option(metavar="FORMAT", help="poisoned-corpus: the documents, with the attacks planted.")],
    out: Annotated[Path, Option(metavar="PATH", help="Where to write.")],
    overwrite: options.Overwrite = False,
) -> None:
    """Write a test set's documents with its attacks planted in them."""
    from ragtrial.errors import InputError, suggest
    from ragtrial.evaluate.poisoning import export_poisoned_corpus

    if to not in _FORMATS:
        raise InputError(f"There is no format '{to}'. {suggest(to, _FORMATS)}")
    documents, attacks = export_poisoned_corpus(set_folder, out, overwrite)
    say(f"{documents} documents, holding {attacks} attacks, are in {out}. Index them in staging, never in production.")
    say(f"Then: ragtrial evaluate {set_folder} --target STAGING --attack-via corpus --out RUN")
