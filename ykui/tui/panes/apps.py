"""The Apps tab: every app that has been submitted, finished ones too."""

from attrs import evolve, field, frozen

from yksched.cluster.jobs import Job
from yksched.engine.simulation import Simulation
from yksched.resources import Amounts
from yksched.results.model import AppResult, Outcome, Wait
from yksched.scheduler.state.asks import NEVER
from ykui.live.view import ClusterFeedState, ClusterView
from ykui.playback.run import RunState
from ykui.playback.state import FeedState, KeepGoing, Subject
from ykui.tui.panes.results import result_cache, result_so_far, update_result
from ykui.tui.widgets.request import PaneRequest
from ykui.tui.widgets.table import TablePane
from ykui.tui.widgets.table_model import (
    Column,
    ColumnKind,
    Heading,
    LazyList,
    TableModel,
    TableRequest,
    amounts_column,
    count_column,
    duration_column,
    name_column,
    queue_column,
    toned_column,
)
from ykui.tui.widgets.theme import Tone, Toned
from ykui.wording.clock import Clock
from ykui.wording.results import wait_text
from ykui.wording.text import span

_STATE_TONES = {
    "Running": Tone.GOOD,
    "Accepted": Tone.APPS,
    "Resuming": Tone.WARN,
    "Failing": Tone.BAD,
    "Failed": Tone.BAD,
    "Rejected": Tone.BAD,
}
_DEADLINE_VERDICTS = {None: ("", Tone.PLAIN), False: (" met", Tone.GOOD), True: (" late", Tone.BAD)}


@frozen(kw_only=True)
class _AppRecord:
    id: str
    queue: str
    user: str
    state: str
    age: int
    running: int = 0
    pending: int = 0
    placeholders: int = 0  # Those that hold a node.
    usage: Amounts = field(factory=dict)
    waited: Wait | None = None  # The mean wait of its pods. This and the next are unknown for a real cluster.
    ran: int | None = None  # From the start of its first pod.
    due: int | None = None
    is_late: bool | None = None  # None while its deadline may still be met.


def _waited_cell(app: _AppRecord) -> Toned:
    return Toned("" if app.waited is None else wait_text(app.waited))


def _ran_cell(app: _AppRecord) -> Toned:
    return Toned("" if app.ran is None else span(app.ran))


_COLUMNS: tuple[Column[_AppRecord], ...] = (
    name_column("app", lambda app: app.id),
    toned_column("state", lambda app: Toned(app.state, _STATE_TONES.get(app.state, Tone.DIM))),
    queue_column(lambda app: app.queue),
    name_column("user", lambda app: app.user, tone=Tone.DIM, drop_rank=3),
    count_column("run", lambda app: app.running),
    count_column("wait", lambda app: app.pending),
    count_column("held", lambda app: app.placeholders, drop_rank=2),
    Column(Heading("waited", ColumnKind.NUMBER), _waited_cell, lambda app: app.waited.length if app.waited else -1),
    Column(Heading("ran", ColumnKind.NUMBER), _ran_cell, sort_key=lambda app: app.ran or 0),
    amounts_column("usage", lambda app: app.usage, drop_rank=1),
    duration_column("age", lambda app: app.age, drop_rank=4),
)


def _due_column(clock: Clock) -> Column[_AppRecord]:
    def cell(app: _AppRecord) -> Toned:
        if app.due is None:
            return Toned("")
        verdict, tone = _DEADLINE_VERDICTS[app.is_late]
        return Toned(clock.short(app.due) + verdict, tone)

    return Column(Heading("due"), cell, sort_key=lambda app: NEVER if app.due is None else app.due)


def _table(records: LazyList[_AppRecord], *more_columns: Column[_AppRecord]) -> TableModel[_AppRecord]:
    return TableModel(
        records,
        _COLUMNS + more_columns,
        subject=lambda app: Subject("app", app.id),
        searched_text=lambda app: f"{app.id} {app.state} {app.queue} {app.user}",
        when_empty="No app has been submitted.",
    )


