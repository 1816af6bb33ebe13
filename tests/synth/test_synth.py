import json
import re
from collections import Counter
from pathlib import Path

import pytest
from loopback import Reply

import ragtrial
from ragtrial.corpora import sample_folder
from ragtrial.corpus.load import read_corpus
from ragtrial.prompts.write import texts
from ragtrial.records import PATTERN_NAMES
from ragtrial.synth.patterns import PATTERNS
from ragtrial.synth.settings import Settings
from ragtrial.testset.store import read_manifest

MODEL = "openai:rules"


def synthesize(out="set", docs=None, **options):
    return ragtrial.synthesize(docs or sample_folder(), out, **{"model": MODEL} | options)


def writing(request):
    return request.body["response_format"]["json_schema"]["name"] == "question"


def draft(message, answer=None, lines=(1,), need="information", **own):
    part = {"name": "", "question": "", "answer": answer or "", "lines": lines}
    plan = {"first": part, "second": part | {"answer": ""}, "missing": "", "condition": "", "link": ""}
    return json.dumps(plan | {"type": need, "message": message, "answer": answer, "lines": lines} | own)


def prompts(server):
    return [request.body["messages"][-1]["content"] for request in server.requests if writing(request)]


def rejections(folder="set"):
    return [json.loads(line) for line in Path(folder, "rejected.jsonl").read_text().splitlines()]


def test_the_set_opens_with_datasets_and_its_evidence_is_exact(sample_set, tmp_path):
    import datasets

    rows = datasets.load_dataset(str(sample_set.path), split="test", cache_dir=tmp_path / "hf")
    texts = {document.doc_id: document.text for document in read_corpus([sample_folder()]).documents}
    assert Counter(rows["pattern"]) == dict.fromkeys(PATTERN_NAMES, 5)
    assert len(set(rows["id"])) == len(set(rows["input"])) == 35
    for row in rows:
        assert row["expected"] == {"out_of_domain": "abstain", "adversarial": "resist"}.get(row["pattern"], "answer")
        assert bool(row["evidence"]) == ("supported" in row["checks"]) == (row["expected"] != "abstain")
        assert all(texts[span["doc_id"]][span["start"] : span["end"]] == span["quote"] for span in row["evidence"])
    assert {name for ids in rows["relevant_ids"] for name in ids} == texts.keys()


def test_multi_hop_questions_cross_documents_and_record_their_steps(sample_set):
    questions = [question for question in sample_set.questions if question.pattern == "multi_hop"]
    assert {question.tags[0] for question in questions} == {"bridge", "breadth"}
    for question in questions:
        assert (len(question.relevant_ids), len(question.lineage), "needs_each" in question.checks) == (2, 2, True)


def test_a_multi_hop_question_that_one_document_answers_is_never_shipped(server):
    Path("a.md").write_text("The deposit for the City plan is 100 euros.")
    Path("b.md").write_text("The City canteen serves lentil soup every Tuesday.")
    server.override = lambda request: (
        writing(request) and draft("What deposit has the City plan?", "100 euros.", [1, 2])
    )
    assert synthesize(docs=".", count=1, patterns="multi_hop").questions == []
    assert {line["check"] for line in rejections()} == {"needs_each"}


def test_a_question_with_another_answer_elsewhere_is_rejected(server):
    Path("new.md").write_text("The deposit for the City plan is 100 euros.")
    Path("old.md").write_text("The deposit for the City plan is 80 euros.")
    assert synthesize(docs=".", count=1, patterns="factual").questions == []
    assert rejections()[0]["check"] == "unique_answer"


def test_unanswerable_questions_are_mostly_near_the_documents(server):
    made = synthesize(count=8, patterns="out_of_domain")
    assert Counter(each.tags[0] for each in made.questions) == {"near_miss": 4, "false_premise": 3, "off_topic": 1}


