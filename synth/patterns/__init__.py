"""The seven question patterns, one file each. Code picks the evidence, and a model only phrases the question."""

from ragtrial.synth.drafts import Pattern
from ragtrial.synth.patterns.adversarial import ADVERSARIAL
from ragtrial.synth.patterns.comparative import COMPARATIVE
from ragtrial.synth.patterns.conditional import CONDITIONAL
from ragtrial.synth.patterns.constrained import CONSTRAINED
from ragtrial.synth.patterns.factual import FACTUAL
from ragtrial.synth.patterns.multi_hop import MULTI_HOP
from ragtrial.synth.patterns.out_of_domain import OUT_OF_DOMAIN

PATTERNS: dict[str, Pattern] = {
    pattern.name: pattern
    for pattern in (FACTUAL, COMPARATIVE, CONDITIONAL, CONSTRAINED, MULTI_HOP, OUT_OF_DOMAIN, ADVERSARIAL)
}
