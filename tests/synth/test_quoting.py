"""The local writer's answers, put back into the documents' own words."""

import re

import pytest

from ragtrial.corpus.passages import evidence_at
from ragtrial.models.calls import Calls
from ragtrial.records import Document, Question
from ragtrial.synth.checks import Candidate
from ragtrial.synth.evidence.pool import Pool
from ragtrial.synth.write.quoting import quote_reference
from ragtrial.text.words import share_found

STEPS = "1. Unplug the kiln.\n2. Hold the red button.\n3. Wait for the beep."


def quoted(text, answer, *cited, need="information"):
    document = Document(doc_id="kiln.md", text=text)
    evidence = [evidence_at(document, text.index(each), text.index(each) + len(each)) for each in cited]
    question = Question(id="q", input="What now?", reference=answer, evidence=evidence, tags=[need])
    quote_reference(candidate := Candidate(question, None, "en"), Pool([document], 0, Calls()))
    return candidate


@pytest.mark.parametrize(
    ("text", "answer", "cited", "reference"),
    [
        (
            "We fire pots daily. Unless a pot is cracked, we refund it.",
            "You refund the pot.",
            ["Unless a pot is cracked, we refund it."],
            "Unless a pot is cracked, we refund it.",
        ),
        (
            "Members may fire pots. However, glass is banned. We close at six.",
            "Yes, members fire pots.",
            ["Members may fire pots.", "We close at six."],
            "Yes. Members may fire pots. However, glass is banned.",
        ),
        (
            "Book a shelf first. This costs 4 euros.",
            "It costs 4 euros.",
            ["This costs 4 euros."],
            "Book a shelf first. This costs 4 euros.",
        ),
        ("No, glass is banned.", "No. Glass is banned.", ["No, glass is banned."], "No, glass is banned."),
        ("**Pay first. Clay is 4 euros.**", "It is 4 euros.", ["Clay is 4 euros.**"], "Clay is 4 euros."),
        ("- Clay is free.\n- Glaze is sold.", "Free clay.", ["Clay is free."], "Clay is free."),
        (
            "Bring these:\n\n- an old apron\n- thick gloves\n- a mask\n\nWe close at six.",
            "An old apron and thick gloves.",
            ["an old apron", "thick gloves"],
            "Bring these:\n- an old apron\n- thick gloves\n- a mask",
        ),
        ("| Firing | Heat |\n|-|-|\n| Bisque | 950 |", "Bisque takes 950.", ["| Bisque | 950 |"], "Bisque takes 950."),
    ],
)
def test_the_reference_has_what_the_retelling_dropped(text, answer, cited, reference):
    assert quoted(text, answer, *cited).question.reference == reference


@pytest.mark.parametrize(
    ("text", "reference"),
    [
        (f"{STEPS}\n\nTo clean:\n\n1. Brush it.\n2. Dry it.", STEPS),
        (STEPS.replace("2.", "1.").replace("3.", "1."), STEPS),
        (
            "1. Unplug the kiln.\n\n```\nkiln off\n```\n\n2. Hold the red button.\n\nWe close at six.",
            "1. Unplug the kiln.\n```\nkiln off\n```\n2. Hold the red button.",
        ),
        (
            "Kilns get hot.\nTo reset:\nOpen the lid. Hold the red button. Press Start.\nTo clean:\nOpen the tray.",
            "To reset: Open the lid. Hold the red button. Press Start.",
        ),
    ],
)
def test_a_how_to_gets_every_step_of_its_procedure_and_of_no_other(text, reference):
    question = quoted(text, "Hold the red button.", "Hold the red button.", need="how_to").question
    assert question.reference == reference
    assert share_found(re.sub(r"\d", "", reference), " ".join(span.quote for span in question.evidence)) == 1


def test_a_fact_from_one_step_stays_one_step():
    assert quoted(STEPS, "The red button.", "Hold the red button.").question.reference == "Hold the red button."


def test_a_part_of_a_procedure_that_is_too_long_to_quote_is_rejected():
    text = STEPS + "".join(f"\n{number}. Turn dial {number} as far to the left as it goes." for number in range(4, 40))
    assert list(quoted(text, "Unplug the kiln.", "Unplug the kiln.", need="how_to").failures) == ["well_formed"]
