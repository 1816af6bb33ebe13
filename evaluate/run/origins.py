"""Finding a run's test set and source files again. A run holds no absolute path, so the local cache keeps them."""

import re
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from ragtrial.errors import InputError
from ragtrial.io.files import digest, user_path, write_text
from ragtrial.io.paths import ELIDED, is_local_path, short_path
from ragtrial.models.cache import default_folder
from ragtrial.records import Row
from ragtrial.testset.store import is_set

from ..targets.protocol import Response
from .store import Run


def note_origin(dataset: str, first_row: Row) -> None:
    """Record a test set's absolute path in the local cache, so that `possible_origins` can find the set again."""
    if short_path(dataset) != dataset and is_set(Path(dataset)):
        _write_note(digest([short_path(dataset), first_row.id]), dataset)


def possible_origins(run: Run) -> list[Path]:
    """The folders that may be the run's set, the likeliest first."""
    dataset = run.summary.setup.options.dataset
    name = user_path(dataset.removeprefix(ELIDED))
    places = [name, *([run.path.parent / name] if run.path else [])]
    with suppress(OSError):
        places.insert(0, Path(_note(digest([dataset, run.rows[0].id])).read_text(encoding="utf-8")))
    return [place for place in dict.fromkeys(places) if is_set(place)]


def with_folders_noted(response: Response) -> Response:
    """Replace the folder of each absolute source path with a hash, and save the folder in the local cache."""

    def noted(source: str) -> str:
        if not (is_local_path(source) and (parts := re.fullmatch(r"(.*[/\\])(.*)", source))):
            return source
        _write_note(digest(parts[1]), parts[1])
        return f"…{digest(parts[1])}/{parts[2]}"

    return _with_sources(response, noted)


def with_folders_restored(response: Response) -> Response:
    """Undo `with_folders_noted`. If the cache lacks a folder, return a failure, so that the question is asked again."""

    def restored(source: str) -> str:
        parts = re.fullmatch(r"…([0-9a-f]{16})/(.*)", source)
        return _note(parts[1]).read_text(encoding="utf-8") + parts[2] if parts else source

    try:
        return _with_sources(response, restored)
    except OSError:
        return Response(error="its sources are files on another machine")


def _with_sources(response: Response, change: Callable[[str], str]) -> Response:
    contexts, ids = response.contexts, response.retrieved_ids
    return replace(
        response, contexts=contexts and list(map(change, contexts)), retrieved_ids=ids and list(map(change, ids))
    )


def _write_note(key: str, path: str) -> None:
    with suppress(OSError, InputError):  # an unwritable cache must not fail the run
        if not (_note(key).is_file() and _note(key).read_text(encoding="utf-8") == path):
            write_text(_note(key), path)


def _note(key: str) -> Path:
    return user_path(default_folder()) / "paths" / key
