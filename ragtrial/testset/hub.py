"""Datasets on the Hugging Face Hub: `hf:org/name[:config][@revision]`."""

import os
import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ragtrial.errors import InputError, suggest
from ragtrial.testset.store import CORPUS, MANIFEST, QUESTIONS

PREFIX = "hf:"
_REPOSITORY = r"\w[\w.-]*/\w[\w.-]*"


@dataclass(frozen=True)
class Download:
    repo: str
    commit: str
    folder: Path  # contains the test set's files, if the dataset is a test set
    config: str | None = None


def hub_client() -> Any:
    from huggingface_hub import HfApi

    return HfApi(endpoint=os.environ.get("HF_ENDPOINT", "").rstrip("/") or None)  # the library reads it only on import


def repository(name: str) -> str:
    """Return the name as `org/name`. Raises InputError if the Hub would not accept it."""
    repo = name.strip().removeprefix(PREFIX)
    if not re.fullmatch(_REPOSITORY, repo, re.ASCII) or re.search(r"--|\.\.|[.-](?:/|$)|\.git$|[^/]{97}", repo):
        raise InputError(f"'{name}' is no name for a dataset. Write it as org/name, in letters, digits, - and _.")
    return repo


def download(source: str) -> Download:
    """Resolve the revision to a commit and download the set's files. When offline, an earlier download is used."""
    named = re.fullmatch(rf"{PREFIX}({_REPOSITORY})(?::([^@:]+))?(?:@(\S+))?", source)
    if not named:
        raise InputError(f"'{source}' names no dataset. Write it as hf:org/name, with any :config and @revision.")
    with _explained_errors(source), quiet_hub():
        folder = hub_client().snapshot_download(
            named[1], repo_type="dataset", revision=named[3], allow_patterns=[MANIFEST, QUESTIONS, CORPUS]
        )
    return Download(named[1], Path(folder).name, Path(folder), named[2])


def load_split(source: str, found: Download) -> Any:
    """Load the test split of a dataset that ragtrial did not publish."""
    with _explained_errors(source), quiet_hub(), _quiet_datasets() as datasets:
        try:
            splits = datasets.load_dataset(found.repo, found.config, revision=found.commit)
        except ValueError:
            configs = datasets.get_dataset_config_names(found.repo, revision=found.commit)
            if found.config and found.config not in configs:
                raise InputError(f"{source} names no config of it. {suggest(found.config, configs)}") from None
            if found.config or len(configs) < 2:
                raise
            raise InputError(
                f"{source} has the configs {', '.join(configs)}, and no default. "
                f"Name one, as in {PREFIX}{found.repo}:{configs[0]}."
            ) from None
    return chosen_split(splits, source)


def chosen_split(splits: Any, name: str) -> Any:
    """Return the split named test, or the only split."""
    if "test" not in splits and len(splits) != 1:
        raise InputError(
            f"{name} has the splits {', '.join(splits)}, and none named test. Save one to a file, and give that."
        )
    return splits["test" if "test" in splits else next(iter(splits))]


def status_of(error: BaseException) -> int | None:
    """Return the HTTP status of the error, or of an error that caused it."""
    cause: BaseException | None = error
    while cause is not None:
        with suppress(AttributeError):
            return int(cause.response.status_code)  # type: ignore[attr-defined]
        cause = cause.__cause__
    return None


def reason_of(error: BaseException) -> str:
    """Return the Hub's error message, or else the first line of the client's."""
    cause = next(filter(None, (getattr(each, "server_message", None) for each in (error, error.__cause__))), error)
    return (str(cause).strip() or type(error).__name__).splitlines()[0].rstrip(".")


@contextmanager
def _explained_errors(source: str) -> Iterator[None]:
    """Turn any download failure into an InputError that says what to check."""
    from huggingface_hub.errors import RevisionNotFoundError

    try:
        yield
    except InputError:
        raise
    except RevisionNotFoundError as error:
        raise InputError(f"Can't load {source}: it has no such tag, branch or commit. Check what follows @.") from error
    except Exception as error:  # the network, the Hub and each file format raise their own kinds
        hidden = status_of(error) in (401, 403, 404)
        if not (status_of(error) or isinstance(error, OSError)) and isinstance(error.__cause__ or error, ValueError):
            raise InputError(f"Can't read the files of {source}: {reason_of(error.__cause__ or error)}.") from error
        raise InputError(
            f"Can't load {source}: {'it does not exist, or you have no access' if hidden else reason_of(error)}. "
            "Check the name and your connection; a private dataset needs HF_TOKEN."
        ) from error


@contextmanager
def quiet_hub() -> Iterator[None]:
    """Turn off huggingface_hub's progress bars and telemetry inside the block."""
    from huggingface_hub import constants, utils

    silent, constants.HF_HUB_DISABLE_TELEMETRY = constants.HF_HUB_DISABLE_TELEMETRY, True
    shown = not utils.are_progress_bars_disabled() and "HF_HUB_DISABLE_PROGRESS_BARS" not in os.environ
    if shown:
        utils.disable_progress_bars()
    try:
        yield
    finally:
        constants.HF_HUB_DISABLE_TELEMETRY = silent
        if shown:
            utils.enable_progress_bars()


@contextmanager
def _quiet_datasets() -> Iterator[Any]:
    """Yield the `datasets` module with its progress bars, download counter and viewer requests turned off."""
    import datasets

    config, bars_shown = datasets.config, not datasets.are_progress_bars_disabled()
    earlier = config.HF_UPDATE_DOWNLOAD_COUNTS, config.USE_PARQUET_EXPORT
    config.HF_UPDATE_DOWNLOAD_COUNTS = config.USE_PARQUET_EXPORT = False
    if bars_shown:
        datasets.disable_progress_bars()
    try:
        yield datasets
    finally:
        config.HF_UPDATE_DOWNLOAD_COUNTS, config.USE_PARQUET_EXPORT = earlier
        if bars_shown:
            datasets.enable_progress_bars()
