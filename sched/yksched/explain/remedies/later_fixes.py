"""Whether a pod suffers from a quirk that a later release has fixed. The run is repeated with one quirk turned off.

The search for remedies does this last. The pod's `fate` is what has become of it in the run as it is.
`Work` is a generator that yields wherever the search may pause. The `budget` limits its processor time.
A `Trial` runs a copy and watches the pod. Its `run_until` returns whether it reached the time, and its
`run_until_success` returns whether the pod started by then.
"""

from yksched.engine.simulation import Simulation
from yksched.errors import InputError
from yksched.explain.remedies.budget import Budget, Work
from yksched.explain.remedies.fates import Fate
from yksched.explain.remedies.results import LaterFix
from yksched.explain.remedies.trials import Trial
from yksched.rules import RELEASE_QUIRKS, Quirk
from yksched.scenario.model import Scenario


def later_fixes(scenario: Scenario, pod: str, fate: Fate, in_time: int, budget: Budget) -> Work[tuple[LaterFix, ...]]:
    """Finds the quirks without which the pod starts by the simulated time `in_time`.

    For a pod that was preempted, it finds those without which the pod starts and is not preempted by that time.
    """
    was_victim = fate.preempted_at is not None
    if fate.started_at is not None and not was_victim:
        return ()
    fixes = []
    for quirk in RELEASE_QUIRKS:  # These are the quirks that only some releases have.
        if not scenario.rules.has(quirk) or budget.forbids_more():
            continue
        trial = _trial_without(quirk, scenario, pod)
        if trial is None:
            continue
        yield
        if was_victim:
            does_better = (yield from trial.run_until(in_time, budget)) and trial.preempted_at is None
        else:
            does_better = yield from trial.run_until_success(in_time, budget)
        if does_better and trial.starts_at is not None:
            fixes.append(LaterFix(quirk, starts_at=trial.starts_at, spared=was_victim))
    return tuple(fixes)


def _trial_without(quirk: Quirk, scenario: Scenario, pod: str) -> Trial | None:
    """A new run from time 0, with this quirk turned off. None if YuniKorn would then refuse the scenario's config."""
    try:
        return Trial(Simulation(scenario.with_rules(scenario.rules.switched(quirk))), pod)
    except InputError:
        return None
