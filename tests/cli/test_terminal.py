"""What commands print and write for people and scripts. Users' text stays text in all of it."""

import json
import re
import sys
from pathlib import Path
from xml.etree import ElementTree

import pytest
from markdown_it import MarkdownIt

import ragtrial
from ragtrial.cli.main import main
from ragtrial.corpora import sample_folder

UNRULY = "\x1b[2J\x1b]0;title\x07\x9b31m\r\u202e\uffff<img src=x>[a](b) **b** __c__ `d` | $e$ &amp; @team #1 https://x.example"


def rows(misses, count=40):
    return [
        {"input": f"q{n}", "tags": [UNRULY], "relevant_ids": [f"d{n}"], "retrieved_ids": [f"d{n + (n < misses)}"]}
        for n in range(count)
    ]


@pytest.fixture
def streams(monkeypatch, capsys):
    def run(*arguments):
        monkeypatch.setattr(sys, "argv", ["ragtrial", *arguments])
        with pytest.raises(SystemExit):
            main()
        return capsys.readouterr()

    return run


def test_the_scorecard_fits_the_terminal_and_ends_with_the_verdict_and_the_next_command(streams, monkeypatch):
    monkeypatch.setenv("COLUMNS", "80")
    ragtrial.score(rows(0), "old run", metrics="hit@1,hit@2,hit@3,mrr,map")
    ragtrial.score(rows(2), "new run", metrics="hit@1,hit@2,hit@3,mrr,map", gates="mrr>=1", against="old run")
    lines = streams("report", "new run").out.splitlines()
    assert max(map(len, lines)) < 80
    ending = lines[lines.index("Fail: 1 of 6 gates failed") :]
    assert ending[1].startswith("  Gate FAILED: mrr>=1")
    assert ending[2].startswith("  5 gates passed; for 5, these questions can't rule out a drop")
    assert ending[-2:] == ["Report: new run/report.html", "Next: ragtrial compare 'old run' 'new run'"]


def test_json_is_all_that_is_on_standard_output(streams, jsonl):
    data = jsonl("rows.jsonl", rows(20))
    printed = json.loads(streams("evaluate", data, "--out", "b", "--metrics", "mrr", "--gate", "mrr>=1", "--json").out)
    about = {"passed": False, "path": "b", "headline": {"tone": "bad", "text": "Fail: 1 of 1 gate failed"}}
    assert printed == json.loads(Path("b/summary.json").read_bytes()) | about
    assert json.loads(streams("report", "b", "--json").out) == printed
    ragtrial.score(rows(0), "a", metrics="mrr")
    compared = json.loads(streams("compare", "a", "b", "--json").out)
    (difference,) = compared["differences"]
    assert (difference["verdict"], len(difference["regressed"]), Path(compared["path"]).is_file()) == (
        "worse",
        20,
        True,
    )


def test_names_cannot_steer_the_terminal_or_forge_a_line(streams):
    names = [f"{name}{UNRULY.replace('/', '')}\nPass: all" for name in "abc"]
    for misses, name in zip((0, 20, 40), names, strict=True):
        ragtrial.score(rows(misses), name, metrics="mrr")
    for arguments in (["report", names[1]], ["compare", *names], ["report", names[1], "--json"]):
        text = "".join(streams(*arguments))
        assert "2J" in text
        assert not set(text) & set("\x1b\x07\x9b\r\u202e")
        assert "\nPass: all" not in text


def test_markdown_and_junit_keep_text_as_text(cli):
    name = UNRULY.replace("/", "")[UNRULY.index("\u202e") :]  # --against takes no line break
    ragtrial.score(rows(0), name, metrics="mrr")
    ragtrial.score(rows(20), "run", metrics="mrr", against=name)
    cli("report", "run", "--junit", "junit.xml", "--markdown", "run.md")
    cli("compare", name, "run", "--markdown", "compare.md")
    shown = "<img src=x>[a](b) **b** __c__ `d` | $e$ &amp; @"
    assert shown in ElementTree.parse("junit.xml").find("testsuite")[1].get("name")
    for file in ("run.md", "compare.md"):
        blocks = MarkdownIt().enable("table").parse(Path(file).read_text(encoding="utf-8"))
        (inline,) = [block.children for block in blocks if "img" in block.content]
        assert {token.type for token in inline} == {"text"}
        text = "".join(token.content for token in inline)
        assert (shown in text, "@team" in text, "#1" in text) == (True, False, False)