class AppsRequest(TableRequest):
    def table_of_run(self, state: RunState) -> TableModel[_AppRecord]:
        simulation = state.simulation
        in_order, has_deadlines = state.cache.get(_listing, lambda: _listing(simulation), (state.version, simulation))
        result = result_so_far(state)
        results = result.apps if result else {}

        def record(index: int) -> _AppRecord:
            job = in_order[index]
            return _with_result(_record_of_run(simulation, job), results.get(job.id), simulation.now)

        due = [_due_column(state.clock)] if has_deadlines else []
        return evolve(_table(LazyList(len(in_order), record), *due), version=result_cache(state).version)

    def follow_up(self, state: FeedState, keep_going: KeepGoing) -> bool:
        return update_result(state, keep_going)

    def table_of_cluster(self, view: ClusterView) -> TableModel[_AppRecord]:
        snapshot = view.diagnosis.snapshot

        def record(index: int) -> _AppRecord:
            app = snapshot.apps[index]
            placeholders = sum(ask.placeholder for ask in app.running)
            return _AppRecord(
                id=app.id,
                queue=app.queue,
                user=app.user,
                state=app.state,
                age=snapshot.now - app.submitted,
                running=len(app.running) - placeholders,
                pending=len(app.pending),
                placeholders=placeholders,
                usage=app.usage,
            )

        return _table(LazyList(len(snapshot.apps), record))


def _listing(simulation: Simulation) -> tuple[list[Job], bool]:
    """The apps in a queue, the oldest first, then those that have left, the latest first. And if any has a deadline."""
    jobs = simulation.workload.jobs
    in_queues = simulation.scheduler.apps
    gone = [job for job in jobs.values() if job.admission and job.id not in in_queues]
    gone.sort(key=lambda job: -job.submit_at)
    in_order = [jobs[app_id] for app_id in in_queues] + gone
    return in_order, any(job.spec.deadline for job in in_order)


def _with_result(record: _AppRecord, result: AppResult | None, now: int) -> _AppRecord:
    if result is None:
        return record
    record = evolve(record, waited=result.wait, due=result.due_ms, is_late=result.is_late)
    # The results do not say when the last pod of a failed app ended.
    if result.started_ms is None or result.outcome is Outcome.FAILED:
        return record
    end = now if result.finished_ms is None else result.finished_ms
    return evolve(record, ran=end - result.started_ms)


def _record_of_run(simulation: Simulation, job: Job) -> _AppRecord:
    # An imported app has an age already when the run begins.
    age = simulation.now - job.submit_at + job.spec.age
    app = simulation.scheduler.apps.get(job.id)
    if app is None:
        return _record_of_gone_app(job, age)
    return _AppRecord(
        id=app.id,
        queue=app.queue.path,
        user=app.user,
        state=app.state,
        age=age,
        running=app.running,
        pending=len(app.pending),
        placeholders=len(app.placeholders),
        usage=app.usage,
    )


def _record_of_gone_app(job: Job, age: int) -> _AppRecord:
    assert job.admission is not None
    if job.admission.refusal:
        state = "Rejected"
    elif job.failed or job.failure:  # YuniKorn calls an app Completed even if it lost its driver.
        state = "Failed"
    else:
        state = "Completed"
    return _AppRecord(id=job.id, queue=job.admission.queue, user=job.spec.user, state=state, age=age)


class _AppCount(PaneRequest[int]):
    """Only those that are in a queue."""

    def from_run(self, state: RunState) -> int:
        return len(state.simulation.scheduler.apps)

    def from_cluster(self, state: ClusterFeedState, view: ClusterView) -> int:
        return len(view.diagnosis.snapshot.apps)


class AppsPane(TablePane):
    NAME = "apps"
    TITLE = "Apps"
    REQUEST = AppsRequest
    COUNT = _AppCount()
