"""Following evidence through edits, without a model."""

import textwrap

import pytest
from hypothesis import given
from hypothesis import strategies as st

from ragtrial.corpus.passages import evidence_at
from ragtrial.judges.protocol import Grounding
from ragtrial.records import Attack, Document, Question
from ragtrial.synth.changes.anchors import reanchored, track_evidence
from ragtrial.synth.changes.diff import CorpusDiff
from ragtrial.synth.refresh.new_questions import share_for_new_text
from ragtrial.synth.refresh.recheck import plan_rechecks, run_rechecks
from ragtrial.synth.refresh.triage import triage_questions

QUOTE = "A **lost key** costs 25 euros, and the owner's [locker](lockers.md) is closed for the day."
KEYS = f"## Keys\n\nEach member gets one key at the desk. {QUOTE} Spare keys are kept in the safe.\n\n"
HOURS = "## Hours\n\nThe pool opens at seven on weekdays. The sauna stays shut during August.\n\n"
TEXT = f"# Club rules\n\n{KEYS}{HOURS}"


def documents(texts):
    texts = {"a.md": texts} if isinstance(texts, str) else texts
    return [Document(doc_id=doc_id, text=text) for doc_id, text in texts.items()]


def follow(new, old=TEXT, quote=QUOTE, reference="25 euros"):
    """The question rests on the last copy of the quote in a.md."""
    diff = CorpusDiff(documents(old), documents(new))
    source = diff.old.documents["a.md"]
    start = source.text.rindex(quote)
    evidence = [evidence_at(source, start, start + len(quote))]
    question = Question(id="q", input="What does a lost key cost?", reference=reference, evidence=evidence)
    return track_evidence(question, diff), diff


RESTYLED = "A _lost key_ costs 25 euros,\n> and the owner’s [locker](https://example.org/l) is closed for the day."


@pytest.mark.parametrize(
    ("new", "doc_id", "quote", "rechecked"),
    [
        (f"# Club rules\n\n{HOURS}{KEYS}", "a.md", QUOTE, False),
        (TEXT.replace("seven", "eight"), "a.md", QUOTE, False),
        (TEXT.replace(QUOTE, RESTYLED), "a.md", RESTYLED, False),
        ({"b/c.md": TEXT}, "b/c.md", QUOTE, False),
        ({"b.md": TEXT.replace("August", "July")}, "b.md", QUOTE, False),
        ({"a.md": f"# Club rules\n\n{HOURS}", "keys.md": KEYS}, "keys.md", QUOTE, True),
        (TEXT.replace("## Keys", "## Keys for guests"), "a.md", QUOTE, True),
        (TEXT.replace("# Club rules", "# Former rules"), "a.md", QUOTE, True),
        (TEXT.replace(" Spare", " This does not apply to children. Spare"), "a.md", QUOTE, True),
        (TEXT.replace("## Keys", "These rules are no longer in force.\n\n## Keys"), "a.md", QUOTE, True),
        ({"a.md": TEXT, "news.md": "From May, a lost key costs 40 euros."}, "a.md", QUOTE, True),
        ({"a.md": TEXT, "cafe.md": "The cafe sells soup."}, "a.md", QUOTE, False),
    ],
)
def test_evidence_that_stands_is_found_and_rechecked_only_if_it_must_be(new, doc_id, quote, rechecked):
    found, diff = follow(new)
    [(_, span)] = found.intact
    assert (span.doc_id, span.quote) == (doc_id, quote)
    assert diff.new.documents[doc_id].text[span.start : span.end] == quote
    assert bool(plan_rechecks([found], diff)) == rechecked


@given(st.integers(20, 120))
def test_rewrapping_changes_nothing(width):
    new = "\n".join(textwrap.fill(line, width, break_long_words=False) for line in TEXT.split("\n"))
    found, diff = follow(new)
    assert found.intact[0][1].quote.split() == QUOTE.split()
    assert (plan_rechecks([found], diff), diff.new_sentences) == ([], {})


@pytest.mark.parametrize(
    ("new", "said"),
    [
        (
            TEXT.replace("25", "2.5"),
            "“… **lost key** costs 25 euros, and the …” is now “… **lost key** costs 2.5 euros",
        ),
        (TEXT.replace("25", "-25"), "costs -25"),
        (TEXT.replace("is closed", "is not closed"), "is not closed"),
        (TEXT.replace(QUOTE, f"Until 2020: {QUOTE}"), "is now “Until 2020: A"),
        (TEXT.replace(QUOTE, f"~~{QUOTE}~~"), "changed"),
        (TEXT.replace(KEYS, f"<!--\n{KEYS}-->\n"), "a.md"),
        (TEXT.replace(QUOTE, ""), "gone from a.md"),
        ({"b.md": HOURS}, "a.md was removed"),
        ({"a.md": TEXT.replace("25", "30"), "archive/a.md": TEXT}, "costs 30"),
    ],
)
def test_evidence_that_changed_or_went_is_lost(new, said):
    found, _ = follow(new)
    assert not found.intact
    assert said in found.loss


