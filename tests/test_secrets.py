"""Secrets and absolute paths are planted, and then sought in every byte that is written or printed."""

import json
import shutil
import sys
from base64 import b64encode
from pathlib import Path
from urllib.parse import quote

import pytest
from loopback import Loopback, Reply

import ragtrial
from ragtrial.io.paths import short_spec, without_paths
from ragtrial.records import Document, Evidence, Question
from ragtrial.secrets import mask_message, mask_urls
from ragtrial.testset.store import QuestionSet, write_set

FACTS = {f"plans/{name}.md": f"The {name} plan of acme-2031 costs {len(name)} euros." for name in ("city", "touring")}
OUTPUTS = ("--markdown", "out/summary.md", "--junit", "out/junit.xml")


def written(*folders):
    files = [path for folder in folders for path in Path(folder).rglob("*") if path.is_file()]
    assert files
    return "".join(path.read_text(encoding="utf-8", errors="replace") for path in files)


def make_set(folder):
    questions = [
        Question(
            id=name,
            input=f"What does {name} cost?",
            reference=fact,
            relevant_ids=[name],
            evidence=[Evidence(doc_id=name, start=0, end=len(fact), quote=fact)],
        )
        for name, fact in FACTS.items()
    ]
    documents = [Document(doc_id=name, text=fact) for name, fact in FACTS.items()]
    write_set(Path(folder), QuestionSet(questions, documents, {}), [], "")
    return Path(folder).absolute()


def scores(run):
    return [{name: score.value for name, score in row.scores.items()} for row in run.rows]


@pytest.mark.parametrize("status", [200, 422, 401])
def test_nothing_that_a_request_holds_comes_back_out(status, cli, server, monkeypatch):
    for name, value in {"A": "smuggleA1/b+c=", "B": 'smuggleB2"<é', "C": "smuggleC3", "D": "smuggleD4"}.items():
        monkeypatch.setenv(name, value)

    def echo(request):
        seen = f"{request.path} {json.dumps(request.body)} {request.body} {dict(request.headers)}"
        url = "https://bucket.example/plans/city.md?X-Amz-Credential=smuggleE5&X-Amz-Signature=smuggleF6"
        return Reply({"answer": seen, "sources": [{"text": f"See {url} or {seen}.", "url": url}]}, status)

    with Loopback(echo) as app:
        Path("ragtrial.toml").write_text(f"""[targets.bot]
            url = "{app.url.replace("//", "//me:smuggleG7@")}/${{D}}/ask?code=${{A}}"
            headers = {{ X-Any = "${{C}}" }}
            body = '{{"q": "{{{{input}}}}", "any": "${{B}}", "auth": {{"api_key": "smuggleH8"}}}}'
            token_command = {json.dumps([sys.executable, "-c", "print('smuggleI9')"])}
            answer_path = "$.answer"
            contexts_path = "$.sources[*].text"
            ids_path = "$.sources[*].url"
        """)
        command = ("evaluate", make_set("set"), "--target", "bot", "--judge", "openai:rules")
        printed = cli(*command, "--probe").text + cli(*command, "--out", "out/run", *OUTPUTS).text
    everything = printed + (written("out", ".cache") if status != 401 else "")
    assert "***" in everything
    assert "smuggle" not in everything + str([request.body for request in server.requests])
    assert b64encode(b"me:smuggleG7").decode() not in everything
    if status == 200:
        assert ragtrial.read_run("out/run").rows[0].scores["mrr"].value == 1


@pytest.mark.parametrize("value", ["en", "4", "euros", "support", "acme-2031", "plans"])
def test_an_ordinary_value_from_the_environment_leaves_answers_alone(value, monkeypatch):
    monkeypatch.setenv("SETTING", value)
    monkeypatch.setenv("BOT_TOKEN", value)
    answer = f"{FACTS['plans/city.md']} Ask support."
    with Loopback(lambda _: Reply({"answer": answer, "ids": ["plans/city.md"]})) as app:
        Path("ragtrial.toml").write_text(
            f"[targets.bot]\nurl = '{app.url}/?q={{{{input}}}}&a=${{SETTING}}&token=${{BOT_TOKEN}}'\n"
            "answer_path = '$.answer'\nids_path = '$.ids[*]'"
        )
        row = ragtrial.score(make_set("set"), target="bot", metrics="mrr").rows[0]
    assert (row.output, row.retrieved_ids) == (answer, ["plans/city.md"])


