"""The seven question patterns, one file each. Code picks the evidence, and a model only phrases the question."""

from .adversarial import ADVERSARIAL
from .comparative import COMPARATIVE
from .conditional import CONDITIONAL
from .constrained import CONSTRAINED
from .declaration import Pattern
from .factual import FACTUAL
from .multi_hop import MULTI_HOP
from .out_of_domain import OUT_OF_DOMAIN

PATTERNS: dict[str, Pattern] = {
    pattern.name: pattern
    for pattern in (FACTUAL, COMPARATIVE, CONDITIONAL, CONSTRAINED, MULTI_HOP, OUT_OF_DOMAIN, ADVERSARIAL)
}
