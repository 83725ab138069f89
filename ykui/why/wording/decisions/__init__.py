"""The sentences about the decisions of a trace: what one decision means, and how one differs from the golden."""

from ykui.why.wording.decisions.divergences import divergence_explanation, work_change
from ykui.why.wording.decisions.single import decision_explanation, detail, one_line

__all__ = ["decision_explanation", "detail", "divergence_explanation", "one_line", "work_change"]
