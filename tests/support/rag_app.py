"""A small RAG application as a team might run one: its own chunks, URL sources, streaming and short-lived tokens."""

import json
import re
import threading

from loopback import Loopback, Reply
from model_rules import content, sentences, share

USES_PER_TOKEN = 15


class RagApp(Loopback):
    def __init__(self, documents):
        super().__init__(self._respond)
        self.tokens, self._lock = {}, threading.Lock()
        self._chunks = [
            {"text": text[start : start + 450], "url": f"https://help.example.com/{name.rpartition('.')[0]}#at-{start}"}
            for name, text in ((document.doc_id, re.sub(r"[#*]", "", document.text)) for document in documents)
            for start in range(0, len(text), 350)
        ]
        self._words = [content(chunk["text"]) for chunk in self._chunks]

    def _respond(self, request):
        with self._lock:
            if request.path == "/token":
                self.tokens[token := f"token-{len(self.tokens)}"] = USES_PER_TOKEN
                return Reply(token.encode())
            token = request.headers.get("authorization", "").removeprefix("Bearer ")
            if self.tokens.get(token, 0) <= 0:
                return Reply({"detail": "expired"}, 401)
            self.tokens[token] -= 1
        question = request.body["q"]
        asked = content(question)
        ranked = sorted(range(len(self._chunks)), key=lambda index: -len(asked & self._words[index]))
        sources = [self._chunks[index] for index in ranked[:3]]
        best = max(
            (part for source in sources for part in sentences(source["text"])), key=lambda part: share(question, part)
        )
        answer = best if share(question, best) >= 0.5 else "I don't know."
        if request.path == "/json":
            return Reply({"delta": answer, "sources": sources, "error": None})
        events = [
            json.dumps(event)
            for event in [*({"delta": word} for word in re.findall(r"\s*\S+", answer)), {"sources": sources}]
        ]
        if request.path == "/ndjson":
            return Reply(f"{event}\n".encode() for event in events)
        lines = [": keep-alive", *(f"data: {event}" for event in events), "data: [DONE]"]
        return Reply((f"{line}\r\n\r\n".encode() for line in lines), headers={"content-type": "text/event-stream"})
