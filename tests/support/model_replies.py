"""The shapes of an OpenAI-compatible server's replies. A token is four characters."""

from loopback import Reply


def prompt_tokens(request):
    return sum(len(message["content"]) for message in request.body["messages"]) // 4


def completion(text, request, finish_reason="stop", refusal=None, **usage):
    cap = request.body.get("max_completion_tokens") or request.body.get("max_tokens")
    if text and cap and len(text) // 4 > cap:
        text, finish_reason = text[: cap * 4], "length"
    counts = {"prompt_tokens": prompt_tokens(request), "completion_tokens": len(text or "") // 4} | usage
    message = {"role": "assistant", "content": text, "refusal": refusal}
    return Reply(
        {
            "id": "completion",
            "object": "chat.completion",
            "created": 0,
            "model": request.body["model"],
            "choices": [{"index": 0, "finish_reason": finish_reason, "message": message}],
            "usage": {"total_tokens": sum(counts.values())} | counts,
        }
    )


def error(status, code, message="no", param=None, **headers):
    return Reply({"error": {"message": message, "code": code, "type": code, "param": param}}, status, headers)
