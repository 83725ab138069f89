"""What the debugger needs to look up quickly about the decisions made so far.

Each cursor has one index, and calls `catch_up` after it moves. The timeline and the breakpoints read the index.
"""

from yksched.decisions import Decision, Op
from yksched.engine import History


class DecisionIndex:
    """Decisions are numbered from 1, as on the screen."""

    def __init__(self, history: History, golden: list[Decision] | None) -> None:
        self.divergence: int | None = None  # The number of the first decision that differs from the golden.
        self.preemptions: list[int] = []  # The numbers of those decisions, in rising order.
        self.rejections: list[int] = []  # The same, for the decisions that reject an app.
        self._history = history
        self._golden = golden
        self._indexed = 0  # The number of decisions that `catch_up` has read.
        self._queue_of_app: dict[str, str] = {}
        self._app_of_pod: dict[str, str] = {}
        for job in history.simulation.workload.jobs.values():
            for group in job.spec.all_groups:
                self._app_of_pod.update(dict.fromkeys(group.names, job.id))

    def app_of(self, decision: Decision) -> str | None:
        """The app that a decision is about. None if it names neither an app nor a pod."""
        if decision.app or not decision.pod:
            return decision.app
        # A pod that replaces a lost one has a new name, which begins with its app's id.
        return self._app_of_pod.get(decision.pod) or decision.pod.rpartition("/")[0]

    def queue_of(self, app: str | None) -> str | None:
        """The leaf that accepted an app. None if no decision has put it in a queue."""
        return self._queue_of_app.get(app or "")

    def matches_golden(self, number: int) -> bool:
        """False also if there is no golden, or if the golden ends before this decision."""
        if self._golden is None or number > len(self._golden):
            return False
        return self._golden[number - 1] == self._history.decisions[number - 1]

    def catch_up(self) -> None:
        """Take note of the decisions that were made since the last call."""
        first_number = self._indexed + 1
        new = self._history.decisions[self._indexed :]
        for number, decision in enumerate(new, first_number):
            if decision.queue:  # Such a decision puts an app in a queue, and its `subject` is that app.
                self._queue_of_app[decision.subject] = decision.queue
            elif decision.op is Op.PREEMPT:
                self.preemptions.append(number)
            elif decision.op is Op.REJECT:
                self.rejections.append(number)
        if self._golden is not None and self.divergence is None:
            expected = self._golden[self._indexed : self._indexed + len(new)]
            if new != expected:
                numbers = range(first_number, first_number + len(new))
                self.divergence = next(number for number in numbers if not self.matches_golden(number))
        self._indexed += len(new)
