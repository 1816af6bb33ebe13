"""Running batches on OpenAI's Batch API. The cache records each call's file, so that a new job can resume."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice
from typing import Any, TypeVar

from ragtrial.call_options import Progress
from ragtrial.errors import InputError, RagtrialError, Stopped
from ragtrial.io.json_lines import json_lines
from ragtrial.io.text import TextFile
from ragtrial.io.threads import pause
from ragtrial.models.cache import Cache
from ragtrial.models.calls import Failure
from ragtrial.models.endpoint.batch.lines import MAX_REQUESTS, URL, RequestLine, read_result, split_into_files
from ragtrial.models.endpoint.connection import Connection
from ragtrial.models.endpoint.responses import CallResult, Fatal, QueueFull, Unavailable

Result = TypeVar("Result")
_ENDED = ("completed", "failed", "expired", "cancelled")
_FIRST_POLL, _LONGEST_POLL = 0.1, 60.0  # seconds
_UPLOADING = ("pending", "running")
# Azure keeps files for ever unless told otherwise. This is the shortest life that it allows.
_AZURE_EXPIRY = {"anchor": "created_at", "seconds": 14 * 24 * 3600}
_BATCHES_SEARCHED = 1000  # how many of the account's latest batches are searched for a lost one


@dataclass
class _Job:
    file_id: str
    batch_id: str
    custom_ids: list[str]


class BatchApi:
    def __init__(self, connection: Connection, model: str, cache: Cache, report: Progress, azure: bool) -> None:
        self._azure = azure
        self._connection, self._model, self._cache, self._report = connection, model, cache, report
        self._jobs: list[_Job] = []
        self._cache_keys: set[str] = set()
        self._result_files: set[str] = set()
        self._max_requests = MAX_REQUESTS
        self._one_at_a_time = False
        self._cancelled: str | None = None

    def ready(self) -> Mapping[str, CallResult]:
        return {}

    def already_sent(self, lines: Sequence[RequestLine]) -> set[str]:
        if self._cancelled:
            self.close()
            raise Stopped(f"The batch {self._cancelled} was cancelled. What it finished is cached: run again to go on.")
        noted = self._cache.get(_cache_key(line.custom_id) for line in lines)
        by_file: dict[str, list[str]] = {}
        for line in lines:
            if file_id := noted.get(_cache_key(line.custom_id)):
                by_file.setdefault(file_id, []).append(line.custom_id)
        self._jobs = [_Job(file, batch, ids) for file, ids in by_file.items() if (batch := self._batch_of(file))]
        for file_id in by_file.keys() - {job.file_id for job in self._jobs}:
            self._delete(file_id)
        return {custom_id for job in self._jobs for custom_id in job.custom_ids}

    def submit(self, lines: Sequence[RequestLine]) -> None:
        earlier = {custom_id for job in self._jobs for custom_id in job.custom_ids}
        for file in split_into_files((line for line in lines if line.custom_id not in earlier), self._max_requests):
            if (self._one_at_a_time and self._jobs) or not (job := self._start(file)):
                break  # the remaining requests are submitted in the next round
            self._jobs.append(job)

    def results(self) -> Iterator[tuple[str, CallResult]]:
        """Wait for every batch to end. A call that gets no result here is submitted again in the next round."""
        jobs, self._jobs = self._jobs, []
        for job, batch in zip(jobs, self._await(jobs), strict=True):
            notes = [_cache_key(name) for name in (job.file_id, *job.custom_ids)]
            self._cache_keys.update(notes)
            self._delete(job.file_id)
            if batch.status == "failed":
                self._cache.forget(notes)
                self._explain_failed(job, batch)
                continue
            files = list(filter(None, [batch.output_file_id, batch.error_file_id]))
            self._result_files.update(files)
            found = dict(result for name in files for result in self._read(name))
            if batch.status == "cancelled":
                self._cancelled = batch.id
            for custom_id in job.custom_ids:
                yield custom_id, found.get(custom_id) or CallResult(Unavailable(f"no result in a {batch.status} batch"))

    def close(self) -> None:
        """Delete the result files, and the cache's records for resuming these batches.

        Usable results are in the cache by now. The other calls will be made again by the next job.
        """
        self._cache.forget(self._cache_keys)
        while self._result_files:
            self._delete(self._result_files.pop())

    def _delete(self, file_id: str) -> None:
        """Delete an uploaded or result file, since it quotes the user's documents. A failure is ignored."""
        self._connection.call(lambda client: client.files.delete(file_id))

    def _start(self, lines: Sequence[RequestLine]) -> _Job | None:
        """Upload the requests and create their batch. None if the account's queue has no room for it."""
        content = ("requests.jsonl", b"".join(line.read() for line in lines))
        expiry = {"expires_after": _AZURE_EXPIRY} if self._azure else {}
        upload = self._do(lambda client: client.files.create(file=content, purpose="batch", **expiry))
        options: dict[str, Any] = {"input_file_id": upload.id, "endpoint": URL, "completion_window": "24h"}
        options |= {f"output_{name}": value for name, value in expiry.items()}
        notes = {_cache_key(line.custom_id): upload.id for line in lines}
        may_exist = False
        try:
            self._cache.put(notes)  # first, so that a crash can't lose track of a paid batch
            self._await_upload(upload)
            may_exist = True
            try:
                batch = self._connection.call(lambda client: client.batches.create(**options), repeatable=False)
            except RagtrialError:
                may_exist = False
                raise
            may_exist = isinstance(batch, Unavailable) or not isinstance(batch, Failure)
        finally:
            if not may_exist:
                with suppress(RagtrialError):
                    self._delete(upload.id)
                    self._cache.forget(notes)
        if isinstance(batch, QueueFull):
            self._shrink(len(lines))
            return None
        batch_id = self._checked(batch).id
        self._cache.put({_cache_key(upload.id): batch_id})
        return _Job(upload.id, batch_id, [line.custom_id for line in lines])

    def _await_upload(self, upload: Any) -> None:
        """Wait until the file is processed. Azure refuses a batch until then."""
        file_id, seconds = upload.id, _FIRST_POLL
        while upload.status in _UPLOADING:
            pause(seconds)
            seconds = min(seconds * 1.5, _LONGEST_POLL)
            upload = self._do(lambda client: client.files.retrieve(file_id))
        if upload.status == "error":
            said = self._connection.mask(str(upload.status_details or "no reason was given"))
            raise InputError(f"The batch file for '{self._model}' was refused: {said}")

    def _batch_of(self, file_id: str) -> str | None:
        """The id of the file's batch. None if it was never created, or belongs to another account."""
        if batch_id := self._cache.get([_cache_key(file_id)]).get(_cache_key(file_id)):
            found = self._connection.call(lambda client: client.batches.retrieve(batch_id))
            return None if isinstance(found, Fatal) else str(batch_id)

        def search(client: Any) -> str | None:
            latest = islice(client.batches.list(limit=100), _BATCHES_SEARCHED)
            return next((str(batch.id) for batch in latest if batch.input_file_id == file_id), None)

        return self._do(search)

    def _await(self, jobs: Sequence[_Job]) -> list[Any]:
        seconds, total = _FIRST_POLL, sum(len(job.custom_ids) for job in jobs)
        while True:
            batches = [self._retrieve(job.batch_id) for job in jobs]
            if all(batch.status in _ENDED for batch in batches):
                self._report("Waiting for the batch", total, total)
                return batches
            done = sum(getattr(batch.request_counts, "completed", 0) for batch in batches)
            self._report("Waiting for the batch", min(done, total - 1), total)
            pause(seconds)
            seconds = min(seconds * 1.5, _LONGEST_POLL)

    def _retrieve(self, batch_id: str) -> Any:
        return self._do(lambda client: client.batches.retrieve(batch_id))

    def _read(self, file_id: str) -> Iterator[tuple[str, CallResult]]:
        content = self._connection.call(lambda client: client.files.content(file_id).content)
        if not isinstance(content, Fatal):  # result files are deleted after 30 days
            for _, line in json_lines(TextFile.of(self._checked(content)).lines()):
                with suppress(ValueError):
                    yield from filter(None, [read_result(line)])

    def _explain_failed(self, job: _Job, batch: Any) -> None:
        errors = getattr(batch.errors, "data", None) or []
        if any(error.code == "token_limit_exceeded" for error in errors):
            self._shrink(len(job.custom_ids))
            return
        said = self._connection.mask(" ".join(dict.fromkeys(str(error.message) for error in errors)))
        raise InputError(f"The batch {batch.id} for '{self._model}' was refused: {said or 'no reason was given.'}")

    def _shrink(self, refused: int) -> None:
        """Halve the batch size after a full queue. The API does not say how many tokens an account may queue."""
        if refused == 1 and self._one_at_a_time:
            raise Stopped(
                f"The account's batch queue for '{self._model}' has no room for even one call. "
                "Run again when its other batches have ended, or leave out --batch."
            )
        self._max_requests = min(self._max_requests, (refused + 1) // 2)
        self._one_at_a_time = True

    def _do(self, request: Callable[[Any], Result]) -> Result:
        return self._checked(self._connection.call(request))

    def _checked(self, result: Result | Failure) -> Result:
        if isinstance(result, Unavailable):
            raise Stopped(f"The Batch API is not answering ({result.reason}). Run again to go on: no batch is lost.")
        if isinstance(result, Failure):
            raise InputError(
                f"'{self._model}' takes no batch ({result.reason}). Leave out --batch, or use --batch-files."
            )
        return result


def _cache_key(name: str) -> str:
    return f"batch:{name}"
