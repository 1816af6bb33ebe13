"""Whether ten times the usual size of each kind of source takes no more than ten times as long to read.

    python benchmarks/source_scale.py [--factors 1 10] [--only pptx site]

Each time is that of the whole `ragtrial corpus` command, with an empty cache. The site is served on loopback, and its
time on the clock is mostly the pause between requests.
"""

import argparse
import csv
import json
import sys
import tempfile
import zipfile
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from pathlib import Path

import openpyxl
from corpus_scale import COMMAND
from pptx import Presentation
from run_scale import measure

sys.path.append(str(Path(__file__).parents[1] / "tests/support"))
from loopback import Loopback, Reply


def articles(count: int) -> Iterator[tuple[str, str]]:
    for number in range(count):
        sentences = (f"Plan {number} lends bike {each} for {number + each} days at a fixed fee." for each in range(8))
        yield f"What does plan {number} include?", " ".join(sentences)


def slides(path: Path, count: int) -> None:
    deck = Presentation()
    for title, text in articles(count):
        slide = deck.slides.add_slide(deck.slide_layouts[1])
        slide.shapes.title.text, slide.placeholders[1].text = title, text.replace(". ", ".\n")
        slide.notes_slide.notes_text_frame.text = text
        for place, cell in enumerate(slide.shapes.add_table(4, 3, 0, 0, 900, 900).table.iter_cells()):
            cell.text = f"{place} euros"
    deck.save(path)


def workbook(path: Path, count: int) -> None:
    book = openpyxl.Workbook()
    book.active.append(["Plan", "Terms", "Fee", "Days", "Share"])
    for number, (title, text) in enumerate(articles(count)):
        book.active.append([title, text[:80], number * 1.5, number, number / count])
        book.active.cell(number + 2, 5).number_format = "0.0%"
    book.save(path)


def questions(path: Path, count: int) -> None:
    with path.open("w", newline="") as file:
        csv.writer(file).writerows([("Question", "Answer"), *articles(count)])


def notebook(path: Path, count: int) -> None:
    cells = [
        {"cell_type": kind, "source": source}
        for title, text in articles(count // 2)
        for kind, source in (("markdown", f"## {title}\n{text}"), ("code", "fees = load()\nprint(fees)"))
    ]
    path.write_text(json.dumps({"cells": cells, "nbformat": 4}))


def rst(path: Path, count: int) -> None:
    note = ".. versionadded:: 2.0\n   See :func:`renew` for **more**."
    path.write_text("".join(f"{title}\n{'=' * len(title)}\n\n{text}\n\n{note}\n\n" for title, text in articles(count)))


def help_centre(path: Path, count: int) -> None:
    found = [{"id": at, "title": title, "body": f"<p>{text}</p>"} for at, (title, text) in enumerate(articles(count))]
    path.write_text(json.dumps({"articles": found}))


def archive(path: Path, count: int) -> None:
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as packed:
        for number, (title, text) in enumerate(articles(count)):
            packed.writestr(f"{number % 20}/{number}.md", f"# {title}\n\n{text}\n")


def site(count: int) -> Loopback:
    """Each page links to the first twenty, as a menu does, and to the next."""
    pages = {}
    for number, (title, text) in enumerate(articles(count)):
        links = "".join(f'<a href="/docs/{each or ""}">Link</a>' for each in [*range(20), (number + 1) % count])
        page = f"<nav>{links}</nav><main><h1>{title}</h1><p>{text}</p></main>"
        pages[f"/docs/{number or ''}"] = Reply(page.encode(), headers={"content-type": "text/html"})
    return Loopback(lambda request: pages.get(request.path, Reply(b"", 404)))


FILES: dict[str, Callable[[Path, int], None]] = {
    "pptx": slides,
    "xlsx": workbook,
    "csv": questions,
    "ipynb": notebook,
    "rst": rst,
    "json": help_centre,
    "zip": archive,
}
USUAL = {
    "pptx": (40, "slides"),
    "xlsx": (500, "rows"),
    "csv": (500, "questions"),
    "ipynb": (100, "cells"),
    "rst": (50, "sections"),
    "json": (300, "articles"),
    "zip": (300, "files"),
    "site": (100, "pages"),
}


def benchmark(kind: str, count: int) -> None:
    with tempfile.TemporaryDirectory() as scratch, ExitStack() as servers:
        source: str | Path = Path(scratch, f"source.{kind}")
        if kind == "site":
            source = servers.enter_context(site(count)).url + "/docs/"
        else:
            FILES[kind](Path(source), count)
        measure(f"{count:,}", *COMMAND, "corpus", source, "--cache", Path(scratch, "cache"))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--factors", type=int, nargs="+", default=[1, 10])
    parser.add_argument("--only", nargs="+", choices=list(USUAL), default=list(USUAL))
    given = parser.parse_args()
    for name in given.only:
        usual, unit = USUAL[name]
        print(f"{name}, in {unit}", flush=True)
        for factor in given.factors:
            benchmark(name, usual * factor)
