"""Makes the `Result` of a run, either by simulating a scenario or by reading a trace."""

from __future__ import annotations

from collections.abc import Callable, Sequence

from attrs import evolve

from yksched.cluster.waits import Backlog, PodStart
from yksched.decisions import Decision, Op
from yksched.engine.simulation import Simulation
from yksched.results.collector import Collector
from yksched.results.model import Ending, Result
from yksched.scenario.model import Scenario

# A *look* is a call of `should_stop`, which works out the figures so far. For each app, that takes as long as
# one or two steps of the run. So looks are many steps apart, and further apart in a run with many apps.
_FEWEST_STEPS_BETWEEN_LOOKS = 1000
_STEPS_BETWEEN_LOOKS_PER_APP = 10


def simulate(
    scenario: Scenario, *, horizon: int | None = None, stop_if: Callable[[Result], bool] | None = None
) -> Result:
    """Run a scenario and return its figures.

    `horizon` is the time at which to end, in milliseconds. It takes the place of the scenario's `until`.
    `stop_if` is called with the figures so far, at intervals. If it returns True, the run stops and returns them.
    """
    if horizon is not None:
        scenario = evolve(scenario, until=horizon)
    simulation = Simulation(scenario)
    collector = Collector()
    run_until_told(simulation, collector, lambda: stop_if is not None and stop_if(collector.result(simulation)))
    return collector.result(simulation)


def run_until_told(
    simulation: Simulation,
    collector: Collector,
    should_stop: Callable[[], bool],
    first_look: int = _FEWEST_STEPS_BETWEEN_LOOKS,
) -> None:
    """Run to the end, unless `should_stop` returns True. It is asked at the same steps on every machine.

    It is first asked after `first_look` steps, and then once in a thousand steps or more.
    """
    steps_to_next_look = first_look
    while not simulation.finished:
        if steps_to_next_look == 0:
            if should_stop():
                return
            steps_to_next_look = max(_FEWEST_STEPS_BETWEEN_LOOKS, _STEPS_BETWEEN_LOOKS_PER_APP * len(collector.apps))
        collector.step(simulation)
        steps_to_next_look -= 1


def result_of_trace(decisions: Sequence[Decision], horizon: int | None = None) -> Result:
    """The figures that a whole trace can tell. An app's `wait` is the time to its first start."""
    collector = Collector()
    for decision in decisions:
        start = None
        if decision.op is Op.ALLOCATE:
            start = _start_by_name(decision, collector)
        collector.note(decision, start)
    if horizon is None:
        horizon = collector.last_decision_at
    end = decisions[-1]  # The last decision is `end`, which has the numbers of running and pending pods.
    # A trace does not show the pods that have not started, so each app gets an empty backlog.
    result = collector.result_with(lambda _: Backlog(), Ending.TRACE, horizon)
    return result._replace(running=end.running or 0, pending=end.pending or 0)


def app_of_pod(pod: str) -> str:
    """The app's id in a pod's name, which has the form app/pod. It is empty for an imported name without a "/"."""
    return pod.rpartition("/")[0]


def _start_by_name(decision: Decision, collector: Collector) -> PodStart | None:
    """Describes the pod of an allocation, as far as its name allows. None if its app or its queue is not known."""
    app_id = app_of_pod(decision.subject)
    app = collector.apps.get(app_id)
    if app is None or app.queue is None:
        return None
    return PodStart(
        app=app_id,
        queue=app.queue,
        request={},
        # The name of a placeholder's group begins with "tg-".
        is_placeholder=decision.subject.startswith(f"{app_id}/tg-"),
        is_daemon=False,
        running_since=decision.t or 0,
        wait=None,
    )
