"""What the local judge's checks make of its models' replies, which are scripted here."""

import pytest

from ragtrial.corpus.passages import evidence_at
from ragtrial.judges.local import reading
from ragtrial.judges.local.reviewer import REVIEWER
from ragtrial.judges.protocol import AnswerableCase, Claim, Grounding
from ragtrial.models.calls import Calls, Failure
from ragtrial.models.local import chat
from ragtrial.records import Document, Question
from ragtrial.synth.checks import Candidate, check_by_judge, local_judge
from ragtrial.synth.checks.verify import verify
from ragtrial.synth.evidence.pool import Pool

ASKED, STATED = "What deposit has the City plan?", "The deposit for the City plan is 100 euros."


@pytest.fixture
def odds(monkeypatch):
    """What the reviewer finds, by label. It is sure of everything, until a test says otherwise."""
    script = dict.fromkeys(REVIEWER.labels, 0.99)
    for module in (local_judge, reading):
        monkeypatch.setattr(module, "review", lambda pairs, calls, step: [script.get("failure", script)] * len(pairs))
    return script


@pytest.fixture
def replies(monkeypatch, odds):
    """The chat model's reply to a prompt that has a key's words. Any other gets a sure Found."""
    script = {}

    def complete(self, prompts, form, limit, step):
        usual = ("Found: 100 euros", 0.95)
        return [next((script[key] for key in script if key in str(prompt)), usual) for prompt in prompts]

    monkeypatch.setattr(chat, "require_local_extra", lambda: None)
    monkeypatch.setattr(chat.LocalChatModel, "complete", complete)
    return script


class FigureJudge:
    """A passage with 100 in it supports the reference, and any other contradicts it."""

    def can_classify(self, check):
        return False

    def answerable(self, cases):
        return reading.answerable(cases, Calls())

    def ground(self, cases):
        verdicts = ("supported" if "100" in " ".join(case.passages) else "contradicted" for case in cases)
        return [Grounding((Claim(STATED, verdict),), (), True, "answers") for verdict in verdicts]


def verified(*texts, cited=1, **fields):
    documents = [Document(doc_id=f"{number}.md", text=text) for number, text in enumerate(texts)]
    evidence = [evidence_at(each, 0, len(each.text)) for each in documents[:cited]]
    question = Question(**{"id": "q", "input": ASKED, "reference": "100 euros.", "evidence": evidence} | fields)
    return verify([question], Pool(documents, 0, Calls()), FigureJudge())[0]


def checked(expected="answer", reference="100 euros.", stated=STATED, tags=(), **plan):
    document = Document(doc_id="a.md", text=stated)
    evidence = [evidence_at(document, 0, len(stated))] * (expected == "answer")
    question = Question(
        id="q", input=ASKED, reference=reference, expected=expected, evidence=evidence, relevant_ids=["a.md"], tags=tags
    )
    candidate = Candidate(question, None, "en", **plan)
    check_by_judge([candidate], Pool([document], 0, Calls()), FigureJudge())
    return list(candidate.failures)


@pytest.mark.parametrize(
    ("doubt", "failed"),
    [
        ({}, []),
        ({"realistic": 0.05}, ["realistic"]),
        ({"answerable": 0.05}, ["answerable"]),
        ({"enough": 0.05}, ["answerable"]),
        ({"constrained": 0.05}, ["fits_pattern"]),
        ({"comparative": 0.05}, []),
        ({"failure": Failure("out of memory")}, ["call_failed"]),
    ],
)
def test_each_doubt_fails_its_own_check(replies, odds, doubt, failed):
    odds.update(doubt)
    assert list(verified(STATED, pattern="constrained").failures) == failed


@pytest.mark.parametrize(
    "asked", ["How do I change the text color of the deposit?", "Is the deposit due when I'm mentioned in a booking?"]
)
def test_a_part_of_the_product_is_not_taken_for_unseen_text(replies, asked):
    assert verified(STATED, input=asked).passed


def test_a_question_that_leads_a_search_only_to_other_documents_is_unclear(replies):
    others = [f"Form {number} says what amount is due first." for number in range(6)]
    assert "clear" in verified(STATED, *others, input="What amount is due first?").failures


