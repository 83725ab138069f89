"""The pods that wait in a real cluster, summed up by queue and reason, and the conditions of `--fail-if` on them."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from attrs import asdict, frozen

from yksched.reading.scalars import suggestion
from yksched.results.conditions import OPERATORS, WAIT_FIGURES, Basis, FigureCondition, is_within, parse_conditions
from yksched.results.model import WaitList
from ykui.live.diagnosis import UNKNOWN_REASON, Diagnosis, Waiting
from ykui.observed.snapshot import AppState, AskState
from ykui.wording.text import plural, span


@frozen
class WaitingGroup:
    """The pods that wait in one leaf queue for one reason."""

    queue: str
    reason: str
    pods: int
    longest_ms: int
    oldest_pod: str
    message: str | None  # What stops the oldest pod.


def waiting_groups(diagnosis: Diagnosis, pending: Iterable[Waiting]) -> list[WaitingGroup]:
    """The group with the longest wait comes first."""
    members: defaultdict[tuple[str, str], list[Waiting]] = defaultdict(list)
    for pod in pending:
        members[pod.app.queue, str(diagnosis.reason_of(*pod) or UNKNOWN_REASON)].append(pod)
    groups = []
    for (queue, reason), pods in members.items():
        app, oldest = min(pods, key=lambda pod: pod.ask.created)
        message = diagnosis.of(app, oldest).message
        groups.append(WaitingGroup(queue, reason, len(pods), diagnosis.waited(oldest), oldest.name, message))
    return sorted(groups, key=lambda group: (-group.longest_ms, group.queue, group.reason))


def waiting_headline(groups: Sequence[WaitingGroup]) -> str:
    if not groups:
        return "No pod is waiting."
    pods = plural(sum(group.pods for group in groups), "pod is", "pods are")
    queues = plural(len({group.queue for group in groups}), "queue")
    return f"{pods} waiting in {queues}. The longest wait is {span(groups[0].longest_ms)}."


def pending_json(diagnosis: Diagnosis, app: AppState, ask: AskState) -> dict[str, Any]:
    why = diagnosis.of(app, ask)
    return {
        "pod": ask.name,
        "app": app.id,
        "queue": app.queue,
        "request": ask.request,
        "waited_ms": diagnosis.waited(ask),
        "reason": why.reason_text,
        "message": why.message,
        "caveat": why.caveat,
        "allocationLog": [asdict(entry) for entry in ask.log],
    }


@frozen
class Verdict:
    condition: FigureCondition
    matches: dict[str, int]  # The figure of each leaf queue in which the condition holds, the highest first.
    untested: str | None  # Why it is no pass that the condition holds nowhere.

    @property
    def is_clear(self) -> bool:
        return not self.matches and self.untested is None


def parse_wait_limits(text: str) -> list[FigureCondition]:
    """Conditions that one poll can decide. Raises ValueError for any other."""
    limits = []
    for condition in parse_conditions(text):
        if not isinstance(condition, FigureCondition) or condition.figure not in WAIT_FIGURES:
            raise ValueError(f"one poll cannot test '{condition.text}'. It has only waits: {', '.join(WAIT_FIGURES)}")
        if condition.basis is not Basis.ABSOLUTE:
            raise ValueError(f"one poll has nothing to compare '{condition.text}' with. Give a time, as in longest>10m")
        if not condition.operator.startswith(">"):
            raise ValueError(f"one poll cannot test '{condition.text}', since its waits have not ended. Use > or >=")
        limits.append(condition)
    return limits


def judge(condition: FigureCondition, diagnosis: Diagnosis) -> Verdict:
    """Tests each leaf queue by itself, on what its pods have waited so far."""
    holds = OPERATORS[condition.operator]
    figures = sorted(_figures(condition, diagnosis), key=lambda pair: -pair[1])
    matches = {queue: ms for queue, ms in figures if holds(ms, condition.threshold(0))}
    return Verdict(condition, matches, None if matches else _why_untested(condition.queue, diagnosis))


def _figures(condition: FigureCondition, diagnosis: Diagnosis) -> Iterator[tuple[str, int]]:
    by_queue: defaultdict[str, WaitList] = defaultdict(WaitList)
    for app, ask in diagnosis.pending:
        if is_within(app.queue, condition.queue):
            by_queue[app.queue].unfinished.append(diagnosis.waited(ask))
    for queue, waits in by_queue.items():
        yield queue, getattr(waits.summed_up(), condition.figure).ms


def _why_untested(queue: str, diagnosis: Diagnosis) -> str | None:
    snapshot = diagnosis.snapshot
    if queue not in snapshot.queues:
        return f"the cluster has no queue called '{queue}'{suggestion(queue, list(snapshot.queues))}"
    if not diagnosis.knows_the_time:
        return "the scheduler's time is not known"
    for app in snapshot.apps:
        is_described = "held" not in diagnosis.troubles and any(map(snapshot.manifest_of, app.pending))
        if app.is_gathering and not is_described and is_within(app.queue, queue):
            return f"the gang of {app.id} may hold back pods, and no state dump has shown them"
    return None
