"""Everything that `diff` finds out, as data. The text, the Markdown and the JSON are all made from it.

A `Condition` is one test of --fail-if. It is about a figure, or about a *harm*: apps that starve, fail or are rejected.
A `Match` says that a condition holds for one queue.
"""

from collections import defaultdict
from collections.abc import Sequence

from attrs import Factory, define

from yksched.results import Changes, Condition, Ending, Harm, HarmCondition, Match, changes_between, is_within
from yksched.trace import Comparison, compare
from ykui.diff.configs import TriedChange
from ykui.diff.luck import Variant, judge
from ykui.diff.releases import Upgrade
from ykui.diff.resubmission import Resubmission
from ykui.diff.sides import Side


@define
class Report:
    """The fields with defaults are filled in only for some kinds of comparison."""

    before: Side
    after: Side
    comparison: Comparison  # Where the decisions of the two sides first differ, if they do.
    changes: Changes  # Which apps gain, lose, or are in another queue.
    notes: list[str]  # Sentences for the user about the runs, and about what could not be tested.
    config_changes: list[TriedChange] | None = None  # Set if --config or --set changes nothing but the queue config.
    resubmissions: list[Resubmission] = Factory(list)  # Pinned apps that would be placed differently as new apps.
    upgrade: Upgrade | None = None  # Set if the release is all that the user asked to change.
    watch_command: str | None = None  # It opens the first difference in the debugger.
    conditions: list[Condition] = Factory(list)  # Those of --fail-if.
    matches: list[Match] = Factory(list)  # One for each condition and queue for which the condition holds.
    variants: list[Variant] = Factory(list)  # Those of --repeat.
    noise: list[Match] = Factory(list)  # Like `matches`, but luck can explain these, so they cause no failure.

    @classmethod
    def of(cls, before: Side, after: Side) -> "Report":
        return cls(
            before=before,
            after=after,
            comparison=compare(before.decisions, after.decisions),
            changes=changes_between(before.result, after.result),
            notes=list(dict.fromkeys(before.notes + after.notes)),
        )

    @property
    def is_of_traces(self) -> bool:
        """Whether the sides were read from trace files, and were not run."""
        return self.before.result.ending is Ending.TRACE

    @property
    def queue_paths(self) -> list[str]:
        """The queues of both sides."""
        return sorted({*self.before.result.queues, *self.after.result.queues})

    @property
    def is_finding(self) -> bool:
        """Whether the command exits with 1."""
        if self.conditions:
            return bool(self.matches)
        return not self.comparison.same_decisions

    def judge(self, conditions: Sequence[Condition]) -> None:
        """Find where the conditions of --fail-if hold."""
        self.conditions = list(conditions)
        for condition in conditions:
            judgement = judge(condition, self.variants or [Variant(self.before.result, self.after.result)])
            self.matches += judgement.holding
            self.noise += judgement.noise
            if isinstance(condition, HarmCondition) and condition.harm is Harm.REJECTED:
                self.matches += self._rejected_if_resubmitted(condition)

    def _rejected_if_resubmitted(self, condition: Condition) -> list[Match]:
        """The pinned apps that the new config would reject if they were submitted again, by queue.

        The apps of an imported cluster are in their queues already, so no run rejects them.
        Without this check, a config that rejects all new apps of the same users would pass.
        """
        apps_in: dict[str | None, list[str]] = defaultdict(list)
        for each in self.resubmissions:
            # `before` and `after` are the app's queue under each config. None means that it is rejected.
            if each.after is None and is_within(each.before, condition.queue):
                apps_in[each.before].append(each.app)
        return [Match(condition, queue, apps=tuple(apps), if_resubmitted=True) for queue, apps in apps_in.items()]
