"""The pages, driven in headless Chromium."""

import os
import re
from pathlib import Path

import pytest
from browser import NO_BROWSER, browser_path, chromium
from labelled_runs import JUDGE, RIGHT, example, fee_run, saved_labels, serving
from model_server import ModelServer
from playwright.sync_api import expect

import ragtrial
from ragtrial.evaluate.report import row_data
from ragtrial.records import Document, Question
from ragtrial.testset.store import QuestionSet, write_set

pytestmark = pytest.mark.slow

MARKUP = "</script><!--<script>window.ran=1</script><img src=https://x.example/i onerror=window.ran=1>\"'{{7*7}}"
ARABIC = "رسوم الإيداع ٥ يورو (تقريباً)."
FEE, HOURS = "The fee is 5 euros.", "The depot opens at nine."
expect.set_options(timeout=30_000)


@pytest.fixture(scope="module")
def browser():
    if not browser_path():
        (pytest.fail if os.environ.get("RAGTRIAL_REQUIRE_BROWSER") else pytest.skip)(NO_BROWSER)
    with chromium() as running:
        yield running


@pytest.fixture
def visit(browser):
    """Whatever a test does on a page, it may raise no error, run nothing of the user's, and call no other place."""
    context, troubles = browser.new_context(), []

    def open_page(address, fragment=""):
        url = address if isinstance(address, str) else address.resolve().as_uri()
        home = url.rpartition("/")[0]

        def check(route):
            if route.request.url.startswith(home):
                route.continue_()
            else:
                troubles.append(route.request.url)
                route.abort()

        page = context.new_page()
        page.route("http*://**/*", check)
        page.on("pageerror", lambda error: troubles.append(error))
        page.on("console", lambda said: troubles.append(said.text) if "Content Security" in said.text else None)
        page.goto(url + fragment)
        return page

    yield open_page
    for page in context.pages:
        assert page.evaluate("[window.ran ?? 0, document.images.length, document.scripts.length]") == [0, 0, 2]
    context.close()
    assert not troubles


def row(name, output, **more):
    evidence = [{"doc_id": "fees.pdf", "start": 0, "end": len(FEE), "quote": FEE, "page": 3}]
    known = {"id": name, "input": "What is the fee?", "reference": FEE, "pattern": "factual", "evidence": evidence}
    return known | {"output": output, "contexts": [HOURS, f"Prices. {FEE} Pay by card."], "tags": ["fees"]} | more


def unruly_row():
    evidence = [{"doc_id": MARKUP, "start": 0, "end": len(MARKUP), "quote": MARKUP, "heading": MARKUP}]
    texts = dict.fromkeys(("id", "input", "reference", "pattern", "own"), MARKUP)
    return texts | {"output": f"{MARKUP} 77", "contexts": [MARKUP], "tags": [MARKUP, "__proto__"], "evidence": evidence}


@pytest.fixture(scope="module")
def runs(tmp_path_factory):
    """A folder with `before`, where every answer is right, and `after`, where some are not."""
    folder = tmp_path_factory.mktemp("runs")
    after = [
        row("good", FEE, latency=3.0),
        row("invented", f"😀 {FEE} The fee includes a free helmet.", tags=["helmets"]),
        row("arabic", ARABIC, input=ARABIC, pattern="multi_hop"),
        unruly_row(),
        *(row(f"more-{n}", FEE) for n in range(56)),
    ]
    before = [each | {"output": each["reference"]} for each in after]
    with ModelServer() as running, pytest.MonkeyPatch.context() as patch:
        patch.setenv("OPENAI_BASE_URL", f"{running.url}/v1")
        metrics = "context_precision,evidence_recall,faithfulness,fully_faithful,correctness,over_refusal,pii"
        options = {"metrics": metrics, "judge": [JUDGE, "openai:other"], "cache": folder / "cache"}
        ragtrial.score(before, folder / "before", **options)
        ragtrial.score(after, folder / "after", gates="fully_faithful>=1", **options)
    ragtrial.compare(folder / "before", folder / "after", out=folder / "compare.html")
    return folder


