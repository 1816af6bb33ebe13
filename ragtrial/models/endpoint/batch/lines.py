"""The lines of the Batch API's request and result files."""

import json
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import IO, Any

from ragtrial.io.json_lines import BadJson
from ragtrial.models.budget import Charge
from ragtrial.models.endpoint.responses import CallResult, Fatal, Unavailable, read_response

URL = "/v1/chat/completions"
MAX_REQUESTS = 50_000  # in one file
MAX_BYTES = 200_000_000


@dataclass(frozen=True)
class RequestLine:
    """One request of a batch. It is kept in a temporary file, since a large run's requests don't fit in memory."""

    custom_id: str
    worst_case: Charge
    spool: IO[bytes]
    start: int
    size: int

    def read(self) -> bytes:
        self.spool.seek(self.start)
        return self.spool.read(self.size)


def spool_request(custom_id: str, body: dict[str, Any], worst_case: Charge, spool: IO[bytes]) -> RequestLine:
    text = json.dumps({"custom_id": custom_id, "method": "POST", "url": URL, "body": body}) + "\n"
    start = spool.seek(0, 2)
    return RequestLine(custom_id, worst_case, spool, start, spool.write(text.encode()))


def split_into_files(lines: Iterable[RequestLine], max_requests: int = MAX_REQUESTS) -> Iterator[Sequence[RequestLine]]:
    """Split the requests into files within the API's limits on count and size."""
    group: list[RequestLine] = []
    size = 0
    for line in lines:
        if group and (len(group) == max_requests or size + line.size > MAX_BYTES):
            yield group
            group, size = [], 0
        group.append(line)
        size += line.size
    if group:
        yield group


def read_result(line: object) -> tuple[str, CallResult] | None:
    """The id and outcome in a parsed result line; None for a request. Raises ValueError for anything else."""
    if isinstance(line, BadJson):
        raise ValueError("it is not valid JSON")
    if isinstance(line, dict) and "body" in line:
        return None
    if not (isinstance(line, dict) and isinstance(line.get("custom_id"), str) and line.keys() & {"response", "error"}):
        raise ValueError("it needs 'custom_id', and 'response' or 'error'")
    response = line["response"] if isinstance(line.get("response"), dict) else {}
    status = response.get("status_code", 200 if response.get("body") else 500)
    outcome = read_response(status if isinstance(status, int) else 500, response.get("body") or line)
    if isinstance(outcome.result, Fatal):  # other lines may be fine, so retry this call rather than stop the job
        outcome = CallResult(Unavailable(outcome.result.reason))
    return line["custom_id"], outcome
