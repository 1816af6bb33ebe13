"""The options that several commands share."""

from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any, get_args

from typer import Argument, Option

from ragtrial.call_options import DECLARED, CallFlags, with_keywords

Command = Callable[..., None]

Docs = Annotated[list[str], Argument(metavar="DOCS...", help="Files, folders, zips, or the URL of a site or sitemap.")]
Include = Annotated[list[str] | None, Option(metavar="GLOB", help="Read only the files that match. May be repeated.")]
Exclude = Annotated[list[str] | None, Option(metavar="GLOB", help="Leave out the files that match. May be repeated.")]
Password = Annotated[str | None, Option(help="Opens locked PDFs; also RAGTRIAL_PASSWORD.")]
Embedding = Annotated[str | None, Option(metavar="MODEL", help="A local model that finds passages by meaning.")]
Map = Annotated[list[str] | None, Option("--map", metavar="OURS=THEIRS", help="Name a column. May be repeated.")]
Json = Annotated[bool, Option("--json", help="Print the result as JSON, for scripts.")]
SetFolder = Annotated[Path, Argument(metavar="SET", help="A folder that `ragtrial synth` wrote.")]
RunFolder = Annotated[Path, Argument(metavar="RUN", help="A folder that `ragtrial evaluate` wrote.")]
Overwrite = Annotated[bool, Option("--overwrite", help="Replace a finished --out.")]
Judges = Annotated[list[str] | None, Option("--judge", metavar="SPEC", help="local by default. Repeat for a jury.")]
Vote = Annotated[str | None, Option(metavar="unanimous|majority", help="How a jury decides; unanimous by default.")]
Labels = Annotated[Path | None, Option(metavar="FILE", help="Labels, or a calibration, to correct pass rates with.")]
LabelsAre = Annotated[
    str | None, Option(metavar="random|calibration", help="How the labelled rows were chosen, if no draw is recorded.")
]
Junit = Annotated[Path | None, Option(metavar="FILE", help="Also write the gates as JUnit XML.")]
Markdown = Annotated[Path | None, Option(metavar="FILE", help="Also write a Markdown summary for a pull request.")]
_METAVARS = {"config": "FILE", "cache": "DIR", "scheduler": "ADDRESS"}


def with_call_flags(*names: str) -> Callable[[Command], Command]:
    """Give a command the named call options as flags, or else all of them. They arrive in its `**call_flags`."""

    def add(command: Command) -> Command:
        flags = [(name, _flag(name)) for name in names or CallFlags.__annotations__]
        command.__signature__ = with_keywords(command, flags)  # type: ignore[attr-defined]
        return command

    return add


def _flag(name: str) -> Any:
    kind, text = DECLARED[name]
    option = Option(f"--{name.replace('_', '-')}", metavar=_METAVARS.get(name), help=text)
    return Annotated[Path | None if Path in get_args(kind) else kind, option]  # typer takes no `str | Path`
