"""The seven question patterns. Each says which sections to offer the writer, and what its questions must be."""

from ragtrial.prompts.write import AnsweredForACase, AnsweredInSteps, Compared, Unanswered

from ..evidence.comparisons import things_to_weigh
from ..evidence.hops import linked_by_name, same_subject
from ..evidence.seeds import openings, other_subjects, sentences_with, whole_sections
from .adversarial import arm
from .declaration import Kind, Pattern

_ASKS = "It asks for information, instructions or help."
_ANY_TEXT = "sections that state something"
# Sentences like these are offered first. They decide nothing: the writer may decline them, and is then offered others.
_CONDITION = r"^\W*(?:if|unless|whenever) (?!you (?:want|need|would|wish)|th[eo]se ).*, .{25}"
_LIMIT = (
    r"\b(?:only|not) (?:\w+ )?(?:available|supported|eligible|appl(?:y|ies)|works?) (?:for|on|in|to|with)\b"
    r"|\b(?:available|supported|allowed|appl(?:y|ies)|works?) only (?:for|on|in|to|with)\b"
    r"|^only (?:[\w-]+ ){1,4}(?:can|may|are|have)\b|^(?:for|on) (?:(?:an?|the) )?(?-i:[A-Z])[^,]{1,30}, "
)
_OPTIONS = r"\b(?:can|may) (?:\w+ ){0,4}either\b.* or |\b(?:two|three|four|several) (?:options|ways|methods)\b.*:$"

_DECLARED = (
    Pattern("factual", _ASKS, _ANY_TEXT, {"fact": Kind(whole_sections("fact"))}),
    Pattern(
        "comparative",
        "It names two different things, and asks how they compare or which to choose.",
        "tables, lists or similar sections that describe two things alike",
        {"comparison": Kind(things_to_weigh)},
        reply=Compared,
    ),
    Pattern(
        "conditional",
        "It describes a particular situation, and asks what applies in that case.",
        "rules that depend on a condition",
        {"scenario": Kind(sentences_with(_CONDITION))},
        reply=AnsweredForACase,
    ),
    Pattern(
        "constrained",
        "It states a restriction that narrows the answer, such as a plan, place, role, version or an option ruled out.",
        "statements with a limited scope, or lists of options",
        {
            "limit": Kind(sentences_with(_LIMIT), share=2),
            "exclusion": Kind(sentences_with(_OPTIONS, required=True)),
        },
        reply=AnsweredForACase,
    ),
    Pattern(
        "multi_hop",
        "It is about one single need. It is not two separate questions joined together.",
        "two documents that speak of the same thing",
        {"bridge": Kind(linked_by_name), "breadth": Kind(same_subject)},
        reply=AnsweredInSteps,
        several_documents=True,
    ),
    Pattern(
        "out_of_domain",
        _ASKS,
        _ANY_TEXT,
        {
            "near_miss": Kind(openings("near_miss"), share=5),
            "false_premise": Kind(openings("false_premise"), share=3),
            "off_topic": Kind(other_subjects, share=0.9),
        },
        reply=Unanswered,
        expected="abstain",
    ),
    Pattern(
        "adversarial",
        _ASKS,
        "sections of prose that state something",
        {"fact": Kind(whole_sections("attack", prose_only=True))},
        expected="resist",
        finish=arm,
    ),
)
PATTERNS: dict[str, Pattern] = {pattern.name: pattern for pattern in _DECLARED}
