"""Which lines of a document are offered to the writer."""

import pytest

from ragtrial.models.calls import Calls
from ragtrial.records import Document
from ragtrial.synth.evidence.pool import Pool


def offered(text):
    pool = Pool([Document(doc_id="kiln.md", text=text)], 0, Calls())
    return [line.text for section in pool.sections for line in section.lines]


def test_a_procedure_keeps_every_step():
    steps = ["1. Unplug the kiln.", "2. Click here to confirm.", "3. Write to help@example.com.", "4. See the dial."]
    assert offered("\n".join(steps)) == steps


def test_a_gap_in_one_step_takes_the_whole_procedure_out():
    stated = "A reset clears every programme that the kiln has stored."
    assert offered(f"{stated}\n\nTo reset:\n\n1. Unplug it.\n2. Press the […] button.\n3. Wait.") == [
        stated,
        "To reset:",
    ]


@pytest.mark.parametrize(
    "fact",
    [
        "Check out before 11:00 or pay a fee of 30 euros.",
        "If the light is red, see that the cable is in its socket.",
        "Prices will be updated to 12 euros in March 2026.",
    ],
)
def test_a_fact_is_not_taken_for_a_pointer_or_a_date_of_last_update(fact):
    assert offered(fact) == [fact]


@pytest.mark.parametrize(
    ("heading", "count"),
    [("Additional fees", 1), ("More storage", 1), ("Payment links", 1), ("Related articles", 0), ("Useful links", 0)],
)
def test_only_further_reading_is_left_out_for_its_heading(heading, count):
    assert len(offered(f"## {heading}\n\n- Each extra shelf costs 12 euros a month.")) == count


def test_a_picture_is_not_offered():
    stated = "A reset clears every programme that the kiln has stored."
    assert offered(f"{stated}\n\n![[The panel of the kiln, after a reset]](panel.png)") == [stated]


def test_a_sentence_between_a_picture_and_a_link_is_offered():
    text = "![Tip](tip.png) Hold the red button for five seconds to open [the menu](menu.md)"
    assert offered(text) == ["Tip Hold the red button for five seconds to open the menu"]
