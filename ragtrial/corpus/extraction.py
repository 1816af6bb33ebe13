"""Extracting each file's text, using the cache, and subprocesses or a cluster for the slow formats."""

import hashlib
import os
from collections.abc import Callable, Generator, Mapping, Sequence
from contextlib import closing
from dataclasses import asdict
from functools import cache, partial
from importlib.metadata import version
from pathlib import Path
from typing import TYPE_CHECKING

from ragtrial.corpus.readers import registry
from ragtrial.corpus.readers.content import Collection, Content
from ragtrial.corpus.sandbox import parse_in_sandbox, stop_idle
from ragtrial.io import limits
from ragtrial.io.threads import as_finished

if TYPE_CHECKING:
    from ragtrial.models.calls import Calls

_STEP = "Reading documents"
_MAX_PROCESSES = 8

Outcome = Content | Collection | str  # What a file holds, or the reason why it can't be read.
Loaded = tuple[str, bytes] | str  # A file's suffix and bytes, or the reason why it can't be read.
Parsed = tuple[Outcome, str | None]  # The outcome, and its cache key if it may be cached.


def extract(
    paths: Sequence[Path], password: str | None, calls: "Calls | None", held: Mapping[Path, bytes]
) -> dict[Path, Outcome]:
    """Return each file's content, or the reason why it can't be read. `held` has the files that are not on disk."""
    load = partial(_load, held=held)
    store = calls.cache if calls else None
    outcomes: dict[Path, Outcome] = {}
    waiting = []

    def finish(path: Path, outcome: Outcome) -> None:
        outcomes[path] = outcome
        if calls:
            calls.report(_STEP, len(outcomes), len(paths))

    for path in paths:
        if isinstance(loaded := load(path), str):
            finish(path, loaded)
        elif len(loaded[1]) <= registry.BY_SUFFIX[loaded[0]].sandbox_above:
            finish(path, registry.parse(*loaded))
        elif store and (kept := store.get([_key(*loaded)])):
            finish(path, Content(**kept.popitem()[1]))
        else:
            waiting.append(path)  # It is loaded again when parsed, so that few files are in memory at once.
    with closing(_parsed(waiting, load, password, calls)) as parsed:
        for position, (outcome, key) in parsed:
            if store and key and isinstance(outcome, Content):
                store.put({key: asdict(outcome)})
            finish(waiting[position], outcome)
    return outcomes


def _load(path: Path, held: Mapping[Path, bytes]) -> Loaded:
    """Return a file's suffix and bytes, or the reason why it can't be read."""
    suffix = path.suffix.lower()
    if suffix not in registry.BY_SUFFIX:
        kind = f"{suffix} files" if suffix else "files with no extension"
        return f"{kind} are not read, only {registry.NAMES}.{registry.remedy(suffix)}"
    try:
        if path not in held and not path.is_file():
            return "it is a broken link or no ordinary file. Put the document itself there."
        limits.check_size(
            len(held[path]) if path in held else path.stat().st_size, registry.BY_SUFFIX[suffix].max_bytes
        )
        data = held[path] if path in held else path.read_bytes()
    except OSError as error:
        return f"it can't be opened ({error.strerror}). Check its permissions."
    except limits.OverLimit as problem:
        return str(problem)
    if data.startswith(b"version https://git-lfs"):
        return "it is a Git LFS pointer. Fetch the document with `git lfs pull`."
    return (suffix, data) if data else "it is empty."


def _parsed(
    paths: Sequence[Path], load: Callable[[Path], Loaded], password: str | None, calls: "Calls | None"
) -> Generator[tuple[int, Parsed], None, None]:
    """Parse files in parallel, and yield each one's position in `paths` and its result as it finishes."""
    if calls and calls.cluster:
        fatal = "it ended every worker that took it. They may lack memory: see their logs.", None
        yield from calls.cluster.map(partial(_parse, password=password), map(load, paths), lambda _: fatal)
        return
    try:
        yield from as_finished(lambda path: _parse(load(path), password), paths, min(_cores(), _MAX_PROCESSES))
    finally:
        stop_idle()


def _parse(loaded: Loaded, password: str | None) -> Parsed:
    if isinstance(loaded, str):
        return loaded, None
    outcome = parse_in_sandbox(*loaded, password)
    # A password-protected file is never cached, as the cache would reveal its text.
    return outcome, _key(*loaded) if isinstance(outcome, Content) and not outcome.locked else None


def _key(suffix: str, data: bytes) -> str:
    return f"text:{_readers_version()}:{suffix}:{hashlib.sha256(data).hexdigest()}"


@cache
def _readers_version() -> str:
    """A hash of the readers' code and libraries, so that a change to either makes cached text out of date."""
    folder = Path(__file__).parent
    sources = [file.read_bytes() for file in sorted([*folder.rglob("*.py"), *folder.parent.glob("text/*.py")])]
    names = ["chardet", "lxml", "markdown-it-py", *(name for reader in registry.READERS for name in reader.libraries)]
    libraries = [version(name).encode() for name in names]
    return hashlib.sha256(b"\0".join(sources + libraries)).hexdigest()[:16]


def _cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
