"""A row's history and its own columns, on their way to targets, judges and gates."""

import json
import re
from collections import defaultdict
from pathlib import Path
from urllib.parse import unquote

import pytest
from loopback import Loopback, Reply

import ragtrial
from ragtrial.evaluate.labels.draws import answer_hash
from ragtrial.judges.answer import read_answer
from ragtrial.judges.exact.check import ExactCheck
from ragtrial.judges.local.follow_ups import FollowUpJudge
from ragtrial.judges.local.judge import LocalJudge
from ragtrial.judges.protocol import GroundingCase, PassageAssessment, RetrievalAssessment, RetrievalCase
from ragtrial.records import Document, Question, Turn
from ragtrial.testset.store import QuestionSet, write_set

MANUAL = Path(__file__).parents[2] / "docs" / "connect.md"
POOL = [{"role": "user", "content": 'When is the "pool" open?'}, {"role": "assistant", "content": "From nine."}]
GYM = [{"role": "user", "content": "When is the gym open?"}]
ASKED = {"role": "user", "content": "And on Sundays?"}
FOLLOW_UP = {"id": "f", "input": ASKED["content"], "reference": "ten", "history": POOL, "plan": "pro"}
PLAIN = {"id": "p", "input": "Is there a sauna?", "reference": "ten"}


def describe(url, body, extra=""):
    Path("ragtrial.toml").write_text(f"[targets.bot]\nurl = '{url}'\nbody = '{body}'\nconcurrency = 1\n{extra}")


def score(rows, target="bot", **options):
    return ragtrial.score(rows, target=target, **{"metrics": "similarity"} | options)


def test_the_manuals_openai_compatible_bot(monkeypatch):
    monkeypatch.setenv("BOT_TOKEN", "sesame-1234")
    config = re.search(r"```toml\n(\[targets.chat\].*?)```", MANUAL.read_text(encoding="utf-8"), re.DOTALL)[1]
    with Loopback(lambda request: Reply({"choices": [{"message": {"content": "ten"}}]})) as bot:
        Path("ragtrial.toml").write_text(config.replace("http://127.0.0.1:8000", bot.url))
        run = score([FOLLOW_UP, PLAIN], "chat")
    sent = {request.headers["x-plan"]: request.body["messages"][1:] for request in bot.requests}
    assert sent == {"pro": [*POOL, ASKED], "free": [{"role": "user", "content": PLAIN["input"]}]}
    assert run.metrics["similarity"].scored == 2


@pytest.mark.parametrize("history", [[], POOL])
def test_history_fits_its_place_in_the_body(history):
    lists = '"whole": {{history}}, "first": [{{history}}, 1], "mid": [1, {{history}}, 2], "last": [1, {{history}}]'
    with Loopback(lambda request: Reply(b"ten")) as bot:
        describe(bot.url, f'{{{lists}, "text": "{{{{history}}}}", "q": "{{{{input}}}}"}}')
        score([FOLLOW_UP | {"history": history}])
    assert bot.requests[0].body == {
        "whole": history,
        "first": [*history, 1],
        "mid": [1, *history, 2],
        "last": [1, *history],
        "text": 'User: When is the "pool" open?\nAssistant: From nine.' if history else "",
        "q": ASKED["content"],
    }


def test_a_rows_values_are_escaped_for_their_place():
    odd = 'a/b?c&d="é"\r\nX-Admin: 1 {{input}}'
    with Loopback(lambda request: Reply(b"ten")) as bot:
        describe(
            bot.url + "/{{row.up}}/{{row.odd}}?v={{row.odd}}",
            '{"q": "{{input}}", "odd": "{{row.odd}}", "seats": {{row.seat count}}, "desks": {{row.desks|0}}}',
            'headers = { X-Odd = "{{row.odd}}", X-User = "{{row.user}}" }',
        )
        score([PLAIN | {"odd": odd, "up": "..", "seat count": 2, "user": "ann+x@example.com"}])
    [request] = bot.requests
    assert list(map(unquote, re.split(r"/|\?v=", request.path))) == ["", "..", odd, odd]
    assert (request.body["odd"], request.body["seats"], request.body["desks"]) == (odd, 2, 0)
    assert (unquote(request.headers["x-odd"]), request.headers["x-user"]) == (odd, "ann+x@example.com")
    assert "x-admin" not in request.headers


def test_a_missing_column_is_an_error_before_any_call():
    with Loopback(lambda request: Reply(b"ten")) as bot:
        describe(bot.url, '{"m": {{messages}}, "plan": "{{row.plan}}"}')
        with pytest.raises(ragtrial.InputError, match="row p has no 'plan'"):
            score([FOLLOW_UP, PLAIN])
    assert not bot.requests


def test_a_session_gets_the_earlier_turns_and_a_retry_starts_a_new_one():
    sessions = defaultdict(list)

    def respond(request):
        said = sessions[request.body["session"]]
        said.append(request.body["q"])
        if len(sessions) == 1 and len(said) == 2:
            return Reply(b"busy", 503, {"retry-after-ms": "1"})
        return Reply(" ".join(said).encode())

    with Loopback(respond) as bot:
        describe(bot.url, '{"q": "{{input}}", "session": "{{uuid}}"}')
        run = score([FOLLOW_UP, PLAIN])
    conversation = [POOL[0]["content"], ASKED["content"]]
    assert list(sessions.values()) == [conversation, conversation, [PLAIN["input"]]]
    assert run.rows[0].output == " ".join(conversation)


