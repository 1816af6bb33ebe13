"""Receiving an HTTP target's reply, within limits of size and time."""

import re
import socket
import threading
import time
from contextlib import suppress

import httpx2

from ragtrial.config.targets import TargetConfig

from ..size import ReplySize

# How long a stream that has said it is done may still send sources or an error.
LINGER_SECONDS = 2.0
_USUAL_ENDINGS = rb"(?m)^(?:data: ?\[DONE\]|event: ?(?:done|end|message_stop)\r?$)"
_KEEP_ALIVE = re.compile(rb"(?:\s|:[^\n]*\n|event: ?(?:ping|heartbeat|keep-?alive)\r?\n(?:data:[^\n]*\n)?)*+")
_LOOK_BACK = 200  # bytes, for an ending that is split between chunks


def receive(reply: httpx2.Response, settings: TargetConfig, deadline: float) -> tuple[str, float]:
    """The body, and the `perf_counter` time at which its last content came.

    A server may keep a stream open after its last event, so one that has sent its ending is read until it falls silent.
    """
    marker = (settings.done or "").encode()
    ending = re.compile(re.escape(marker) or _USUAL_ENDINGS)
    size, body, arrived = ReplySize(), bytearray(), time.perf_counter()
    timer: threading.Timer | None = None
    try:
        for chunk in reply.iter_bytes():  # already decompressed
            start = max(0, len(body) - len(marker) - _LOOK_BACK)
            body += size.add(chunk)
            if not (timer and _KEEP_ALIVE.fullmatch(chunk)):
                arrived = time.perf_counter()
                if timer:
                    timer.cancel()
                if timer or (settings.stream and ending.search(body, start)):
                    timer = threading.Timer(LINGER_SECONDS, _hang_up, [reply])
                    timer.start()
            if time.monotonic() > deadline:  # a slow, endless stream never hits the per-read timeout
                raise httpx2.ReadTimeout("the reply took too long")
    except httpx2.TransportError:
        if not timer:
            raise
    finally:
        if timer:
            timer.cancel()
    return body.decode(reply.encoding or "utf-8", errors="replace"), arrived


def _hang_up(reply: httpx2.Response) -> None:
    """Shut down the reply's socket, which is the only way to wake a read that is blocked on it."""
    with suppress(OSError):
        if not reply.is_closed:
            reply.extensions["network_stream"].get_extra_info("socket").shutdown(socket.SHUT_RDWR)
