"""What the local judge's checks make of its models' replies, which are scripted here."""

import pytest

from ragtrial.corpus.passages import evidence_at
from ragtrial.judges.local import reading
from ragtrial.judges.protocol import AnswerableCase, Claim, Grounding
from ragtrial.models.calls import Calls, Failure
from ragtrial.models.local import chat
from ragtrial.records import Document, Question, Step
from ragtrial.synth.checks import Candidate, check_by_judge
from ragtrial.synth.checks.verify import verify
from ragtrial.synth.evidence.pool import Pool

ASKED, STATED = "What deposit has the City plan?", "The deposit for the City plan is 100 euros."


@pytest.fixture
def replies(monkeypatch):
    """The reply to a prompt that has a key's words. Any other gets a sure Yes, or Found."""
    script = {}

    def complete(self, prompts, form, limit, step):
        usual = ("Yes" if form == "Yes|No" else "Found: 100 euros", 0.95)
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


@pytest.mark.parametrize(
    ("prompt", "reply", "failed"),
    [
        ("no prompt", None, []),
        ("real customer", ("No", 0.9), ["realistic"]),
        ("give the user what", ("No", 0.8), ["answerable"]),
        ("<text>", ("Found: 100 euros", 0.6), ["answerable"]),
        ("restriction applies", ("No", 0.6), ["fits_pattern"]),
        ("real customer", Failure("too long"), ["call_failed"]),
    ],
)
def test_each_doubt_fails_its_own_check(replies, prompt, reply, failed):
    replies[prompt] = reply
    assert list(verified(STATED, pattern="constrained").failures) == failed


def test_another_passage_is_an_alternative_or_a_conflict_only_if_it_answers(replies):
    same, other = "For the City plan, 100 euros is the deposit.", "For the City plan, 80 euros is the deposit."
    assert [span.quote for span in verified(STATED, same).question.alternatives] == [same]
    assert list(verified(STATED, other).failures) == ["unique_answer"]
    replies[other] = ("Missing", 0.9)
    assert verified(STATED, other).passed


def test_multi_hop_is_one_need_that_takes_both_documents(replies):
    texts = ("Worn batteries are recycled in Harlow.", "The Harlow depot employs 100 mechanics.")

    def failures(asked):
        return list(verified(*texts, cited=2, pattern="multi_hop", input=asked, reference="100 do.").failures)

    assert failures("How many mechanics does the depot employ that recycles worn batteries?") == []
    assert failures("How many mechanics does Harlow employ at its depot?") == ["needs_each"]
    assert failures("Where are worn batteries recycled? How many mechanics has the depot?") == ["fits_pattern"]


@pytest.mark.parametrize(("reply", "passed"), [(("Missing", 0.9), True), (("Missing", 0.55), False)])
def test_an_unanswerable_question_must_be_clearly_so(replies, reply, passed):
    replies["<text>"] = reply
    assert verified(STATED, cited=0, input="Is there a student deposit?", expected="abstain").passed == passed


@pytest.mark.parametrize(
    ("asked", "failed"),
    [
        ("How many mechanics does the depot employ that recycles worn batteries?", []),
        ("How many mechanics does the depot employ?", ["needs_each"]),
    ],
)
def test_a_multi_hop_message_asks_both_of_its_steps(replies, asked, failed):
    texts = ("Worn batteries are recycled in Harlow.", "The Harlow depot employs 100 mechanics.")
    questions = ("Where are worn batteries recycled?", "How many mechanics has Harlow?")
    steps = [Step(role="half", question=question, answer=text) for question, text in zip(questions, texts, strict=True)]
    replies["<text>The Harlow"] = ("Missing", 0.9)
    found = verified(*texts, cited=2, pattern="multi_hop", input=asked, reference="100 do.", lineage=steps)
    assert list(found.failures) == failed


@pytest.mark.parametrize(
    ("expected", "plan", "failed"),
    [
        ("answer", {"condition": "for the City plan"}, []),
        ("answer", {"condition": "in winter"}, ["fits_pattern"]),
        ("abstain", {"rewording": "student deposit"}, []),
        ("abstain", {"rewording": "City deposit"}, ["unanswerable"]),
    ],
)
def test_a_draft_needs_the_words_of_its_plan(replies, expected, plan, failed):
    document = Document(doc_id="a.md", text=STATED)
    evidence = [evidence_at(document, 0, len(STATED))] * (expected == "answer")
    replies["<text>"] = ("Found: 100 euros" if evidence else "Missing", 0.95)
    question = Question(
        id="q", input=ASKED, reference="100 euros.", expected=expected, evidence=evidence, relevant_ids=["a.md"]
    )
    candidate = Candidate(question, None, "en", **plan)
    check_by_judge([candidate], Pool([document], 0, Calls()), FigureJudge())
    assert list(candidate.failures) == failed


def test_a_missing_thing_may_have_its_words_in_separate_passages(replies):
    documents = [Document(doc_id="a.md", text=STATED), Document(doc_id="b.md", text="A student rides the City bike.")]
    replies["<text>"] = ("Missing", 0.95)
    question = Question(id="q", input="Is there a student deposit on the City plan?", expected="abstain")
    candidate = Candidate(question, None, "en", rewording="student deposit")
    check_by_judge([candidate], Pool(documents, 0, Calls()), FigureJudge())
    assert "unanswerable" in candidate.passed


@pytest.mark.parametrize(
    ("reference", "failed"), [("The City plan has a deposit policy.", ["answer_hidden"]), (STATED, [])]
)
def test_a_generated_reference_must_add_to_its_question(replies, reference, failed):
    assert list(verified(STATED, reference=reference, origin="generated").failures) == failed


def test_the_reader_gives_its_answer_and_odds(replies):
    [found] = reading.answerable([AnswerableCase(ASKED, (STATED,))], Calls())
    assert (found.answerable, found.answer, found.probability) == (True, "100 euros", 0.95)
