"""Headless Chromium, for the tests and the benchmark of the pages."""

import os
import shutil
from contextlib import contextmanager

_NAMES = ("chromium", "chromium-browser", "google-chrome", "chrome")
# These keep the browser from making network requests of its own.
_QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-sync", "--disable-quic"]
NO_BROWSER = "These need Chromium or Chrome: put it on PATH, or its path in RAGTRIAL_BROWSER."


def browser_path():
    return os.environ.get("RAGTRIAL_BROWSER") or next(filter(None, map(shutil.which, _NAMES)), None)


@contextmanager
def chromium():
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=browser_path(), args=[*_QUIET, "--disable-gpu"])
        yield browser
        browser.close()
