"""The labelling page's server. It listens only on this machine, and every request needs its token."""

import json
import secrets
import sys
import threading
from collections.abc import Callable, Mapping
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from socketserver import TCPServer
from typing import Any
from urllib.parse import parse_qs, urlsplit

from pydantic import ValidationError

from ragtrial.errors import InputError, describe_invalid
from ragtrial.io.locks import hold_folder

from ..report.phrases import labelled
from ..run.store import REPORT
from .page import labelling_page, results_of
from .store import LabelEdit, RowLabels, SavedLabels

_HOST = "127.0.0.1"
_LONGEST_BODY = 1_000_000
_HEADERS = {
    "Cache-Control": "no-store",
    "Content-Security-Policy": "frame-ancestors 'none'",  # each page adds its own, stricter policy
    "Referrer-Policy": "no-referrer",
    "X-Content-Type-Options": "nosniff",
}


class _LabelEdit(LabelEdit):
    id: str


def _as_json(by_row: Mapping[str, RowLabels]) -> str:
    return json.dumps({row_id: labels.model_dump() for row_id, labels in by_row.items()})


class LabellingServer(ThreadingHTTPServer):
    """`serve_forever` returns when the page says that it is done."""

    def __init__(self, saved: SavedLabels, port: int = 0) -> None:
        self.saved, self.token, self.working = saved, secrets.token_urlsafe(24), threading.Lock()
        try:
            super().__init__((_HOST, port), _Handler)
        except (OSError, OverflowError) as error:
            raise InputError(f"Can't listen on port {port}: {error}. Give another --port, or none.") from error

    @property
    def url(self) -> str:
        return f"http://{_HOST}:{self.server_address[1]}/?token={self.token}"

    def server_bind(self) -> None:
        TCPServer.server_bind(self)  # without HTTPServer's look-up of the host's name, which can take seconds

    def server_close(self) -> None:
        with self.working:  # a label or a report that is being written is finished first
            super().server_close()

    def handle_error(self, request: Any, client_address: Any) -> None:
        if not isinstance(sys.exception(), ConnectionError):  # a closed tab is no fault
            super().handle_error(request, client_address)


class _Handler(BaseHTTPRequestHandler):
    server: LabellingServer
    timeout = 30

    def do_GET(self) -> None:
        self._respond()

    def do_POST(self) -> None:
        self._respond()

    def log_message(self, format: str, *args: Any) -> None:
        """Log nothing, because each line would show the token."""

    def _respond(self) -> None:
        path, _, query = self.path.partition("?")
        if not self._allowed(parse_qs(query).get("token", [""])[0]):
            self._send(HTTPStatus.FORBIDDEN, "Open the whole address that `ragtrial label` printed, with its token.")
            return
        routes: dict[tuple[str, str], Callable[[bytes], str]] = {
            ("GET", "/"): self._page,
            ("GET", "/report"): self._report,
            ("GET", "/labels"): lambda _: _as_json(self.server.saved.by_row()),
            ("POST", "/label"): self._label,
            ("POST", "/correct"): self._correct,
            ("POST", "/done"): lambda _: "",
        }
        if not (route := routes.get((self.command, path))):
            self._send(HTTPStatus.NOT_FOUND, "There is no such page.")
            return
        try:
            body = self._body()
            with self.server.working:
                reply = route(body)
        except (InputError, OSError) as error:
            self._send(HTTPStatus.BAD_REQUEST, str(error))
            return
        self._send(HTTPStatus.OK, reply, "application/json" if path.startswith("/label") else "text/html")
        if path == "/done":
            self.server.shutdown()

    def _allowed(self, token: str) -> bool:
        """Check the token, and that the host is local, which stops DNS rebinding. Any port will do, for tunnels."""
        try:
            host = urlsplit(f"//{self.headers.get('Host', '')}").hostname
            origin = urlsplit(self.headers.get("Origin", "")).hostname
        except ValueError:
            return False
        local = host in (_HOST, "localhost") and origin in (None, host)
        return local and secrets.compare_digest(token.encode(), self.server.token.encode())

    def _body(self) -> bytes:
        length = self.headers.get("Content-Length", "0")
        if not (length.isascii() and length.isdigit() and len(length) < 10 and int(length) <= _LONGEST_BODY):
            raise InputError("That is too long to save. Shorten the note.")
        return self.rfile.read(int(length))

    def _page(self, _: bytes) -> str:
        return labelling_page(self.server.saved)

    def _report(self, _: bytes) -> str:
        return (self.server.saved.sample.folder / REPORT).read_text(encoding="utf-8")

    def _label(self, body: bytes) -> str:
        sample = self.server.saved.sample
        try:
            change = _LabelEdit.model_validate(json.loads(body))
        except (ValueError, RecursionError) as error:
            problem = describe_invalid(error) if isinstance(error, ValidationError) else "it is not JSON"
            raise InputError(f"That is not a label: {problem}.") from error
        row = next((row for row in sample.rows if row.id == change.id), None)
        if row is None or not set(change.answers) <= set(sample.asked_of(row)):
            raise InputError("That row or question is not in this sample. Load the page again.")
        with hold_folder(sample.folder):  # if another command has it, the page says so and tries again
            return _as_json(self.server.saved.update({row.id: change}))

    def _correct(self, _: bytes) -> str:
        with hold_folder(self.server.saved.sample.folder):
            run = self.server.saved.correct()
        if labelled(run.summary):
            return results_of(run)
        raise InputError("No label counts yet. Answer the rows in order, from the first.")

    def _send(self, status: HTTPStatus, text: str, kind: str = "text/plain") -> None:
        body = text.encode(errors="backslashreplace")
        self.send_response(status)
        for name, value in {**_HEADERS, "Content-Type": f"{kind}; charset=utf-8", "Content-Length": len(body)}.items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(body)