def test_a_failed_earlier_turn_fails_the_row():
    with Loopback(lambda request: Reply(b"no", 400)) as bot:
        describe(bot.url, '{"q": "{{input}}", "session": "{{uuid}}"}')
        run = score([FOLLOW_UP])
    assert (len(bot.requests), run.rows[0].error) == (1, "on an earlier turn, HTTP 400: no")


def test_a_function_gets_history_and_row_if_it_asks_for_them():
    seen = []

    def bot(question, history, row):
        seen.append((history, row.get("plan"), row["id"]))
        return "ten"

    score([FOLLOW_UP, PLAIN], bot, trace=True)
    assert seen == [(POOL, "pro", "f"), ([], None, "p")]


def test_a_target_without_history_is_not_asked_follow_ups_and_passes_no_gate_over_them():
    asked = []
    rows = [FOLLOW_UP, *(PLAIN | {"id": f"p{number}", "plan": "free"} for number in range(30))]
    score(rows, lambda question, history: "ten", out="before")
    gates = ["similarity>=0.5", "similarity[plan=free]>=0.5"]
    run = score(rows, lambda question: asked.append(question) or "ten", gates=gates, against="before")
    assert ASKED["content"] not in asked
    assert run.rows[0].scores["similarity"].reason == "it has earlier turns, and the target takes no history"
    assert [gate.passed for gate in run.summary.gates] == [False, True, False]
    assert any("1 follow-up." in note for note in run.summary.notes)
    assert score([FOLLOW_UP], lambda question: "ten").metrics["similarity"].scored == 0


def test_another_history_is_another_row_when_resuming_pairing_and_labelling():
    def bot(question, history):
        return history[0]["content"] if history else 1 / 0

    first = score([FOLLOW_UP, PLAIN], bot, out="run")
    second = score([FOLLOW_UP | {"history": GYM}, PLAIN], bot, out="run", resume=True)
    assert second.rows[0].output == GYM[0]["content"]
    assert first.rows.indexed[0].key != second.rows.indexed[0].key
    assert answer_hash(first.rows[0]) != answer_hash(first.rows[0].model_copy(update={"history": []}))


def test_the_chat_judge_and_a_bare_model_see_the_history(server):
    row = FOLLOW_UP | {"contexts": ["On Sundays the pool opens at ten."], "reference": "At 10 in the morning."}
    score([row], "openai:rules", judge="openai:rules", metrics=["faithfulness", "correctness"])
    score([row | {"output": "Ten."}], None, judge="openai:rules", metrics=["context_precision"])
    prompts = [json.dumps(request.body) for request in server.requests if request.body]
    assert len(prompts) == 4
    assert all("From nine." in prompt for prompt in prompts)


def test_the_local_judge_reads_a_follow_up_alone_and_with_the_turn_before(monkeypatch):
    def by_topic(self, cases):
        found = ([passage in case.question for passage in case.passages] for case in cases)
        return [RetrievalAssessment(tuple(PassageAssessment(it, 1, ()) for it in each), ()) for each in found]

    monkeypatch.setattr(LocalJudge, "assess_retrieval", by_topic)
    monkeypatch.setattr(LocalJudge, "__init__", lambda self: None)
    passages, history = ("gym", "Sundays", "sauna"), (Turn(**GYM[0]),)
    cases = [RetrievalCase("And on Sundays?", passages, None, turns) for turns in (history, ())]
    relevant = [[each.relevant for each in result.passages] for result in FollowUpJudge().assess_retrieval(cases)]
    assert relevant == [[True, True, False], [False, True, False]]


@pytest.mark.parametrize(("role", "is_invented"), [("user", False), ("assistant", True)])
def test_an_address_is_known_from_the_users_turns_but_not_from_the_bots(role, is_invented):
    answer, history = (
        "Open https://riverside-pool.org/book.",
        (Turn(role=role, content="See https://riverside-pool.org/book"),),
    )
    case = GroundingCase("And then?", ("Lanes can be booked.",), answer, history=history)
    [part] = read_answer(answer, case.passages, case.sources)
    assert bool(ExactCheck(case, [part]).mismatch(part)) == is_invented


def test_the_baseline_searches_with_the_previous_turn():
    documents = [Document(doc_id=name, text=f"On Sundays the {name} opens at ten.") for name in ("pool", "gym")]
    write_set(Path("set"), QuestionSet([Question(**FOLLOW_UP | {"history": GYM})], documents), [], "")
    found = [score("set", f"baseline:k=1,turns={turns}").rows[0].retrieved_ids for turns in (0, 1)]
    assert found == [["pool"], ["gym"]]


def test_a_short_column_is_a_slice_and_a_gates_filter():
    rows = [
        {"input": f"Q{at}?", "reference": "ten", "output": output, "sales channel": channel, "vip": at < 2, "ref": at}
        for at, (output, channel) in enumerate([("ten", "web"), ("ten", "web"), ("no", "app"), ("no", "app")])
    ]
    run = score(rows, None, gates=["similarity[sales channel=app]>=0.5", "similarity[vip=true]>=1"], out="run")
    assert [gate.passed for gate in run.summary.gates] == [False, True]
    assert list(score(rows, None).summary.slices) == ["sales channel", "vip"]
    assert "By <bdi>sales channel</bdi>" in Path("run/report.html").read_text(encoding="utf-8")
    with pytest.raises(ragtrial.InputError, match="can't slice by 'vips'"):
        score(rows, None, gates=["similarity[vips=true]>=1"])
