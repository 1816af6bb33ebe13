"""Earlier turns and a team's own columns, in files, sets and stored runs."""

import json
import shutil
from pathlib import Path

import pytest

from ragtrial import export, read_run
from ragtrial.errors import InputError
from ragtrial.records import ADDED_ROW_FIELDS, Document, Question, Row, Turn
from ragtrial.tables.load import import_rows
from ragtrial.testset.store import QuestionSet, read_set, write_set

RELEASED = Path(__file__).parents[1] / "data" / "format-1"
ASKED, SAID, NEXT = "When is the pool open?", "From nine on weekdays.", "And on Sundays?"
TURNS = [Turn(role="user", content=ASKED), Turn(role="assistant", content=SAID)]
MESSAGES = [turn.model_dump() for turn in TURNS]
LAST = {"role": "user", "content": NEXT}
OPENAI = [
    {"role": "system", "content": "Be brief."},
    {"role": "user", "content": [{"type": "text", "text": ASKED}, {"type": "image_url", "image_url": {"url": "x"}}]},
    {"role": "assistant", "content": None, "tool_calls": [{"id": "1"}]},
    {"role": "tool", "content": "9:00"},
    MESSAGES[1],
    LAST,
]
RAGAS = [{"type": "human", "content": ASKED}, {"type": "ai", "content": SAID}, {"type": "human", "content": NEXT}]


@pytest.mark.parametrize(
    "record",
    [
        {"input": NEXT, "history": MESSAGES},
        {"input": NEXT, "history": json.dumps(MESSAGES)},
        {"input": NEXT, "history": [*MESSAGES, LAST]},
        {"question": NEXT, "conversation_history": str(MESSAGES)},
        {"question": NEXT, "chat_history": [[ASKED, SAID]]},
        {"question": NEXT, "messages": MESSAGES},
        {"messages": OPENAI},
        {"messages": [*MESSAGES, {"role": "user", "content": [{"type": None, "text": NEXT}]}]},
        {"user_input": RAGAS},
        {"turns": [*MESSAGES, LAST]},
    ],
)
def test_history_is_read_from_each_tools_form(record):
    [row] = import_rows([record]).rows
    assert (row.history, row.input, row.output, row.own_columns) == (TURNS, NEXT, None, {})


def test_the_last_reply_of_a_conversation_is_the_answer():
    reply = {"role": "assistant", "content": "From ten.", "retrieval_context": ["Sundays: 10:00."]}
    [row] = import_rows([{"turns": [*MESSAGES, LAST, reply]}]).rows
    assert (row.history, row.output, row.contexts) == (TURNS, "From ten.", ["Sundays: 10:00."])


def test_the_same_question_after_another_history_gets_another_id_in_any_order():
    records = [{"input": NEXT, "history": MESSAGES}, {"input": NEXT, "history": MESSAGES[:1]}, {"input": NEXT}]
    ids = [row.id for row in import_rows(records).rows]
    assert ids == [row.id for row in import_rows(records[::-1]).rows][::-1]


def test_a_typed_transcript_is_a_history():
    [row] = import_rows([{"input": NEXT, "history": "Customer: Hours?\nBot: Nine.\nNote: not Sundays"}]).rows
    assert list(map(str, row.history)) == ["User: Hours?", "Assistant: Nine.\nNote: not Sundays"]


def test_a_history_that_is_no_conversation_is_kept_with_a_note_and_a_faulty_one_is_refused():
    table = import_rows([{"input": NEXT, "history": "edited twice"}])
    assert (table.rows[0].history, table.rows[0].user_history) == ([], "edited twice")
    assert "not sent to the system" in table.notes[0]
    with pytest.raises(InputError, match="role is not user or assistant"):
        import_rows([{"input": NEXT, "history": [{"role": "usr", "content": ASKED}]}])


def stored_set(folder):
    own = [{"role": "guest", "seats": 2, "mixed": 1, "prefs": {"a": [1]}, "teams": ["x"]}, {"mixed": "1", "ok": True}]
    questions = [
        Question(id="a", input=ASKED, **own[0]),
        Question(id="b", input=NEXT, history=TURNS, variant="follow_up", variant_of="a", forbidden_ids=["p"], **own[1]),
    ]
    write_set(folder, QuestionSet(questions, [Document(doc_id="p", text="Pool")]), [], "")
    return questions


def test_a_set_keeps_history_and_own_columns(tmp_path):
    assert stored_set(tmp_path) == read_set(tmp_path).questions
    assert import_rows(tmp_path).rows[0].role == "guest"


@pytest.mark.parametrize("to", ["jsonl", "csv", "xlsx", "ragas", "deepeval", "promptfoo"])
def test_an_export_is_read_back_with_them(tmp_path, to):
    stored_set(tmp_path / "set")
    out = tmp_path / {"csv": "out.csv", "xlsx": "out.xlsx"}.get(to, "out.jsonl")
    export(tmp_path / "set", to, out)
    first, second = import_rows(export(tmp_path / "set", to, out, overwrite=True).path).rows
    assert (first.role, first.history, first.is_variant) == ("guest", [], False)
    assert (second.history, second.variant_of, second.forbidden_ids) == (TURNS, "a", ["p"])


@pytest.mark.parametrize("history", ["edited twice", MESSAGES])
def test_a_released_runs_own_columns_do_not_become_our_fields(tmp_path, history):
    run = shutil.copytree(RELEASED / "run", tmp_path / "run")
    lines = (run / "rows.jsonl").read_text(encoding="utf-8").splitlines()
    own = {"history": history, "variant": "B", "variant_of": "sku-1"}
    (run / "rows.jsonl").write_text("".join(json.dumps(json.loads(line) | own) + "\n" for line in lines))
    for row in (read_run(run).rows[0], import_rows(run / "rows.jsonl").rows[0]):
        assert (row.history, row.variant, row.is_variant) == ([], "B", False)
        assert row.own_columns == {"user_history": history, "user_variant_of": "sku-1"}
        assert row.scores


@pytest.mark.parametrize("value", ["a note", ["ten", "10"], {"cost": 2}, True])
@pytest.mark.parametrize("name", ["alternatives", "target_usage", "history_unsent"])
def test_a_released_run_opens_with_an_own_column_that_is_now_a_field(tmp_path, name, value):
    run = shutil.copytree(RELEASED / "run", tmp_path / "run")
    lines = (run / "rows.jsonl").read_text(encoding="utf-8").splitlines()
    (run / "rows.jsonl").write_text("".join(json.dumps(json.loads(line) | {name: value}) + "\n" for line in lines))
    for row in (read_run(run).rows[0], import_rows(run / "rows.jsonl").rows[0]):
        assert (row.own_columns, bool(row.scores)) == ({f"user_{name}": value}, True)


def test_the_migration_knows_every_field_that_the_release_lacked():
    stored = json.loads((RELEASED / "run/rows.jsonl").read_text(encoding="utf-8").splitlines()[0])
    assert Row.model_fields.keys() - stored.keys() == ADDED_ROW_FIELDS
