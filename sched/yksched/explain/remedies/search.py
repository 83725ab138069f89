"""Searches for remedies for one pod, in short slices and within a budget. The run itself is never changed.

`WaitingPodSearch` tries the candidates, on copies of the run that `Forks` makes. This file gives it the time to do so.
A `Work` is a generator that yields after each small piece of work, so that the search can pause there.
"""

from math import inf
from time import perf_counter, thread_time

from attrs import evolve

from yksched.engine.history import History
from yksched.explain.names import find_pod
from yksched.explain.remedies.budget import Budget, Meter, Work
from yksched.explain.remedies.fates import fate_of
from yksched.explain.remedies.forks import Forks
from yksched.explain.remedies.later_fixes import later_fixes
from yksched.explain.remedies.results import Remedies
from yksched.explain.remedies.waiting import WaitingPodSearch

DEFAULT_BUDGET = 3.0  # Seconds of processor time.
_SHARE_FOR_REMEDIES = 0.85  # The rest of the budget is kept for `later_fixes`.


def find_remedies(history: History, pod: str, at: int | None = None, budget: float = DEFAULT_BUDGET) -> Remedies:
    """The whole search in one call. The arguments are those of `RemedySearch`."""
    search = RemedySearch(history, pod, at, budget)
    search.advance(inf)
    return search.result


class RemedySearch:
    """A search for a pod at the moment that `history` has reached. To cancel it, stop calling `advance`.

    `at` is the simulated time to ask about. It may be after the run's last step, if nothing happens in between.
    It is ignored for an `endless` run, which was stopped because it made too many decisions.
    `budget` is in seconds of processor time.
    """

    def __init__(self, history: History, pod: str, at: int | None = None, budget: float = DEFAULT_BUDGET) -> None:
        simulation = history.simulation
        if at is None or simulation.endless:
            at = simulation.now
        app = find_pod(simulation.workload, pod).job.id
        self._pod = pod
        self._scenario = simulation.scenario
        self._fate = fate_of(pod, app, history.decisions[: simulation.decision_count])
        self._budget = Budget(Meter(), whole=budget, ends_at=budget)
        forks = Forks(history.checkpoints, simulation.now, pod)
        self._remedies = WaitingPodSearch(self._scenario, forks, self._fate, at)
        self._final_result: Remedies | None = None
        self._work = self._search()  # A generator. Nothing runs until `advance` is called.

    @property
    def result(self) -> Remedies:
        """What has been found so far."""
        return self._final_result or self._remedies.result

    def advance(self, seconds: float) -> bool:
        """Works for about this number of real seconds. Returns whether the search is done."""
        meter = self._budget.meter
        pause_at = perf_counter() + seconds
        # Between calls, this thread does other things. Their processor time must not count against the budget.
        used_by_others = thread_time() - meter.spent
        # Each turn of this loop does the next small piece of the search.
        for _ in self._work:
            meter.spent = thread_time() - used_by_others
            if perf_counter() >= pause_at:
                return False
        return True

    def _search(self) -> Work[None]:
        """Looks for remedies, and then for quirks that harm the pod and that a later release has fixed."""
        yield from self._remedies.run(self._budget.share(_SHARE_FOR_REMEDIES))
        cut_short = self._budget.meter.ran_out
        # `in_time` is the simulated time by which a remedy must start the pod. It is the deadline for a fix too.
        fixes = yield from later_fixes(self._scenario, self._pod, self._fate, self._remedies.in_time, self._budget)
        self._final_result = evolve(self._remedies.result, done=True, cut_short=cut_short, later_fixes=fixes)