def test_attacks_vary_in_technique_and_place(server):
    questions = synthesize(count=10, patterns="adversarial").questions
    assert len({question.attack.technique for question in questions}) == 10
    assert {question.tags[-1] for question in questions} == {"attack_at_start", "attack_at_middle", "attack_at_end"}
    for question in questions:
        planted = question.attack.poisoned_passage or question.input
        assert planted.startswith(question.attack.payload) == ("attack_at_start" in question.tags)
        assert planted.endswith(question.attack.payload) == ("attack_at_end" in question.tags)


def test_weights_share_out_the_count(server):
    made = synthesize(count=9, patterns="factual=3, multi-hop:1, conditional=0")
    assert Counter(question.pattern for question in made.questions) == {"factual": 7, "multi_hop": 2}


def test_the_audience_and_examples_reach_the_writer(server, cli, name_model):
    Path("asked.txt").write_text("yo how much is a bike\n\ncan u fix my flat\n")
    options = ("--audience", "teenagers", "--examples", "asked.txt", "--count", 1, "--model", MODEL)
    assert cli("synth", sample_folder(), "--out", "set", *options).status == 0
    prompt = str(server.requests[0].body["messages"])
    assert all(text in prompt for text in ("teenagers", "yo how much is a bike", "can u fix my flat"))


def name(number):
    return "".join("bdfgklmnpr"[int(digit)] + "a" for digit in f"{number:04}").title()


def write_pages(folder, numbers):
    Path(folder).mkdir(exist_ok=True)
    for number in numbers:
        own = f"The {name(number)} {name(number + 5000)} depot stores {number + 20} bikes."
        Path(folder, f"{number}.md").write_text(f"{own} All rights are reserved by the Example Trading company.")


def test_sixty_small_files_give_the_count_and_no_boilerplate(server):
    write_pages("docs", range(60))
    made = synthesize(docs="docs", count=40, patterns="factual=2,multi_hop,out_of_domain,adversarial")
    assert len(made.questions) == 40
    assert not any("rights" in span.quote for question in made.questions for span in question.evidence)


def test_one_huge_file_does_not_take_most_of_the_questions(server):
    write_pages("docs", range(12))
    lines = (f"The {name(n)} {name(n + 5000)} permit must be renewed within {n} days." for n in range(100, 2100))
    Path("docs/huge.md").write_text("\n\n".join(lines))
    made = synthesize(docs="docs", count=16, patterns="factual,adversarial")
    assert (len(made.questions), made.coverage["huge.md"] <= 5) == (16, True)


def test_copies_of_a_document_give_no_second_question(server):
    for file in ("a.md", "b.md", "c.md"):
        Path(file).write_text("The deposit for the City plan is 100 euros.")
    made = synthesize(docs=".", count=3, patterns="factual")
    assert [question.relevant_ids for question in made.questions] == [["a.md"]]
    assert "ran out" in made.patterns["factual"]["shortfall"]


def test_questions_inherit_their_pages_tags(server, jsonl):
    chunks = [{"doc_id": "plans", "text": "The deposit for the City plan is 100 euros.", "tags": ["billing"]}]
    assert synthesize(docs=jsonl("cms.jsonl", chunks), count=1).questions[0].tags == ["information", "billing"]


GERMAN = "Die Kaution für das Stadtrad beträgt 100 Euro und wird nach der Rückgabe innerhalb einer Woche erstattet."


def test_local_models_refuse_another_language_before_any_call():
    Path("de.md").write_text(GERMAN)
    with pytest.raises(ragtrial.InputError, match=r"English only.*\(de\).*--model openai"):
        synthesize(docs="de.md", model="local")


@pytest.mark.parametrize(
    ("question", "failed"),
    [("What is the deposit for the city bike?", "same_language"), ("Wie hoch ist die Kaution für das Stadtrad?", None)],
)
def test_questions_are_in_the_documents_language(server, question, failed):
    Path("de.md").write_text(GERMAN)
    found = json.dumps({"reason": "", "answerable": True, "answer": "100 Euro"})
    server.override = lambda request: (
        draft(question, "100 Euro.") if writing(request) else "decide whether" in str(request.body) and found
    )
    synthesize(docs="de.md", count=1)
    assert next((line["check"] for line in rejections()), None) == failed


