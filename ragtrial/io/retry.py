"""Retry rules that model endpoints and HTTP targets share."""

import random
import time
from collections.abc import Mapping
from contextlib import suppress
from email.utils import parsedate_to_datetime

TEMPORARY_STATUSES = frozenset({408, 409, 429, 500, 502, 503, 504, 529})
LONGEST_PAUSE = 120.0


def pause_before_retry(tries: int, headers: Mapping[str, str]) -> float:
    """Seconds to wait: what the server asks for, or else a doubling pause with jitter."""
    if (asked := asked_pause(headers)) is not None:
        return min(asked, LONGEST_PAUSE)
    return 0.5 * 2.0 ** min(tries, 5) * random.uniform(0.75, 1)


def asked_pause(headers: Mapping[str, str]) -> float | None:
    """The seconds that a Retry-After header asks for, or None."""
    with suppress(KeyError, ValueError, TypeError):
        if "retry-after-ms" in headers:
            asked = float(headers["retry-after-ms"]) / 1000
        elif (after := headers["retry-after"]).replace(".", "", 1).isdigit():
            asked = float(after)
        else:
            asked = parsedate_to_datetime(after).timestamp() - time.time()
        return asked if asked >= 0 else None
    return None
