"""A fork is a moment at which changes are made. Every trial of those changes begins as a copy of the run there."""

from collections.abc import Sequence

from attrs import frozen

from yksched.engine.checkpoints import Checkpoint
from yksched.explain.remedies.budget import Budget, Work
from yksched.explain.remedies.trials import Trial
from yksched.scenario.events import Event


@frozen
class Fork:
    """The `checkpoint` is from before the time `at`, so an event for that time acts as if the scenario had it."""

    at: int
    pod: str
    checkpoint: Checkpoint
    unchanged: Trial  # How the run goes on from here without any change.

    def trial_with(self, events: Sequence[Event]) -> Trial:
        simulation = self.checkpoint.restore()
        simulation.add_events(events)
        return Trial(simulation, self.pod)


class Forks:
    """Makes each fork of one run once. The run has the `checkpoints`, and is known to reach the time `reaches`."""

    def __init__(self, checkpoints: Sequence[Checkpoint], reaches: int, pod: str) -> None:
        self._checkpoints = list(checkpoints)
        self._reaches = reaches
        self._pod = pod
        self._made: dict[int, Fork] = {}

    def at(self, time: int, budget: Budget) -> Work[Fork | None]:
        """None if the budget ends before the copy has got there."""
        if time in self._made:
            return self._made[time]
        just_before = min(time, self._reaches) - 1  # A copy must not run past the end, or it could not go on.
        # Begin at the last checkpoint before that time, or else at the very first.
        earlier = [each for each in self._checkpoints if each.now <= just_before] or self._checkpoints[:1]
        replay = Trial(earlier[-1].restore(), self._pod)
        yield
        if not (yield from replay.run_until(just_before, budget)):
            return None
        checkpoint = Checkpoint.of(replay.simulation)
        self._made[time] = Fork(time, self._pod, checkpoint, unchanged=Trial(replay.simulation, self._pod))
        yield
        return self._made[time]
