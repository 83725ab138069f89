"""The moment to ask about, when the user names none."""

from yksched.engine.history import END, Goal, History


def seek_last_change(history: History) -> int | None:
    """Runs the history to its end, then goes back to the last time at which anything happened, and returns that time.

    A scenario's `until` is the time at which it ends. Without one, the run goes on for up to two idle hours,
    to be sure that no timer changes anything. Those hours must not count as part of any pod's wait.
    The history stays at the end, and the result is None, if the scenario has an `until` or the run is `endless`.
    An endless run is one that was stopped because it made too many decisions.
    """
    history.seek(END)
    simulation = history.simulation
    if simulation.scenario.until is not None or simulation.endless:
        return None
    times = [decision.t or 0 for decision in history.decisions[-2:]]  # The very last is `end`, which has no time.
    times += [event.at for event in simulation.scenario.events]
    times += [ask.arrived for ask in simulation.workload.pods.values()]
    last_change = max(times)
    history.seek(Goal("now", last_change))
    return last_change
