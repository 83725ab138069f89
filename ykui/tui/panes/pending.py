"""The Pending tab: each pending pod, and why it waits."""

from bisect import bisect_right
from collections.abc import Callable
from itertools import accumulate

from attrs import frozen

from yksched.engine.simulation import Simulation
from yksched.explain.blockers import Blockers
from yksched.explain.nodes import find_node_or_count_vetoes, find_node_without_details
from yksched.resources import Amounts
from yksched.scheduler.state.asks import Ask
from ykui.live.view import ClusterFeedState, ClusterView, pending_pod
from ykui.playback.run import RunState
from ykui.playback.state import FeedState, KeepGoing, Status, Subject
from ykui.tui.widgets.request import PaneRequest
from ykui.tui.widgets.table import TablePane
from ykui.tui.widgets.table_model import (
    Column,
    LazyList,
    Query,
    TableModel,
    TableRequest,
    amounts_column,
    count_column,
    duration_column,
    name_column,
    prose_column,
    queue_column,
    toned_column,
)
from ykui.tui.widgets.theme import Toned, reason_tone
from ykui.wording.blockers import in_short
from ykui.wording.clock import Clock

_MOST_RECORDS_IN_ADVANCE = 5000


@frozen(kw_only=True)
class _PendingRecord:
    pod: str
    key: str  # The name by which the feed finds the pod.
    queue: str
    waited: int
    priority: int
    request: Amounts
    reason: Toned
    detail: Callable[[], str]  # A function, since it is slow and is not always needed.
    logged: str = ""  # What a real YuniKorn has logged about the pod.


_POD_COLUMNS: tuple[Column[_PendingRecord], ...] = (
    name_column("pod", lambda pod: pod.pod),
    queue_column(lambda pod: pod.queue, drop_rank=3),
    duration_column("waited", lambda pod: pod.waited),
    count_column("prio", lambda pod: pod.priority, drop_rank=4),
    amounts_column("request", lambda pod: pod.request, drop_rank=2),
)
_RUN_COLUMNS: tuple[Column[_PendingRecord], ...] = (
    *_POD_COLUMNS,
    toned_column("reason", lambda pod: pod.reason),
    prose_column("detail", lambda pod: pod.detail()),
)
_CLUSTER_COLUMNS: tuple[Column[_PendingRecord], ...] = (
    *_POD_COLUMNS,
    toned_column("ykui says", lambda pod: pod.reason),
    prose_column("YuniKorn logged", lambda pod: pod.logged),
)


def _table(
    records: LazyList[_PendingRecord], columns: tuple[Column[_PendingRecord], ...]
) -> TableModel[_PendingRecord]:
    return TableModel(
        records,
        columns,
        subject=lambda pod: Subject("pod", pod.key),
        searched_text=lambda pod: f"{pod.pod} {pod.queue} {pod.reason.text} {pod.detail()} {pod.logged}",
        when_empty="No pod is pending.",
    )


class PendingRequest(TableRequest):
    def table_of_run(self, state: RunState) -> TableModel[_PendingRecord]:
        asks = _pending_asks(state)
        return _table(LazyList(asks.count, asks.record), _RUN_COLUMNS)

    def follow_up(self, state: FeedState, keep_going: KeepGoing) -> bool:
        """Find the reasons in advance, since a filter or a sort needs them all. The rows in view stay the same."""
        if isinstance(state, RunState) and state.status is not Status.PLAYING:
            _pending_asks(state).make_records(keep_going)
        return False

    def table_of_cluster(self, view: ClusterView) -> TableModel[_PendingRecord]:
        def record(index: int) -> _PendingRecord:
            pod = pending_pod(view.diagnosis, index)
            return _PendingRecord(
                pod=pod.name,
                key=pod.key,
                queue=pod.queue,
                waited=pod.waited,
                priority=pod.priority,
                request=pod.request,
                reason=Toned(pod.reason_text, reason_tone(pod.reason)),
                detail=lambda: pod.detail,
                logged=pod.logged,
            )

        return _table(LazyList(len(view.diagnosis.pending), record), _CLUSTER_COLUMNS)


def _pending_asks(state: RunState) -> "_PendingAsks":
    # A seek can replace the simulation with a copy at the same moment, so the version includes the object too.
    version = state.version, state.simulation
    return state.cache.get(_PendingAsks, lambda: _PendingAsks(state.simulation, state.clock), version)


class _PendingAsks:
    """The pending asks of all apps, as if in one list. It lists an app's asks only when one of them is needed."""

    def __init__(self, simulation: Simulation, clock: Clock) -> None:
        self._now = simulation.now
        self._clock = clock
        # Both find the first check that stops an ask. The second is slower, and also counts the nodes by veto.
        self._reasons = Blockers(simulation.scheduler, check_nodes=find_node_without_details)
        self._details = Blockers(simulation.scheduler, check_nodes=find_node_or_count_vetoes)
        self._apps = [app for app in simulation.scheduler.apps.values() if app.pending]
        self._first_indexes = [0, *accumulate(len(app.pending) for app in self._apps)]  # Where each app's asks begin.
        self._asks_by_app: dict[int, list[Ask]] = {}
        self.count = self._first_indexes[-1]
        self._records: dict[int, _PendingRecord] = {}

    def make_records(self, keep_going: KeepGoing) -> None:
        for index in range(min(self.count, _MOST_RECORDS_IN_ADVANCE)):
            if not keep_going():
                return
            self.record(index).detail()

    def record(self, index: int) -> _PendingRecord:
        if index not in self._records:
            self._records[index] = self._make_record(index)
        return self._records[index]

    def _make_record(self, index: int) -> _PendingRecord:
        ask = self._ask(index)
        reason = self._reasons.of(ask).reason
        return _PendingRecord(
            pod=ask.name,
            key=ask.name,
            queue=ask.app.queue.path,
            waited=self._now - ask.arrived,
            priority=ask.template.priority,
            request=ask.request,
            reason=Toned(reason, reason_tone(reason)),
            detail=lambda: in_short(self._details.of(ask), self._clock),
        )

    def _ask(self, index: int) -> Ask:
        app_index = bisect_right(self._first_indexes, index) - 1
        if app_index not in self._asks_by_app:
            self._asks_by_app[app_index] = list(self._apps[app_index].pending)
        return self._asks_by_app[app_index][index - self._first_indexes[app_index]]


class _PendingCount(PaneRequest[int]):
    def from_run(self, state: RunState) -> int:
        return sum(len(app.pending) for app in state.simulation.scheduler.apps.values())

    def from_cluster(self, state: ClusterFeedState, view: ClusterView) -> int:
        return len(view.diagnosis.pending)


class PendingPane(TablePane):
    NAME = "pending"
    TITLE = "Pending"
    REQUEST = PendingRequest
    COUNT = _PendingCount()

    def put_longest_wait_first(self) -> None:
        titles = [column.heading.title for column in _POD_COLUMNS]
        self.query = Query(sort_column=titles.index("waited"), descending=True)