def test_the_first_screen_has_the_verdict_the_part_to_fix_and_every_stage(runs, visit):
    page = visit(runs / "after/report.html")
    expect(page.locator("#verdict")).to_contain_text("Fail: 1 of 1 gate failed")
    expect(page.locator("#fix-first")).to_contain_text("Fix the generator first")
    for stage in ("retriever", "generator", "robustness", "safety"):
        expect(page.locator(f"#{stage} .metric").first).to_be_in_viewport(ratio=1)
    metric = ragtrial.read_run(runs / "after").metrics["faithfulness"]
    shown = page.locator("#generator .metric").first.inner_text()
    for part in (
        f"{metric.value:.2f}",
        f"{metric.low:.2f}–{metric.high:.2f}",
        "≥ 0.90, met",
        f"{metric.scored} scored",
    ):
        assert part in shown


def test_rows_are_searched_filtered_and_sorted_and_each_view_has_its_link(runs, visit):
    page = visit(runs / "after/report.html")
    rows = page.locator(".row")
    assert (rows.count(), "✕" in rows.first.inner_text(), "✕" in rows.last.inner_text()) == (50, True, False)
    page.click("#more")
    assert rows.count() == 60
    page.keyboard.press("/")
    page.keyboard.type("HELMET free")
    expect(page.locator("#found")).to_have_text("1 of 60 rows")
    page.click("#clear")
    page.select_option("[name=sort]", "slowest")
    page.select_option("[name=tag]", "fees")
    page.reload()
    expect(page.locator("#found")).to_have_text("58 of 60 rows")
    rows.first.locator("summary").first.press("Enter")
    page.click("text=Link to this row")
    expect(page.locator("#found")).to_have_text("1 of 60 rows")
    assert page.url.endswith("#row=good")
    page.locator(".heat td a[href*=multi_hop]").first.click()
    expect(rows).to_contain_text([ARABIC])
    page.select_option("#slice-metric", "fully_faithful")
    expect(page.locator("#slices .line:visible", has_text="helmets")).to_contain_text("0.00")


def test_an_open_row_marks_its_claims_and_a_citation_jumps_to_its_quote(runs, visit):
    page = visit(runs / "after/report.html", "#row=invented")
    expect(page.locator(".answer mark")).to_have_text(["The fee includes a free helmet."])
    expect(page.locator(".claims .badge")).to_have_text(["✓ supported", "✕ unsupported"])
    page.locator(".claims button").first.press("Enter")
    expect(page.locator("ol.passages > li:nth-child(2) mark.current")).to_have_text(FEE)
    expect(page.locator("mark.current")).to_be_focused()
    expect(page.locator("ol.passages header")).to_contain_text(["not relevant", "holds gold evidence✓ relevant"])
    expect(page.locator("ul.passages header")).to_have_text("fees.pdf · page 3")
    expect(page.locator(".votes").first).to_contain_text(re.compile("openai:rules.*openai:other"))


def test_back_and_the_rows_link_reset_the_filter(runs, visit):
    page = visit(runs / "after/report.html")
    for leave in (page.go_back, page.locator("nav >> text=Rows").click):
        page.click("text=See the failing rows")
        expect(page.locator("#found")).to_contain_text("of 60 rows")
        leave()
        expect(page.locator("#found")).to_have_text("60 rows")


def test_gold_evidence_is_marked_whatever_markup_either_side_has(visit):
    source = "Run `fee <name>` as [the guide](https://example.org/a_(b)) says today"
    stripped = "Run fee <name> as the guide says today"
    html = 'Run <code>fee &lt;name&gt;</code> as <a href="/a">the guide</a> says today'
    pairs = [(source, stripped), (stripped, source), (source, html)]
    rows = [
        row(
            str(n),
            FEE,
            contexts=[f"First. {held}. Last."],
            evidence=[{"doc_id": "d", "start": 0, "end": len(quote), "quote": quote}],
        )
        for n, (quote, held) in enumerate(pairs)
    ]
    ragtrial.score(rows, "run", metrics="evidence_recall")
    for n, (_, held) in enumerate(pairs):
        expect(visit(Path("run/report.html"), f"#row={n}").locator("ol.passages mark.evidence")).to_have_text(held)


def test_markup_stays_text_and_arabic_runs_from_the_right(runs, visit):
    for name in ("after/report.html", "compare.html"):
        page = visit(runs / name)
        page.select_option("[name=tag]", MARKUP)
        page.click(".row > summary")
        page.click("text=Link to this row")
        expect(page.locator(".row[open] .question")).to_have_text(MARKUP)
        assert page.locator("ol.passages .text").last.text_content() == MARKUP
        page = visit(runs / name, "#row=arabic")
        answer = page.locator(".answer .text").last
        expect(answer).to_contain_text(ARABIC[:12])
        expect(answer).to_have_css("direction", "rtl")


