"""Slips that a small model makes in any pattern, and that the local judge reads past."""

import re
from dataclasses import replace

from ..patterns.declaration import Draft, Rule, Seed

_AUTHORS = re.compile(r"\b(?:[Ww]e|[Oo]urs?|ourselves|us)\b")
_STUTTER = re.compile(r"(?i)\b(\w+ \w+) \1\b")


def with_slips(draft: Draft, seed: Seed) -> Draft:
    """The draft, with a failed rule for each slip."""
    slips: list[Rule] = []
    copied = seed.kind != "off_topic" and any(_AUTHORS.search(fact.text) for fact in seed.facts)
    if copied and (voice := _AUTHORS.search(draft.question)):
        slips.append(("self_contained", False, f"it speaks as the documents' authors: '{voice.group()}'"))
    if stutter := _STUTTER.search(draft.question):
        slips.append(("reads_well", False, f"it repeats '{stutter[1]}'"))
    return replace(draft, rules=[*draft.rules, *slips])
