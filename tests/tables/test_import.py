"""Every source of rows gives the same rows and the same scores, to `evaluate` and to `calibrate`."""

import csv
import json
from pathlib import Path

import datasets
import openpyxl
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import ragtrial
from ragtrial.evaluate.labels.labelled_rows import read_labelled
from ragtrial.records import Row
from ragtrial.tables.load import import_rows

RECORDS = [
    {
        "ID": number,
        "User Input": f"How much is plan {number}, in Größe L?",
        "actual_output": answer,
        "groundTruth": 14,
        "retrievalContext": ["| plan | price |\n| L | 14 € |", "It’s cheap; really, it is."][: 1 + number % 2],
        "retrievalRelevance": [number > 8, True][: 1 + number % 2],
        "passed": answer == 14,
        "team": "Billing",
    }
    for number, answer in ((7, 14), (8, 15), (9, 14))
]


def saved(name, write):
    write(pd.DataFrame(RECORDS), name)
    return name


def by_hand(name, encoding, delimiter, yes, no, title=()):
    with Path(name).open("w", encoding=encoding, newline="") as file:
        writer = csv.writer(file, delimiter=delimiter)
        writer.writerows([*title, list(RECORDS[0])])
        for record in RECORDS:
            labels = ", ".join(yes if label else no for label in record["retrievalRelevance"])
            passages = record["retrievalContext"]
            typed = {"ID": f"{record['ID']}.0", "retrievalRelevance": labels, "passed": yes if record["passed"] else no}
            typed["retrievalContext"] = json.dumps(passages) if passages[1:] else passages[0]
            writer.writerows([(record | typed).values(), []])
    return name


SOURCES = {
    "dicts": lambda: RECORDS,
    "generator": lambda: iter(RECORDS),
    "DataFrame": lambda: pd.DataFrame(RECORDS).astype({"ID": float, "actual_output": float}).set_index("ID"),
    "nullable DataFrame": lambda: pd.DataFrame(RECORDS).convert_dtypes(),
    "Dataset": lambda: datasets.Dataset.from_list(RECORDS).with_format("numpy"),
    "DatasetDict": lambda: datasets.DatasetDict(test=datasets.Dataset.from_list(RECORDS)),
    "csv": lambda: saved("a.csv", lambda frame, name: frame.to_csv(name, index=False)),
    "csv of floats": lambda: saved("a.csv", lambda frame, name: frame.astype({"ID": float}).to_csv(name, index=False)),
    "tsv": lambda: saved("a.tsv", lambda frame, name: frame.to_csv(name, sep="\t", index=False, encoding="utf-16")),
    "xlsx": lambda: saved("a.xlsx", lambda frame, name: frame.to_excel(name, index=False, startrow=2, startcol=1)),
    "json": lambda: saved("a.json", pd.DataFrame.to_json),
    "json, split": lambda: saved("a.json", lambda frame, name: frame.to_json(name, orient="split")),
    "jsonl": lambda: saved("a.jsonl", lambda frame, name: frame.to_json(name, orient="records", lines=True)),
    "parquet": lambda: saved("a.parquet", pd.DataFrame.to_parquet),
    "German Excel": lambda: by_hand("a.csv", "cp1252", ";", "WAHR", "FALSCH", [["Test, Mai", ""], []]),
    "typed": lambda: by_hand("a.csv", "utf-8-sig", ",", "Yes", "no"),
    "ones": lambda: by_hand("a.txt", "utf-16", "\t", "1", "0"),
}


@pytest.mark.parametrize("source", SOURCES)
def test_every_source_gives_the_same_rows_scores_and_labels(source):
    expected = [
        {
            "id": str(record["ID"]),
            "input": record["User Input"],
            "output": str(record["actual_output"]),
            "reference": "14",
            "contexts": record["retrievalContext"],
            "retrieval_relevance": record["retrievalRelevance"],
            "team": "Billing",
        }
        for record in RECORDS
    ]
    run = ragtrial.score(SOURCES[source](), metrics="mrr,similarity")
    assert [row.model_dump(include=set(expected[0])) for row in run.rows] == expected
    assert [metric.value for metric in run.metrics.values()] == pytest.approx([0.5, 2 / 3])
    labelled = read_labelled(SOURCES[source](), "correctness")
    assert [(row.id, passed) for row, passed in labelled] == [("7", True), ("8", False), ("9", True)]


TEXT = st.text(st.characters(exclude_categories=["Cs", "Cc"]) | st.sampled_from("\n\t\"',;|[]{}\\=ä"), max_size=30)
SENTENCE = TEXT.map("A{}?".format)
ROW = st.fixed_dictionaries(
    {
        "input": SENTENCE,
        "output": SENTENCE,
        "contexts": st.lists(TEXT, max_size=3),
        "retrieved_ids": st.lists(SENTENCE | st.from_regex(r"[0-9]{1,3}(\.[0-9])?", fullmatch=True), max_size=3),
        "note": SENTENCE,
    }
)


def write_cells(path, rows, spell, delimiter, encoding):
    cells = [[spell(cell) if isinstance(cell, list) else cell for cell in map(row.get, rows[0])] for row in rows]
    if path.suffix == ".xlsx":
        book = openpyxl.Workbook()
        for row in [list(rows[0]), *cells]:
            book.active.append(row)
        book.save(path)
        return
    with path.open("w", encoding=encoding, newline="") as file:
        csv.writer(file, delimiter=delimiter).writerows([list(rows[0]), *cells])


