"""An HTTP server on loopback, in a thread."""

import json
import socket
import struct
import sys
import threading
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


@dataclass
class Received:
    path: str
    headers: dict
    body: object  # a JSON value, or the bytes of an upload
    method: str = "POST"


@dataclass
class Reply:
    """`body` is a JSON value, bytes, or an iterator of bytes to stream."""

    body: object
    status: int = 200
    headers: dict = field(default_factory=dict)


RESET = Reply(None, 0)  # closes the connection without a response


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_POST(self):
        raw = self.rfile.read(int(self.headers.get("content-length", 0)))
        binary = self.headers.get_content_type() in ("multipart/form-data", "application/x-protobuf")
        body = raw if binary else json.loads(raw or "null")
        request = Received(self.path, {name.lower(): value for name, value in self.headers.items()}, body, self.command)
        self.server.requests.append(request)
        reply = self.server.respond(request)
        if reply is RESET:
            self.connection.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
            self.connection.close()
            self.close_connection = True
            return
        self.send_response(reply.status)
        for name, value in ({"content-type": "application/json"} | reply.headers).items():
            self.send_header(name, value)
        if hasattr(reply.body, "__next__"):
            self._stream(reply.body)
            return
        body = reply.body if isinstance(reply.body, bytes) else json.dumps(reply.body).encode()
        self.send_header("content-length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    do_GET = do_DELETE = do_POST

    def _stream(self, chunks):
        """Send a chunked response. A chunk of None drops the connection."""
        self.send_header("transfer-encoding", "chunked")
        self.end_headers()
        for chunk in chunks:
            if chunk is None:
                self.close_connection = True
                return
            self.wfile.write(b"%x\r\n%s\r\n" % (len(chunk), chunk))
        self.wfile.write(b"0\r\n\r\n")

    def log_message(self, *arguments):
        pass


class Loopback(ThreadingHTTPServer):
    request_queue_size = 256

    def __init__(self, respond, port=0):
        super().__init__(("127.0.0.1", port), Handler)
        self.respond, self.requests = respond, []
        self.url = f"http://127.0.0.1:{self.server_port}"

    def handle_error(self, *arguments):
        if not isinstance(sys.exception(), ConnectionError):  # a client may give up, or be killed
            super().handle_error(*arguments)

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *exception):
        self.shutdown()
        self.server_close()
