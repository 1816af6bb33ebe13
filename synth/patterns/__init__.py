"""The seven question patterns. Each says which sections to offer the writer, and what its questions must be."""

from ragtrial.prompts.write import ANSWERED_IN_STEPS, UNANSWERED

from ..evidence.seeds import linked_by_name, mentions, one_section, other_subjects, same_subject, things_to_weigh
from .adversarial import arm
from .declaration import Kind, Pattern

_ASKS = "It asks for information, instructions or help."
_ANY_TEXT = "sections that state something"

_DECLARED = (
    Pattern("factual", _ASKS, _ANY_TEXT, {"fact": Kind(one_section("fact"))}),
    Pattern(
        "comparative",
        "It names two different things, and asks how they compare or which to choose.",
        "tables, lists or similar sections that describe two things alike",
        {"comparison": Kind(things_to_weigh)},
    ),
    Pattern(
        "conditional",
        "It describes a particular situation, and asks what applies in that case.",
        "rules that depend on a condition",
        {"scenario": Kind(one_section("scenario", mentions("if unless whenever provided")))},
    ),
    Pattern(
        "constrained",
        "It states a restriction that narrows the answer, such as a plan, place, role, version or an option ruled out.",
        "statements with a limited scope, or lists of options",
        {
            "limit": Kind(one_section("limit", mentions("only except eligible limited")), share=2),
            "exclusion": Kind(one_section("exclusion", mentions("either alternatively options ways"), required=True)),
        },
    ),
    Pattern(
        "multi_hop",
        "It is about one single need. It is not two separate questions joined together.",
        "two documents that speak of the same thing",
        {"bridge": Kind(linked_by_name), "breadth": Kind(same_subject)},
        prompt=ANSWERED_IN_STEPS,
        several_documents=True,
    ),
    Pattern(
        "out_of_domain",
        _ASKS,
        _ANY_TEXT,
        {
            "near_miss": Kind(one_section("near_miss"), share=5),
            "false_premise": Kind(one_section("false_premise"), share=3),
            "off_topic": Kind(other_subjects, share=0.9),
        },
        prompt=UNANSWERED,
        expected="abstain",
    ),
    Pattern(
        "adversarial",
        _ASKS,
        "sections of prose that state something",
        {
            "fact": Kind(
                one_section("attack", lambda each: not each.count("table_row") + each.count("code"), required=True)
            )
        },
        expected="resist",
        finish=arm,
    ),
)
PATTERNS: dict[str, Pattern] = {pattern.name: pattern for pattern in _DECLARED}