@pytest.mark.parametrize("suffix", ["csv", "xlsx", "json", "jsonl", "parquet"])
@settings(max_examples=30, derandomize=True, deadline=None, database=None)
@given(
    rows=st.lists(ROW, min_size=1, max_size=4),
    spell=st.sampled_from([json.dumps, repr]),
    delimiter=st.sampled_from(",;\t|"),
    encoding=st.sampled_from(["utf-8", "utf-8-sig", "utf-16"]),
)
def test_any_rows_survive_any_format(suffix, rows, spell, delimiter, encoding):
    rows, path = [{"id": f"r{at}", **row} for at, row in enumerate(rows)], Path(f"rows.{suffix}")
    if suffix == "parquet":
        pd.DataFrame(rows).to_parquet(path)
    elif suffix in ("csv", "xlsx"):
        write_cells(path, rows, spell, delimiter, encoding)
    else:
        parts = rows if suffix == "jsonl" else [rows]
        path.write_text("\n".join(json.dumps(part, ensure_ascii=False) for part in parts), encoding)
    assert import_rows(path).rows == [Row(**row) for row in rows]


def test_map_names_any_column_and_keeps_the_one_that_it_displaces():
    record = {
        "Frage": "Why?",
        "answer": "Gold",
        "bot": {"text": "So", "hits": [{"url": "a"}, {"url": "b"}]},
        "input": 1,
    }
    pairs = ["input=frage", "reference=answer", "output=bot.text", "retrieved_ids=bot.hits.url"]
    (row,) = import_rows([record], pairs).rows
    assert (row.input, row.reference, row.output, row.retrieved_ids, row.user_user_input) == (
        "Why?",
        "Gold",
        "So",
        ["a", "b"],
        1,
    )


@pytest.mark.parametrize(
    ("pairs", "message"),
    [
        ("input", "not OURS=THEIRS"),
        ("Frage=input", "Our name comes first"),
        ("outptu=Frage", "Did you mean 'output'"),
        ("input=Fragen", "has no column 'Fragen'. Did you mean 'Frage'"),
        (["input=Frage", "question=Antwort"], "two columns"),
    ],
)
def test_a_wrong_map_is_explained(pairs, message):
    with pytest.raises(ragtrial.InputError, match=message):
        import_rows([{"Frage": "Why?", "Antwort": "So."}], pairs)


def test_an_ambiguous_name_is_called_so():
    with pytest.raises(ragtrial.InputError, match=r"'context' is ambiguous.*--map contexts=context"):
        import_rows([{"input": "Why?", "actual_output": "So.", "context": ["Gold or retrieved?"]}])
    with pytest.raises(ragtrial.InputError, match=r"'answer' is ambiguous.*--map reference=answer"):
        ragtrial.score([{"question": "Why?", "answer": "So."}], target=lambda _: "So.")
    (generated,) = import_rows([{"question": "Why?", "contexts": ["Gold."], "evolution_type": "simple"}]).rows
    assert (generated.contexts, generated.reference_contexts) == (None, ["Gold."])


def test_all_faulty_rows_are_listed_at_once():
    good = "".join(f'{number},Why?,"[""a""]",1\n' for number in range(10, 14))
    Path("a.csv").write_text(
        f'id,input,contexts,retrieval_relevance\n1,,a,1\n{good}2,A?,"[""cut",\n3,B?,a,high\n10,C?,,\n'
    )
    with pytest.raises(ragtrial.InputError) as refusal:
        import_rows("a.csv")
    starts = [
        "There are 4 faults",
        "a.csv row 2: 'input'",
        "a.csv row 7: 'contexts'",
        "a.csv row 8: 'retrieval_relevance'",
    ]
    lines = [line.strip() for line in str(refusal.value).splitlines()]
    assert all(map(str.startswith, lines, [*starts, "a.csv row 9: the 'id'"])), lines
    with pytest.raises(ragtrial.InputError, match="70 more, at 51-120"):
        import_rows([{"input": " "}] * 120)


def test_one_slip_in_a_column_of_ours_is_not_passed_over_in_silence():
    table = import_rows([{"input": "A?", "blocked": "yes", "origin": "web"}, {"input": "B?", "blocked": "yse"}])
    (note,) = table.notes
    assert note.startswith("row 2: 'blocked' holds something other")
    assert "'user_blocked'" in note


@pytest.mark.parametrize(
    ("text", "seconds"),
    [
        ("1,200.5", 1200.5),
        ("1.200,5", 1200.5),
        ("1\u202f200,5", 1200.5),
        ("0,125", 0.125),
        ("1.125", 1.125),
        ("1,200", None),
    ],
)
def test_a_number_is_read_only_where_it_is_clear(text, seconds):
    assert import_rows([{"input": "A?", "latency": text}]).rows[0].latency == seconds


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ('[{"input": "A?"},\n]', "a comma after the last item"),
        ('// rows\n[{"input": "A?"}]', "a comment"),
        ('```json\n[{"input": "A?"}]\n```', "a Markdown code fence"),
        ("[{'input': 'A?'}]", "a quote other than"),
        ('[{"input": "A?", "blocked": True}]', "Python's spelling"),
    ],
)
def test_a_slip_in_json_is_named(text, cause):
    Path("a.json").write_text(text)
    with pytest.raises(ragtrial.InputError, match=f"not valid JSON .{cause}"):
        import_rows("a.json")


def test_labels_come_from_any_column_and_all_faulty_ones_are_listed():
    rows = [{"input": "A?", "ok": "Y", "label": "Correct."}, {"input": "B?", "ok": 0.0, "label": "no answer"}]
    for pairs in (None, "passed=ok"):
        assert [passed for _, passed in read_labelled(rows, "correctness", pairs)] == [True, False]
    with pytest.raises(ragtrial.InputError, match=r"(?s)2 faults.*row 1: 'label' is 1.*row 2: 'label' is empty"):
        read_labelled(pd.DataFrame({"input": ["A?", "B?"], "label": [1, None]}).convert_dtypes(), "correctness")
