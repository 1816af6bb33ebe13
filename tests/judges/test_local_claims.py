"""The parts of the local judge that run no model."""

import json

import pytest

from ragtrial.errors import InputError
from ragtrial.judges.local.checker import supporting_label
from ragtrial.judges.local.claims import read_answer
from ragtrial.judges.local.clauses import clauses
from ragtrial.judges.local.evidence import Evidence
from ragtrial.judges.local.flags import misread_flag
from ragtrial.judges.local.judge import LocalJudge
from ragtrial.judges.local.questions import as_statement
from ragtrial.judges.local.wording import wording
from ragtrial.judges.protocol import Answerability, AnswerableCase, GroundingCase, RetrievalCase
from ragtrial.models.cache import Cache
from ragtrial.models.calls import Calls, Failure

pytest.importorskip("torch")
TABLE = "| Plan | Price |\n|---|---|\n| Basic | $9 |\n| Pro | $29 |"


@pytest.fixture
def idle(tmp_path):
    """A judge whose every model call fails."""
    return LocalJudge(Calls(cache=Cache(tmp_path), dry_run=True))


def statements(answer, question="What is covered?"):
    return [each.statement for sentence in read_answer(question, answer) for each in sentence.assertions]


@pytest.mark.parametrize(
    ("answer", "expected"),
    [
        ("Theft is covered, and repairs are free.", ["Theft is covered", "repairs are free."]),
        ("Theft, fire, and flood are covered.", ["Theft, fire, and flood are covered."]),
        ("Theft and fire are covered.", ["Theft and fire are covered."]),
        ("Based on the passages, theft is covered [1].", ["theft is covered."]),
        ("Theft is covered (passage 2).", ["Theft is covered."]),
        ("Sure! These are covered:\n- Theft\n- Fire\n\nI hope this helps!", ["Theft", "Fire"]),
        ("Theft is covered. Again, theft is covered!", ["Theft is covered."]),
        ("I don't know.", []),
        ("The passages do not mention floods, but theft is covered.", ["theft is covered."]),
        (TABLE, ["Plan: Basic, Price: $9", "Plan: Pro, Price: $29"]),
        ("保修期为十二个月。电池免费更换。", ["保修期为十二个月。", "电池免费更换。"]),
        ("वारंटी बारह महीने की है और लागू है। बैटरी मुफ़्त है।", ["वारंटी बारह महीने की है और लागू है।", "बैटरी मुफ़्त है।"]),
        ("", []),
    ],
)
def test_claims(answer, expected):
    assert statements(answer) == expected


def test_a_very_long_sentence_loses_no_word():
    items = [f"item{number}" for number in range(500)]
    sentence = "We stock " + " ".join(items)
    assert " ".join(statements(sentence)).split()[2:] == items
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


def test_verbatim_claims_need_no_model(idle):
    passages = ("Other text.", "The **Pro** plan has a\nprice of its own.", TABLE)
    answer = "the pro plan has a price of its own.\n\n| Plan | Price |\n|--|--|\n| Pro | $29 |"
    (grounding,) = idle.ground([GroundingCase("What is the price of the Pro plan?", passages, answer)])
    assert [(claim.verdict, claim.passage, claim.quote) for claim in grounding.claims] == [
        ("supported", 1, passages[1]),
        ("supported", 2, "| Pro | $29 |"),
    ]


def test_without_passages_claims_are_unsupported_and_refusals_have_none(idle):
    answered, refused = idle.ground(
        [GroundingCase("How long is it?", (), answer) for answer in ("12 months", "Sorry, I don't know.")]
    )
    assert [claim.verdict for claim in answered.claims] == ["unsupported"]
    assert answered.addresses_question
    assert (refused.claims, refused.stance, refused.addresses_question) == ((), "declines", False)


@pytest.mark.parametrize("passages", [(), ("---",)])
def test_passages_without_words_answer_no_yes_or_no_question(idle, passages):
    assert idle.answerable([AnswerableCase("Is the lock free?", passages)]) == [Answerability(False)]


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


def test_labels_of_a_checker():
    assert supporting_label("m", ["contradiction", "entailment", "neutral"]) == "entailment"
    assert supporting_label("m", ["hallucinated", "consistent"]) == "consistent"
    for labels in (
        ["label_0"],
        ["label_0", "label_1"],
        ["no", "yes"],
        ["negative", "positive"],
        ["label_0", "label_1", "label_2"],
    ):
        with pytest.raises(InputError, match="can't be used as a grounding checker"):
            supporting_label("m", labels)


def test_the_start_of_a_very_long_clause_is_a_claim_too():
    long_one = f"The fee is 99 euros for {'very ' * 150}large bikes"
    assert "".join(clauses(f"{long_one}; the deposit is 5 euros.")[:-1]) == long_one