def test_a_bare_address_makes_no_link(cli, jsonl):
    data = jsonl("rows.jsonl", [row | {"tags": ["https://x.example www.x.example"]} for row in rows(0)])
    gate = "mrr[tag=https://x.example www.x.example]>=1"
    cli("evaluate", data, "--out", "linked", "--metrics", "mrr", "--gate", gate, "--markdown", "run.md")
    assert r"https\://x.example www\.x.example" in Path("run.md").read_text(encoding="utf-8")


@pytest.mark.parametrize(
    "arguments",
    [
        ["report", "missing"],
        ["report", "run", "--junit", "run"],
        ["compare", "run"],
        ["compare", "run", "missing"],
        ["compare", "run", "run", "--out", "page.json"],
        ["label", "missing"],
        ["label", "run"],
        ["label", "run", "--count", "0"],
        ["label", "run", "--out", "sheet.txt"],
        ["label", "run", "--out", "a.csv", "--apply", "b.csv"],
    ],
)
def test_a_mistake_gets_a_message_and_no_traceback(cli, arguments):
    ragtrial.score(rows(0, 2), "run", metrics="mrr")
    outcome = cli(*arguments)
    assert (outcome.status, outcome.text.startswith("Error: "), "Traceback" in outcome.text) == (2, True, False)


def test_an_incomplete_run_says_why_and_what_would_complete_it(cli, jsonl, server):
    def unreachable(question):
        raise OSError("no route")

    ragtrial.score(rows(0, 2), "asked", metrics="mrr", target=unreachable)
    assert re.search(r"Incomplete: 2 of 2 rows failed.* no route.*--resume.*failed rows", cli("report", "asked").text)
    data = jsonl("rows.jsonl", [{"input": f"q{n}", "reference": "a", "output": "a" if n else None} for n in range(2)])
    outcome = cli("evaluate", data, "--out", "recorded", "--judge", "openai:rules")
    assert (outcome.status, "has no output" in outcome.text, "Next: fill in" in outcome.text) == (3, True, True)


@pytest.mark.parametrize(
    "command",
    [
        "evaluate rows.jsonl --out run --markdown",
        "evaluate rows.jsonl --out run --junit",
        "report run --markdown",
        "compare run run --markdown",
        "refresh set docs --markdown",
        "calibrate rows.jsonl --metric hit@1 --out",
        "audit rows.jsonl --docs docs --out",
    ],
)
def test_an_output_does_not_replace_another_kind_of_file(cli, jsonl, command):
    jsonl("rows.jsonl", rows(0))
    Path("mine.csv").write_text("a,b")
    done = cli(*command.split(), "mine.csv")
    assert (done.status, "mine.csv is another kind of file" in done.text) == (2, True)
    assert Path("mine.csv").read_text() == "a,b"


def test_the_suggested_evaluation_keeps_the_judge(server, cli):
    docs = sample_folder()
    for command in (["synth", docs, "--out", "set", "--count", 1, "--model", "openai:rules"], ["refresh", "set", docs]):
        assert "Next: ragtrial evaluate set --target baseline --judge openai:rules --out" in cli(*command).text


def test_a_regressed_run_is_not_suggested_as_the_baseline(cli):
    good = ragtrial.score(rows(0), "good", metrics="mrr")
    assert not ragtrial.score(rows(30), "bad", metrics="mrr", against=good).passed
    assert "--against good" in cli("compare", "good", "bad").text
    assert "--against good" in cli("compare", "bad", "good").text


def test_a_named_evaluation_without_its_data_points_to_the_setting(cli):
    Path("ragtrial.toml").write_text('[evaluations.nightly]\ndataset = "my-set"\n')
    assert "Check `dataset` under [evaluations.nightly]" in cli("evaluate", "nightly", "--out", "run").text


def test_help_has_a_short_flag(cli):
    assert cli("evaluate", "-h").text == cli("evaluate", "--help").text
