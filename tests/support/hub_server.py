"""A stand-in for the Hugging Face Hub on loopback: as much as its real client needs to push and to load a dataset."""

import base64
import hashlib
import json
import re
import threading
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import unquote, urlsplit

import pytest
import yaml

TOKEN, READ_ONLY_TOKEN = "hf_may_write", "hf_may_read"
LICENCES = {"mit", "apache-2.0", "cc-by-4.0", "other"}
REPO = r"(?P<repo>[^/]+/[^/]+?)"


class Refusal(Exception):
    def __init__(self, status, message, code=None):
        self.status, self.message, self.code = status, message, code


@dataclass
class Repository:
    private: bool
    commits: dict = field(default_factory=dict)  # each one's files, by its hash
    tags: dict = field(default_factory=dict)

    def __post_init__(self):
        self.commit({".gitattributes": b"*.parquet filter=lfs\n"})

    def commit(self, files):
        self.head = hashlib.sha1(repr((list(self.commits), files)).encode()).hexdigest()
        self.commits[self.head] = files

    def resolve(self, revision=None):
        sha = self.head if revision in (None, "main") else self.tags.get(revision, revision)
        if sha not in self.commits:
            raise Refusal(404, "Revision not found", "RevisionNotFound")
        return sha

    def files(self, revision=None):
        return self.commits[self.resolve(revision)]


def is_large(path):
    return path.endswith(".parquet")


def blob_id(data):
    return hashlib.sha1(b"blob %d\0%s" % (len(data), data)).hexdigest()


def etag(path, data):
    return hashlib.sha256(data).hexdigest() if is_large(path) else blob_id(data)


def entries(files):
    folders = {path.rpartition("/")[0] for path in files} - {""}
    return [
        *({"type": "directory", "path": folder, "oid": "0" * 40} for folder in folders),
        *({"type": "file", "path": path, "size": len(data), "oid": blob_id(data)} for path, data in files.items()),
    ]


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_GET(self):
        self.body = self.rfile.read(int(self.headers.get("content-length", 0)))
        self.token = self.headers.get("authorization", "").removeprefix("Bearer ")
        request = f"{self.command} {urlsplit(self.path).path}"
        self.server.requests.append(request)
        self.server.received += self.body
        try:
            self._route(request)
        except Refusal as refusal:
            headers = {"x-error-message": refusal.message} | ({"x-error-code": refusal.code} if refusal.code else {})
            body = {"error": refusal.message, "errors": [{"message": refusal.message}]}
            self._send(body, headers, refusal.status)

    do_HEAD = do_POST = do_PUT = do_GET

    def _route(self, request):
        for part, status in self.server.faults.items():
            if part in request and status is None:
                self.close_connection = True
                return
            if part in request:
                raise Refusal(status, "Planted fault")
        for pattern, respond in ROUTES.items():
            if found := re.fullmatch(pattern, request):
                reply = respond(self, **{name: value and unquote(value) for name, value in found.groupdict().items()})
                self._send(*(reply if isinstance(reply, tuple) else (reply, {})))
                return
        raise Refusal(404, f"The stand-in has no route for {request}")

    def _send(self, body, headers, status=200):
        data = body if isinstance(body, bytes) else json.dumps(body).encode()
        self.send_response(status)
        for name, value in {"content-type": "application/json", "content-length": len(data), **headers}.items():
            self.send_header(name, value)
        self.end_headers()
        if self.command != "HEAD":
            self.wfile.write(data)

    def log_message(self, *arguments):
        pass

    def readable(self, repo):
        found, known = self.server.repos.get(repo), self.token in (TOKEN, READ_ONLY_TOKEN)
        if found is None or (found.private and not known):
            raise Refusal(404 if known else 401, "Repository not found", "RepoNotFound")
        return found

    def check_may_write(self):
        if self.token != TOKEN:
            raise Refusal(403 if self.token == READ_ONLY_TOKEN else 401, "This token may not write")

    def writable(self, repo):
        self.check_may_write()
        return self.readable(repo)

    def create(self):
        self.check_may_write()
        asked = json.loads(self.body)
        repo = f"{asked['organization']}/{asked['name']}"
        reply = {"url": f"{self.server.url}/datasets/{repo}"}
        if repo in self.server.repos:
            return reply, {}, 409
        self.server.repos[repo] = Repository(asked.get("visibility") == "private" or asked.get("private", False))
        return reply

    def validate_card(self):
        metadata = yaml.safe_load(json.loads(self.body)["content"].split("---\n")[1])
        if metadata.get("license", "other") not in LICENCES:
            raise Refusal(400, f"license must be one of {sorted(LICENCES)}")
        return {}

    def info(self, repo, revision):
        found = self.readable(repo)
        siblings = [{"rfilename": path, "blobId": blob_id(data)} for path, data in found.files(revision).items()]
        return {"id": repo, "private": found.private, "sha": found.resolve(revision), "siblings": siblings}

    def tree(self, repo, revision, folder):
        listed = entries(self.readable(repo).files(revision))
        if "recursive=true" in self.path.lower():
            return [entry for entry in listed if not folder or entry["path"].startswith(f"{folder}/")]
        return [entry for entry in listed if entry["path"].rpartition("/")[0] == (folder or "")]

    def paths_info(self, repo, revision):
        return [entry for entry in entries(self.readable(repo).files(revision)) if entry["path"] in unquote(self.body)]

    def download(self, repo, revision, path):
        found = self.readable(repo)
        if (data := found.files(revision).get(path)) is None:
            raise Refusal(404, "Entry not found", "EntryNotFound")
        return data, {"x-repo-commit": found.resolve(revision), "etag": f'"{etag(path, data)}"'}

    def preupload(self, repo):
        present = self.writable(repo).files()
        paths = [file["path"] for file in json.loads(self.body)["files"]]
        return {
            "files": [
                {"path": path, "uploadMode": "lfs" if is_large(path) else "regular", "shouldIgnore": False}
                | ({"oid": etag(path, present[path])} if path in present else {})
                for path in paths
            ]
        }

    def offer_places(self, repo):
        self.writable(repo)
        objects = json.loads(self.body)["objects"]
        return {
            "objects": [it | {"actions": {"upload": {"href": f"{self.server.url}/lfs/{it['oid']}"}}} for it in objects]
        }

    def store(self, oid):
        if hashlib.sha256(self.body).hexdigest() != oid:
            raise Refusal(400, "The content does not match its hash")
        self.server.objects[oid] = self.body
        return {}

    def commit(self, repo):
        found = self.writable(repo)
        files = dict(found.files())
        for line in map(json.loads, self.body.splitlines()):
            kind, value = line["key"], line["value"]
            if kind == "header" and value.get("parentCommit", found.head) != found.head:
                raise Refusal(412, "The branch has moved")
            if kind == "file":
                files[value["path"]] = base64.b64decode(value["content"])
            elif kind == "lfsFile":
                files[value["path"]] = self.server.objects[value["oid"]]
            elif kind == "deletedFile":
                del files[value["path"]]
        found.commit(files)
        return {"commitOid": found.head, "commitUrl": f"{self.server.url}/datasets/{repo}/commit/{found.head}"}

    def tag(self, repo, revision):
        found, name = self.writable(repo), json.loads(self.body)["tag"]
        if name in found.tags:
            raise Refusal(409, "The tag exists")
        found.tags[name] = found.resolve(revision)
        return {}