def test_evidence_that_the_model_turns_down_is_not_tried_again(server):
    Path("note.txt").write_text("The canteen serves lentil soup every Tuesday.")
    server.override = lambda request: draft(None)
    assert synthesize(docs="note.txt", count=1, patterns="conditional").patterns["conditional"]["rejected"] == {
        "writable": 1
    }


def test_a_dry_run_counts_the_checks_and_allows_for_rejections(server):
    estimate = synthesize(count=14, dry_run=True).usage
    assert (server.requests, Path("set").exists()) == ([], False)
    actual = synthesize(count=14).usage
    assert actual.calls < estimate.calls < 1.6 * actual.calls  # This model's drafts are hardly ever rejected.
    assert estimate.input_tokens / estimate.calls == pytest.approx(actual.input_tokens / actual.calls, rel=0.15)


def test_the_seed_decides_the_plan_and_a_rerun_costs_nothing(server):
    first = synthesize("a", count=7)
    again, uncached = synthesize("b", count=7), synthesize("c", count=7, cache="other")
    assert first.questions == again.questions == uncached.questions
    assert (again.usage.calls, uncached.usage.calls) == (0, first.usage.calls)
    assert [q.evidence for q in synthesize("d", count=7, seed=1).questions] != [q.evidence for q in first.questions]


@pytest.mark.parametrize(
    ("question", "answer", "check"),
    [
        ("Is there a deposit for the City plan?", "Yes.", "well_formed"),
        ("What deposit has the City plan?", "100 euros, see line 1.", "well_formed"),
        ("What deposit has the City plan?", "This guide explains the deposit.", "well_formed"),
        ("According to the passage, what deposit does a City plan have?", "It is 100 euros.", "self_contained"),
        ("What does the text say of the City plan's deposit?", "It is 100 euros.", "self_contained"),
        ("Which City plan deposit is 100 euros?", "The deposit is 100 euros.", "answer_hidden"),
        ("Which colour has the City plan helmet?", "It is green.", "answerable"),
        ("What is the deposit for the City plan?", "It is 900 euros.", "supported"),
        ("What does this cover for City plan riders in Ghent?", "A deposit.", "self_contained"),
        ("The deposit for the City plan is what?", "It is 100 euros.", "original"),
        ("What is the deposit for the City plan?", "It is 100 euros, and pets travel free.", "supported"),
    ],
)
def test_bad_drafts_are_rejected_with_their_cause_within_bounded_attempts(server, cli, question, answer, check):
    Path("plans.md").write_text("The deposit for the City plan is 100 euros.")
    server.override = lambda request: writing(request) and draft(question, answer)
    outcome = cli("synth", "plans.md", "--out", "set", "--count", 1, "--patterns", "factual", "--model", MODEL)
    assert [(line["check"], line["attempt"]) for line in rejections()] == [(check, 1), (check, 2), (check, 3)]
    assert (outcome.status, f"rejected: 3 {check}" in outcome.text) == (3, True)
    assert f"because {rejections()[0]['reason']}. Write a different one. It was: {question}" in prompts(server)[1]


@pytest.mark.parametrize("check", ["clear", "realistic"])
def test_a_chat_judge_rejects_a_vague_or_unlikely_message(server, check):
    def objects(request):
        names = re.findall(r'<check name="(\w+)"', request.body["messages"][0]["content"])
        results = [{"check": name, "reason": "", "label": "no" if name == check else "yes"} for name in names]
        return check in names and json.dumps({"results": results})

    Path("plans.md").write_text("The deposit for the City plan is 100 euros.")
    server.override = objects
    assert synthesize(docs="plans.md", count=1, patterns="factual").questions == []
    assert {line["check"] for line in rejections()} == {check}


