"""The files for continuous integration that --markdown and --junit name."""

import os
from pathlib import Path

from ragtrial.io.files import write_text, writing
from ragtrial.io.outputs import Output, starts_with

_is_junit = starts_with(r'<\?xml [^>]*>\s*<testsuites>\s*<testsuite name="ragtrial"')
_has_our_heading = starts_with(r"## (ragtrial: |(Version|Check of version) \d+: \d+ questions)")


def summary_outputs(markdown: Path | None, junit: Path | None = None) -> list[Output]:
    return [Output(markdown, "a Markdown summary", _is_summary), Output(junit, "a JUnit report", _is_junit)]


def write_markdown(path: Path, text: str) -> None:
    """Write a summary. GitHub's step summary is appended to, since other commands write there too."""
    if _is_step_summary(path) and path.stat().st_size:
        with writing(path), path.open("a", encoding="utf-8", errors="backslashreplace", newline="") as file:
            file.write(f"\n{text}")
    else:
        write_text(path, text)


def _is_summary(path: Path) -> bool:
    from ragtrial.testset.versions import CHANGES

    # A set's CHANGES.md starts with the same heading as a refresh's summary, and must not be replaced.
    return _is_step_summary(path) or (_has_our_heading(path) and path.resolve().name != CHANGES)


def _is_step_summary(path: Path) -> bool:
    named = Path(os.environ.get("GITHUB_STEP_SUMMARY", ""))
    return named.is_file() and path.is_file() and path.samefile(named)
