"""Tables as other tools write them are read rightly, or refused with the cause."""

import csv
import json

import pytest

from ragtrial import InputError, score
from ragtrial.tables.load import import_rows
from ragtrial.tables.sheets import write_sheet


def from_csv(tmp_path, *rows):
    with (tmp_path / "rows.csv").open("w", newline="") as file:
        csv.writer(file).writerows(rows)
    return import_rows(tmp_path / "rows.csv")


def from_json(tmp_path, value, mapping=None):
    (tmp_path / "rows.json").write_text(json.dumps(value, indent=1))
    return import_rows(tmp_path / "rows.json", mapping)


@pytest.mark.parametrize(
    ("retrieved", "cell", "ids", "note"),
    [
        ('["4", "9(b)"]', "4, 9(b)", ["4", "9(b)"], None),
        ("Leave policy", "Leave policy; Pay scales", ["Leave policy", "Pay scales"], None),
        ('["Doe, Jane", "Doe"]', "Doe, Jane", ["Doe, Jane"], None),
        ("faq", '["sick-pay, leave"]', ["sick-pay, leave"], None),
        ("faq", "sick-pay, leave", ["sick-pay", "leave"], "several ids"),
        ("faq", "Doe, Jane", ["Doe, Jane"], "one id"),
        ("faq", "https://example.com/a,b", ["https://example.com/a,b"], "one id"),
    ],
)
def test_several_ids_in_one_cell(tmp_path, retrieved, cell, ids, note):
    table = from_csv(tmp_path, ["input", "retrieved_ids", "relevant_ids"], ["Q?", retrieved, cell])
    assert table.rows[0].relevant_ids == ids
    assert [note in each and "rows.csv row 2" in each for each in table.notes] == [True] * bool(note)


def test_lists_of_titles_on_both_sides_are_split_where_they_share_one(tmp_path):
    (row,) = from_csv(tmp_path, ["input", "retrieved_ids", "relevant_ids"], ["Q?", "A b, C d", "C d, E f"]).rows
    assert (row.retrieved_ids, row.relevant_ids) == (["A b", "C d"], ["C d", "E f"])


@pytest.mark.parametrize(
    ("column", "cell", "value"),
    [
        ("contexts", "[np.str_('A, b.'), np.str_(\"It's np.str_('c').\")]", ["A, b.", "It's np.str_('c')."]),
        ("contexts", "array(['A.', 'B.'], dtype='<U2')", ["A.", "B."]),
        ("retrieved_ids", "[np.int64(3), np.int64(14)]", ["3", "14"]),
        ("retrieval_relevance", "[np.True_, np.False_, np.float32(0.5)]", [1, 0, 0.5]),
        ("relevance_grades", "{np.str_('a'): np.int32(2)}", {"a": 2}),
    ],
)
def test_numpys_printing(tmp_path, column, cell, value):
    assert from_csv(tmp_path, ["input", column], ["Q?", cell]).rows[0].column(column) == value


@pytest.mark.parametrize("cell", ["[np.str_('A.'), np.str_('B", "[1 2 3 ... 98 99]", "array([1, 2, ..., 9])"])
def test_a_shortened_array_is_refused(tmp_path, cell):
    with pytest.raises(InputError, match="row 2: 'retrieved_ids' starts like a list"):
        from_csv(tmp_path, ["input", "retrieved_ids"], ["Q?", cell])


@pytest.mark.parametrize("name", ["rows.csv", "rows.xlsx"])
def test_an_empty_cell_means_that_nothing_was_retrieved(tmp_path, name):
    columns = ["input", "output", "retrieved_ids", "contexts", "error"]
    cells = [
        ["A?", "No idea."],
        ["B?", "Yes.", "b.md"],
        ["C?", "No idea."],
        ["D?", "Yes.", "n/a"],
        ["E?", None],
        ["F?", "Sorry.", None, None, "timed out"],
    ]
    write_sheet(tmp_path / name, columns, [dict(zip(columns, row, strict=False)) for row in cells])
    table = import_rows(tmp_path / name)
    assert [row.retrieved_ids for row in table.rows] == [[], ["b.md"], [], None, None, None]
    assert {row.contexts for row in table.rows} == {None}
    assert table.notes[0].startswith(f"{name} row 2 and 1 more: an empty cell")


def test_null_in_json_still_means_not_recorded(tmp_path):
    table = from_json(tmp_path, [{"input": "A?", "contexts": ["a"]}, {"input": "B?", "contexts": None}])
    assert table.rows[1].contexts is None


@pytest.mark.parametrize("wrap", [lambda run: run, lambda run: {"testRunData": run, "testRunLink": None}])
def test_a_deepeval_test_run(tmp_path, wrap):
    case = {"name": "t", "input": "Fee?", "actualOutput": "5", "expectedOutput": "6", "context": ["It is 6."]}
    turns = [{"role": "user", "content": "Fee?"}, {"role": "user", "content": "And for two?"}]
    run = {"testCases": [case], "conversationalTestCases": [{"turns": turns}], "metricsScores": [{"metric": "Bias"}]}
    table = from_json(tmp_path, wrap(run))
    row, follow_up = table.rows
    assert (row.output, row.reference, row.contexts, row.column("reference_contexts")) == ("5", "6", None, ["It is 6."])
    assert (follow_up.history[0].content, follow_up.input) == ("Fee?", "And for two?")


