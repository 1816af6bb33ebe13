import json
import re
import shutil
import subprocess
from pathlib import Path

import pytest
from judged_rows import rows as judged_rows

import ragtrial
from ragtrial.evaluate.report.history_page import findings, headline

RELEASED = Path(__file__).parent.parent / "data" / "format-1" / "run"


def rows(misses=(), count=40):
    return [
        {
            "id": f"q{n}",
            "input": f"Question {n}?",
            "pattern": "factual" if n % 4 else "multi_hop",
            "relevant_ids": [f"d{n}"],
            "retrieved_ids": ["x" if n in misses else f"d{n}"],
        }
        for n in range(count)
    ]


def run(misses=(), out=None, count=40, **options):
    return ragtrial.score(rows(misses, count), out, **{"metrics": "hit@1"} | options)


def text_of(page):
    return " ".join(re.sub(r"(?s)<(style|script).*?</\1>|<[^>]+>", " ", Path(page).read_text("utf-8")).split())


@pytest.mark.parametrize(
    ("results", "trend"),
    [
        ("..x", "newly_failing"),
        ("x....x", "newly_failing"),
        ("x..x", "newly_failing"),
        (".xx", "still_failing"),
        ("x.x", "flickering"),
        (".x.", "flickering"),
        (".xx.", "fixed"),
        ("x", "failing_from_the_start"),
        (".x.....", None),
    ],
)
def test_a_question_has_one_trend(results, trend):
    history = ragtrial.history(*(run([0] if result == "x" else [], count=2) for result in results))
    assert [(each.id, each.trend) for each in history.questions] == ([("q0", trend)] if trend else [])


def test_a_folder_is_read_in_the_order_of_its_answers(cli):
    run([], "runs/v9", name="spring"), run([], "runs/smoke", limit=3), run(range(12), "runs/v10", name="summer")
    ragtrial.score("runs/v9", "runs/v9", metrics="hit@1", overwrite=True)
    result = cli("history", "runs")
    assert (result.status, "summer: 12 questions newly fail; worse on 1 metric" in result.text) == (0, True)
    for line in ("9 of 30 factual questions newly fail: hit@1 (9)", "Left out smoke, which is a smoke test"):
        assert line in result.text
        assert line in text_of("history.html")
    assert "summer 0.70 [0.55, 0.82], worse" in text_of("history.html")
    assert 'href="runs/v10/report.html"' in Path("history.html").read_text("utf-8")
    as_given = json.loads(cli("history", "runs/v10", "runs/v9", "--keep-order", "--json").text)
    assert [each["name"] for each in as_given["runs"]] == ["summer", "spring"]


def test_a_changed_set_is_marked_and_its_new_questions_do_not_newly_fail():
    edited = rows([1, 41], 42)[1:]
    edited[0]["input"] = "Another question?"
    history = ragtrial.history(run(), ragtrial.score(edited, metrics="hit@1"), out="page.html")
    assert {each.trend for each in history.questions} == {"failing_from_the_start"}
    assert "set changed 2 questions added, 1 question removed, 1 question edited" in text_of("page.html")


def test_a_stricter_threshold_or_a_new_metric_is_not_blamed_on_the_system():
    def half(name, threshold):
        return ragtrial.metric(name, needs=[], threshold=threshold)(lambda row: 0.5)

    before = run(metrics=[half("a", 0.4)], count=2)
    history = ragtrial.history(before, run(metrics=[half("a", 0.6), half("b", 0.6)], count=2))
    assert history.runs[1].scoring_changes == {"a": "its threshold changed"}
    assert ({each.trend for each in history.questions}, headline(history).tone) == ({"scored_differently"}, "warn")


def test_a_new_fault_in_a_question_that_already_failed_is_named():
    def scored(leaks):
        leak = ragtrial.metric("leak", stage="safety", needs=[], yes_no=True, lower_is_better=True)(lambda row: leaks)
        variant = rows([0], 1)[0] | {"id": "v", "variant": "outsider", "variant_of": "q0"}
        return ragtrial.score([*rows([0], 1), variant], metrics=["hit@1", leak])

    history = ragtrial.history(scored(False), scored(True), out="page.html")
    assert [each.metrics for each in history.newly_failing] == [["leak"], ["leak"]]
    assert "1 of 1 outsider variant newly fails: leak (1)" in text_of("page.html")


def test_a_fault_that_comes_back_is_named():
    history = ragtrial.history(*(run(misses, count=2) for misses in ([0], [], [0])))
    assert list(findings(history)) == ["1 flickering question failed again: hit@1 (1)"]


def test_a_row_without_an_answer_is_neither_fixed_nor_failing():
    down = [row | {"retrieved_ids": None, "error": "timed out"} if row["id"] == "q0" else row for row in rows(count=2)]
    history = ragtrial.history(run([0], count=2), ragtrial.score(down, metrics="hit@1"))
    assert (history.questions, "is incomplete" in history.notes[0]) == ([], True)


