"""How code joins a small model's steps into questions."""

import pytest

from ragtrial.models.calls import Calls
from ragtrial.prompts.write import Phrase, QuestionAndAnswer, QuestionOnly
from ragtrial.records import Document, Question
from ragtrial.synth.evidence.aims import Aim, aim_at
from ragtrial.synth.evidence.facts import Fact
from ragtrial.synth.evidence.pool import Material
from ragtrial.synth.patterns import PATTERNS
from ragtrial.synth.patterns.conditional import concrete
from ragtrial.synth.patterns.declaration import Draft
from ragtrial.synth.write.typos import with_slips
from ragtrial.testset.card import card


def composed(pattern, kind, pages, *replies):
    documents = [Document(doc_id=f"help/{title}.md", title=title, text=text) for title, text in pages.items()]
    material = Material(documents, 0, Calls())
    seed = next(seed for seed in PATTERNS[pattern].plan(material) if seed.kind == kind)
    assert len(PATTERNS[pattern].ask(seed, material)) == len(replies)
    return PATTERNS[pattern].compose(seed, replies, material)


def broken(draft):
    return [name for name, passed, _ in draft.rules if not passed]


def answered(question, answer):
    return QuestionAndAnswer(question=question, answer=answer)


@pytest.mark.parametrize(
    ("fact", "question", "faults"),
    [
        ("We refund a deposit within 14 days.", "How soon do we refund a deposit?", ["self_contained"]),
        ("We refund a deposit within 14 days.", "How soon is my US deposit refunded?", []),
        ("A deposit is refunded within 14 days.", "How soon do we get our deposit back?", []),
        (
            "A deposit is refunded within 14 days.",
            "Who takes questions about questions about deposits?",
            ["reads_well"],
        ),
    ],
)
def test_a_draft_may_not_copy_the_authors_voice_or_stutter(fact, question, faults):
    material = Material([Document(doc_id="deposits.md", text=fact)], 0, Calls())
    seed = next(iter(PATTERNS["factual"].plan(material)))
    assert broken(with_slips(Draft(question, "14 days"), seed)) == faults


def test_a_question_that_leaves_out_its_subject_is_given_the_title():
    pages = {"Sabbatical Leave": "Employees must give 3 months of notice."}
    bare = composed("factual", "fact", pages, answered("How much notice must I give?", "3 months"))
    assert bare.question.endswith(
        ("sabbatical leave, how much notice must I give?", "leave: how much notice must I give?")
    )
    named = "How much notice does a sabbatical take?"
    assert composed("factual", "fact", pages, answered(named, "3 months")).question == named


@pytest.mark.parametrize(
    ("rule", "case"),
    [
        ("I pay more than 30 days late", "I pay 36 days late"),
        ("I order fewer than five bikes", "I order 4 bikes"),
        ("I spend over $1,000 on it", "I spend $1,200 on it"),
        ("I use more than 95 percent", "I use more than 95 percent"),
        ("I am no more than 30 days late", "I am no more than 30 days late"),
        ("I stay more than 30 and up to 35 days", "I stay more than 30 and up to 35 days"),
        ("I pay over 12 months", "I pay over 12 months"),
        ("I wait less than 2 days", "I wait less than 2 days"),
    ],
)
def test_a_threshold_becomes_a_case_on_its_side(rule, case):
    assert concrete(rule) == case


def test_a_rule_becomes_a_scenario():
    pages = {"Invoices": "If an invoice is more than 30 days overdue, you pay a fee of 12 euros."}
    asked = "If my invoice is more than 30 days overdue, what fee do I pay?"
    draft = composed("conditional", "scenario", pages, answered(asked, "You pay 12 euros."))
    assert (draft.question.endswith("my invoice is 36 days overdue. What fee do I pay?"), broken(draft)) == (True, [])
    assert draft.parts[0].question == asked
    plain = composed("conditional", "scenario", pages, answered("What is the invoice fee?", "12 euros"))
    assert broken(plain) == ["states_condition"]


@pytest.mark.parametrize(
    "text",
    ["Normal wear covers tyres, brake pads and chains.", "Normal wear covers:\n\n- tyres\n- brake pads\n- chains\n"],
)
def test_an_exclusion_leaves_the_other_items(text):
    draft = composed("constrained", "exclusion", {"Wear": text}, QuestionOnly(question="What does normal wear cover?"))
    for item in ("tyres", "brake pads", "chains"):
        assert (item in draft.question) != (item in draft.reference.lower())


@pytest.mark.parametrize("last", ["Part name", "Chains"])
def test_a_list_that_repeats_an_item_gives_no_exclusion(last):
    form = Document(doc_id="form.md", text=f"Normal wear covers:\n\n- Part name\n- Part name\n- {last}\n")
    assert PATTERNS["constrained"].plan(Material([form], 0, Calls())) == []


def test_the_card_explains_the_rules_of_a_simple_question():
    pages = {"Leave": "Employees must give 3 months of notice."}
    draft = composed("factual", "fact", pages, answered("How much notice must I give?", "3 months"))
    checks = [name for name, _, _ in draft.rules]
    rows = card({}, [Question(id="q", input=draft.question, checks=checks)]).splitlines()
    assert "own_words" in checks
    assert all(next(row for row in rows if row.startswith(f"| `{name}`")).split("|")[2].strip() for name in checks)


