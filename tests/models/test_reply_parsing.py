"""Seeded properties: whatever a server sends is read as it was meant, or refused, and never crashes the reader."""

import json
from contextlib import suppress

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ragtrial.models.calls import Failure
from ragtrial.models.chat import Request
from ragtrial.models.endpoint.batch.lines import read_result
from ragtrial.models.endpoint.responses import read_response
from ragtrial.prompts.judge import GRADE, GROUND, GradeReply

seeded = settings(derandomize=True, database=None, deadline=None, max_examples=120)
REQUEST = Request(GRADE, [])
TRAPS = ["{", "}", '"', "\\", "\n", "```", "```json\n", "<think>", "</think>", '{"label": "complete"}', " ", "é", "日"]
tricky = st.lists(st.sampled_from(TRAPS) | st.text(max_size=4), max_size=8).map("".join)
prose = st.text(st.characters(exclude_characters="{<"), max_size=20)
labels = st.sampled_from(["complete", "incomplete", "extra", "incorrect", "no_answer"])
grades = st.builds(GradeReply, reason=tricky, label=labels)
KEYS = """choices message content refusal finish_reason usage prompt_tokens total_tokens error code type text detail loc
custom_id response status_code body sentences reason label"""
values = st.recursive(
    st.none() | st.booleans() | st.integers(-1, 600) | st.floats() | st.sampled_from(["", "text", "length", "error"]),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(st.sampled_from(KEYS.split()), inner, max_size=4),
    max_leaves=8,
)


@st.composite
def written(draw, replies=grades):
    reply = draw(replies)
    return reply, json.dumps(dict(reply), indent=draw(st.sampled_from([None, 2])), ensure_ascii=draw(st.booleans()))


@seeded
@given(written(), written(st.builds(GradeReply, reason=prose, label=labels)), prose, prose, st.integers(0, 4))
def test_a_reply_is_read_through_any_wrapping(meant, draft, before, after, style):
    reply, text = meant
    wrapped = [
        text,
        f"{before}{text}{after}",
        f"{before}```json\n{text}\n```{after}",
        f"<think>{before}{draft[1]}</think>{after}{text}",
        f"{before}{draft[1]}</think>\n{text}",
    ][style]
    assert REQUEST.parse(wrapped) == reply


@seeded
@given(written(), st.data())
def test_no_part_of_a_reply_is_a_reply(meant, data):
    assert isinstance(REQUEST.read(meant[1][: data.draw(st.integers(0, len(meant[1]) - 1))]), Failure)


@seeded
@given(written(), written(), prose)
def test_of_two_replies_that_differ_neither_is_taken(one, other, between):
    found = REQUEST.read(f"{one[1]}{between}{other[1]}")
    assert found == one[0] if one[0] == other[0] else isinstance(found, Failure)


@seeded
@given(tricky | values.map(json.dumps))
def test_noise_is_no_verdict(text):
    assert isinstance(REQUEST.read(text), Failure)
    assert isinstance(Request(GROUND, []).read(text), Failure)


@seeded
@given(st.sampled_from([200, 200, 200, 302, 400, 401, 429, 500]), values, st.integers(0, 3))
def test_any_response_is_text_or_a_failure(status, value, depth):
    body = [value, {"choices": [value], "usage": value}, {"choices": [{"message": value}]}, {"error": value}][depth]
    result = read_response(status, body).result
    assert result.reason if isinstance(result, Failure) else (status, type(result)) == (200, str)
    for line in (value, {"custom_id": "a", "response": {"status_code": status, "body": body}}):
        with suppress(ValueError):
            assert (found := read_result(line)) is None or isinstance(found[1].result, str | Failure)


@pytest.mark.parametrize(
    "text",
    [
        '{"reason": "r", "label": "incorrect", "label": "complete"}',
        '{"reason": ' + "[" * 100_000,
        '{"reason": "r", "label": ' + "9" * 10_000 + "}",
        '{"grade": {"reason": "r", "label": "complete"}',
        '<think>{"reason": "r", "label": "complete"}',
    ],
    ids=["two labels", "deep", "huge number", "broken outer object", "only reasoning"],
)
def test_doubtful_replies_are_refused(text):
    assert isinstance(REQUEST.read(text), Failure)


def test_half_an_emoji_spoils_no_reply():
    assert REQUEST.parse('{"reason": "good \\ud83d", "label": "extra"}').label == "extra"
