"""The Files and Batch APIs of the stand-in server."""

import json
import random
import re
from email.parser import BytesParser

from loopback import Received, Reply
from model_replies import error


class Batches:
    """A batch ends when it is first polled, unless `held`. A test may set `ending` and `most_queued`."""

    def __init__(self, complete):
        self.complete, self.files, self.made = complete, {}, {}
        self.sizes = []  # of the batches that ran
        self.held = False
        self.ending = lambda number, lines: ("completed", lines)  # a batch's last status, and the lines that it ran
        self.most_queued = 50_000
        self.azure = False  # uploads are pending until looked at, and a full queue refuses a batch at once
        self._uploads, self._checked = 0, set()

    def respond(self, request):
        kind, name, content = re.search(r"/(files|batches)(?:/([\w-]+))?(/content)?", request.path).groups()
        if name and name not in (self.files if kind == "files" else self.made):
            return error(404, "not_found", f"No such object: {name}")
        if kind == "batches" and request.body and self.azure and (refusal := self._refusal(request.body)):
            return refusal
        if kind == "batches":
            return Reply(self._look_at(name) if name else self._create(request.body) if request.body else self._list())
        if content:
            return Reply(self.files[name], headers={"content-type": "application/octet-stream"})
        if request.method == "DELETE":
            del self.files[name]
            return Reply({"id": name, "object": "file", "deleted": True})
        if name:
            self._checked.add(name)
            return Reply({"id": name, "object": "file", "status": "processed"})
        form = BytesParser().parsebytes(f"content-type: {request.headers['content-type']}\n\n".encode() + request.body)
        parts = {part.get_param("name", header="content-disposition"): part for part in form.get_payload()}
        if parts["purpose"].get_payload() != "batch" or not parts["file"].get_filename().endswith(".jsonl"):
            return error(400, "invalid_request_error", "Upload a .jsonl file with the purpose batch")
        name = self._store(parts["file"].get_payload(decode=True))
        return Reply({"id": name, "object": "file", "status": "pending" if self.azure else "processed"})

    def run_file(self, content):
        """The result lines for a request file, as an offline runner writes them."""
        return [self._run(json.loads(line)) for line in content.splitlines()]

    def _store(self, content):
        self._uploads += 1
        self.files[name := f"file-{self._uploads}"] = content
        return name

    def _refusal(self, body):
        if body["input_file_id"] not in self._checked:
            return error(400, "invalidPayload", "The file is not ready")
        too_many = len(self.files[body["input_file_id"]].splitlines()) > self.most_queued
        return error(400, "token_limit_exceeded", "Enqueued token limit reached") if too_many else None

    def _create(self, body):
        name = f"batch_{len(self.made) + 1}"
        self.made[name] = body | {"id": name, "object": "batch", "status": "validating", "request_counts": None}
        return self.made[name]

    def _list(self):
        return {"object": "list", "data": list(reversed(self.made.values())), "has_more": False}

    def _look_at(self, name):
        batch = self.made[name]
        if self.held or batch["status"] != "validating":
            return batch
        lines = [json.loads(line) for line in self.files[batch["input_file_id"]].splitlines()]
        if problem := self._problem(batch, lines):
            batch |= {"status": "failed", "errors": {"data": [{"code": problem, "message": problem.replace("_", " ")}]}}
            return batch
        status, ran = self.ending(len(self.sizes), lines)
        self.sizes.append(len(lines))
        results = [self._run(line) for line in ran]
        missed = {"response": None, "error": {"code": f"batch_{status}", "message": "This request was not run."}}
        results += [{"custom_id": line["custom_id"]} | missed for line in lines if line not in ran]
        random.Random(0).shuffle(results)
        good = [result for result in results if (result["response"] or {}).get("status_code") == 200]
        for field, part in {"output_file_id": good, "error_file_id": [r for r in results if r not in good]}.items():
            batch[field] = self._store("".join(json.dumps(line) + "\n" for line in part).encode()) if part else None
        counts = {"total": len(lines), "completed": len(good), "failed": len(lines) - len(good)}
        batch |= {"status": status, "request_counts": counts}
        return batch

    def _problem(self, batch, lines):
        problems = {
            "invalid_window": batch["completion_window"] != "24h",
            "mismatched_url": {(line["method"], line["url"]) for line in lines} != {("POST", batch["endpoint"])},
            "mismatched_model": len({line["body"]["model"] for line in lines}) > 1,
            "model_not_found": lines[0]["body"]["model"] == "absent",
            "duplicate_custom_id": len({line["custom_id"] for line in lines}) < len(lines),
            "token_limit_exceeded": len(lines) > self.most_queued,
        }
        return next((code for code, found in problems.items() if found), None)

    def _run(self, line):
        reply = self.complete(Received(line["url"], {}, line["body"]))
        response = {"status_code": reply.status, "request_id": "request", "body": reply.body}
        return {"id": "result", "custom_id": line["custom_id"], "response": response, "error": None}
