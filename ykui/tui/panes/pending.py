"""The Pending tab: a table with a row for each pending pod, and the reason why it waits."""

from bisect import bisect_right
from collections.abc import Callable
from itertools import accumulate

from attrs import frozen

from yksched.engine.simulation import Simulation
from yksched.explain.blockers import Blockers, find_node_or_count_vetoes, find_node_without_details
from yksched.resources import Amounts
from yksched.scheduler.state.asks import Ask
from ykui.live.scene import ClusterScene, ClusterView, pending_pod
from ykui.playback.run import RunScene
from ykui.playback.scene import KeepGoing, Scene, Status, Subject
from ykui.tui.drawing import Tone, Toned, reason_tone
from ykui.tui.panes.base import PaneRequest
from ykui.tui.panes.table import TablePane
from ykui.tui.panes.table_model import (
    Column,
    Records,
    Table,
    TableRequest,
    amounts_column,
    count_column,
    duration_column,
    name_column,
    prose_column,
    toned_column,
)
from ykui.wording.blockers import in_short

# WAS panes.pending.columns
# The rows and columns of the Pending tab. The tab's request makes the records, and calls `pending_table`.
#
# A real cluster has its own columns, which put ykui's reason beside what YuniKorn has logged.
# When room is short, the column with the highest `drop_rank` is left out first. One without a `drop_rank` always stays.
# A `Toned` is a text with its tone.


@frozen(kw_only=True)
class PendingRecord:
    """One row. `reason` says in a word why the pod waits, and `detail()` says more."""

    pod: str
    key: str  # The name by which the feed finds the pod.
    queue: str
    waited: int
    priority: int
    request: Amounts
    reason: Toned
    detail: Callable[[], str]  # A function, since it is slow and is not always needed.
    logged: str = ""  # What a real YuniKorn has logged about the pod.


_POD_COLUMNS: tuple[Column[PendingRecord], ...] = (
    name_column("pod", lambda pod: pod.pod),
    name_column("queue", lambda pod: pod.queue, tone=Tone.DIM, drop_rank=3),
    duration_column("waited", lambda pod: pod.waited),
    count_column("prio", lambda pod: pod.priority, drop_rank=4),
    amounts_column("request", lambda pod: pod.request, drop_rank=2),
)
RUN_COLUMNS: tuple[Column[PendingRecord], ...] = (
    *_POD_COLUMNS,
    toned_column("reason", lambda pod: pod.reason),
    prose_column("detail", lambda pod: pod.detail()),
)
CLUSTER_COLUMNS: tuple[Column[PendingRecord], ...] = (
    *_POD_COLUMNS,
    toned_column("ykui says", lambda pod: pod.reason),
    prose_column("YuniKorn logged", lambda pod: pod.logged),
)


def pending_table(records: Records[PendingRecord], columns: tuple[Column[PendingRecord], ...]) -> Table[PendingRecord]:
    return Table(
        records,
        columns,
        subject=lambda pod: Subject("pod", pod.key),
        searched_text=lambda pod: f"{pod.pod} {pod.queue} {pod.reason.text} {pod.detail()} {pod.logged}",
        when_empty="No pod is pending.",
    )


# WAS panes.pending.request
# Reads the rows of the Pending tab, in the worker thread: each pending pod, with the reason why it waits.
#
# The base class, `TableRequest`, calls one of the two `table_of_` methods, and cuts the table down to the rows in view.

_MOST_RECORDS_IN_ADVANCE = 5000


class PendingCount(PaneRequest[int]):
    """How many pods are pending."""

    def from_run(self, scene: RunScene) -> int:
        return sum(len(app.pending) for app in scene.simulation.scheduler.apps.values())

    def from_cluster(self, scene: ClusterScene, picture: ClusterView) -> int:
        return len(picture.snapshot.pending)


class PendingRequest(TableRequest):
    def table_of_run(self, scene: RunScene) -> Table[PendingRecord]:
        asks = _pending_asks(scene)
        return pending_table(Records(asks.count, asks.record), RUN_COLUMNS)

    def follow_up(self, scene: Scene, keep_going: KeepGoing) -> bool:
        """Find the reasons in advance, since that is slow, and a filter or a sort needs all of them.

        It returns False, because the rows in view do not change.
        """
        if isinstance(scene, RunScene) and scene.status is not Status.PLAYING:
            _pending_asks(scene).make_records(keep_going)
        return False

    def table_of_cluster(self, picture: ClusterView) -> Table[PendingRecord]:
        def record(index: int) -> PendingRecord:
            pod = pending_pod(picture.snapshot, index)
            return PendingRecord(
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

        return pending_table(Records(len(picture.snapshot.pending), record), CLUSTER_COLUMNS)


def _pending_asks(scene: RunScene) -> "_PendingAsks":
    # A seek can replace the simulation with a copy at the same moment, so the version includes the object too.
    version = scene.version, scene.simulation
    return scene.memory.get(_PendingAsks, lambda: _PendingAsks(scene.simulation), version)


class _PendingAsks:
    """The pending asks of all apps, as if in one list. It lists an app's asks only when one of them is needed."""

    def __init__(self, simulation: Simulation) -> None:
        self._now = simulation.now
        # Both find the first check that stops an ask. The second is slower, and also counts the nodes by veto.
        self._reasons = Blockers(simulation.scheduler, check_nodes=find_node_without_details)
        self._details = Blockers(simulation.scheduler, check_nodes=find_node_or_count_vetoes)
        self._apps = [app for app in simulation.scheduler.apps.values() if app.pending]
        self._first_indexes = [0, *accumulate(len(app.pending) for app in self._apps)]  # Where each app's asks begin.
        self._asks_by_app: dict[int, list[Ask]] = {}
        self.count = self._first_indexes[-1]
        self._records: dict[int, PendingRecord] = {}

    def make_records(self, keep_going: KeepGoing) -> None:
        """Make the first records and their details now, so that they are ready when they are needed."""
        for index in range(min(self.count, _MOST_RECORDS_IN_ADVANCE)):
            if not keep_going():
                return
            self.record(index).detail()

    def record(self, index: int) -> PendingRecord:
        if index not in self._records:
            self._records[index] = self._make_record(index)
        return self._records[index]

    def _make_record(self, index: int) -> PendingRecord:
        ask = self._ask(index)
        reason = self._reasons.of(ask).reason
        return PendingRecord(
            pod=ask.name,
            key=ask.name,
            queue=ask.app.queue.path,
            waited=self._now - ask.arrived,
            priority=ask.template.priority,
            request=ask.request,
            reason=Toned(reason, reason_tone(reason)),
            detail=lambda: in_short(self._details.of(ask)),
        )

    def _ask(self, index: int) -> Ask:
        app_index = bisect_right(self._first_indexes, index) - 1
        if app_index not in self._asks_by_app:
            self._asks_by_app[app_index] = list(self._apps[app_index].pending)
        return self._asks_by_app[app_index][index - self._first_indexes[app_index]]


# WAS panes.pending.pane
# The Pending tab: a table with a row for each pending pod, and the reason why it waits.
#
# `TablePane` draws the table and answers its keys. This file only says what is special about this tab.


class PendingPane(TablePane):
    NAME = "pending"  # The worker thread sends this tab's data under this name.
    TITLE = "Pending"  # It is shown in the row of tabs.
    REQUEST = PendingRequest  # It reads the rows, in the worker thread.
    COUNT = PendingCount()  # The number beside the title: the pending pods.