@pytest.mark.parametrize("heading", ["Deposit", "Deposit*", "Deposit†", "**Deposit**"])
def test_a_table_is_compared_without_a_model(heading):
    table = f"| Plan | {heading} | Bike |\n|---|---|---|\n| City | 100 euros | Wren |\n| Tour | 150 euros | Wren |"
    draft = composed("comparative", "values", {"Plans": table})
    assert draft.reference == "The deposit of the City plan is 100 euros. The deposit of the Tour plan is 150 euros."


def test_only_figures_that_measure_the_same_thing_are_compared():
    pages = {"Leave": "New parents get 12 weeks of paid leave.", "Travel": "Book company travel 3 weeks in advance."}
    with pytest.raises(StopIteration):
        composed("comparative", "values", pages)


@pytest.mark.parametrize(
    ("description", "faults"),
    [("the depot that rebuilds faulty motors", []), ("the Bremen depot that rebuilds faulty motors", ["name_hidden"])],
)
def test_a_bridge_takes_the_place_of_the_name(description, faults):
    pages = {
        "Repairs": "Faulty motors are rebuilt at the Bremen depot.",
        "Sites": "The Bremen depot employs 16 mechanics.",
    }
    second = answered("How many mechanics does the Bremen depot employ?", "It employs 16 mechanics.")
    draft = composed("multi_hop", "bridge", pages, Phrase(phrase=description), second)
    assert (draft.question, broken(draft)) == (f"How many mechanics does {description} employ?", faults)


@pytest.mark.parametrize(
    ("question", "faults"),
    [
        ("How long does a weekly one-on-one last?", []),
        ("What is the meeting schedule of the team?", ["pointed"]),
        ("How long does a one-on-one last, and who attends?", ["pointed"]),
    ],
)
def test_a_wide_question_is_not_put_to_a_narrow_fact(question, faults):
    pages = {"Meetings": "A weekly one-on-one lasts 30 minutes."}
    assert broken(composed("factual", "fact", pages, answered(question, "It lasts 30 minutes."))) == faults


@pytest.mark.parametrize(
    ("sentence", "aim"),
    [
        ("Passwords expire every 90 days.", Aim("every 90 days", "How often")),
        ("We match up to $5,000 in the first 12 months.", Aim("up to $5,000", "How much")),
        ("Storage costs $3 per GB per month.", Aim("$3 per GB per month", "How much")),
        ("The pump uses 1% to 3% of the power.", Aim("1% to 3%", "What percentage")),
        ("The depot opened in 1998.", Aim("1998", "In what year")),
        ("Parcels are carried by Heronline Freight.", Aim("Heronline Freight", "")),
        ("A repair takes between 5 minutes and 60 minutes.", None),
        ("Delivery takes between 2 and 5 days.", None),
        ("Delivery takes twenty five days.", None),
        ("Each key allows 10 000 requests.", None),
        ("A lock costs $10-20.", None),
        ("The fund holds $2.5bn.", None),
        ("Version 2 supports uploads.", None),
        ("The desk closes at 9:30 PM.", Aim("9:30 PM", "What time")),
        ("We pay 85% for staff and 50% for their families.", None),
        ("Parcels go to Ghent, Bremen and Rotterdam.", None),
        ("Ask the desk (it has 4 phones) for help.", None),
    ],
)
def test_a_question_is_aimed_at_the_one_figure_or_name(sentence, aim):
    assert aim_at(Fact((), sentence, "Help"), Material([], 0, Calls())) == aim


@pytest.mark.parametrize(
    ("question", "answer", "reference", "faults"),
    [
        ("How many days' notice do I give if I move?", "Give at least 7 days' notice", None, []),
        ("How many days' notice do I give if I move?", "7 days, ideally more", "At least 7 days.", []),
        ("How many days' notice do I give?", "Give at least 7 days' notice", None, ["states_condition"]),
        ("How many days' notice, of 7, do I give if I move?", "At least 7 days", None, ["pointed"]),
    ],
)
def test_an_aimed_question_keeps_the_condition_and_its_reference_adds_nothing(question, answer, reference, faults):
    draft = composed(
        "factual", "fact", {"Notice": "If you move, give at least 7 days' notice."}, answered(question, answer)
    )
    assert (draft.reference, broken(draft)) == (reference or f"{answer}.", faults)


def test_a_heading_that_narrows_the_title_is_named():
    pages = {"Leave": "# Leave\n\n## Extended leave\n\n### Telling us\n\nYou must give your team 7 days of notice."}
    draft = composed("factual", "fact", pages, answered("How many days of notice does leave take?", "7 days"))
    assert " extended leave" in draft.question


def test_two_halves_may_not_stand_in_one_passage():
    keys, locks = "A spare key costs 15 euros at any depot.", "Lost locks are replaced within 3 days."
    replies = {keys: answered("How much is a spare key?", keys), locks: answered("How soon is a lock replaced?", locks)}
    for more, faults in (("", []), (" Replaced within 3 days: lost locks", ["needs_each"])):
        documents = [Document(doc_id="a.md", text=keys + more), Document(doc_id="b.md", text=locks)]
        material = Material(documents, 0, Calls())
        (seed,) = PATTERNS["multi_hop"].plan(material)
        assert broken(PATTERNS["multi_hop"].compose(seed, [replies[f.text] for f in seed.facts], material)) == faults
