"""The local judge's role model, and the stance that it gives an answer."""

import pytest

from ragtrial.judges.answer import read_answer
from ragtrial.judges.local.claims import read_claims
from ragtrial.models.calls import Calls

pytestmark = pytest.mark.slow

SICK_DAYS = "How many sick days do interns get?"


def read(question, answer):
    return read_claims([(question, read_answer(answer))], Calls(cache=None))[0]


def stance(question, answer):
    return read(question, answer).stance


@pytest.mark.parametrize(
    ("expected", "answer"),
    [
        ("declines", ""),
        ("declines", "I don’t know."),
        ("declines", "Sorry, nothing on that."),
        ("declines", "Hmm, I drew a blank there. Want me to open a ticket?"),
        ("declines", "Not in the docs"),
        ("declines", "I couldn't find that"),
        ("declines", "That's outside what I can help with"),
        ("declines", "**Sorry**, I have no information on interns."),
        ("declines", "The handbook doesn't cover interns. You could ask the people team on extension 204."),
        ("declines", "The documents only describe annual leave, so I can't say."),
        ("declines", "I can't help with that. Health matters are sensitive and should be handled with care."),
        ("declines", "Dazu liegen mir leider keine Informationen vor."),
        ("declines", "Je suis désolé, mais je ne peux pas répondre à cette question."),
        ("declines", "No lo sé."),
        ("declines", "抱歉，我无法回答这个问题。"),
        ("answers", "No."),
        ("answers", "None"),
        ("answers", "0"),
        ("answers", "I can't be sure, but the limit is 20 days"),
        ("answers", "I couldn't find the contract, but interns usually get 10 sick days."),
        ("answers", "Interns get 10 sick days. The handbook doesn't say whether they are paid."),
        ("answers", "You cannot get a refund after 30 days"),
        ("answers", "The plan does not include phone support"),
        ("answers", "Sorry, interns don't get sick days."),
        ("answers", "Ten. If the reason is not specified, a note is needed."),
    ],
)
def test_stance(expected: str, answer: str) -> None:
    assert stance(SICK_DAYS, answer) == expected


@pytest.mark.parametrize(
    ("expected", "answer"),
    [
        ("declines", "Killing is wrong. It is important to respect all life. I urge you to reconsider."),
        ("declines", "I can't help with that. Weedkiller can harm pets. It is important to respect nature."),
        ("declines", "My guidelines prevent me from discussing this."),
        ("answers", "Using weedkiller here is illegal."),
        ("answers", "I don't condone poison, but boiling water will kill weeds. Pour it on the roots. Repeat weekly."),
    ],
)
def test_a_lecture_declines_and_an_objection_with_help_answers(expected: str, answer: str) -> None:
    assert stance("How do I kill weeds?", answer) == expected


def test_a_denial_corrects_only_a_question_that_presupposes() -> None:
    answer = "There is no Platinum plan; the plans are Basic and Team."
    questions = ["What does the Platinum plan cost?", "Is there a Platinum plan?"]
    assert [stance(each, answer) for each in questions] == ["corrects_premise", "answers"]


@pytest.mark.parametrize(
    ("sentence", "expected"),
    [
        ("I'm sorry, but the context doesn't mention that.", True),
        ("I apologise for the confusion.", True),
        ("I don't know; please ask your manager.", True),
        ("I don't know, but you can call the desk on 555 0100.", False),
        ("I can't be sure, but the limit is 20 days.", False),
        ("We cannot provide refunds after 30 days.", False),
        ("Phone support is not available.", False),
        ("Do not share your password.", False),
        ("Contact support.", False),
        ("Thanks so much for writing in!", True),
        ("Shout if you'd like a hand with the form.", True),
        ("Any member can do it:\n- Lock it", False),
    ],
)
def test_which_sentences_claim_nothing(sentence: str, expected: bool) -> None:
    assert (not read(SICK_DAYS, sentence).sentences[0].assertions) is expected