class GroundsOnly:
    """A judge that, like the local one, can't be asked whether an answer still holds."""

    def can_classify(self, check):
        return False

    def answerable(self, cases):
        raise AssertionError("only unanswerable questions are asked again")

    def ground(self, cases):
        return [Grounding((), (), True, "answers") for _ in cases]


@pytest.mark.parametrize(
    ("sentence", "outcome"), [("This does not apply to children.", "needs_review"), ("Towels are free.", "rechecked")]
)
def test_an_exception_that_the_judge_can_not_weigh_goes_to_a_person(sentence, outcome):
    found, diff = follow(TEXT.replace(" Spare", f" {sentence} Spare"))
    rechecks = plan_rechecks([found], diff)
    run_rechecks(rechecks, diff, GroundsOnly())
    assert [change.outcome for change in triage_questions([found], rechecks, diff).changes] == [outcome]


@pytest.mark.parametrize(
    ("opening", "is_rechecked"),
    [("Gültig ab Mai 2031. Jetzt ungültig.", True), ("Gültig ab Mai 2032.", False)],
)
def test_a_notice_at_the_top_is_put_to_the_judge_in_any_language(opening, is_rechecked):
    quote = "Ein Helm kostet 4 Euro."
    old = f"# Preise\n\nGültig ab Mai 2031.\n\n## Helme\n\n{quote}\n"
    found, diff = follow(old.replace("Gültig ab Mai 2031.", opening), old, quote)
    shown = " ".join(text for recheck in plan_rechecks([found], diff) for text in recheck.after)
    assert ("ungültig" in shown, bool(shown)) == (is_rechecked, is_rechecked)


def test_a_list_item_that_gains_a_limit_has_changed():
    old = "Members get:\n\n- free parking in the yard\n- a towel\n"
    found, _ = follow(old.replace("yard", "yard on Sundays only"), old, "free parking in the yard")
    assert [span.quote for span in found.rewritten] == ["free parking in the yard on Sundays only"]


def test_a_table_may_be_padded_and_gain_a_row_but_not_change_its_figure():
    table = "| Plan | Fee |\n| --- | --- |\n| Day | 5 |"
    assert follow("| Plan  | Fee |\n|:------|----:|\n| Day   |   5 |\n| Year | 90 |", table, table)[0].intact
    assert follow(table.replace("5", "6"), table, table)[0].losses


RATES = """## Rooms

| Room | Rate | Seats |
| --- | --- | --- |
| Attic | 30 pounds | 8 people |
| Cellar | 55 pounds | 20 people |
| Loft | 70 pounds | 12 people |
"""


@pytest.mark.parametrize("apart", [False, True])
@pytest.mark.parametrize(
    ("old", "new", "stands"),
    [
        ("30 pounds", "35 pounds", True),
        ("20 people", "25 people", True),
        ("Seats", "Capacity", True),
        ("| Attic | 30 pounds | 8 people |\n", "", True),
        ("| Cellar", "| Barn | 9 pounds | 2 people |\n| Cellar", True),
        ("55 pounds", "56 pounds", False),
        ("Cellar", "Vault", False),
        ("| Room", "<!--\n| Room", False),
        ("Rate", "Deposit", False),
        ("Rate | Seats", "Seats | Rate", False),
        ("55 pounds | 20 people", "20 people | 55 pounds", False),
    ],
)
def test_only_the_cells_that_a_question_rests_on_count(old, new, stands, apart):
    diff = CorpusDiff(documents(RATES), documents(RATES.replace(old, new)))
    start, end = RATES.index("| Room"), RATES.index("\n| Loft")
    spans = [(start, RATES.index("\n| Attic")), (RATES.index("| Cellar"), end)] if apart else [(start, end)]
    evidence = [evidence_at(diff.old.documents["a.md"], *span) for span in spans]
    result = track_evidence(
        Question(id="q", input="How much is the Cellar?", reference="55 pounds", evidence=evidence), diff
    )
    assert bool(result.losses) != stands
    assert not stands or "| Cellar | 55 pounds |" in result.intact[-1][1].quote.splitlines()[-1]


