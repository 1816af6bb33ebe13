"""The parts of the local judge that run no model."""

import json

import pytest

from ragtrial.judges.answer import read_answer
from ragtrial.judges.local import claims
from ragtrial.judges.local.clauses import clauses
from ragtrial.judges.local.evidence import Evidence
from ragtrial.judges.local.figures import with_figures_of
from ragtrial.judges.local.flags import misread_flag
from ragtrial.judges.local.judge import LocalJudge
from ragtrial.judges.local.questions import as_statement
from ragtrial.judges.local.roles import ROLES, Role
from ragtrial.judges.local.support import Inquiry, cascade
from ragtrial.judges.local.verdicts import verdicts
from ragtrial.judges.local.wording import wording
from ragtrial.judges.protocol import AnswerableCase, GroundingCase, RetrievalCase
from ragtrial.models.cache import Cache
from ragtrial.models.calls import Calls, Failure

pytest.importorskip("torch")
TABLE = "| Plan | Price |\n|---|---|\n| Basic | $9 |\n| Pro | $29 |"


@pytest.fixture
def idle(tmp_path):
    """A judge whose every model call fails."""
    return LocalJudge(Calls(cache=Cache(tmp_path), dry_run=True))


@pytest.fixture
def read(monkeypatch):
    """Reads an answer with a role model that takes every clause for a claim, but for those named here."""
    named = {"Sure!": "courtesy", "Steps:": "courtesy", "I don't know": "refusal", "Ask HR.": "hand_off"}
    named |= {"Call 555 0100.": "hand_off", "Be kind to them.": "lecture"}

    def read_roles(texts, calls):
        return {text: Role(*(float(named.get(text, "claim") == each) for each in ROLES.labels)) for text in texts}

    monkeypatch.setattr(claims, "read_roles", read_roles)
    return lambda answer, question="What is covered?": claims.read_claims([(question, read_answer(answer))], None)[0]


def assertions(answer):
    return [each for sentence in answer.sentences for each in sentence.assertions]


def statements(answer):
    return [each.statement for each in assertions(answer)]


@pytest.mark.parametrize(
    ("answer", "expected"),
    [
        ("Theft is covered, and repairs are free.", ["Theft is covered", "repairs are free."]),
        ("Theft, fire, and flood are covered.", ["Theft, fire, and flood are covered."]),
        ("Theft and fire are covered [1].", ["Theft and fire are covered."]),
        ("Sure! Steps:\n- Lock it\n- Leave", ["Lock it", "Leave"]),
        ("We never cover:\n- Theft", ["We never cover:", "We never cover: Theft"]),
        ("# Cover\n\nTheft is covered. Theft is covered!", ["Theft is covered."]),
        ("I don't know", []),
        ("I don't know, but theft is covered.", ["theft is covered."]),
        ("Theft is covered. Ask HR.", ["Theft is covered."]),
        ("Theft is covered. Call 555 0100.", ["Theft is covered.", "Call 555 0100."]),
        (
            "Pets are covered too. They travel free. Be kind to them.",
            ["Pets are covered too.", "They travel free.", "Be kind to them."],
        ),
        (TABLE, ["Basic, Price: $9", "Pro, Price: $29"]),
        ("", []),
    ],
)
def test_claims(read, answer, expected):
    assert statements(read(answer)) == expected


def test_a_hand_off_is_a_claim_when_it_is_the_whole_answer(read):
    assert [each.text for each in assertions(read("Sure! Ask HR."))] == ["Ask HR."]


@pytest.mark.parametrize(
    ("reply", "denied"), [("Yes.", False), ("True", False), ("No, it isn't.", True), ("False.", True)]
)
def test_a_yes_or_no_is_about_the_question(read, reply, denied):
    (assertion,) = assertions(read(reply, "Is the pool heated?"))
    assert (assertion.statement, assertion.denied) == ("The pool is heated.", denied)


@pytest.mark.parametrize(
    ("answer", "expected"),
    [("", "declines"), ("Sure!", "declines"), ("I don't know\n\nAsk HR.", "declines"), ("```\nls -a\n```", "answers")],
)
def test_stance_of_an_answer_without_claims(read, answer, expected):
    assert read(answer).stance == expected


def test_a_very_long_sentence_loses_no_word(read):
    items = [f"item{number}" for number in range(500)]
    sentence = "We stock " + " ".join(items)
    assert " ".join(statements(read(sentence))).split()[2:] == items
    excerpts = Evidence([sentence]).excerpts
    assert {word for each in excerpts for word in each.text.split()} >= set(items)
    assert all(each.quote in sentence and len(each.text) <= 320 for each in excerpts)


@pytest.mark.parametrize(
    ("question", "answer", "expected"),
    [
        ("Who runs the depot?", "Ana", "Ana runs the depot."),
        ("How long is the warranty?", "12 months", "The warranty is 12 months."),
        ("When does the depot close?", "at 5 pm", "The depot close at 5 pm."),
        ("Is the pool heated?", "", "The pool is heated."),
    ],
)
def test_a_bare_answer_is_read_with_its_question(question, answer, expected):
    assert as_statement(question, answer) == expected


