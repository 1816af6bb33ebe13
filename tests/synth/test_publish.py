"""Publishing and loading, through the real client against a stand-in Hub."""

import io
import json
import shutil
from pathlib import Path

import datasets
import pyarrow.parquet
import pytest
from hub_server import READ_ONLY_TOKEN, TOKEN, Repository
from huggingface_hub import DatasetCard
from test_docs import run_example

import ragtrial
from ragtrial.records import Document, Evidence, OwnChunk, Question
from ragtrial.secrets import find_secrets
from ragtrial.tables.load import import_rows
from ragtrial.testset.portable_paths import model_name
from ragtrial.testset.published import open_set
from ragtrial.testset.store import QuestionSet, read_set, write_set

REPO = "acme/help"
FILES = {".gitattributes", "README.md", "manifest.json", "data/questions.parquet"}


def made(quote="We open at nine.", rest="The rest is confidential.", doc_id="a.md", manifest=None, **document):
    evidence = Evidence(doc_id=doc_id, start=0, end=len(quote), quote=quote)
    question = Question(id="q1", input="When?", reference="Nine", evidence=[evidence], relevant_ids=[doc_id])
    documents = [Document(doc_id=doc_id, text=f"{quote} {rest}", **document)]
    write_set(Path("set"), QuestionSet([question], documents, manifest or {}), [{"input": "A rejected draft?"}], "")
    return "set"


def all_text(files):
    return " ".join(
        str(pyarrow.parquet.read_table(io.BytesIO(data)).to_pylist()) if name.endswith("parquet") else data.decode()
        for name, data in files.items()
    )


def test_a_set_goes_up_privately_in_one_commit_and_comes_back_the_same(hub, sample_set, cli):
    outcome = cli("publish", sample_set.path, REPO, "--with-corpus", "--license", "CC-BY-4.0")
    assert (outcome.status, f"Next: ragtrial evaluate hf:{REPO}@v1" in outcome.text) == (0, True)
    repo, local = hub.repos[REPO], read_set(sample_set.path)
    assert (repo.private, len(repo.commits), repo.tags) == (True, 2, {"v1": repo.head})
    assert repo.files().keys() == FILES | {"data/corpus.parquet"}
    fetched = open_set(f"hf:{REPO}@v1")
    assert (fetched.questions, fetched.documents) == (local.questions, local.documents)

    card, names = DatasetCard(repo.files()["README.md"].decode()), {}
    exec(card.text.split("```python")[1].split("```")[0], names)
    assert names["questions"].to_list() == [question.model_dump() for question in local.questions]
    assert names["documents"].to_list() == [document.model_dump() for document in local.documents]
    assert (card.data.license, card.data.size_categories) == ("cc-by-4.0", ["n<1K"])
    assert all(part in card.text for part in ("model-written", "hold prompt injections", "`openai:rules`"))
    drafts = sum(counts["attempts"] for counts in sample_set.patterns.values())
    for name, counts in sample_set.patterns.items():
        assert f"| `{name}` | {counts['written']} |" in card.text
    rejected = [json.loads(line)["check"] for line in (sample_set.path / "rejected.jsonl").read_text().splitlines()]
    for check in rejected:
        line = next(line for line in card.text.splitlines() if line.startswith(f"| `{check}` |"))
        assert line.endswith(f"| {rejected.count(check)} ({rejected.count(check) / drafts:.1%}) |")


def test_nothing_private_goes_up(hub):
    private = {"audience": "Night nurses", "examples": ["A real ticket?"], "include": ["board/*"], "later": "Unknown"}
    models = {"model": "local:/home/ann/models/writer", "judge": "local:C:\\Users\\ann\\judge", "seed": 7}
    chunks = [OwnChunk(chunk_id="/home/ann/kb/a.md#1", start=0, end=3)]
    made(doc_id="/home/ann/kb/a.md", manifest=private | models, url="file:///home/ann/kb/a.md", chunks=chunks)
    stored = json.loads(Path("set/manifest.json").read_text())
    stored["history"][0]["model"] = "local:~ann/later"
    Path("set/manifest.json").write_text(json.dumps(stored))

    result = ragtrial.publish("set", REPO)
    text = all_text(hub.repos[REPO].files())
    assert hub.repos[REPO].files().keys() == FILES
    for secret in (
        "nurses",
        "ticket",
        "board",
        "Unknown",
        "ann/",
        "ann\\",
        "confidential",
        "rejected draft",
        "corpus.p",
    ):
        assert secret not in text
    assert "`local:writer`, `local:later`" in result.card
    assert "rejected.jsonl" not in result.card
    assert open_set(result.source).questions[0].relevant_ids == ["a.md"]
    assert "quotes 38.1% of their text" in result.notes[0]

    ragtrial.publish("set", "acme/full", with_corpus=True)
    assert "ann/" not in all_text(hub.repos["acme/full"].files())
    assert open_set("hf:acme/full").documents[0].chunks[0].chunk_id == "a.md#1"


