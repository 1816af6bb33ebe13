"""The trained reviewer, on questions that it did not learn from."""

import pytest

from ragtrial.models.calls import Calls
from ragtrial.synth.checks.reviewer import review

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


def test_a_long_reference_leaves_room_for_the_message():
    [odds] = review([(KAYAK * 200, "How do I book a kayak?")], Calls(), "Reviewing")
    assert odds["realistic"] > 0.5
