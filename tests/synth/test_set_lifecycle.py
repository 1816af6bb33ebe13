"""A benchmark's whole life, by the commands that a team types."""

import json
import re
import shutil
from pathlib import Path

import datasets
import openpyxl
from upkeep import DOCS, SET, change_the_figure, copy_sample, filled_sheet, stored, with_a_figure

import ragtrial
from ragtrial.corpora import sample_folder

TICKET = "what does payment by credit card cost per invoice"


def test_synth_review_edit_refresh_publish_load_evaluate(cli, server, hub, name_model):
    def run(*arguments, status=0):
        outcome = cli(*arguments)
        assert outcome.status == status, outcome.text

    shutil.copytree(sample_folder(), DOCS)
    run("synth", DOCS, "--out", SET, "--model", "openai:rules", "--count", 14)
    first, corrected, outdated = stored(), with_a_figure("conditional"), with_a_figure("factual")
    dropped = next(question for question in first.values() if question.expected == "abstain")

    run("review", SET, "--out", "review.xlsx")
    book = openpyxl.load_workbook("review.xlsx")
    rows = {row[0].value: row for row in book.active.iter_rows()}
    rows[dropped.id][1].value, rows[corrected.id][2].value = "drop", "In our own words?"
    book.active.append([None, None, TICKET, "It costs 2 euros per invoice."])
    book.save("review.xlsx")
    run("review", SET, "--apply", "review.xlsx")
    run("publish", SET, "acme/help")

    change_the_figure(corrected)
    edited = change_the_figure(outdated)
    (DOCS / "help/billing.md").rename(DOCS / "help/payments.md")
    (DOCS / "news.md").write_text("The child seat carries up to 22 kilograms.")
    run("refresh", SET, DOCS, "--check", status=1)
    run("refresh", SET, DOCS)
    run("refresh", SET, DOCS, "--check")
    run("publish", SET, "acme/help", "--with-corpus")

    loaded = datasets.load_dataset("acme/help", revision="v3", split="test").to_list()
    corpus = datasets.load_dataset("acme/help", "corpus", revision="v3", split="train")
    texts, by_input = dict(zip(corpus["doc_id"], corpus["text"], strict=True)), {row["input"]: row for row in loaded}
    spans = [span for row in loaded for span in row["evidence"]]
    assert loaded == [question.model_dump() for question in stored().values()]
    assert first.keys() - stored().keys() == {dropped.id, outdated.id}
    assert all(texts[span["doc_id"]][span["start"] : span["end"]] == span["quote"] for span in spans)
    assert {edited, texts["news.md"]} <= {span["quote"] for span in spans}
    assert by_input[TICKET]["relevant_ids"] == ["help/payments.md"]
    assert by_input["In our own words?"]["review"] == "needs_review"
    assert outdated.id in datasets.load_dataset("acme/help", revision="v2", split="test")["id"]

    run("evaluate", "hf:acme/help@v3", "--target", "baseline", "--metrics", "hit@5", "--out", "run")
    scores = {row.input: row.scores["hit@5"] for row in ragtrial.read_run("run").rows}
    assert scores.keys() == by_input.keys()
    assert (scores[TICKET].value, scores["In our own words?"].status) == (1, "not_applicable")
    assert json.loads(Path("run/summary.json").read_text())["setup"]["dataset_version"] == 3


def test_the_manuals_example(sample_set, server, capsys, name_model):
    copy_sample(sample_set)
    question = with_a_figure()
    change_the_figure(question)
    filled_sheet(added=[{"input": TICKET}], path="tickets.csv")
    page = (Path(__file__).parents[2] / "docs/upkeep.md").read_text(encoding="utf-8")
    exec(re.search(r"(?s)```python\n(.*?)```", page)[1], {})
    assert question.id in capsys.readouterr().out
    assert (question.id in stored(), Path("review.xlsx").exists()) == (False, True)
