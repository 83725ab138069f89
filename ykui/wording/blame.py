"""What a check against the plain rules has found."""

from yksched.blame import Blame
from yksched.decisions import Decision
from ykui.wording.clock import Clock
from ykui.wording.text import listing, plural
from ykui.wording.traces import one_line


def blame_sentence(blame: Blame, clock: Clock) -> str:
    if not blame.is_repeatable:
        return (
            f"The policy is to blame: two plain runs differ by decision {blame.agreed + 1:,}. "
            "Its functions must depend only on their arguments, and not on chance, a clock or earlier calls."
        )
    if blame.plain is not None and blame.fast is not None:
        plain, fast = _told_apart(blame.plain, blame.fast, clock), _told_apart(blame.fast, blame.plain, clock)
        difference = f"As decision {blame.agreed + 1:,}, the plain rules make '{plain}', and not '{fast}'."
        return f"{_culprit(blame)} {difference}"
    if blame.is_cleared:
        return "No shortcut is to blame: the plain rules decide the same."
    return unchecked_sentence(blame)


def unchecked_sentence(blame: Blame) -> str:
    """For a check that found no difference, but ran out of time."""
    if blame.agreed == blame.total:
        return "The shortcut skip_idle_cycles was not checked, as that takes long; the others were. --plain does it."
    checked = f"the first {blame.agreed:,} of {plural(blame.total, 'decision')}"
    return f"The run was not checked against the plain rules beyond {checked}, as that takes long. --plain does it."


def _culprit(blame: Blame) -> str:
    if not blame.guilty:
        return "The shortcuts are to blame, but no single one was found that makes the difference."
    first, *others = blame.guilty
    outcome = "matches the golden" if blame.then_matches_golden else "decides as the plain rules do up to there"
    also = f" Turning off {listing(others)} hides the fault too." if others else ""
    return f"The shortcut {first} is to blame: with it off, the run {outcome}.{also}"


def _told_apart(decision: Decision, other: Decision, clock: Clock) -> str:
    if decision != other:
        return one_line(decision, clock)
    return f"{one_line(decision, clock)}, with apps_tried {decision.apps_tried} and nodes_tried {decision.nodes_tried}"