def test_the_reader_must_find_the_answer_in_the_evidence(replies):
    replies["<text>"] = ("Missing", 0.6)
    assert verified(STATED).failures == {"answerable": "the evidence does not answer it"}


@pytest.mark.parametrize(("is_draft", "failed"), [(True, ["realistic"]), (False, [])])
def test_a_slight_doubt_fails_a_draft_but_not_a_question_that_was_kept(replies, odds, is_draft, failed):
    odds["realistic"] = 0.4
    assert checked(is_draft=is_draft) == failed


@pytest.mark.parametrize(
    ("reference", "reading", "failed"),
    [
        ("No. It is 100 euros.", "No, it is 100 euros.", []),
        ("No. It is 100 euros.", "Yes, it is 100 euros.", ["answerable"]),
        ("Yes. It is 100 euros.", "It is 100 euros.", ["answerable"]),
        ("No more than 100 euros.", "It is 100 euros.", []),
    ],
)
def test_a_drafts_yes_or_no_must_be_the_readers_too(replies, reference, reading, failed):
    replies["<text>"] = (f"Found: {reading}", 0.9)
    assert checked(reference=reference, stated=f"{STATED} It is not repaid.", is_draft=True) == failed


def test_another_passage_is_an_alternative_or_a_conflict_only_if_it_answers(replies):
    same, other = "For the City plan, 100 euros is the deposit.", "For the City plan, 80 euros is the deposit."
    assert [span.quote for span in verified(STATED, same).question.alternatives] == [same]
    assert list(verified(STATED, other).failures) == ["unique_answer"]
    replies[other] = ("Missing", 0.9)
    assert verified(STATED, other).passed


def test_multi_hop_takes_both_documents(replies):
    texts = ("Worn batteries are recycled in Harlow.", "The Harlow depot employs 100 mechanics.")

    def failures(asked):
        return list(verified(*texts, cited=2, pattern="multi_hop", input=asked, reference="100 do.").failures)

    assert failures("How many mechanics does the depot employ that recycles worn batteries?") == []
    assert failures("How many mechanics does Harlow employ at its depot?") == ["needs_each"]


@pytest.mark.parametrize(("reply", "passed"), [(("Missing", 0.9), True), (("Missing", 0.55), False)])
def test_an_unanswerable_question_must_be_clearly_so(replies, reply, passed):
    replies["<text>"] = reply
    assert verified(STATED, cited=0, input="Is there a student deposit?", expected="abstain").passed == passed


@pytest.mark.parametrize(("missing", "failed"), [("student deposit", []), ("City deposit", ["unanswerable"])])
def test_what_is_meant_to_be_missing_must_lack_a_word(replies, missing, failed):
    replies["<text>"] = ("Missing", 0.95)
    assert checked("abstain", rewording=missing) == failed


def test_a_missing_thing_may_have_its_words_in_separate_passages(replies):
    documents = [Document(doc_id="a.md", text=STATED), Document(doc_id="b.md", text="A student rides the City bike.")]
    replies["<text>"] = ("Missing", 0.95)
    question = Question(id="q", input="Is there a student deposit on the City plan?", expected="abstain")
    candidate = Candidate(question, None, "en", rewording="student deposit")
    check_by_judge([candidate], Pool(documents, 0, Calls()), FigureJudge())
    assert "unanswerable" in candidate.passed


def test_a_text_that_only_has_the_right_subject_gives_no_answer(replies, odds):
    odds["enough"] = 0.1
    [found] = reading.answerable([AnswerableCase(ASKED, (STATED,))], Calls())
    assert (found.answerable, found.answer, found.probability) == (False, None, 0.1)


def test_the_reader_gives_its_answer_and_odds(replies):
    [found] = reading.answerable([AnswerableCase(ASKED, (STATED,))], Calls())
    assert (found.answerable, found.answer, found.probability) == (True, "100 euros", 0.95)


def test_a_limit_or_a_no_needs_evidence_that_rules_something_out(replies):
    replies[ASKED], only = ("Found: No, it is 100 euros.", 0.95), f"{STATED} It is taken only in cash."
    assert checked(tags=["limit"], is_draft=True) == ["fits_pattern"]
    assert checked(reference="No. It is 100 euros.", is_draft=True) == ["supported"]
    assert checked(reference="No. It is 100 euros.", stated=only, tags=["limit"], is_draft=True) == []