ROUTES = {
    "POST /api/repos/create": Handler.create,
    "POST /api/validate-yaml": Handler.validate_card,
    rf"GET /api/datasets/{REPO}(?:/revision/(?P<revision>[^/]+))?": Handler.info,
    rf"GET /api/datasets/{REPO}/tree/(?P<revision>[^/]+)(?:/(?P<folder>.*))?": Handler.tree,
    rf"POST /api/datasets/{REPO}/paths-info/(?P<revision>[^/]+)": Handler.paths_info,
    rf"(?:GET|HEAD) /datasets/{REPO}/resolve/(?P<revision>[^/]+)/(?P<path>.+)": Handler.download,
    rf"POST /api/datasets/{REPO}/preupload/main": Handler.preupload,
    rf"POST /datasets/{REPO}\.git/info/lfs/objects/batch": Handler.offer_places,
    r"PUT /lfs/(?P<oid>\w+)": Handler.store,
    rf"POST /api/datasets/{REPO}/commit/main": Handler.commit,
    rf"POST /api/datasets/{REPO}/tag/(?P<revision>[^/]+)": Handler.tag,
}


class HubServer(ThreadingHTTPServer):
    """`faults` maps a part of a request, such as "PUT /lfs", to a status, or to None for a dropped connection."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.repos, self.objects, self.faults, self.requests, self.received = {}, {}, {}, [], b""

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *exception):
        self.shutdown()
        self.server_close()


@pytest.fixture
def hub(monkeypatch, tmp_path):
    """Point this process and its children at the stand-in Hub.

    The libraries read settings at import, so those are patched.
    """
    import datasets
    from huggingface_hub import HfFileSystem, constants

    home = tmp_path / ".huggingface"
    with HubServer() as running:
        switches = dict.fromkeys(("HF_HUB_DISABLE_XET", "HF_HUB_DISABLE_TELEMETRY"), "1") | {"HF_HUB_OFFLINE": "0"}
        for name, value in {"HF_ENDPOINT": running.url, "HF_TOKEN": TOKEN, "HF_HOME": str(home), **switches}.items():
            monkeypatch.setenv(name, value)
        monkeypatch.delenv("HUGGING_FACE_HUB_TOKEN", raising=False)
        for name, value in switches.items():
            monkeypatch.setattr(constants, name, value == "1")
        monkeypatch.setattr(constants, "ENDPOINT", running.url)
        monkeypatch.setattr(
            constants, "HUGGINGFACE_CO_URL_TEMPLATE", running.url + "/{repo_id}/resolve/{revision}/{filename}"
        )
        monkeypatch.setattr(constants, "HF_HUB_CACHE", str(home / "hub"))
        monkeypatch.setattr(constants, "HF_TOKEN_PATH", str(home / "token"))
        monkeypatch.setattr(datasets.config, "HF_ENDPOINT", running.url)
        monkeypatch.setattr(datasets.config, "HF_DATASETS_CACHE", home / "datasets")
        monkeypatch.setattr(datasets.config, "HF_HUB_OFFLINE", False)
        monkeypatch.setattr(datasets.config, "HF_UPDATE_DOWNLOAD_COUNTS", False)
        monkeypatch.setattr(datasets.config, "USE_PARQUET_EXPORT", False)  # it asks a service beside the Hub
        HfFileSystem.clear_instance_cache()
        yield running