@pytest.mark.parametrize("name", ["after/report.html", "compare.html"])
def test_a_page_fits_a_phone_and_has_a_dark_side(runs, visit, name):
    page = visit(runs / name, "#outcome=failing")
    page.set_viewport_size({"width": 340, "height": 700})
    page.evaluate("document.querySelectorAll('details').forEach((each) => each.open = true)")
    page.wait_for_selector(".body")
    assert page.evaluate("document.documentElement.scrollWidth") <= 340

    def brightness():
        return int(re.search(r"\d+", page.evaluate("getComputedStyle(document.body).backgroundColor"))[0])

    light = brightness()
    page.emulate_media(color_scheme="dark")
    dark = brightness()
    page.click("#theme")
    assert (light > 200, dark < 50, brightness()) == (True, True, light)


def test_a_large_report_lists_the_worst_rows_and_says_what_it_leaves_out(visit, monkeypatch):
    monkeypatch.setattr(row_data, "MOST_ROWS", 30)
    monkeypatch.setattr(row_data, "_ROOM_FOR_PASSAGES", 20_000)
    rows = [
        {"id": f"q{n}", "input": "Fee?", "relevant_ids": ["a"], "retrieved_ids": ["ab"[n >= 90]]} for n in range(100)
    ]
    ragtrial.score([each | {"contexts": [each["id"] * 500]} for each in rows], "run", metrics="hit@1")
    page = visit(Path("run/report.html"), "#outcome=failing")
    expect(page.locator("#found")).to_have_text("10 of 30 rows")
    expect(page.locator("#left-out")).to_contain_text(
        re.compile("worst 30 of 100 rows.*70 “passes”.*lack some passages")
    )
    expect(page.locator("#scorecard")).to_contain_text("100 scored")
    expect(visit(Path("run/report.html"), "#row=q19").locator(".passage")).to_contain_text("It is in rows.jsonl")
    expect(visit(Path("run/report.html"), "#row=q50").locator("#found")).to_contain_text("no row “q50”")


def test_a_comparison_shows_differences_and_flipped_rows_side_by_side(runs, visit):
    page = visit(runs / "compare.html")
    differences = ragtrial.compare(runs / "before", runs / "after").differences
    faithful = next(each for each in differences if each.metric == "fully_faithful")
    line = page.locator(".differences tr", has_text="fully_faithful")
    expect(line).to_contain_text(f"{faithful.value:+.2f} {faithful.low:+.2f} to ")
    line.get_by_role("link", name="regressed").click()
    expect(page.locator(".row")).to_have_count(len(faithful.regressed))
    page.locator(".row", has_text="helmets").locator("summary").click()
    before, after = (page.locator(".side .answer").nth(side) for side in (0, 1))
    expect(before).to_have_text(FEE)
    expect(after).to_contain_text("helmet")
    left, right = before.bounding_box(), after.bounding_box()
    assert (left["y"] == right["y"], left["x"] + left["width"] < right["x"]) == (True, True)


def test_three_runs_are_ranked_and_each_pair_can_be_chosen(visit):
    for name, misses in {"poor": 30, "best": 0, "close": 1}.items():
        rows = [{"id": n, "input": "Fee?", "relevant_ids": [n], "retrieved_ids": [n + (n < misses)]} for n in range(40)]
        ragtrial.score(rows, name, metrics="hit@1")
    ragtrial.compare("poor", "best", "close", out="page.html")
    page = visit(Path("page.html"))
    expect(page.locator("#rankings .name")).to_have_text(["1. best", "1. close", "3. poor"])
    page.select_option("#differences select", label="close against best")
    page.locator(".flips a:visible").click()
    page.click(".row > summary")
    page.click("text=Link to this row")
    expect(page.locator(".side h3")).to_contain_text(["before best", "after close"])