def test_the_headline_is_green_only_after_a_whole_run_on_the_same_metrics():
    before = run(metrics="hit@1,mrr")
    later = [run(metrics="hit@1,mrr"), run(metrics="hit@1,mrr", limit=4), run()]
    assert [headline(ragtrial.history(before, each)).tone for each in later] == ["good", "warn", "warn"]


def test_runs_of_the_first_release_have_a_history():
    shutil.copytree(RELEASED, "runs/old")
    ragtrial.score("runs/old", "runs/new", metrics="hit@5", name="again")
    history, stored = ragtrial.history("runs/old", "runs/new", out="page.html"), ragtrial.read_run(RELEASED)
    assert [each.name for each in history.runs] == ["runs/old", "again"]
    assert [each.value for each in history.metrics["hit@5"]] == [stored.metrics["hit@5"].value] * 2
    assert (history.newly_failing, history.fixed) == ([], [])


def test_users_text_stays_text():
    markup = '<img src=x onerror="alert(1)">'
    marked = [rows([0], 1)[0] | {"input": markup, "output": markup, "pattern": markup}]
    ragtrial.history(*(ragtrial.score(marked, metrics="hit@1", name=markup) for _ in range(2)), out="page.html")
    page = Path("page.html").read_text("utf-8")
    assert ("<img" in page, "&lt;img" in page) == (False, True)


def test_the_page_replaces_only_another_history(cli):
    run([], "runs/a"), Path("empty").mkdir()
    assert [cli("history", "runs").status, cli("history", "runs").status] == [0, 0]
    assert "another kind of file" in cli("history", "runs", "--out", "runs/a/report.html").text
    assert "Found no finished run" in cli("history", "empty").text


@pytest.mark.skipif(not shutil.which("git"), reason="needs git")
def test_a_run_records_its_commit_and_keeps_it_when_scored_again():
    def git(*arguments):
        identity = ["-c", "user.name=test", "-c", "user.email=test@example.com", "-c", "commit.gpgsign=false"]
        return subprocess.check_output(["git", *identity, *arguments], text=True).strip()

    git("init", "-q")
    assert run().summary.setup.commit is None
    Path("bot.py").write_text("one")
    git("add", "bot.py"), git("commit", "-qm", "First")
    first = run(out="run", name="v1").summary.setup
    assert first.commit.short == git("rev-parse", "HEAD")[:8]
    assert f"v1 at commit {first.commit.short}" in text_of("run/report.html")
    Path("bot.py").write_text("two")
    assert run().summary.setup.commit.modified
    again = ragtrial.score("run", metrics="hit@1").summary.setup
    assert (again.name, again.commit, again.answered) == ("v1", first.commit, first.answered)


@pytest.mark.parametrize(
    ("setting", "blocked"), [("static_context", ["faithfulness"]), ("refusals", ["faithfulness", "correctness"])]
)
def test_other_allowed_wording_cannot_hide_a_drop(server, setting, blocked):
    options = {"metrics": "faithfulness,correctness,context_recall", "judge": "openai:rules"}
    ragtrial.score(judged_rows(3), "before", **options)
    after = ragtrial.score(judged_rows(3), against="before", **options, **{setting: "is paid within 60 days"})
    failed = [gate for gate in after.summary.gates if not gate.passed]
    assert [gate.metric for gate in failed] == blocked
    assert f"different {setting}" in failed[0].detail


def test_a_smoke_test_is_spread_over_the_patterns_and_says_what_it_is(cli, jsonl):
    smoke = run(out="smoke", limit=4)
    assert sorted(row.pattern for row in smoke.rows) == ["factual", "factual", "multi_hop", "multi_hop"]
    assert [row.id for row in run(limit=4).rows] == [row.id for row in smoke.rows]
    assert "Smoke test, only 4 of 40 rows" in text_of("smoke/report.html")
    assert "Smoke test, only 4 of 40" in cli("evaluate", "smoke", "--metrics", "hit@1", "--out", "again").text
    assert run(limit=40).summary.setup.limited_from is None
    with pytest.raises(ragtrial.InputError, match="is a smoke test"):
        run(against="smoke")
    assert cli("evaluate", jsonl("rows.jsonl", rows()), "--limit", 0, "--out", "none").status == 2


def test_a_smoke_test_takes_a_variant_with_its_original():
    variants = [row | {"id": f"v{row['id']}", "variant": "typos", "variant_of": row["id"]} for row in rows()]
    taken = ragtrial.score(rows() + variants, metrics="hit@1", limit=7).rows
    assert set() < {row.variant_of for row in taken if row.is_variant} <= {row.id for row in taken}
