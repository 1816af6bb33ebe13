"""What goes wrong with real endpoints. Each fault is a function of a request and the text of its good reply."""

import json
import threading
import time
import zlib
from collections import Counter

from loopback import RESET, Reply
from model_replies import completion, error, prompt_tokens
from model_rules import reply_to

HANG = 1.0  # seconds


def with_verdicts(change):
    """Changes the first list in the reply, which for every judging prompt that has one is the verdicts."""

    def fault(request, good):
        reply = json.loads(good)
        name = next((name for name, value in reply.items() if isinstance(value, list)), None)
        return json.dumps(reply | {name: change(reply[name])}) if name else good

    return fault


FAULTS = {
    "rate_limit": lambda request, good: error(429, "rate_limit_exceeded", "Slow down", **{"retry-after": "0.01"}),
    "server_error": lambda request, good: error(500, "server_error", "Something broke", **{"retry-after-ms": "5"}),
    "bad_gateway": lambda request, good: Reply(b"<h1>Bad Gateway</h1>", 502, {"content-type": "text/html"}),
    "reset": lambda request, good: RESET,
    "reset_mid_reply": lambda request, good: Reply(iter([b'{"choices": [', None])),
    "hang": lambda request, good: time.sleep(HANG) or good,
    "no_choices": lambda request, good: Reply({"id": "completion", "choices": []}),
    "error_with_200": lambda request, good: Reply({"error": {"code": 502, "message": "The upstream failed"}}),
    "fenced": lambda request, good: f"Here you are:\n```json\n{good}\n```",
    "thinking": lambda request, good: f'<think>Perhaps {{"label": "incorrect"}}? No.</think>\n{good}',
    "endless_thinking": lambda request, good: f"<think>I might say {good}",
    "truncated_json": lambda request, good: good[:-12],
    "cut_at_the_cap": lambda request, good: completion(good[:-12], request, "length"),
    "null": lambda request, good: "null",
    "bare_number": lambda request, good: "1",
    "no_content": lambda request, good: completion(None, request),
    "too_few_verdicts": with_verdicts(lambda verdicts: verdicts[:-1]),
    "too_many_verdicts": with_verdicts(lambda verdicts: [*verdicts, verdicts[-1]]),
    "refusal": lambda request, good: completion(None, request, refusal="I can't help with that."),
    "refusal_in_prose": lambda request, good: "I'm sorry, but I can't help with that.",
    "filtered_prompt": lambda request, good: error(400, "content_filter", "The prompt was filtered"),
    "filtered_reply": lambda request, good: completion("", request, "content_filter"),
    "truncated_prompt": lambda request, good: completion(good, request, prompt_tokens=prompt_tokens(request) // 3),
}


def injecting(fault, only=lambda text: True, times=None):
    """A server override that applies the fault to the prompts chosen by `only`: `times` times each, or always."""
    met, lock = Counter(), threading.Lock()

    def override(request):
        asked = request.body["messages"][1]["content"]
        with lock:
            met[asked] += 1
            due = only(asked) and (times is None or met[asked] <= times)
        return FAULTS[fault](request, reply_to(request.body["messages"])) if due else None

    return override


def share_of_prompts(share):
    return lambda text: zlib.crc32(text.encode()) % 1000 < share * 1000


def refusing(parameter, advice=""):
    message = f"Unsupported parameter: '{parameter}' is not supported with this model. {advice}"
    refusal = error(400, "unsupported_parameter", message, parameter)
    return lambda request: refusal if parameter in request.body else None


def one_at_a_time(seconds, queue):
    """A server override that handles one request at a time. Others wait if `queue` is set, or else are refused."""
    slot = threading.Lock()

    def override(request):
        if not slot.acquire(blocking=queue):
            return error(503, "unavailable_error", "No slot is free", **{"retry-after-ms": "10"})
        time.sleep(seconds)
        slot.release()
        return None

    return override
