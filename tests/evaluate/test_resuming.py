"""A run never mixes two versions' answers, unless the user asks it to."""

import json
from functools import partial
from pathlib import Path

import pytest

import ragtrial
from ragtrial.config import load_config
from ragtrial.evaluate.run.store import JOURNAL
from ragtrial.evaluate.targets.versions import version_of
from ragtrial.io.locks import hold_folder

ROWS = [{"input": str(n), "reference": "old"} for n in range(10)]


class Bot:
    def __init__(self, answer, trouble=None):
        self.answer, self.trouble = answer, trouble

    def __call__(self, question):
        if self.trouble and question == "8":
            raise self.trouble
        return self.answer


def score(target, **options):
    return ragtrial.score(ROWS, "run", target=target, metrics="similarity", gates="similarity>=0.85", **options)


def outputs(run):
    return [row.output for row in run.rows]


def as_the_first_release_wrote_it():
    header, *lines = map(json.loads, Path("run", JOURNAL).read_text().replace("\n\n", "\n").splitlines())
    del header["version"]
    Path("run", JOURNAL).write_text(
        "".join(json.dumps(line) + "\n" for line in [header, *lines] if "ended" not in line)
    )


@pytest.mark.parametrize("age", [lambda: None, as_the_first_release_wrote_it])
@pytest.mark.parametrize(("resume", "kept"), [(False, 0), (True, 9)])
def test_a_run_that_ended_is_asked_afresh_unless_resumed(age, resume, kept):
    assert not score(Bot("old", RuntimeError)).summary.complete
    age()
    run = score(Bot("new"), resume=resume)
    assert (outputs(run).count("old"), run.passed) == (kept, resume)


@pytest.mark.parametrize("age", [lambda: None, as_the_first_release_wrote_it])
def test_an_interrupted_run_goes_on(age):
    with pytest.raises(KeyboardInterrupt):
        score(Bot("old", KeyboardInterrupt))
    age()
    assert outputs(score(Bot("new"))).count("old") == 8


def test_an_interrupted_second_attempt_goes_on_with_its_own_answers():
    score(Bot("old", RuntimeError))
    with pytest.raises(KeyboardInterrupt):
        score(Bot("new", KeyboardInterrupt))
    assert outputs(score(Bot("later"))) == ["new"] * 8 + ["later"] * 2


def test_a_changed_function_does_not_finish_an_interrupted_run():
    def bot(answer, question):
        return Bot(answer, KeyboardInterrupt if answer == "old" else None)(question)

    with pytest.raises(KeyboardInterrupt):
        score(partial(bot, "old"))
    with pytest.raises(ragtrial.InputError, match="have changed"):
        score(partial(bot, "new"))
    assert outputs(score(partial(bot, "new"), resume=True)).count("old") == 8


def test_a_version_follows_the_module_and_the_query_but_not_a_renewed_token(monkeypatch):
    def version(spec, query="v=1"):
        Path("ragtrial.toml").write_text(f'[targets.bot]\nurl = "http://127.0.0.1:1/?{query}&key=${{TOKEN}}"')
        return version_of(spec, load_config(None))

    monkeypatch.setenv("TOKEN", "first")
    Path("versioned_bot.py").write_text("PROMPT = 1\ndef ask(question): return 'a'")
    http, function = version("bot"), version("python:versioned_bot:ask")
    monkeypatch.setenv("TOKEN", "second")
    Path("versioned_bot.py").write_text("PROMPT = 2\ndef ask(question): return 'a'")
    assert version("bot") == http != version("bot", "v=2")
    assert version("python:versioned_bot:ask") != function


def test_a_held_folder_is_refused_before_the_system_is_asked():
    asked = []
    with hold_folder(Path("run")), pytest.raises(ragtrial.InputError, match="Another ragtrial command"):
        score(asked.append)
    assert not asked
