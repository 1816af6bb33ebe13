"""A run's verdicts come from the model that answers under the judge's name, and the run says which that is."""

import itertools
import json
from pathlib import Path

import pytest
from judged_rows import grade, rows
from model_replies import completion

import ragtrial
from ragtrial.models.cache import Cache
from ragtrial.models.calls import Calls

LABELS = {"old": "complete", "new": "incorrect"}


def serve(server, *models):
    """The models answer in turn. The old one passes every row, and any other fails it."""
    turns = itertools.cycle(models)

    def override(request):
        model = next(turns)
        reply = completion(json.dumps({"reason": "r", "label": LABELS.get(model, "incorrect")}), request)
        reply.body["model"] = model
        return reply

    server.override = override


def outcome(run):
    usage = run.summary.setup.usage
    return run.metrics["correctness"].value, usage.served, usage.calls, usage.cached


@pytest.mark.parametrize("batch", [False, True])
def test_a_replaced_models_verdicts_are_asked_again_once(server, batch):
    serve(server, "old")
    assert outcome(grade(8, batch=batch)) == (1, {"old": 8}, 8, 0)
    serve(server, "new")
    assert outcome(grade(8, batch=batch)) == (1, {"old": 8}, 0, 8)  # with no call, nothing shows the change
    assert outcome(grade(10, batch=batch, out="run")) == (0, {"new": 10}, 10, 0)
    assert ragtrial.read_run("run").summary.setup.usage.models["openai:rules"].served == {"new": 10}
    assert outcome(grade(8, batch=batch)) == (0, {"new": 8}, 0, 8)


def test_after_a_rollback_the_earlier_verdicts_are_used_again(server):
    for model, count in (("old", 4), ("new", 5), ("old", 6)):
        serve(server, model)
        run = grade(count)
    assert outcome(run) == (1, {"old": 6}, 2, 4)


def test_a_change_in_mid_run_leaves_one_models_verdicts(server):
    serve(server, *["old"] * 3, *["new"] * 20)
    assert outcome(grade(6, concurrency=1)) == (0, {"new": 6}, 9, 0)


def test_a_run_that_was_stopped_after_a_change_does_not_mix_them_later(server):
    serve(server, "old")
    grade(4)
    serve(server, "new")
    with pytest.raises(ragtrial.Stopped):
        grade(6, max_calls=2)
    assert outcome(grade(6)) == (0, {"new": 6}, 4, 2)


def test_a_gateway_that_alternates_is_paid_once_and_both_models_are_recorded(server):
    serve(server, "old", "new")
    assert outcome(grade(6, concurrency=1)) == (0.5, {"old": 3, "new": 3}, 6, 0)
    assert outcome(grade(6))[2:] == (0, 6)
    assert outcome(grade(7))[2:] == (1, 6)
    serve(server, "new")
    assert outcome(grade(40))[:2] == (0, {"new": 40})


def test_a_server_that_names_another_model_each_time_is_paid_once(server):
    serve(server, *map(str, range(100)))
    assert [grade(6, concurrency=1).summary.setup.usage.calls for _ in range(2)] == [6, 0]


def test_old_result_files_do_not_answer_for_a_new_model(server):
    def run_by_hand(count):
        numbers = itertools.count()
        while True:
            try:
                return grade(count, batch_files="batch")
            except ragtrial.Stopped:
                results = server.batches.run_file(next(Path("batch").glob("requests-*")).read_text())
                Path(f"batch/{count}-{next(numbers)}.jsonl").write_text(
                    "".join(json.dumps(line) + "\n" for line in results)
                )

    serve(server, "old")
    run_by_hand(3)
    serve(server, "new")
    assert outcome(run_by_hand(4))[:2] == (0, {"new": 4})


def test_replies_cached_without_a_model_are_used_until_a_change_is_seen(server):
    def as_the_first_release(self, model, requests, *arguments, **options):
        identity = {name: value for name, value in model.items() if name != "replies"}
        text = json.dumps({"reason": "r", "label": "complete"})
        run(Calls(cache=Cache()), identity, requests, lambda missing: [dict.fromkeys(range(len(missing)), text)], "")
        raise KeyboardInterrupt

    run = Calls.run
    with pytest.MonkeyPatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(Calls, "run", as_the_first_release)
        grade(4)
    serve(server, "old")
    assert grade(4, dry_run=True).summary.setup.usage.calls == 0
    assert outcome(grade(5)) == (1, {"unrecorded": 4, "old": 1}, 1, 4)
    serve(server, "new")
    assert outcome(grade(6)) == (0, {"new": 6}, 6, 0)


def test_calibration_is_of_one_model_too(server, jsonl):
    labelled = [row | {"passed": number % 2 == 0} for number, row in enumerate(rows(6))]
    for model, count in (("old", 4), ("new", 6)):
        serve(server, model)
        result = ragtrial.calibrate(jsonl("a.jsonl", labelled[:count]), metric="correctness", judge="openai:rules")
    assert result.usage.served == {"new": 6}


def test_a_calibration_does_not_correct_another_models_verdicts(server, jsonl):
    serve(server, "old")
    labelled = jsonl("a.jsonl", [row | {"passed": number % 2 == 0} for number, row in enumerate(rows(4))])
    ragtrial.calibrate(labelled, metric="correctness", judge="openai:rules", out="calibration.json")
    assert grade(4, out="run", labels="calibration.json").summary.setup.labels["correctness"].calibration
    serve(server, "new")
    with pytest.raises(ragtrial.InputError, match="measured old, but another model now answers"):
        grade(5, labels="calibration.json")
    setup = ragtrial.score("run", metrics="correctness", judge="openai:rules").summary.setup
    assert (setup.labels, "another judge" in setup.dropped_labels["correctness"]) == ({}, True)


def test_files_of_one_name_in_two_folders_are_two_models(server):
    for folder, count in (("monday", 2), ("friday", 3)):
        serve(server, f"/home/ann/{folder}/model.gguf")
        assert grade(count).summary.setup.usage.calls == count


def test_a_set_records_its_model(sample_set):
    assert json.loads((sample_set.path / "manifest.json").read_text())["usage"]["served"].keys() == {"rules"}


def test_the_model_is_shown_without_its_folder(server, cli, jsonl):
    serve(server, "/home/ann/clients/tiny.gguf")
    done = cli(
        "evaluate", jsonl("a.jsonl", rows(2)), "--metrics", "correctness", "--judge", "openai:rules", "--out", "run"
    )
    for text in (done.text, Path("run/summary.json").read_text(), Path("run/report.html").read_text()):
        assert ("tiny.gguf" in text, "ann/" in text) == (True, False)
