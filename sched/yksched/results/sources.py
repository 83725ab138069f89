"""Makes the `Result` of a run, either by simulating a scenario or by reading a trace."""

from collections.abc import Callable, Sequence

from attrs import evolve

from yksched.cluster.waits import Backlog, PodStart
from yksched.decisions import Decision, Op
from yksched.engine.simulation import Simulation
from yksched.results.collector import Collector
from yksched.results.model import Ending, Result
from yksched.scenario.model import Scenario

# A `should_stop` works out the figures so far, which for each app takes as long as one or two steps of the run.
# So it is asked many steps apart, and further apart in a run with many apps.
_FEWEST_STEPS_BETWEEN_CHECKS = 1000
_STEPS_BETWEEN_CHECKS_PER_APP = 10


def simulate(
    scenario: Scenario, *, horizon: int | None = None, stop_if: Callable[[Result], bool] | None = None
) -> Result:
    """Run a scenario and return its figures.

    `horizon` is the time at which to end, in milliseconds. It takes the place of the scenario's `until`.
    `stop_if` is called with the figures so far, at intervals. If it returns True, the run stops and returns them.
    """
    if horizon is not None:
        scenario = evolve(scenario, until=int(horizon))
    simulation = Simulation(scenario)
    collector = Collector(scenario)
    run_until_told(simulation, collector, lambda: stop_if is not None and stop_if(collector.result(simulation)))
    return collector.result(simulation)


def run_until_told(
    simulation: Simulation,
    collector: Collector,
    should_stop: Callable[[], bool],
    first_check: int = _FEWEST_STEPS_BETWEEN_CHECKS,
) -> None:
    """Run to the end, unless `should_stop` returns True. It is first asked after `first_check` steps."""
    is_told = throttled(should_stop, collector, first_check)
    while not simulation.finished and not is_told():
        collector.step(simulation)


def throttled(
    should_stop: Callable[[], bool], collector: Collector, first_check: int = _FEWEST_STEPS_BETWEEN_CHECKS
) -> Callable[[], bool]:
    """A function to call at every step. It asks `should_stop` only now and then, at the same steps on every machine."""
    steps_left = first_check

    def is_told() -> bool:
        nonlocal steps_left
        steps_left -= 1
        if steps_left >= 0:
            return False
        steps_left = max(_FEWEST_STEPS_BETWEEN_CHECKS, _STEPS_BETWEEN_CHECKS_PER_APP * len(collector.apps)) - 1
        return should_stop()

    return is_told


def result_of_trace(decisions: Sequence[Decision], horizon: int | None = None) -> Result:
    """The figures that a whole trace can tell. An app's `wait` is the time to its first start."""
    collector = Collector(Scenario())
    for decision in decisions:
        collector.note(decision, _start_by_name(decision, collector) if decision.op is Op.ALLOCATE else None)
    if horizon is None:
        horizon = collector.last_decision_at
    end = decisions[-1]  # The last decision is `end`, which has the numbers of running and pending pods.
    # A trace does not show the pods that have not started, so each app gets an empty backlog.
    result = collector.result_with(lambda _: Backlog(), (), Ending.TRACE, horizon)
    return result._replace(running=end.running or 0, pending=end.pending or 0)


def app_of_pod(pod: str) -> str:
    """The app's id in a pod's name, which has the form app/pod. It is empty for an imported name without a "/"."""
    return pod.rpartition("/")[0]


def _start_by_name(decision: Decision, collector: Collector) -> PodStart | None:
    """The pod of an allocation, as far as its name describes it. None if its app or its queue is not known."""
    app_id = app_of_pod(decision.subject)
    app = collector.apps.get(app_id)
    if app is None or app.queue is None:
        return None
    return PodStart(
        app=app_id,
        group="",
        queue=app.queue,
        request={},
        # The name of a placeholder's group begins with "tg-".
        is_placeholder=decision.subject.startswith(f"{app_id}/tg-"),
        is_daemon=False,
        running_since=decision.t or 0,
        wait=None,
    )
