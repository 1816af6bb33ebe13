"""The options that several commands share."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

Docs = Annotated[list[Path], Argument(metavar="DOCS...", help="Markdown, text, HTML, PDF, DOCX, JSONL, or folders.")]
Include = Annotated[list[str] | None, Option(metavar="GLOB", help="Read only the files that match. May be repeated.")]
Exclude = Annotated[list[str] | None, Option(metavar="GLOB", help="Leave out the files that match. May be repeated.")]
Password = Annotated[str | None, Option(help="Opens locked PDFs; also RAGTRIAL_PASSWORD.")]
Embedding = Annotated[str | None, Option(metavar="MODEL", help="A local model that finds passages by meaning.")]
Map = Annotated[list[str] | None, Option("--map", metavar="OURS=THEIRS", help="Name a column. May be repeated.")]
Json = Annotated[bool, Option("--json", help="Print the result as JSON, for scripts.")]
SetFolder = Annotated[Path, Argument(metavar="SET", help="A folder that `ragtrial synth` wrote.")]
RunFolder = Annotated[Path, Argument(metavar="RUN", help="A folder that `ragtrial evaluate` wrote.")]
ConfigFile = Annotated[Path | None, Option("--config", help="Use this file in place of ./ragtrial.toml.")]
Cache = Annotated[Path | None, Option(metavar="DIR", help="Where finished calls are kept; also RAGTRIAL_CACHE.")]
MaxCost = Annotated[float | None, Option(help="Stop before spending more than this. Needs prices in ragtrial.toml.")]
MaxCalls = Annotated[int | None, Option(help="Stop before making more endpoint calls than this.")]
MaxTokens = Annotated[int | None, Option(help="Stop before using more tokens than this, in and out together.")]
Scheduler = Annotated[str | None, Option(metavar="ADDRESS", help="Parse, and run local models, on this Dask cluster.")]
Concurrency = Annotated[int | None, Option(help="Calls at a time, to each endpoint and to the target.")]
DryRun = Annotated[bool, Option("--dry-run", help="Check the input and estimate the calls, without making any.")]
Overwrite = Annotated[bool, Option("--overwrite", help="Replace a finished --out.")]
Judges = Annotated[list[str] | None, Option("--judge", metavar="SPEC", help="local by default. Repeat for a jury.")]
Vote = Annotated[str | None, Option(metavar="unanimous|majority", help="How a jury decides; unanimous by default.")]
Labels = Annotated[Path | None, Option(metavar="FILE", help="Labels, or a calibration, to correct pass rates with.")]
LabelsAre = Annotated[
    str | None, Option(metavar="random|calibration", help="How the labelled rows were chosen, if no draw is recorded.")
]
Junit = Annotated[Path | None, Option(metavar="FILE", help="Also write the gates as JUnit XML.")]
Markdown = Annotated[Path | None, Option(metavar="FILE", help="Also write a Markdown summary for a pull request.")]