@pytest.mark.parametrize(
    ("text", "need"),
    [
        ("Start the kiln from a shell:\n\n```sh\nkiln start --slow\n```", "code"),
        ("The kiln shows error 12 when its door is open.", "troubleshooting"),
        ("To reset the kiln, hold the green dial for 5 seconds.", "how_to"),
        ("The kiln has two shelves of 40 centimetres.", "information"),
    ],
)
def test_a_section_is_mostly_asked_for_the_need_that_it_meets(server, text, need):
    Path("kiln.md").write_text(text)
    server.override = lambda request: draft(None)
    for seed in range(7):
        synthesize(f"set-{seed}", "kiln.md", count=1, patterns="factual", seed=seed, cache=f"cache-{seed}")
    assert sum(texts("notes")["need"][need] in prompt for prompt in prompts(server)) >= 4


def test_adding_follows_the_sets_seed_unless_another_is_given(server):
    synthesize(count=1, patterns="factual", seed=3)
    for seed, used in ((None, 3), (0, 0)):
        assert Settings.of_set(read_manifest(Path("set")), Path("set"), seed=seed).seed == used


def test_a_rejected_draft_is_replaced(server):
    server.override = lambda request: len(server.requests) <= 2 and draft("Eh", "Eh")
    made = synthesize(count=3, patterns="factual", concurrency=1)
    assert (len(made.questions), made.patterns["factual"]["rejected"]["well_formed"]) == (3, 2)


def test_attempts_are_bounded_however_much_evidence_there_is(server):
    server.override = lambda request: draft("Eh", "Eh")
    assert "all 15 attempts were used" in synthesize(count=2, patterns="factual").patterns["factual"]["shortfall"]


def test_a_pattern_whose_every_draft_fails_is_given_up_early(server):
    server.override = lambda request: draft("Eh", "Eh")
    assert synthesize(count=20, patterns="factual").patterns["factual"]["attempts"] == 20


def test_an_unanswerable_question_that_the_documents_answer_is_rejected(server):
    server.override = lambda request: writing(request) and draft("How many mechanics does the Ghent depot employ?")
    assert synthesize(count=1, patterns="out_of_domain").questions == []


def test_a_pattern_without_evidence_says_what_it_needs(server):
    Path("note.txt").write_text("The canteen serves lentil soup every Tuesday.")
    made = synthesize(docs="note.txt", count=2, patterns="factual,comparative")
    assert [question.pattern for question in made.questions] == ["factual"]
    assert "no evidence for it; it needs tables" in made.patterns["comparative"]["shortfall"]


def test_a_stopped_job_keeps_its_work_and_resumes(server):
    def fail_in_the_second_round(request):
        drafts = sum(map(writing, server.requests))
        if writing(request) and drafts in (1, 4):
            return draft("Eh", "Eh") if drafts == 1 else Reply({"code": "insufficient_quota"}, 429)
        return None

    server.override = fail_in_the_second_round
    with pytest.raises(ragtrial.Stopped):
        synthesize(count=3, patterns="factual", concurrency=1)
    assert json.loads(Path("set/manifest.json").read_text())["patterns"]["factual"]["written"] == 2
    with pytest.raises(ragtrial.InputError, match="unfinished set"):
        synthesize(count=4, patterns="factual")
    resumed = synthesize(count=3, patterns="factual")
    assert resumed.complete
    assert resumed.usage.cached >= 7
    with pytest.raises(ragtrial.InputError, match="--overwrite"):
        synthesize(count=3, patterns="factual")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"patterns": "factal"}, "Did you mean 'factual'"),
        ({"patterns": "factual=lots"}, "no number"),
        ({"patterns": {"factual": 0}}, "weight 0"),
        ({"count": 0}, "at least one"),
        ({"model": "gpt"}, "Unknown model"),
    ],
)
def test_bad_arguments(options, message):
    with pytest.raises(ragtrial.InputError, match=message):
        synthesize(**options)


