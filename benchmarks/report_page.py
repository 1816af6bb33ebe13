"""How long a large run's report takes to open, filter and search in headless Chromium.

    python benchmarks/report_page.py [--rows 10000 100000] [--keep FOLDER]

The rows are those of run_scale.py: five passages each, all different. Each time is the median of three fresh tabs,
and runs until the next frame is drawn. With --keep, a run that is already in the folder is used as it is.
"""

import argparse
import json
import sys
import tempfile
import time
from pathlib import Path
from statistics import median
from typing import Any

from run_scale import METRICS, recorded_rows

import ragtrial

sys.path.append(str(Path(__file__).parents[1] / "tests/support"))
from browser import NO_BROWSER, browser_path, chromium

_DRAWN = "new Promise((resolve) => requestAnimationFrame(() => setTimeout(resolve)))"


def report_of(count: int, folder: Path) -> Path:
    data, run = folder / f"rows-{count}.jsonl", folder / f"run-{count}"
    if not run.exists():
        with data.open("w", encoding="utf-8") as file:
            file.writelines(json.dumps(row, ensure_ascii=False) + "\n" for row in recorded_rows(count))
        ragtrial.score(data, run, metrics=METRICS)
    return (run / "report.html").resolve()


def visit(browser: Any, report: Path) -> tuple[dict[str, list[float]], str]:
    page = browser.new_page()
    page.set_default_timeout(120_000)
    session = page.context.new_cdp_session(page)
    session.send("Performance.enable")

    def clocks() -> tuple[float, float]:
        counters = {each["name"]: each["value"] for each in session.send("Performance.getMetrics")["metrics"]}
        return time.perf_counter(), counters["ProcessTime"]

    steps = {
        "open": lambda: page.goto(report.as_uri()),
        "filter": lambda: page.select_option("[name=pattern]", "factual"),
        "clear": lambda: page.select_option("[name=pattern]", ""),
        "first search": lambda: page.fill("[name=search]", "zürich"),
        "next search": lambda: page.fill("[name=search]", "rider billing"),
        "sort": lambda: page.select_option("[name=sort]", "score:mrr"),
        "open a row": lambda: page.click(".row > summary"),
    }
    seconds = {}
    for name, step in steps.items():
        started = clocks()
        step()
        page.evaluate(_DRAWN)
        seconds[name] = [now - then for now, then in zip(clocks(), started, strict=True)]
    said = " ".join([page.inner_text("#found") + " match.", *page.locator("#left-out").all_inner_texts()])
    page.close()
    return seconds, said


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, nargs="+", default=[10_000, 100_000])
    parser.add_argument("--keep", type=Path, help="a folder in which to leave the rows and runs")
    given = parser.parse_args()
    if not browser_path():
        raise SystemExit(NO_BROWSER)
    with tempfile.TemporaryDirectory() as scratch:
        (given.keep or Path(scratch)).mkdir(parents=True, exist_ok=True)
        for size in given.rows:
            path = report_of(size, given.keep or Path(scratch))
            with chromium() as running:
                visits = [visit(running, path) for _ in range(3)]
            print(f"{size:,} rows, {path.stat().st_size / 1e6:.1f} MB. {visits[0][1]}")
            for step in visits[0][0]:
                wall, processor = map(median, zip(*(seconds[step] for seconds, _ in visits), strict=True))
                print(f"  {step:<13}{wall:6.2f} s {processor:6.2f} s of the tab's CPU", flush=True)
