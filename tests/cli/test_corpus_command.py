import json
from pathlib import Path

import pytest
from document_files import line, paragraph, pdf, put, word

from ragtrial.corpora import sample_folder
from ragtrial.corpus.load import read_corpus
from ragtrial.io import limits
from ragtrial.models.options import model_calls


def test_it_shows_what_was_read_and_skipped(cli):
    put(Path("docs"), {"a.md": "# Fees\x1b[2J\nFive.", "b.pdf": pdf(line("One.")), "c.txt": "", "old/d.md": "Old."})
    outcome = cli("corpus", "docs", "--exclude", "old")
    assert outcome.status == 0
    assert "a.md 16 characters Fees\\x1b[2J b.pdf 4 characters b (1 page)" in outcome.text
    assert "2 documents read (20 characters), 1 file skipped" in outcome.text
    assert "Next: ragtrial synth docs --exclude old --out set" in outcome.text
    assert "c.txt: it is empty." in outcome.text
    summary = json.loads(cli("corpus", "docs", "--include", "*.pdf", "--json").text)
    assert [(each["doc_id"], each["characters"], each["pages"]) for each in summary["documents"]] == [("b.pdf", 4, 1)]
    assert cli("corpus", "docs", "--include", "*.txt").status == 2


def test_what_it_writes_reads_the_same_again(cli):
    assert cli("corpus", sample_folder(), "--out", "all.jsonl").status == 0
    assert read_corpus(["all.jsonl"]).documents == read_corpus([sample_folder()]).documents


def test_out_replaces_only_its_own_output_and_does_not_read_it(cli, jsonl):
    put(Path("docs"), {"a.md": "Old."})
    for text in ("Old.", "New."):
        Path("docs/a.md").write_text(text)
        assert cli("corpus", "docs", "--out", "docs/all.jsonl").status == 0
    assert [each.text for each in read_corpus(["docs/all.jsonl"]).documents] == ["New."]
    export = jsonl("docs/export.jsonl", [{"doc_id": "a", "text": "Mine."}])
    before = Path(export).read_text()
    for out in (export, "docs/a.md", "docs"):
        assert cli("corpus", "docs", "--out", out).status == 2
    assert Path(export).read_text() == before


def test_a_password_opens_a_file_and_its_text_is_not_cached(cli, monkeypatch):
    put(Path("docs"), {"a.pdf": pdf(line("Salaries."), password="sesame")})
    opened = cli("corpus", "docs", "--password", "sesame")
    assert (opened.status, "sesame" in opened.text) == (0, False)
    assert "Give its password with --password" in cli("corpus", "docs").text
    monkeypatch.setenv("RAGTRIAL_PASSWORD", "wrong")
    assert "the password given does not open it" in cli("corpus", "docs").text


def test_text_is_cached_by_content(monkeypatch):
    first, second = pdf(line("One."), line("Two.")), word(paragraph("Three."))
    put(Path("docs"), {"a.pdf": first, "b.docx": second})
    put(Path("moved"), {"a.pdf": pdf(line("Edited.")), "c.pdf": first, "d.docx": second})
    with model_calls() as calls:
        before = read_corpus(["docs"], calls=calls).documents
        monkeypatch.setattr(limits, "PARSING_BYTES", 1)  # so nothing more can be parsed
        after = read_corpus(["moved"], calls=calls)
    assert [(each.text, each.page_starts) for each in after.documents] == [
        (each.text, each.page_starts) for each in before
    ]
    assert [file.path.name for file in after.skipped] == ["a.pdf"]


def test_a_cluster_gives_the_same_documents(cli):
    distributed = pytest.importorskip("distributed")
    put(Path("docs"), {"locked.pdf": pdf(line("Two."), password="sesame"), "cut.pdf": "%PDF", "a.html": "<p>One."})
    arguments = ["corpus", "docs", sample_folder(), "--password", "sesame", "--out"]
    here = cli(*arguments, "here.jsonl", "--cache", "one")
    settings = {"n_workers": 2, "threads_per_worker": 1, "host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}
    # These workers live in this process, and would count any model that another test loaded as their own memory.
    with distributed.LocalCluster(processes=False, protocol="tcp", memory_limit=0, **settings) as cluster:
        there = cli(*arguments, "there.jsonl", "--cache", "two", "--scheduler", cluster.scheduler_address)
        assert sum(worker.state.executed_count for worker in cluster.workers.values()) >= 5
    assert (there.status, there.text.replace("there.jsonl", "here.jsonl")) == (0, here.text)
    assert Path("there.jsonl").read_text("utf-8") == Path("here.jsonl").read_text("utf-8")