def test_exceptions_of_the_users_code_lose_secrets_and_paths(cli, monkeypatch, tmp_path):
    monkeypatch.setenv("DATABASE_URL", "postgres://app:smuggleA1@db.example/app")
    monkeypatch.setenv("DB_PASS", "smuggleB2")
    Path("leaky_bot.py").write_text(
        "import os\ndef answer(question):\n"
        "    raise OSError(f\"{os.environ['DATABASE_URL']} {os.environ['DB_PASS']} /v1?key=smuggleC3 {__file__}\")"
    )
    monkeypatch.setattr(sys, "path", [*sys.path])
    target = f"python:{tmp_path / 'leaky_bot.py'}:answer"
    for _ in range(2):  # the second goes on with the first
        done = cli("evaluate", make_set("set"), "--target", target, "--metrics", "mrr", "--out", "out/run", *OUTPUTS)
        assert "postgres://app:***@db.example/app *** /v1?key=*** leaky_bot.py" in done.text
    assert "smuggle" not in done.text + written("out")
    assert str(tmp_path) not in written("out")


def test_a_crash_is_printed_without_secrets(cli, monkeypatch):
    monkeypatch.setenv("INDEX_TOKEN", "smuggleA1")
    monkeypatch.setattr("ragtrial.evaluate.score.score", lambda *_, **__: int("smuggleA1 redis://:smuggleB2@host"))
    printed = cli("evaluate", "rows.jsonl", "--out", "run").text
    assert "'*** redis://:***@host'" in printed


@pytest.mark.parametrize(
    "address",
    [
        "https://bucket.example/{name}.pdf?sv=2024&sig=smuggle{time}%2Fabcdef",
        "https://files.example/{name}.pdf?token=smuggle4{time}7abcdef",
        "https://files.example/get?key=smuggle4{name}7abcdef",
        "/home/smuggle/{name}/index.md",
        "C:\\Users\\smuggle\\{name}\\index.md",
    ],
)
def test_recorded_sources_are_masked_and_score_as_before(address, cli, jsonl, server):
    def rows(address):
        gold, *found = (address.format(name=name, time=time) for time, name in enumerate(["a", "b", "c", "a"]))
        answer = "Connect to mysql://app:smuggleA1@db.example/app."
        row = {"input": "How?", "output": answer, "reference": answer, "contexts": [answer, "No.", "Yes."]}
        return [row | {"relevant_ids": [gold], "retrieved_ids": found, "origin_file": gold}]

    flags = ("--metrics", "mrr,similarity,faithfulness", "--judge", "openai:rules")
    printed = cli("evaluate", jsonl("rows.jsonl", rows(address)), "--out", "out/run", *flags, *OUTPUTS).text
    printed += cli("evaluate", "out/run", "--out", "out/again", *flags).text
    for folder in ("out/run", "out/again"):
        assert scores(ragtrial.read_run(folder)) == [pytest.approx({"mrr": 1 / 3, "similarity": 1, "faithfulness": 1})]
    assert "smuggle" not in printed + written("out", ".cache")


def test_a_run_holds_no_absolute_path_and_still_finds_its_set(cli, tmp_path, monkeypatch):
    test_set, out = make_set("client/set"), tmp_path / "out"
    Path("elsewhere").mkdir()
    monkeypatch.chdir("elsewhere")

    def answer(question):
        return {"output": "No idea.", "retrieved_ids": [str(tmp_path / "docs" / name) for name in FACTS]}

    first = ragtrial.score(test_set, out / "first", target=answer, metrics="mrr")
    again = ragtrial.score(out / "first", out / "again", metrics="mrr", against=out / "first")
    assert scores(first) == scores(again) == [{"mrr": 1}, {"mrr": 0.5}]
    assert again.summary.setup.options.dataset == "…/set"
    assert ragtrial.score(out / "again", target="baseline", metrics="mrr").metrics["mrr"].value == 1
    cli("report", out / "again", "--markdown", out / "summary.md", "--junit", out / "junit.xml")
    ragtrial.compare(out / "first", out / "again", out=out / "compared.html")
    assert str(tmp_path) not in written(out)
    assert "client/set" not in written(out)


def test_an_older_run_loses_its_paths_when_its_report_is_rebuilt(cli, tmp_path, monkeypatch):
    test_set = make_set("client/set")
    ragtrial.score(test_set, "run", target="baseline", metrics="mrr")
    summary = json.loads(Path("run/summary.json").read_text(encoding="utf-8"))
    summary["setup"]["options"]["dataset"] = str(test_set)
    Path("run/summary.json").write_text(json.dumps(summary))
    shutil.rmtree(".cache")
    Path("elsewhere").mkdir()
    monkeypatch.chdir("elsewhere")
    ragtrial.compare(tmp_path / "run", tmp_path / "run", out="out/compared.html")
    cli("report", tmp_path / "run")
    assert str(tmp_path) not in written(tmp_path / "run", "out")
    assert ragtrial.score(tmp_path / "run", target="baseline", metrics="mrr").metrics["mrr"].value == 1


