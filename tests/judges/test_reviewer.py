"""The trained reviewer, on questions that it did not learn from."""

import pytest

from ragtrial.judges.local.reviewer import review
from ragtrial.models.calls import Calls

pytestmark = pytest.mark.slow

KAYAK = "To book a kayak, open Rentals, choose a time and pay the deposit."
PERMITS = "A day permit allows one rod. A season permit allows three rods."
RAIN = "If the lake is closed for bad weather, your booking is refunded in full."
JUNIORS = "Junior members can take a boat out only with an instructor."
TWO = "Wetsuits are hired from the Boathouse. The Boathouse closes at 5 pm."


@pytest.mark.parametrize(
    ("label", "text", "sound", "faulty"),
    [
        ("answerable", KAYAK, "How do I book a kayak?", "How much is the deposit for a kayak?"),
        ("realistic", KAYAK, "How do I book a kayak?", "What does the second step of this section say?"),
        ("comparative", PERMITS, "How do the day and season permits differ?", "How many rods may I use for a day?"),
        ("conditional", RAIN, "A storm closed the lake on my day. Do I get a refund?", "What is the booking policy?"),
        ("constrained", JUNIORS, "I'm a junior member. When can I take a boat out?", "What does an instructor do?"),
        ("multi_hop", TWO, "When does the place that hires out wetsuits close?", "Where are wetsuits hired?"),
        ("same_meaning", "How do I cancel a kayak booking?", "How can I call off my kayak rental?", "Can I book one?"),
    ],
)
def test_each_label_tells_a_sound_message_from_a_faulty_one(label, text, sound, faulty):
    good, bad = review([(text, sound), (text, faulty)], Calls(), "Reviewing")
    assert good[label] > 0.5 > bad[label]


def test_two_questions_in_one_message_are_not_one_need():
    joined = "How do I book a kayak? And how many rods may I use?"
    [odds] = review([(f"{KAYAK} {PERMITS}", joined)], Calls(), "Reviewing")
    assert odds["multi_hop"] < 0.5


def test_the_last_step_of_a_chain_is_not_enough():
    chained, last = "When does the place that hires out wetsuits close?", "The Boathouse closes at 5 pm."
    pairs = [(TWO, chained), (last, "When does the Boathouse close?"), (last, chained)]
    assert [odds["enough"] > 0.5 for odds in review(pairs, Calls(), "Reviewing")] == [True, True, False]


def test_a_long_reference_leaves_room_for_the_message():
    [odds] = review([(KAYAK * 200, "How do I book a kayak?")], Calls(), "Reviewing")
    assert odds["realistic"] > 0.5