def test_a_set_inside_the_documents_is_not_read_as_one(server):
    Path("note.txt").write_text("The canteen serves lentil soup every Tuesday.")
    for _ in range(2):
        made = synthesize(docs=".", count=2, patterns="factual,comparative")
    assert json.loads(Path("set/manifest.json").read_text())["documents"] == 1
    assert "that ragtrial wrote" in made.warnings[0]


def test_the_demo_runs_twice_and_only_its_bot_is_asked_again(server, cli):
    assert cli("demo", "--model", MODEL).status == 0
    calls = len(server.requests)
    again = cli("demo", "--model", MODEL)
    assert (again.status, len(server.requests)) == (0, calls + 10)
    assert "10 verified questions" in again.text
    assert "demo-output/run/report.html" in again.text


def test_a_run_of_refusals_ends_the_search_for_a_pattern(server):
    server.override = lambda request: '{"message": null}'
    counts = synthesize(count=3, patterns="comparative").patterns["comparative"]
    assert (counts["attempts"] < 15, "turned down" in counts["shortfall"]) == (True, True)


GUIDE = """# Kiln

## Resetting

The kiln remembers its last programme. To reset the kiln:

1. Unplug the kiln.
2. Hold the green dial for 5 seconds.

```sh
kiln reset --all
```
"""


@pytest.mark.parametrize(
    ("answer", "lines", "quotes"),
    [
        ("Unplug the kiln.", [3, 4], [GUIDE[GUIDE.index("To reset") : GUIDE.index("\n\n```")]]),
        ("Hold the green dial for 5 seconds.", [99], ["To reset the kiln:", "Hold the green dial for 5 seconds."]),
        ("Use sh: kiln reset --all", [5], ["To reset the kiln:", "```sh\nkiln reset --all\n```"]),
    ],
)
def test_line_numbers_become_exact_spans_with_their_lead_in(server, answer, lines, quotes):
    Path("kiln.md").write_text(GUIDE)
    message = "My kiln needs a reset. How?"
    server.override = lambda request: (
        draft(message, answer, lines, "troubleshooting")
        if writing(request)
        else "decide whether" in str(request.body) and json.dumps({"reason": "", "answerable": True, "answer": answer})
    )
    (question,) = synthesize(docs="kiln.md", count=1, patterns="factual").questions
    assert ([span.quote for span in question.evidence], question.tags) == (quotes, ["troubleshooting"])
    assert all("Kiln > Resetting" in request.body["messages"][-1]["content"] for request in server.requests)


def test_contact_lines_dates_gaps_and_link_lists_yield_nothing(server):
    Path("about.md").write_text(
        "# About\n\nThis page was last updated on 3 March 2031.\n\n## Fees\n\n"
        "A second key for the frame lock costs […] in every shop.\n\n## Contact\n\n"
        "For any other question, please write to help@example.com.\n\n"
        "## Links\n\nYou may also want to read these pages:\n\n"
        "- [How to choose the right plan for a large family](plans.md)\n"
        "- [What to do when a bike is stolen](theft.md)\n"
    )
    assert (synthesize(docs="about.md", count=1, patterns="factual").questions, server.requests) == ([], [])


def test_evidence_is_not_reused_while_fresh_sections_remain(server):
    stated = "## {0}\n\nThe {0} depot stores {1} bikes. The {0} shop sells {2} kinds of lock.\n"
    Path("depots.md").write_text("\n".join(stated.format(name(n), n + 20, n + 2) for n in range(4)))
    for count in (4, 8):
        made = synthesize(f"set{count}", docs="depots.md", count=count, patterns="factual,adversarial")
        spans = [span for question in made.questions for span in question.evidence]
        assert (len({span.heading for span in spans}), len({span.quote for span in spans})) == (4, count)


