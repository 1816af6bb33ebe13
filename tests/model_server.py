"""A rule-based OpenAI-compatible server, for tests and cost benchmarks. Never a source of accuracy figures.

python tests/model_server.py --port N [--latency SECONDS]
"""

import argparse
import time

from loopback import Loopback, Reply
from model_rules import reply_to


def completion(text, request, finish_reason="stop", **usage):
    prompt_tokens = sum(len(message["content"]) for message in request.body["messages"]) // 4
    return Reply(
        {
            "id": "completion",
            "object": "chat.completion",
            "created": 0,
            "model": request.body["model"],
            "choices": [
                {"index": 0, "finish_reason": finish_reason, "message": {"role": "assistant", "content": text}}
            ],
            "usage": {"prompt_tokens": prompt_tokens, "completion_tokens": len(text) // 4, "total_tokens": 0} | usage,
        }
    )


class ModelServer(Loopback):
    """A test may set `override` to a function of the request that gives a Reply, a reply's text, or None."""

    def __init__(self, port=0, latency=0.0):
        super().__init__(self._respond, port)
        self.latency, self.override = latency, None

    def _respond(self, request):
        if "/chat/completions" not in request.path:
            return Reply({"object": "list", "data": [{"id": "rules", "object": "model"}]})
        time.sleep(self.latency)
        try:
            reply = (self.override and self.override(request)) or reply_to(request.body["messages"])
        except LookupError as error:
            return Reply({"error": {"message": str(error)}}, 400)
        return reply if isinstance(reply, Reply) else completion(reply, request)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--port", type=int, required=True)
    parser.add_argument("--latency", type=float, default=0.0, help="seconds before each reply")
    arguments = parser.parse_args()
    server = ModelServer(arguments.port, arguments.latency)
    print(f"OPENAI_BASE_URL={server.url}/v1", flush=True)
    server.serve_forever()
