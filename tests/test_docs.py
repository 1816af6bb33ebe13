"""The manual's examples run, its configuration loads, and its links and flags exist."""

import re
import shlex
import shutil
import sys
import textwrap
from pathlib import Path

import pytest

import ragtrial
from ragtrial.config import load_config
from ragtrial.corpora import sample_folder

ROOT = Path(__file__).parent.parent
PAGES = {path.name: path for path in [ROOT / "README.md", *(ROOT / "docs").glob("*.md")]}


def blocks(page, language):
    found = re.findall(rf"(?ms)^ *```{language}\n(.*?)^ *```", PAGES[page].read_text(encoding="utf-8"))
    return [textwrap.dedent(block) for block in found]


def run_example(page):
    names = {}
    exec(blocks(page, "python")[0], names)
    return names


@pytest.mark.parametrize("block", [block for page in PAGES for block in blocks(page, "toml")])
def test_configuration_examples_load(block):
    Path("ragtrial.toml").write_text(block)
    assert load_config().model_fields_set


def test_python_examples_work(server):
    run_example("compare.md")["test_the_bot_finds_its_documents"]()
    for block in blocks("python.md", "python"):
        exec(block, {})
    own = run_example("metrics.md")
    metrics = [own["cites_a_source"], own["contradicts"]]
    run = ragtrial.score([{"input": "Warranty?"}], target=run_example("connect.md")["answer"], metrics=metrics[:1])
    assert run.rows[0].output == "The warranty lasts 12 months."
    answers = ["12 months [1].", "12 months [1].", "12 months [1].", "36 months."]
    asked = {"input": "How long is the warranty?", "contexts": ["The warranty lasts 12 months [1]."]}
    rows = [asked | {"id": f"q{n}", "output": f"The warranty lasts {answer}"} for n, answer in enumerate(answers)]
    run = ragtrial.score(rows, metrics=metrics, judge="openai:rules")
    assert [metric.value for metric in run.metrics.values()] == [0.75, 0.25]


def test_commands_in_examples_have_their_flags(cli):
    text = "\n".join(path.read_text(encoding="utf-8") for path in PAGES.values()).replace("\\\n", " ")
    for command, rest in re.findall(r"(?m)(?:^|`)ragtrial ([a-z]+) ([^`\n#]*)", text):
        if flags := set(re.findall(r"--[a-z-]+", rest)):
            assert flags <= set(re.findall(r"--[a-z-]+", cli(command, "--help").text)), f"{command} {rest}"


@pytest.mark.parametrize("page", PAGES)
def test_links_lead_somewhere(page):
    for file, anchor in re.findall(r"\]\(([\w./-]+\.md)?(?:#([\w-]+))?\)", PAGES[page].read_text(encoding="utf-8")):
        headings = re.findall(r"(?m)^#+ (.*)", (PAGES[page].parent / (file or page)).read_text(encoding="utf-8"))
        anchors = [re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings]
        assert not anchor or anchors.count(anchor) == 1, f"{file}#{anchor}"


def test_the_architecture_page_maps_the_whole_tree():
    text = PAGES["architecture.md"].read_text(encoding="utf-8")
    named = set(re.findall(r"`((?:ragtrial|synth|evaluate|prompts|corpora|tests)/[\w./-]*)`", text))
    assert {path for path in named if not (ROOT / path).exists()} == set()
    packages = [file.parent for top in ("ragtrial", "synth", "evaluate") for file in ROOT.glob(f"{top}/*/__init__.py")]
    assert {f"{package.relative_to(ROOT).as_posix()}/" for package in packages} - named == set()


def test_the_recipes_for_a_metric_and_a_reader_work():
    names = {"__package__": "ragtrial.evaluate.metrics"}
    for block in blocks("architecture.md", "python"):
        exec(block, names)
    rows = [{"input": f"Question {count}?", "output": "word " * count} for count in (100, 101)]
    assert [row.scores["brevity"].value for row in ragtrial.score(rows, metrics=[names["brevity"]]).rows] == [1, 0]
    assert names["read_subtitles"](b"1\n00:00:01,000 --> 00:00:02,000\nHello.\n").text == "Hello."


def test_the_tutorial_shows_what_its_commands_print(cli, monkeypatch):
    """From step 3 on. The set is the one that the local models wrote in step 1."""
    shutil.copytree(ROOT / "tests/data/tutorial-set", "eval/set")
    shutil.copytree(sample_folder(), "docs")
    Path("bot.py").write_text(blocks("tutorial.md", "python")[0])
    monkeypatch.syspath_prepend(Path.cwd())
    statuses = []
    for step in "".join(blocks("tutorial.md", "console")).replace("\\\n", "").split("$ ragtrial ")[1:]:
        command, _, shown = step.partition("\n")
        if command.startswith("refresh"):
            page = Path("docs/operations/support-teams.md")
            page.write_text(page.read_text().replace("within 21 days", "within 30 days"))
        result = cli(*shlex.split(command))
        sys.modules.pop("bot", None)  # a new process would read the index again
        statuses.append(result.status)
        for part in shown.split("...\n"):
            assert " ".join(part.split()) in result.text
    assert statuses == [0, 0, 0, 1, 1]