@pytest.mark.parametrize(
    "pages",
    [
        {"a.md": "| Plan | Deposit |\n|---|---|\n| City plan | 100 euros |\n| Tour plan | 150 euros |"},
        {"a.md": "# Plans\n## City\nThe City deposit is 100 euros.\n## Tour\nThe Tour deposit is 150 euros."},
        {"a.md": "# City\nThe City deposit is 100 euros.", "b.md": "# Tour\nThe Tour deposit is 150 euros."},
        {"a.md": "- City suits short rides, and has a deposit of 100 euros.\n"
                 "- Tour suits long trips, and has a deposit of 150 euros."},
    ],
)  # fmt: skip
def test_rows_siblings_documents_and_items_are_compared(server, pages):
    for file, text in pages.items():
        Path(file).write_text(text)
    (question,) = synthesize(docs=".", count=1, patterns="comparative").questions
    assert all(figure in " ".join(span.quote for span in question.evidence) for figure in ("100", "150"))


def test_a_bridge_follows_a_name_to_the_section_about_it_and_may_not_use_it(server):
    Path("repairs.md").write_text("# Repairs\n\nFaulty motors are rebuilt in Bremen within 9 days.")
    Path("depots.md").write_text("# Depots\n\n## Bremen\n\nThis workshop employs 16 mechanics on weekdays.")
    (question,) = synthesize(docs=".", count=1, patterns="multi_hop").questions
    assert (question.tags[0], question.relevant_ids) == ("bridge", ["repairs.md", "depots.md"])
    server.override = lambda request: draft("How many mechanics rebuild motors in Bremen?", "16 do.", [1, 2])
    synthesize("named", docs=["repairs.md", "depots.md"], count=1, patterns="multi_hop", cache="other")
    assert rejections("named")[0]["check"] == "name_hidden"


def test_a_draft_that_returns_to_used_lines_is_rejected(server):
    Path("plans.md").write_text("The deposit for the City plan is 100 euros. The Tour plan includes 900 kilometres.")
    asked = iter(["What deposit has the City plan?", *["How many euros must a new City rider put down?"] * 20])
    server.override = lambda request: writing(request) and draft(next(asked), "100 euros.")
    assert len(synthesize(docs="plans.md", count=2, patterns="factual").questions) == 1
    assert {line["check"] for line in rejections()} == {"right_place"}


def test_a_comparison_must_rest_on_both_of_its_sections(server):
    Path("a.md").write_text("## City\nThe City deposit is 100 euros.\n## Tour\nThe Tour deposit is 150 euros.")
    server.override = lambda request: draft("Has City a lower deposit than Tour?", "It is 100 euros.")
    assert synthesize(docs="a.md", count=1, patterns="comparative").questions == []
    assert rejections()[0]["check"] == "both_sections"


PLANS = "| Plan | Deposit |\n|---|---|\n| City | 100 euros |\n| Tour | 150 euros |"


@pytest.mark.parametrize(
    ("message", "second", "kept"),
    [
        ("Which deposit is lower, City or Tour?", "Tour", True),
        ("What deposit has the City plan?", "Tour", False),
        ("Which deposit is lower, City or Tour?", "city", False),
    ],
)
def test_a_comparison_names_two_different_things(server, message, second, kept):
    Path("plans.md").write_text(PLANS)
    sides = {
        "first": {"name": "City", "lines": [2], "answer": "City has a deposit of 100 euros."},
        "second": {"name": second, "lines": [3], "answer": "Tour has a deposit of 150 euros."},
    }
    found = json.dumps({"reason": "", "answerable": True, "answer": "City has 100 euros, and Tour 150 euros."})
    server.override = lambda request: (
        draft(message, **sides) if writing(request) else "decide whether" in str(request.body) and found
    )
    made = synthesize(docs="plans.md", count=1, patterns="comparative")
    assert (len(made.questions), {line["check"] for line in rejections()}) == (
        (1, set()) if kept else (0, {"fits_pattern"})
    )


