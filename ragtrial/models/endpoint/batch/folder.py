"""Batches that the user runs: request files are written to a folder, and result files are read from it."""

import re
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from ragtrial.errors import InputError, Stopped, Unreadable
from ragtrial.io.files import digest, replacing, writing
from ragtrial.io.json_lines import BadJson, json_lines
from ragtrial.io.limits import OverLimit
from ragtrial.io.outputs import Output, check_outputs
from ragtrial.io.text import TextFile
from ragtrial.models.endpoint.batch.lines import RequestLine, read_result, split_into_files
from ragtrial.models.endpoint.responses import CallResult


class BatchFolder:
    def __init__(self, folder: Path, model: str) -> None:
        check_outputs(Output(folder, "batch files", Path.is_dir, is_folder=True))
        self._folder = folder
        self._prefix = f"requests-{re.sub(r'[^A-Za-z0-9]+', '-', model)[:60]}-{digest(model, 4)}"
        self._waiting = 0

    def ready(self) -> Mapping[str, CallResult]:
        outcomes: dict[str, CallResult] = {}
        for path in sorted(self._folder.glob("[!.]*.jsonl")):
            for custom_id, outcome in () if self._is_ours(path) else _results_in(path):
                if custom_id not in outcomes or isinstance(outcome.result, str):  # a failed call may have been rerun
                    outcomes[custom_id] = outcome
        return outcomes

    def already_sent(self, lines: Sequence[RequestLine]) -> set[str]:
        return set()

    def submit(self, lines: Sequence[RequestLine]) -> None:
        """Write the request files, named by their content, and remove those that are outdated or answered."""
        ordered = sorted(lines, key=lambda line: line.custom_id)
        files = {
            f"{self._prefix}{digest([line.custom_id for line in file], 8)}.jsonl": file
            for file in split_into_files(ordered)
        }
        for name, file in files.items():
            self._keep_results(self._folder / name)
            with replacing(self._folder / name) as scratch, scratch.open("wb") as written:
                written.writelines(line.read() for line in file)
        self._remove_requests(keep=list(files))
        self._waiting = len(lines)

    def results(self) -> Iterator[tuple[str, CallResult]]:
        if not self._waiting:  # another model's calls took all of the budget
            return iter(())
        names = ", ".join(sorted(path.name for path in self._folder.iterdir() if _REQUESTS.fullmatch(path.name)))
        raise Stopped(
            f"The judge's calls wait in {self._folder}: {names}. Run each file, save its results in that folder "
            "under any other name that ends in .jsonl, and run this command again."
        )

    def close(self) -> None:
        self._remove_requests(keep=[])

    def _is_ours(self, path: Path) -> bool:
        return path.name.startswith(self._prefix) and bool(_REQUESTS.fullmatch(path.name)) and _holds_requests(path)

    def _keep_results(self, path: Path) -> None:
        """Rename a request file that the user overwrote with results, before it is written again."""
        with writing(path):
            if path.exists() and not _holds_requests(path):
                path.rename(path.with_name(f"results-{digest(path.read_bytes().hex(), 12)}.jsonl"))

    def _remove_requests(self, keep: Sequence[str]) -> None:
        for path in self._folder.glob("*.jsonl"):
            if path.name not in keep and self._is_ours(path):
                with writing(path):
                    path.unlink()


_REQUESTS = re.compile(r"requests-.*-[0-9a-f]{12}\.jsonl")


def _holds_requests(path: Path) -> bool:
    """Whether the file still holds requests. The user may have saved results over it."""
    with path.open("rb") as file:
        return b'"method": "POST"' in file.read(100)


def _results_in(path: Path) -> Iterator[tuple[str, CallResult]]:
    try:
        for number, line in json_lines(TextFile.at(path).lines()):
            try:
                yield from filter(None, [read_result(line)])
            except ValueError as error:
                if not (isinstance(line, BadJson) and line.unfinished):  # The runner was stopped mid-line.
                    raise InputError(
                        f"{path}, line {number}, is no batch result: {error}. Mend it, or move the file away."
                    ) from error
    except (Unreadable, OverLimit) as error:
        raise InputError(f"Can't read {path}: {error}") from error
    except OSError as error:
        raise InputError(f"Can't read {path}: {error.strerror}.") from error
