"""A rule-based OpenAI-compatible server, for tests and cost benchmarks. Never a source of accuracy figures.

python tests/support/model_server.py --port N [--latency SECONDS] [--fault NAME [--share 0.1] [--times N]]
"""

import argparse
import threading
import time

from loopback import Loopback, Reply
from model_batches import Batches
from model_faults import FAULTS, injecting, share_of_prompts
from model_replies import completion, error
from model_rules import reply_to


class ModelServer(Loopback):
    """A test may set `override` to a function of the request that gives a Reply, a reply's text, or None."""

    def __init__(self, port=0, latency=0.0):
        super().__init__(self._respond, port)
        self.latency, self.override = latency, None
        self.batches = Batches(self._complete)
        self.billed = []  # the usage of each completion
        self.most_at_once = self._at_once = 0
        self._lock = threading.Lock()

    def _respond(self, request):
        if "/files" in request.path or "/batches" in request.path:
            return self.batches.respond(request)
        if "/chat/completions" not in request.path:
            return Reply({"object": "list", "data": [{"id": "rules", "object": "model"}]})
        self._count(1)
        try:
            time.sleep(self.latency)
            return self._complete(request)
        finally:
            self._count(-1)

    def _complete(self, request):
        try:
            reply = (self.override and self.override(request)) or reply_to(request.body["messages"])
        except LookupError as unknown:
            return error(400, "invalid_request_error", str(unknown))
        reply = reply if isinstance(reply, Reply) else completion(reply, request)
        if isinstance(reply.body, dict) and "usage" in reply.body:
            self.billed.append(reply.body["usage"])
        return reply

    def _count(self, change):
        with self._lock:
            self._at_once += change
            self.most_at_once = max(self.most_at_once, self._at_once)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--port", type=int, required=True)
    parser.add_argument("--latency", type=float, default=0.0, help="seconds before each reply")
    parser.add_argument("--fault", choices=FAULTS)
    parser.add_argument("--share", type=float, default=0.1, help="of the prompts that meet the fault")
    parser.add_argument("--times", type=int, help="that each of them meets it; by default, always")
    arguments = parser.parse_args()
    server = ModelServer(arguments.port, arguments.latency)
    server.override = arguments.fault and injecting(arguments.fault, share_of_prompts(arguments.share), arguments.times)
    print(f"OPENAI_BASE_URL={server.url}/v1", flush=True)
    server.serve_forever()