def test_a_calibration_holds_no_path_and_no_secret(jsonl, server, tmp_path):
    row = {"input": "How?", "output": "Use ftp://me:smuggleA1@host.", "contexts": ["Bikes are red."], "passed": True}
    ragtrial.calibrate(tmp_path / jsonl("rows.jsonl", [row]), "faithfulness", judge="openai:rules", out="out/c.json")
    assert json.loads(written("out"))["source"] == "rows.jsonl"
    assert "ftp://me:***@host" in written("out")


@pytest.mark.parametrize(
    "text",
    [
        "Connect to amqp://guest:guest@localhost or postgres://user:password@host/db.",
        "Call https://api.example/v1?api_key=YOUR_KEY&page=2 or /v1?api_key=${KEY}.",
        "See https://jira.example/browse?key=PROJ-1234 and https://shop.example/?code=SUMMER25.",
        "Open http://host:8080/@team, or write to http://host:8080,me@example.com.",
    ],
)
def test_examples_and_ordinary_addresses_are_left(text):
    assert mask_urls(text) == text


def test_a_known_value_is_masked_in_each_spelling():
    value = 'p@ss/w"rd é'
    spellings = [value, quote(value), quote(value, safe=""), json.dumps(value)[1:-1]]
    assert mask_message(" | ".join(spellings), [value]) == "*** | *** | *** | ***"


@pytest.mark.parametrize(
    ("text", "short"),
    [
        ("No such file: '/home/ann/Client Files/a b.md'", "No such file: '…/a b.md'"),
        (r"Can't open C:\Users\Ann Lee\kb\a.md, sorry", "Can't open …/a.md, sorry"),
        ("in /Users/ann now", "in ~ now"),
        ("POST /v1/ask at https://host/home/ann/a", "POST /v1/ask at https://host/home/ann/a"),
    ],
)
def test_paths_in_messages(text, short):
    assert without_paths(text) == short


def test_paths_in_specs():
    assert short_spec("baseline:embedding=/models/e5,k=3") == "baseline:embedding=…/e5,k=3"
    assert short_spec("local:org/name") == "local:org/name"


def test_documents_that_differ_only_in_a_key_stay_different():
    first, second = (mask_urls(f"https://files.example/get?key=1a2b3c4d5e6f{end}") for end in "78")
    assert first != second
    assert "1a2b3c" not in first + second


@pytest.mark.parametrize(
    "text",
    [
        r'{"url": "https:\/\/me:smuggleA1@host\/a?v=1\u0026sig=ab\/smuggleB2"}',
        "https://view.example/?src=https%3A%2F%2Fhost%2Fa.docx%3Fsv%3D1%26sig%3DsmuggleA1%26sp%3Dr",
        '<a href="https://host/a?v=1&amp;X-Goog-Signature=smuggleA1">',
        "https://host/back#access_token=smuggleA1",
        "redis://:p@smuggle@host:6379",
    ],
)
def test_a_url_loses_its_secret_however_it_is_written(text):
    assert "smuggle" not in mask_urls(text) + mask_message(text)
    assert "host" in mask_urls(text)
    assert mask_urls(mask_urls(text)) == mask_urls(text)


def test_a_weak_password_in_an_exception_is_masked(monkeypatch):
    def answer(question):
        raise PermissionError("sunshine was refused")

    monkeypatch.setenv("DB_PASSWORD", "sunshine")
    assert ragtrial.score(make_set("set"), target=answer, metrics="mrr").rows[0].error.endswith("*** was refused")


@pytest.mark.parametrize("same_machine", [True, False])
def test_an_unfinished_run_holds_no_path_and_goes_on(same_machine):
    asked = []

    def answer(question):
        asked.append(question)
        if len(asked) == 2:
            raise OSError("busy")
        return {"output": "No idea.", "retrieved_ids": [f"/home/smuggle/{name}" for name in FACTS]}

    assert not ragtrial.score(make_set("set"), "run", target=answer, metrics="mrr").summary.complete
    assert "smuggle" not in written("run")
    if not same_machine:
        shutil.rmtree(".cache")
    assert scores(ragtrial.score("set", "run", target=answer, metrics="mrr", resume=True)) == [{"mrr": 1}, {"mrr": 0.5}]
    assert len(asked) == (3 if same_machine else 4)


def test_a_models_address_is_logged_without_its_password(server, monkeypatch, caplog):
    monkeypatch.setenv("OPENAI_BASE_URL", server.url.replace("//", "//me:smuggleA1@") + "/v1")
    with caplog.at_level("DEBUG"):
        ragtrial.score(make_set("set"), target="openai:rules", metrics="similarity")
    assert "/v1/chat/completions" in caplog.text
    assert "smuggle" not in caplog.text