def test_a_set_shows_its_evidence_its_coverage_and_its_rejections(visit):
    text = f"Prices. {FEE} {MARKUP}"
    evidence = [{"doc_id": MARKUP, "start": 8, "end": 8 + len(FEE), "quote": FEE}]
    question = Question(
        id="q", input=MARKUP, pattern="factual", evidence=evidence, relevant_ids=[MARKUP], tags=[MARKUP]
    )
    documents = [Document(doc_id=MARKUP, text=text), Document(doc_id="unasked.md", text=HOURS)]
    rejected = [{"pattern": "factual", "input": "Why?", "check": "self_contained", "reason": MARKUP}]
    write_set(Path("set"), QuestionSet([question], documents), rejected, card="")
    page = visit(Path("set/questions.html"), "#row=q")
    expect(page.locator("mark.evidence")).to_have_text(FEE)
    expect(page.locator(".tiles")).to_contain_text("in 1 pattern")
    expect(page.locator(".passage .text")).to_have_text(text)
    expect(page.locator("#coverage .line")).to_contain_text(["1 question", "no questions"])
    page.click("#funnel >> text=self contained")
    expect(page.locator(".row .preview")).to_have_text([MARKUP])


def test_labelling_by_keyboard_with_undo_a_note_and_a_return(server, visit):
    fee_run(8)
    with serving(8) as running:
        page = visit(running.url)

        def press(*keys):
            for key in keys:
                page.keyboard.press(key)
            expect(page.locator("#saved")).to_have_text("Saved.")
            return [(label["passed"], label.get("note")) for label in saved_labels()]

        assert press("y", "n") == [(True, None), (False, None)]
        assert press("u") == [(True, None)]
        assert press("t", *"sunny", "Escape", "s") == [(True, None), (None, "sunny")]
        assert press("ArrowLeft", "y", "ArrowLeft", "n") == [(False, None), (True, "sunny")]

    with serving() as running:
        page = visit(running.url)
        expect(page.locator("#done")).to_have_text("2 of 8 labelled")
        for number in range(3, 9):
            expect(page.locator("#place")).to_contain_text(f"Row {number}")
            page.get_by_role("button", name="Yes" if RIGHT in page.inner_text("#exchange") else "No").click()
        shown = page.locator(".corrected b").inner_text()
        rate = ragtrial.read_run("run").metrics["correctness"].pass_rate
        assert (shown, rate.judge.labels) == (f"{rate.corrected.value:.2f}", 8)
        page.click("#stop")
        expect(page.locator("#ending-steps")).to_contain_text("You can close this page")
    expect(visit(Path("run/report.html")).locator(".derived")).to_contain_text(f"corrected with 8 labels {shown}")


def test_a_second_tab_loses_no_label_and_a_double_click_invents_none(server, visit):
    fee_run(8, metrics="correctness,over_refusal")
    with serving(metrics="correctness,over_refusal") as running:
        first, second = visit(running.url), visit(running.url)

        def saved_by(page):
            expect(page.locator("#saved")).to_have_text("Saved.")
            return [(label["metric"], label["passed"], label.get("note")) for label in saved_labels()]

        first.fill("#note", "kept")
        first.get_by_role("button", name="No").first.click()
        saved_by(first)
        second.get_by_role("button", name="Yes").last.click()
        both = [("correctness", False, "kept"), ("over_refusal", True, "kept")]
        assert saved_by(second) == both
        expect(second.locator("#done")).to_have_text("1 of 8 labelled")
        first.get_by_role("button", name="No").last.click()
        saved_by(first)
        first.keyboard.press("u")
        assert saved_by(first) == both

    with serving(metrics="correctness") as running:
        page = visit(running.url)
        page.get_by_role("button", name="Yes").dblclick()
        assert saved_by(page) == [*both, ("correctness", True, None)]


def test_the_labelling_page_keeps_markup_as_text_and_says_when_it_cannot_save(server, visit):
    fee_run(rows=[unruly_row(), example(0) | {"contexts": [FEE]}], metrics="correctness,fully_faithful")
    with serving() as running:
        page = visit(running.url)
        page.set_viewport_size({"width": 340, "height": 700})
        if "Fee" in page.inner_text("#exchange"):
            page.keyboard.press("ArrowRight")
        expect(page.locator("#exchange .text").first).to_have_text(MARKUP)
        assert page.evaluate("document.documentElement.scrollWidth") <= 340
        page.fill("#note", MARKUP)
        expect(page.locator("#saved")).to_have_text("Saved.")
        page.reload()
    assert {(label["id"], label["note"]) for label in saved_labels()} == {(MARKUP, MARKUP)}
    page.keyboard.press("y")
    expect(page.get_by_role("alert")).to_contain_text("not saved")
    page.keyboard.press("y")
    expect(page.locator("[aria-pressed=true]")).to_have_count(1)
