"""The moment to ask about, when the user names none."""

from yksched.engine.history import END, Goal, History


def seek_last_change(history: History) -> int | None:
    """Runs the history to its end, then goes back to the last time at which anything happened, and returns that time.

    A run without `until` goes on for up to two idle hours, to be sure that no timer changes anything.
    That time is the simulator's own, and no part of any pod's wait.
    It stays at the end, and returns None, if the run has an `until` or was stopped as endless.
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