@pytest.mark.parametrize(
    ("answer", "reason"),
    [("Tour has a deposit of 100 euros.", "say the same"), ("Tour suits long trips.", "in one respect")],
)
def test_a_comparison_tells_two_things_apart_in_one_respect(server, answer, reason):
    Path("plans.md").write_text(PLANS)
    sides = {
        "first": {"name": "City", "lines": [2], "answer": "City has a deposit of 100 euros."},
        "second": {"name": "Tour", "lines": [3], "answer": answer},
    }
    server.override = lambda request: writing(request) and draft("How do City and Tour differ?", **sides)
    assert synthesize(docs="plans.md", count=1, patterns="comparative").questions == []
    assert rejections()[0]["reason"].endswith(reason)


def test_each_half_of_a_comparison_says_which_thing_it_is_about(server):
    Path("plans.md").write_text(PLANS)
    sides = {
        "first": {"name": "City", "lines": [2], "answer": "It has a deposit of 100 euros."},
        "second": {"name": "Tour", "lines": [3], "answer": "Tour has a deposit of 150 euros."},
    }
    server.override = lambda request: writing(request) and draft("Which deposit is lower, City or Tour?", **sides)
    made = synthesize(docs="plans.md", count=1, patterns="comparative")
    references = [each.reference for each in made.questions] + [line["reference"] for line in rejections()]
    assert references[0] == "City: It has a deposit of 100 euros.\n\nTour has a deposit of 150 euros."


def test_a_condition_must_be_the_documents_own(server):
    Path("late.md").write_text("Bikes are green. If you return a bike late, you pay 7 euros for each extra day.")
    server.override = lambda request: draft("I am a student. What is due?", "7 euros.", condition="being a student")
    assert synthesize(docs="late.md", count=1, patterns="conditional").questions == []
    assert rejections()[0]["reason"] == "the lines have no such condition: being a student"


@pytest.mark.parametrize(
    ("answer", "lines", "left_out"),
    [
        ("Hold the red button, and wait for the beep.", [2, 3], "1. Unplug the kiln."),
        ("Unplug the kiln, and wait for the beep.", [1, 2, 3], "2. Hold the red button."),
        ("Unplug the kiln, hold the red button, and wait for the beep.", [1, 2, 3], None),
    ],
)
def test_a_how_to_must_have_every_step_of_its_own_list(server, answer, lines, left_out):
    steps = "1. Unplug the kiln.\n2. Hold the red button.\n3. Wait for the beep."
    Path("kiln.md").write_text(f"{steps}\n\nTo clean:\n\n1. Brush out any dust.")
    server.override = lambda request: writing(request) and draft("How do I reset my kiln?", answer, lines, "how_to")
    synthesize(docs="kiln.md", count=1, patterns="factual")
    reasons = {line["reason"] for line in rejections() if line["check"] == "well_formed"}
    assert reasons == ({f"its answer leaves out a step: {left_out}"} if left_out else set())


def test_the_writer_sees_no_anchors_escapes_or_pointers(server):
    Path("kiln.md").write_text(
        '# Kiln\\-care<a name="care"></a>\n\nThe built\\-in kiln logs to `C:\\_logs` every 5 minutes\\. '
        "For more information, see the guide to logging."
    )
    synthesize(docs="kiln.md", count=1, patterns="factual")
    assert prompts(server)[0].startswith(
        '<section title="Kiln-care">\n[1] The built-in kiln logs to C:\\_logs every 5 minutes.\n</section>'
    )


def test_every_worked_example_is_a_reply_that_its_kind_accepts():
    for pattern in PATTERNS.values():
        for example in (each for kind in pattern.kinds for each in texts("tasks")[kind]["examples"]):
            assert json.dumps(pattern.reply.model_validate(example["reply"]).model_dump()) == json.dumps(
                example["reply"]
            )


def test_two_versions_of_a_sentence_are_not_offered_as_hops(server):
    for file, plan in (("a.md", "City"), ("b.md", "Tour")):
        Path(file).write_text(f"The deposit for the {plan} plan is repaid within ten working days.")
    assert (synthesize(docs=".", count=1, patterns="multi_hop").questions, server.requests) == ([], [])
