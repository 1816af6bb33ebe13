"""No output replaces a file that it should not, and a failed write is a clear error."""

import json
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import ragtrial
from ragtrial.cli.output import glob_flags, quoted, say_next
from ragtrial.corpora import sample_folder
from ragtrial.synth.export.formats import FORMATS

ROW = {"input": "Fee?", "output": "5 euros", "reference": "5 euros", "label": "correct"}
JUDGE = "--judge openai:rules"
WRITERS = [
    ("report run --markdown", "out.md"),
    ("report run --junit", "Makefile"),
    ("evaluate rows.jsonl --metrics similarity --out again --overwrite --junit", "out.xml"),
    ("compare run run --out", "index.html"),
    ("compare run run --markdown", "out.md"),
    ("refresh set docs --check --markdown", "out.md"),
    ("corpus docs --out", "out.jsonl"),
    (f"audit rows.jsonl --docs docs {JUDGE} --out", "out.jsonl"),
    (f"calibrate rows.jsonl --metric correctness {JUDGE} --out", "out.json"),
    ("review set --overwrite --out", "out.csv"),
    ("review set --overwrite --out", "out.xlsx"),
    ("label run --overwrite --out", "out.csv"),
    ("export set --to csv --overwrite --out", "out.csv"),
    ("export set --to trec --overwrite --out", "qrels.txt"),
]


@pytest.fixture
def project(sample_set, server, jsonl):
    shutil.copytree(sample_set, "set")
    Path("docs").mkdir()
    shutil.copy(next(sample_folder().rglob("*.md")), "docs")
    ragtrial.score(jsonl("rows.jsonl", [ROW]), "run", metrics="correctness", judge="openai:rules")
    server.requests.clear()


@pytest.mark.parametrize(("command", "name"), WRITERS)
def test_an_output_replaces_its_own_kind_and_nothing_else(project, server, cli, command, name):
    for mine in ("## Notes\n\nMine.\n", "id,input\n1,Fee?\n", json.dumps(ROW) + "\n"):
        Path(name).write_text(mine)
        done = cli(*command.split(), name)
        assert (done.status, Path(name).read_text(), server.requests) == (2, mine, [])
        assert "won't replace it" in done.text
    Path(name).unlink()
    assert 2 not in [cli(*command.split(), name).status for _ in range(2)]
    assert Path(name).stat().st_size and not list(Path().glob("*.earlier-*"))


@pytest.mark.parametrize(
    "command",
    [
        f"calibrate rows.jsonl --metric correctness {JUDGE} --out run/summary.json",
        "compare run run --out run/report.html",
        "compare run run --out both.html --markdown both.html",
        "report run --junit both --markdown ./both",
        "report run --markdown set/CHANGES.md",
        f"evaluate rows.jsonl {JUDGE} --out new --markdown new/summary.json",
        f"evaluate rows.jsonl {JUDGE} --out new --junit new",
        f"evaluate rows.jsonl {JUDGE} --out new --batch-files new",
        f"evaluate rows.jsonl {JUDGE} --out theirs --overwrite",
    ],
)
def test_outputs_do_not_replace_each_other_or_another_tools_files(project, server, cli, command):
    Path("set/CHANGES.md").write_text("## Version 2: 35 questions\n")
    Path("theirs").mkdir()
    for name in ("summary.json", "rows.jsonl"):
        Path("theirs", name).write_text("{}")
    assert (cli(*command.split()).status, server.requests) == (2, [])


def test_a_calibration_of_the_first_release_is_ours(project):
    shutil.copy(Path(__file__).parents[1] / "data/format-1/calibration.json", "old.json")
    ragtrial.calibrate("rows.jsonl", "correctness", judge="openai:rules", out="old.json")
    assert json.loads(Path("old.json").read_text())["rows"] == 1


def test_every_export_replaces_its_earlier_self(sample_set):
    others = [("deepeval", "a.jsonl"), ("promptfoo", "a.json"), ("promptfoo", "a.yaml")]
    for to, out in [*zip(FORMATS, FORMATS, strict=True), *others]:
        assert ragtrial.export(sample_set, to, out) == ragtrial.export(sample_set, to, out, overwrite=True)


def test_the_step_summary_is_added_to(project, cli, monkeypatch):
    monkeypatch.setenv("GITHUB_STEP_SUMMARY", "step")
    Path("step").write_text("# Build 7\n")
    assert [cli("report", "run", "--markdown", "step").status for _ in range(2)] == [0, 0]
    assert Path("step").read_text().startswith("# Build 7\n")
    assert Path("step").read_text().count("## ragtrial") == 2


@pytest.mark.parametrize(
    ("command", "name", "old", "new"),
    [
        ("review set --overwrite", "a.csv", b',"",', b',"drop",'),
        ("review set --overwrite", "a.csv", b'?"', b' today?"'),
        ("label run --overwrite", "a.csv", b',"",', b',"yes",'),
        ("corpus docs", "a.jsonl", b'"text": "', b'"text": "Corrected. '),
    ],
)
def test_a_file_that_someone_filled_in_is_kept(project, cli, command, name, old, new):
    cli(*command.split(), "--out", name)
    Path(name).write_bytes(edited := Path(name).read_bytes().replace(old, new, 1))
    kept = Path(name).with_stem("a.earlier-1")
    assert f"kept as {kept}" in cli(*command.split(), "--out", name).text
    assert kept.read_bytes() == edited != Path(name).read_bytes()


@pytest.mark.skipif(sys.platform != "linux", reason="a cap on file size stands in for a full disk")
@pytest.mark.parametrize(
    "command",
    ["evaluate set --target baseline --metrics similarity --out new", "review set --out a.xlsx", "report run --json"],
)
def test_a_full_disk_is_a_clear_error(project, command):
    cap = "" if "--json" in command else "import resource; resource.setrlimit(resource.RLIMIT_FSIZE, (4000, 4000)); "
    program = [
        sys.executable,
        "-c",
        f"import sys; sys.dont_write_bytecode = True; {cap}from ragtrial.cli.main import main; main()",
        *command.split(),
    ]
    with Path("/dev/full").open("w") as full:
        done = subprocess.run(program, stdout=full, stderr=subprocess.PIPE, text=True)
    assert done.returncode in (2, 3), done.stderr
    assert "make room" in done.stderr.lower() and "Traceback" not in done.stderr, done.stderr


def test_commands_are_quoted_for_windows(monkeypatch, capsys):
    with monkeypatch.context() as patch:
        patch.setattr(sys, "platform", "win32")
        typed = list(map(quoted, [r"C:\runs\a", "my set", "R&D", "Bob's", "a b\\", "a,b"]))
        assert glob_flags(["*.md"], None) == ['"--include=*.md"']
        say_next("ragtrial label run    # measure the judge")
    assert typed == [r"C:\runs\a", '"my set"', '"R&D"', '"Bob\'s"', '"a b\\\\"', '"a,b"']
    assert capsys.readouterr().out.splitlines()[0] == "Next: ragtrial label run"
