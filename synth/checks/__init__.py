"""The checks that decide which questions stay. Cheap ones come first, and a rejected draft gets no further."""

from ragtrial.synth.checks.candidate import CALL_FAILED, Candidate
from ragtrial.synth.checks.judging import check_by_judge
from ragtrial.synth.checks.repeats import Asked
from ragtrial.synth.checks.wording import check_wording

__all__ = ["CALL_FAILED", "Asked", "Candidate", "check_by_judge", "check_wording"]
