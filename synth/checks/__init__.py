"""The checks that decide which questions stay. Cheap ones come first, and a rejected draft gets no further."""

from .candidate import CALL_FAILED, Candidate
from .duplicates import Asked
from .judge import check_by_judge
from .phrasing import check_wording
from .plan import check_plan

__all__ = ["CALL_FAILED", "Asked", "Candidate", "check_by_judge", "check_plan", "check_wording"]