@pytest.mark.parametrize(
    ("claim", "source"),
    [("twelve", "12"), ("1,200,000", "1.2 million"), ("5 PM", "17:00"), ("24 months", "two years"), ("4", "4.0")],
)
def test_a_number_is_known_in_its_other_forms(claim, source):
    assert wording(claim).quantities[0].value in wording(source).values


@pytest.mark.parametrize("written", [json.dumps, repr])
def test_flags_of_a_record(written):
    record = written({"name": "Inn", "extras": {"FreeParking": True, "sauna": False, "pool": None}})
    excerpts = Evidence([record]).excerpts
    assert all(each.quote in record for each in excerpts)
    assert misread_flag("It has free parking but no sauna.", excerpts) is None
    assert "sauna" in misread_flag("It has free parking and a sauna.", excerpts).quote
    assert "pool" in misread_flag("There is no pool.", excerpts).quote


def judged(answer, passages, cache):
    inquiries = [Inquiry(each, answer.question, Evidence(passages)) for each in assertions(answer)]
    return verdicts([inquiries], Calls(cache=Cache(cache), dry_run=True), None)[0]


def test_verbatim_claims_need_no_entailment_model(read, tmp_path):
    passages = ("Other text.", "The **Pro** plan has a\nprice of its own.", TABLE)
    answer = read("the pro plan has a price of its own.\n\n| Plan | Price |\n|--|--|\n| Pro | $29 |")
    assert [(claim.verdict, claim.passage, claim.quote) for claim in judged(answer, passages, tmp_path)] == [
        ("supported", 1, passages[1]),
        ("supported", 2, "| Pro | $29 |"),
    ]


def test_without_passages_claims_are_unsupported(read, tmp_path):
    assert [claim.verdict for claim in judged(read("12 months"), (), tmp_path)] == ["unsupported"]


def test_a_sentence_is_read_under_its_heading():
    filler = "Every seat has storage and a mailbox of its own. It comes with a calendar for each of your seats. "
    passage = "## Team plan\n\n" + " ".join(f"{filler}Seat {n} is spare." for n in range(30)) + " It costs nine euros."
    evidence = Evidence([passage])
    chosen = evidence.bearing_on("It costs nine euros.", [0.0] * len(evidence.excerpts))
    assert [each.text for each in chosen[:1]] == ["It costs nine euros."]
    assert "Team plan" in [each.text for each in chosen]


def test_a_sentence_in_brackets_stays_with_the_one_before():
    excerpts = Evidence(["- `width`, in pixels. (Default 64)\n- `height`, in pixels. (Default 64)"]).excerpts
    assert [each.text for each in excerpts] == ["width, in pixels. (Default 64)", "height, in pixels. (Default 64)"]


def test_the_bar_rises_with_the_number_of_claims_but_not_without_end():
    one, four, eight, hundred = (cascade().bar(count, False) for count in (1, 4, 8, 100))
    assert one < four < eight == hundred


def test_no_passages_answer_no_question(idle):
    assert not idle.answerable([AnswerableCase("Is the lock free?", ())])[0].answerable


@pytest.mark.parametrize(
    ("question", "reference", "answer", "expected"),
    [
        ("What were sales?", "$13.2 billion", "About $13,187 million.", "About $13.2 billion."),
        ("What were sales, in USD millions?", "5466", "$5,466,312,000 in all", "$5466 in all"),
        ("What is the margin?", "0.654", "It is 65.4%.", "It is 0.654."),
        ("What is the ratio?", "63.86", "It is 64.09.", "It is 64.09."),
        ("What were sales?", "$13.2 billion", "$13.2 million", "$13.2 million"),
        ("How many seats?", "5", "4.6", "4.6"),
        ("Which version?", "3.12", "3.1", "3.1"),
        ("What is needed?", "Python 3.12", "Python 3.1", "Python 3.1"),
    ],
)
def test_a_rounded_or_rescaled_figure_is_the_references(question, reference, answer, expected):
    assert with_figures_of(reference, question, answer) == expected


def test_a_very_long_figure_is_converted_like_any_other():
    assert "1.2e+16" in wording("1,000,000,000,000,000 years").values


def test_a_failed_call_is_never_a_verdict(idle):
    question, passages = "How long is the warranty?", ("The warranty lasts a year.",)
    assert idle.ground([GroundingCase(question, passages, "It runs for two years.")]) == [Failure("dry run")]
    assert idle.assess_retrieval([RetrievalCase(question, passages, "A year")]) == [Failure("dry run")]
    assert idle.answerable([AnswerableCase(question, passages)]) == [Failure("dry run")]


def test_name_and_fingerprint_follow_the_checker(idle):
    other = LocalJudge(Calls(), checker="org/checker")
    assert (idle.name, other.name) == ("local", "local:org/checker")
    assert LocalJudge(Calls()).fingerprint == idle.fingerprint != other.fingerprint


def test_the_start_of_a_very_long_clause_is_a_claim_too():
    long_one = f"The fee is 99 euros for {'very ' * 150}large bikes"
    assert "".join(clauses(f"{long_one}; the deposit is 5 euros.")[:-1]) == long_one
