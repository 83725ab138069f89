"""A fork is a moment at which changes are made. Every trial of those changes begins as a copy of the run there.

`Work` is a generator that yields wherever the search may pause. A budget limits its processor time.
A `Trial` runs a copy and watches one pod in it. Its `run_until` returns False if it had to stop before that time.
"""

from collections.abc import Sequence

from attrs import frozen

from yksched.engine.checkpoints import Checkpoint
from yksched.explain.remedies.budget import Budget, Work
from yksched.explain.remedies.trials import Trial
from yksched.scenario.events import Event


@frozen
class Fork:
    """A copy of the run from just before the time `at`, when the changes are made.

    Because the copy is earlier, an event that is added for `at` acts as if the scenario had always had it.
    """

    at: int
    pod: str  # The name of the waiting pod, which each trial watches.
    checkpoint: Checkpoint
    unchanged: Trial  # How the run goes on from here without any change.

    def trial_with(self, events: Sequence[Event]) -> Trial:
        """A new trial that begins here, with these events added to the scenario."""
        simulation = self.checkpoint.restore()
        simulation.add_events(events)
        return Trial(simulation, self.pod)


class Forks:
    """Makes the forks of one run, and keeps each for the next use.

    `checkpoints` are those of the run's history, the earliest first. `reaches` is a time that the run has reached.
    """

    def __init__(self, checkpoints: Sequence[Checkpoint], reaches: int, pod: str) -> None:
        self._checkpoints = list(checkpoints)
        self._reaches = reaches
        self._pod = pod
        self._made: dict[int, Fork] = {}  # By time.

    def at(self, time: int, budget: Budget) -> Work[Fork | None]:
        """The fork for changes at this time. None if the budget ends before the copy has run that far."""
        if time in self._made:
            return self._made[time]
        just_before = min(time, self._reaches) - 1  # A copy that has ended could take no further steps.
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