def result(provider="bot", question="query", **changes):
    variables = {question: "Fee?", "context": "It is 6."}
    return {
        "id": "3f6c",
        "promptIdx": 0,
        "provider": {"id": provider, "label": ""},
        "prompt": {"raw": "Fee?", "label": "{{query}}"},
        "vars": variables,
        "testCase": {"vars": variables, "assert": [{"type": "factuality", "value": "6"}]},
        "response": {"output": "5"},
        "success": False,
        "error": "The answer disagrees.",
        "latencyMs": 250,
    } | changes


def test_promptfoo_results_as_json_and_as_lines(tmp_path):
    results = [result(), result(response=None, error="Connection refused")]
    rows = from_json(tmp_path, {"evalId": "e", "results": {"prompts": [{"raw": "p"}], "results": results}}).rows
    assert [(row.input, row.output, row.reference, row.contexts, row.latency, row.error) for row in rows] == [
        ("Fee?", "5", "6", ["It is 6."], 0.25, None),
        ("Fee?", None, "6", ["It is 6."], 0.25, "Connection refused"),
    ]
    (tmp_path / "rows.jsonl").write_text("\n".join(map(json.dumps, results)))
    assert import_rows(tmp_path / "rows.jsonl").rows == rows


def test_promptfoo_results_of_two_providers_are_not_blended(tmp_path):
    with pytest.raises(InputError, match=r"several systems.*old.*new"):
        from_json(tmp_path, {"results": {"results": [result("old"), result("new")]}})


@pytest.mark.parametrize(
    ("record", "flag"),
    [
        ({"ticket": "T-1", "Frage": "Fee?"}, "input=Frage"),
        ({"user_question_id": "7", "request": {"user_question": "Fee"}}, "input=request.user_question"),
        (result(question="inquiry"), "input=inquiry"),
    ],
)
def test_the_suggested_map_works(tmp_path, record, flag):
    with pytest.raises(InputError, match=f"give --map {flag}\\.$"):
        from_json(tmp_path, [record])
    assert from_json(tmp_path, [record], [flag]).rows[0].input.startswith("Fee")


def test_llamaindex_names():
    (row,) = import_rows(
        [{"query": "Q?", "retrieved_ids": ["a"], "retrieved_texts": ["A."], "expected_ids": ["b"]}]
    ).rows
    assert (row.contexts, row.relevant_ids) == (["A."], ["b"])


@pytest.mark.parametrize("metrics", [None, "mrr"])
def test_missing_gold_ids_are_named_with_the_map_that_works(metrics):
    rows = [{"input": "Q?", "retrieved_ids": ["a", "b"], "gold_doc_ids": ["b"], "user_id": "7"}]
    with pytest.raises(InputError, match=r"'relevant_ids'.*give --map relevant_ids=gold_doc_ids\."):
        score(rows, metrics=metrics)
    run = score(rows, metrics=metrics, map="relevant_ids=gold_doc_ids")
    assert run.rows[0].scores["mrr"].value == 0.5


def test_missing_answers_are_named_with_the_likely_column():
    with pytest.raises(InputError, match=r"no row has 'output'.*give --map output=bot_answer\."):
        score([{"input": "Q?", "bot_answer": "Yes.", "channel": "web"}])


def test_a_promptfoo_answer_that_is_an_object_gets_a_map_that_works_and_keeps_its_tokens(tmp_path):
    results = [result(response={"output": {"answer": "5"}, "tokenUsage": {"prompt": 6, "completion": 3}}, cost=0)]
    with pytest.raises(InputError, match=r"give --map output=output\.answer"):
        from_json(tmp_path, results)
    [row] = from_json(tmp_path, results, ["output=output.answer"]).rows
    assert (row.output, row.target_usage) == ("5", {"input_tokens": 6, "output_tokens": 3})


@pytest.mark.parametrize(
    ("cell", "ids"),
    [("a.md b.pdf", ["a.md", "b.pdf"]), ("kb-7 kb-12", ["kb-7", "kb-12"]), ("My plan.md", None), ("2031 Q1", None)],
)
def test_ids_with_spaces_between_them(cell, ids):
    assert import_rows([{"input": "Fee?", "retrieved_ids": cell}]).rows[0].retrieved_ids == (ids or [cell])


@pytest.mark.parametrize(
    ("cell", "ids"),
    [
        ("(4, 9)", ["4", "9"]),
        ("(4,)", ["4"]),
        ("()", []),
        ("set()", []),
        ('{a.md,"b c.md"}', ["a.md", "b c.md"]),
        ("{a.md}", ["a.md"]),
        ("'a', 'b, c'", ["a", "b, c"]),
        ("np.str_('a')", ["a"]),
        ("[1.e+05 2.e+00]", ["100000", "2"]),
        ("(b)", ["(b)"]),
        ("{3F25-04E0}", ["{3F25-04E0}"]),
    ],
)
def test_ids_lose_the_brackets_and_quotes_that_a_program_printed(tmp_path, cell, ids):
    assert from_csv(tmp_path, ["input", "retrieved_ids"], ["Q?", cell]).rows[0].retrieved_ids == ids