def test_shortened_paths_stay_apart(hub):
    ids = ["/srv/kb/en/a.md", "/srv/kb/de/a.md", "/help/billing", "b.md", "D:\\kb\\b.md"]
    write_set(Path("set"), QuestionSet([Question(id="1", input="?", relevant_ids=ids)], [], {}), [], "")
    expected = ["en/a.md", "de/a.md", "/help/billing", "b.md", "kb/b.md"]
    assert open_set(ragtrial.publish("set", REPO).source).questions[0].relevant_ids == expected
    specs = ["local:org/model", "openai:/models/a.gguf", "./encoder", "local:a/b/c", "openai:org/a/b", "team"]
    assert list(map(model_name, specs)) == ["local:org/model", "openai:a.gguf", "encoder", "local:c", *specs[4:]]


def test_a_pinned_version_is_evaluated_without_its_corpus_and_recorded(hub):
    first = ragtrial.publish(made(), REPO)
    assert ragtrial.publish(made(doc_id="b.md"), REPO).tag == "v2"
    system = {"output": "Nine", "retrieved_ids": ["a.md"], "contexts": ["We open at nine."]}
    ragtrial.score(f"hf:{REPO}@v1", "run", target=lambda _: system, metrics="mrr,evidence_recall")
    run = ragtrial.read_run("run")
    setup = run.summary.setup
    assert (setup.options.dataset, setup.dataset_version, setup.dataset_commit) == (first.source, 1, first.commit)
    assert [metric.value for metric in run.metrics.values()] == [1, 1]
    assert ragtrial.score(f"hf:{REPO}", target=lambda _: system, metrics="mrr").metrics["mrr"].value == 0
    assert ragtrial.export(first.source, "csv", "a.csv").questions == 1
    with pytest.raises(ragtrial.InputError, match="--with-corpus"):
        ragtrial.export(first.source, "beir", "beir")


def test_a_tag_never_moves_and_a_corpus_can_be_taken_down(hub):
    commit = ragtrial.publish(made(), REPO, with_corpus=True).commit
    assert ragtrial.publish("set", REPO, with_corpus=True).commit == commit
    with pytest.raises(ragtrial.InputError, match=r"already has v1.*--tag"):
        ragtrial.publish("set", REPO)
    result = ragtrial.publish("set", REPO, tag="v1-lean")
    assert (hub.repos[REPO].files().keys(), len(hub.repos[REPO].commits)) == (FILES, 3)
    assert "stay in the history" in result.notes[-1]


@pytest.mark.parametrize(
    ("private", "flags", "files", "message"),
    [
        (False, [], {}, "already exists and is public"),
        (True, ["--public"], {}, "already exists and is private"),
        (True, [], {"train.csv": b"a"}, "holds another dataset"),
    ],
)
def test_an_existing_repository_of_another_kind_is_left_alone(hub, cli, private, flags, files, message):
    hub.repos[REPO] = Repository(private)
    hub.repos[REPO].commit(files)
    outcome = cli("publish", made(), REPO, *flags)
    assert (outcome.status, message in outcome.text) == (2, True)
    assert (hub.received, hub.repos[REPO].private) == (b"", private)


def test_a_public_push_stops_on_findings_until_they_are_allowed(hub, cli):
    key = "ghp_" + "a1B2c3" * 6
    made("Write to jo@corp.example or call +1 415 555 0132.", f"Use {key} in /home/jo/.netrc.")
    outcome = cli("publish", "set", REPO, "--public", "--with-corpus")
    assert (outcome.status, hub.requests, key in outcome.text) == (2, [], False)
    for finding in ("secret ghp_a1B2… in document a.md, text", "email jo@corp.example in question q1, evidence.quote"):
        assert finding in outcome.text
    assert "path /home/jo" in outcome.text
    left = cli("publish", "set", REPO, "--public", "--allow", "*@corp.example")
    assert ("phone +1 415" in left.text, "jo@" in left.text, "ghp_" in left.text) == (True, False, False)
    assert cli("publish", "set", REPO, "--public", "--allow", "*@corp.example", "--allow", "phone").status == 0
    assert hub.repos[REPO].private is False
    assert cli("publish", "set", "acme/all", "--public", "--with-corpus", "--allow", "*").status == 0
    assert cli("publish", "set", "acme/private", "--with-corpus").status == 2
    assert cli("publish", "set", "acme/private", "--with-corpus", "--allow", "secret").status == 0


