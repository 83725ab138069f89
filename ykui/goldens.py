"""What `ykui verify` and `yk_golden` share: showing how a run differs from its golden, and updating that."""

from pathlib import Path
from typing import NamedTuple

from yksched.decisions import Decision
from yksched.engine.simulation import Simulation
from yksched.errors import InputError
from yksched.golden import Verification, record_golden
from yksched.scenario.model import Scenario
from yksched.trace import SIMULATOR, compare, read_header, read_trace
from yksched.upstream_golden import compare_with_upstream, is_upstream_golden
from ykui.wording.blame import blame_sentence, unchecked_sentence
from ykui.wording.clock import Clock
from ykui.wording.text import plural
from ykui.wording.traces import aligned_difference, one_line, work_change


def difference_from_golden(verification: Verification) -> list[str]:
    """A verification stops at the first difference, so this runs the scenario again, to its end."""
    comparison = verification.comparison
    actual = list(Simulation(verification.run).run())
    return aligned_difference(comparison.expected, actual, Clock.of(verification.run), strict=comparison.same_decisions)


class Update(NamedTuple):
    """What came of updating a golden."""

    outcome: str
    is_written: bool = False
    is_refused: bool = False
    note: str = ""  # On the check against the plain rules.


_UNCHANGED = Update("unchanged")


def reason_to_keep(scenario: Scenario, golden: Path) -> str:
    """Why a run must not replace this golden. Empty if it may. A real scheduler's cannot be recorded again."""
    if is_upstream_golden(golden):
        return "it is one of upstream's goldens"
    if not _has_content(golden):
        return ""
    header = read_header(golden)
    if header.policy != scenario.policy_name:
        return f"it is {whose(header.policy)}, and this run was {whose(scenario.policy_name)}"
    if header.recorded_by == SIMULATOR:
        return ""
    return (
        f"{header.recorded_by} recorded it" if header.recorded_by else "its header does not say that ykui recorded it"
    )


def update_golden(scenario: Scenario, golden: Path) -> Update:
    reason = reason_to_keep(scenario, golden)
    refusal = f"refused to replace {golden}: {reason}"
    if is_upstream_golden(golden):
        return _UNCHANGED if compare_with_upstream(scenario, golden).passed else Update(refusal, is_refused=True)

    decisions = list(Simulation(scenario).run())
    release, clock = scenario.rules.release, Clock.of(scenario)
    change = f"recorded {plural(len(decisions), 'decision')}"
    if _has_content(golden):
        header = read_header(golden)
        if header.policy != scenario.policy_name:
            return Update(refusal, is_refused=True)
        change = _change(golden, decisions, clock)
        if not reason and header.release not in ("", release):
            change = f"YuniKorn {release} in place of {header.release}; {change or 'the same decisions'}"
        if not change:
            return _UNCHANGED
        if reason:
            return Update(f"{refusal}. The change: {change}", is_refused=True)

    blame = record_golden(scenario, golden, decisions)
    if blame.differs:
        outcome = f"refused to write {golden}: the plain rules would not make this run"
        return Update(outcome, is_refused=True, note=blame_sentence(blame, clock))
    return Update(
        f"wrote {golden}: {change}", is_written=True, note="" if blame.is_cleared else unchecked_sentence(blame)
    )


def whose(policy: str) -> str:
    return f"of the policy {policy}" if policy else "YuniKorn's own"


def _change(golden: Path, decisions: list[Decision], clock: Clock) -> str:
    """How the new decisions differ from the golden's. It is empty if they do not."""
    count = plural(len(decisions), "decision")
    try:
        comparison = compare(read_trace(golden).decisions, decisions)
    except InputError:
        return f"recorded {count} in place of a damaged trace"
    if comparison.identical:
        return ""
    index = comparison.divergence
    if index is None:
        return work_change(comparison)  # The decisions are the same, and only their tried counts differ.
    old, new = one_line(comparison.expected[index], clock), one_line(comparison.actual[index], clock)
    return f"{count} in place of {len(comparison.expected):,}; number {index + 1:,} was '{old}', and is now '{new}'"


def _has_content(golden: Path) -> bool:
    return golden.is_file() and golden.stat().st_size > 0
