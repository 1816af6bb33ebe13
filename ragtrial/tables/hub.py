"""Datasets on the Hugging Face Hub: `hf:org/name[@revision]`."""

import os
import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ragtrial.errors import InputError
from ragtrial.tables.sets import CORPUS, MANIFEST, QUESTIONS

PREFIX = "hf:"
REPOSITORY = r"\w[\w.-]*/\w[\w.-]*"


@dataclass(frozen=True)
class Download:
    repo: str
    commit: str
    folder: Path  # holds a test set's files, if the dataset is one


def hub_client() -> Any:
    from huggingface_hub import HfApi

    return HfApi(endpoint=os.environ.get("HF_ENDPOINT", "").rstrip("/") or None)  # the library reads it at import only


def download(source: str) -> Download:
    """Pin the revision to a commit, and fetch a test set's files. With no connection, an earlier download will do."""
    named = re.fullmatch(rf"{PREFIX}({REPOSITORY})(?:@(\S+))?", source)
    if not named:
        raise InputError(f"'{source}' names no dataset. Write it as hf:org/name or hf:org/name@revision.")
    with _explained(source), quiet_hub():
        folder = hub_client().snapshot_download(
            named[1], repo_type="dataset", revision=named[2], allow_patterns=[MANIFEST, QUESTIONS, CORPUS]
        )
    return Download(named[1], Path(folder).name, Path(folder))


def load_split(source: str, found: Download) -> Any:
    """The split named test, or the only one, of a dataset that is not one of our sets."""
    with _explained(source), quiet_hub(), _quiet_datasets() as datasets:
        splits = datasets.load_dataset(found.repo, revision=found.commit)
    return chosen_split(splits, source)


def chosen_split(splits: Any, name: str) -> Any:
    if "test" not in splits and len(splits) != 1:
        raise InputError(
            f"{name} has the splits {', '.join(splits)}, and none named test. Save one to a file, and give that."
        )
    return splits["test" if "test" in splits else next(iter(splits))]


def status_of(error: BaseException) -> int | None:
    """The HTTP status behind an error, however the client wrapped it."""
    cause: BaseException | None = error
    while cause is not None:
        with suppress(AttributeError):
            return int(cause.response.status_code)  # type: ignore[attr-defined]
        cause = cause.__cause__
    return None


def first_line(error: BaseException) -> str:
    return (str(error).strip() or type(error).__name__).splitlines()[0].rstrip(".")


@contextmanager
def _explained(source: str) -> Iterator[None]:
    from huggingface_hub.errors import RevisionNotFoundError

    try:
        yield
    except RevisionNotFoundError as error:
        raise InputError(f"Can't load {source}: it has no such tag, branch or commit. Check what follows @.") from error
    except Exception as error:  # the network, the Hub and each file format raise their own kinds
        hidden = status_of(error) in (401, 403, 404)
        raise InputError(
            f"Can't load {source}: {'it does not exist, or you have no access' if hidden else first_line(error)}. "
            "Check the name and your connection; a private dataset needs HF_TOKEN."
        ) from error


@contextmanager
def quiet_hub() -> Iterator[None]:
    """Without the client's progress bars."""
    from huggingface_hub import utils

    shown = not utils.are_progress_bars_disabled() and "HF_HUB_DISABLE_PROGRESS_BARS" not in os.environ
    if shown:
        utils.disable_progress_bars()
    try:
        yield
    finally:
        if shown:
            utils.enable_progress_bars()


@contextmanager
def _quiet_datasets() -> Iterator[Any]:
    """`datasets` with no progress bars, and without the request by which it counts downloads."""
    import datasets

    counted, bars_shown = datasets.config.HF_UPDATE_DOWNLOAD_COUNTS, not datasets.are_progress_bars_disabled()
    datasets.config.HF_UPDATE_DOWNLOAD_COUNTS = False
    if bars_shown:
        datasets.disable_progress_bars()
    try:
        yield datasets
    finally:
        datasets.config.HF_UPDATE_DOWNLOAD_COUNTS = counted
        if bars_shown:
            datasets.enable_progress_bars()