@pytest.mark.parametrize(
    ("text", "secret"),
    [
        ("id {} there", "AKIA" + "Q7" * 8),
        ("OPENAI_API_KEY={}", "sk-proj-" + "Ab3d" * 10),
        ("令牌{}。", "hf_" + "aB" * 17),
        ("{}\nMIIE", "-----BEGIN RSA " + "PRIVATE KEY-----"),
        ("postgres://app:{}@db/x", "plainword"),
        ("The Wi-Fi password is {}.", "Tulip2024"),
        ('"client_secret": "{}"', "9f8e7d6c5b4a"),
        ("| Password | {} |", "Tr0ub4dor3"),
        ('password = "{}"', "Tr0ub(4dor"),
        ("Authorization: Bearer {}", "abc.DEF-123456"),
        ("The password is case-sensitive, and the token is 12-character text.", None),
        ("api_key=YOUR_KEY_123 password: <password1> token=${TOKEN1} https://user:password@host", None),
        ("A risk-assessment-and-management-plan for the task-specific-fine-tuning-2024 run", None),
    ],
)
def test_secrets_are_told_from_talk_about_them(text, secret):
    text = text.replace("{}", secret or "")
    assert {text[start:end] for start, end in find_secrets(text)} == {secret} - {None}


def test_a_dry_run_lists_the_upload_and_needs_no_token(hub, cli, monkeypatch):
    monkeypatch.delenv("HF_TOKEN")
    outcome = cli("publish", made(), REPO, "--dry-run")
    assert (outcome.status, "data/questions.parquet" in outcome.text, "corpus.p" in outcome.text) == (0, True, False)
    listed = json.loads(cli("publish", "set", REPO, "--dry-run", "--json").text)["files"]
    missing = cli("publish", "set", REPO)
    assert (missing.status, "Set HF_TOKEN" in missing.text, hub.requests) == (2, True, [])
    monkeypatch.setenv("HF_TOKEN", TOKEN)
    ragtrial.publish("set", REPO)
    assert listed == {name: len(data) for name, data in hub.repos[REPO].files().items() if name[0] != "."}


@pytest.mark.parametrize("exists", [False, True])
@pytest.mark.parametrize(("token", "message"), [(READ_ONLY_TOKEN, "HTTP 403"), ("hf_expired", "does not accept")])
def test_a_refused_token(hub, cli, monkeypatch, token, message, exists):
    hub.repos |= {REPO: Repository(True)} if exists else {}
    monkeypatch.setenv("HF_TOKEN", token)
    outcome = cli("publish", made(), REPO)
    assert (outcome.status, message in outcome.text, token in outcome.text) == (2, True, False)
    assert all(len(repo.commits) == 1 for repo in hub.repos.values())


@pytest.mark.parametrize(
    ("fault", "state"),
    [
        ({"PUT /lfs": 400}, "Nothing was committed"),
        ({"/commit/": None}, "Nothing was committed"),
        ({"/commit/": 500}, "Nothing was committed"),
        ({"/tag/": 503}, "the tag v1 is missing"),
    ],
)
def test_a_broken_upload_leaves_no_half_version_and_is_finished_by_the_same_command(hub, cli, fault, state):
    hub.faults = fault
    outcome = cli("publish", made(), REPO)
    assert (outcome.status, state in outcome.text, "Traceback" in outcome.text) == (3, True, False)
    repo = hub.repos[REPO]
    assert (repo.tags, repo.files().keys() in (FILES, {".gitattributes"})) == ({}, True)
    hub.faults = {}
    assert cli("publish", "set", REPO).status == 0
    assert (len(repo.commits), repo.files("v1").keys()) == (2, FILES)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["help"], "org/name"),
        (["acme/a b"], "org/name"),
        ([REPO, "--license", "MIT License"], "the Hub's id"),
        ([REPO, "--license", "mine"], "Check --license"),
        ([REPO, "--tag", "main"], "not main"),
        ([REPO, "--scan-names"], "Only a public upload"),
    ],
)
def test_a_mistake_is_explained(hub, cli, arguments, message):
    outcome = cli("publish", made(), *arguments)
    assert (outcome.status, message in outcome.text, hub.objects) == (2, True, {})


def test_any_dataset_on_the_hub_is_read_as_rows(hub):
    table = datasets.Dataset.from_list([{"Frage": "Why?", "response": "So.", "retrieved_contexts": ["a | b"]}])
    table.to_parquet("rows.parquet")
    hub.repos["acme/rows"] = Repository(True)
    hub.repos["acme/rows"].commit({"data/test-00000-of-00001.parquet": Path("rows.parquet").read_bytes()})
    found = import_rows("hf:acme/rows", "input=Frage")
    assert (found.rows, found.commit) == (import_rows(table, "input=Frage").rows, hub.repos["acme/rows"].head)
    for source, message in (("hf:acme/rows@v9", "no such tag"), ("hf:acme/none", "HF_TOKEN"), ("hf:rows", "org/name")):
        with pytest.raises(ragtrial.InputError, match=message):
            import_rows(source)


def test_the_manuals_examples(hub, server, sample_set):
    shutil.copytree(sample_set.path, "my-set")
    assert len(run_example("data.md")["documents"]) == 13
    assert run_example("sharing.md")["run"].metrics["mrr"].value > 0.5
    assert run_example("migrating.md")["run"].metrics["context_recall"].value == 1