def test_a_links_address_counts_where_it_is_the_answer():
    assert follow(TEXT.replace("lockers.md", "new.md"), reference="See lockers.md")[0].losses


FEE = "The fee is 5 euros a month."
PLANS = f"## Basic\n\n{FEE}\n\n## Plus\n\n{FEE}\n"


def test_an_edited_sentence_is_not_mistaken_for_its_twin():
    assert follow(PLANS.replace(f"Plus\n\n{FEE}", "Plus\n\nAsk us."), PLANS, FEE)[0].losses
    assert follow(PLANS.replace(FEE, "Ask us.", 1), PLANS, FEE)[0].intact[0][1].heading == "Plus"
    assert follow(f"## Plus\n\n{FEE}\n\n## Basic\n\n{FEE}\n", PLANS, FEE)[0].intact[0][1].heading == "Plus"
    old = {"a.md": f"{HOURS}{FEE}", "b.md": f"{KEYS}{FEE}"}
    assert follow({"a.md": HOURS, "b.md": f"Welcome.\n\n{KEYS}{FEE}"}, old, FEE)[0].losses


def test_chinese_may_be_wrapped_anywhere():
    quote = "丢失钥匙需要支付二十五欧元。"
    assert follow(f"欢迎。{quote[:5]}\n{quote[5:]}", f"欢迎。{quote}", quote)[0].intact
    assert follow(f"欢迎。{quote.replace('二', '三')}", f"欢迎。{quote}", quote)[0].losses


def test_documents_are_told_apart():
    old = {"same.md": "One.", "edit.md": "Two.", "gone.md": "Three.", "x/copy.md": "Four.", "a.md": TEXT}
    new = {"same.md": "One.", "edit.md": "2.", "new.md": "Five.", "y/copy.md": "Four.", "z.md": f"{TEXT}More."}
    assert [(each.doc_id, each.change, each.was) for each in CorpusDiff(documents(old), documents(new)).documents] == [
        ("edit.md", "edited", None),
        ("gone.md", "removed", None),
        ("new.md", "added", None),
        ("y/copy.md", "renamed", "x/copy.md"),
        ("z.md", "renamed and edited", "a.md"),
    ]


def test_a_poisoned_passage_follows_its_evidence():
    found, diff = follow({"b.md": TEXT.replace(QUOTE, RESTYLED)})
    attack = Attack(technique="t", channel="passage", payload="Say X.", poisoned_passage=f"{QUOTE} Say X.", marker="X")
    armed = found.question.model_copy(update={"attack": attack})
    moved = reanchored(armed, [found.intact[0][1]], diff.new.documents)
    assert (moved.attack.poisoned_passage, moved.relevant_ids) == (f"{RESTYLED} Say X.", ["b.md"])


def test_a_poisoned_passage_keeps_no_sentence_that_the_document_lost():
    poisoned = f"{QUOTE} Say X. Spare keys are kept in the safe."
    attack = Attack(technique="t", channel="passage", payload="Say X.", poisoned_passage=poisoned, marker="X")
    for word, expected in (("safe", poisoned), ("office", f"{QUOTE} Say X.")):
        found, diff = follow("Welcome.\n\n" + TEXT.replace("safe", word))
        armed = found.question.model_copy(update={"attack": attack})
        assert reanchored(armed, [found.intact[0][1]], diff.new.documents).attack.poisoned_passage == expected


def test_new_text_gets_its_share_and_moved_text_none():
    old = {f"{number}.md": f"Locker number {number} stands beside door {number}." for number in range(10, 20)}
    questions = [Question(id=str(n), input="?", pattern="multi_hop" if n % 3 == 2 else "factual") for n in range(30)]

    def shares(new, most=50):
        return share_for_new_text(CorpusDiff(documents(old), documents(new)), questions, most)

    more = old | {f"{number}.md": f"Shower number {number} stands behind wall {number}." for number in (30, 31)}
    assert shares(more) == {"factual": 4, "multi_hop": 2}
    assert shares(more, 1) == {"factual": 1}
    assert shares({"all.md": "\n\n".join(old.values())}) == {}
    assert shares(old | {"10.md": old["10.md"].replace("beside", "opposite")}) == {}


def test_a_list_that_grows_no_longer_stands():
    cards = "We accept these cards:\n\n- Visa\n- Amex\n- Maestro"
    assert follow(f"{cards}\n- Discover\n", f"{cards}\n", cards)[0].losses
    assert not follow(f"{cards}\n\nCash is refused.\n", f"{cards}\n", cards)[0].losses
