"""The Apps tab: a table with a row for each app that has been submitted, finished ones too."""

from attrs import evolve, field, frozen

from yksched.cluster.jobs import Job
from yksched.engine.simulation import Simulation
from yksched.resources import Amounts
from yksched.results.model import AppResult, Outcome, Wait
from ykui.live.scene import ClusterScene, ClusterView
from ykui.playback.run import RunScene
from ykui.playback.scene import KeepGoing, Scene, Subject
from ykui.tui.drawing import Tone, Toned
from ykui.tui.panes.base import PaneRequest
from ykui.tui.panes.figures import kept_result, result_so_far, update_result
from ykui.tui.panes.table import TablePane
from ykui.tui.panes.table_model import (
    Column,
    Heading,
    Holds,
    Records,
    Table,
    TableRequest,
    amounts_column,
    count_column,
    duration_column,
    name_column,
    toned_column,
)
from ykui.wording.results import wait_text
from ykui.wording.text import span

# WAS panes.apps.columns
# The rows and columns of the Apps tab. The tab's request makes the records, and `app_table` makes a table of them.
#
# When room is short, the column with the highest `drop_rank` is left out first.

# By YuniKorn's names for the states of an app.
_STATE_TONES = {
    "Running": Tone.GOOD,
    "Accepted": Tone.INFO,
    "Resuming": Tone.WARN,
    "Failing": Tone.BAD,
    "Failed": Tone.BAD,
    "Rejected": Tone.BAD,
}


@frozen(kw_only=True)
class AppRecord:
    """One row. `waited` and `ran` are None where they are not known, as for a real cluster.

    `running`, `pending` and `placeholders` are numbers of pods.
    """

    id: str
    queue: str
    user: str
    state: str
    age: int  # The time since it was submitted.
    running: int = 0
    pending: int = 0
    placeholders: int = 0  # Those that hold a node.
    usage: Amounts = field(factory=dict)
    waited: Wait | None = None  # The mean wait of its pods.
    ran: int | None = None  # How long it has run, from the start of its first pod.


def _waited_cell(app: AppRecord) -> Toned:
    if app.waited is None:
        return Toned("")
    return Toned(wait_text(app.waited))


def _ran_cell(app: AppRecord) -> Toned:
    if app.ran is None:
        return Toned("")
    return Toned(span(app.ran))


_COLUMNS: tuple[Column[AppRecord], ...] = (
    name_column("app", lambda app: app.id),
    toned_column("state", lambda app: Toned(app.state, _STATE_TONES.get(app.state, Tone.DIM))),
    name_column("queue", lambda app: app.queue, tone=Tone.DIM),
    name_column("user", lambda app: app.user, tone=Tone.DIM, drop_rank=3),
    count_column("run", lambda app: app.running),
    count_column("wait", lambda app: app.pending),
    count_column("held", lambda app: app.placeholders, drop_rank=2),
    Column(Heading("waited", Holds.NUMBER), _waited_cell, lambda app: app.waited.length if app.waited else -1),
    Column(Heading("ran", Holds.NUMBER), _ran_cell, sort_key=lambda app: app.ran or 0),
    amounts_column("usage", lambda app: app.usage, drop_rank=1),
    duration_column("age", lambda app: app.age, drop_rank=4),
)


def app_table(records: Records[AppRecord]) -> Table[AppRecord]:
    return Table(
        records,
        _COLUMNS,
        subject=lambda app: Subject("app", app.id),
        searched_text=lambda app: f"{app.id} {app.state} {app.queue} {app.user}",
        when_empty="No app has been submitted.",
    )


# WAS panes.apps.request
# Reads the rows of the Apps tab from a run or from a real cluster, in the worker thread.
#
# The base class, `TableRequest`, calls one of the two `table_of_` methods, and cuts the table down to the rows in view.


class AppCount(PaneRequest[int]):
    """How many apps are in a queue."""

    def from_run(self, scene: RunScene) -> int:
        return len(scene.simulation.scheduler.apps)

    def from_cluster(self, scene: ClusterScene, picture: ClusterView) -> int:
        return len(picture.snapshot.state.apps)


class AppsRequest(TableRequest):
    def table_of_run(self, scene: RunScene) -> Table[AppRecord]:
        """First the apps that are in a queue, the oldest first. Then those that have left, the latest first."""
        simulation = scene.simulation
        jobs = simulation.workload.jobs
        in_queues = simulation.scheduler.apps
        # A job has an `admission` once it has been submitted, whether it was accepted or rejected.
        gone = [job for job in jobs.values() if job.admission and job.id not in in_queues]
        gone.sort(key=lambda job: -job.submit_at)
        in_order = [jobs[app_id] for app_id in in_queues] + gone
        result = result_so_far(scene)  # The waits and times of the apps. None if they have not been counted yet.
        results = result.apps if result else {}

        def record(index: int) -> AppRecord:
            job = in_order[index]
            return _with_result(_record_of_run(simulation, job), results.get(job.id), simulation.now)

        # `follow_up` may update the result while the scene stays the same. The version makes the rows be sorted again.
        return evolve(app_table(Records(len(in_order), record)), version=kept_result(scene).version)

    def follow_up(self, scene: Scene, keep_going: KeepGoing) -> bool:
        """Count the waits, which is slow in a long run. Return whether they are new."""
        return update_result(scene, keep_going)

    def table_of_cluster(self, picture: ClusterView) -> Table[AppRecord]:
        state = picture.snapshot.state

        def record(index: int) -> AppRecord:
            app = state.apps[index]
            placeholders = sum(ask.placeholder for ask in app.running)
            return AppRecord(
                id=app.id,
                queue=app.queue,
                user=app.user,
                state=app.state,
                age=state.now - app.submitted,
                running=len(app.running) - placeholders,
                pending=len(app.pending),
                placeholders=placeholders,
                usage=app.usage,
            )

        return app_table(Records(len(state.apps), record))


def _with_result(record: AppRecord, result: AppResult | None, now: int) -> AppRecord:
    """Add how long the app's pods waited, and how long it ran, as far as the run's result knows that."""
    if result is None:
        return record
    if result.started_ms is None:
        return evolve(record, waited=result.wait)
    end = now if result.finished_ms is None else result.finished_ms
    ran = end - result.started_ms
    if result.outcome is Outcome.FAILED:  # The results do not say when its last pod ended.
        return evolve(record, waited=result.wait)
    return evolve(record, waited=result.wait, ran=ran)


def _record_of_run(simulation: Simulation, job: Job) -> AppRecord:
    # An imported app has an age already when the run begins.
    age = simulation.now - job.submit_at + job.spec.age
    app = simulation.scheduler.apps.get(job.id)
    if app is None:
        return _record_of_gone_app(job, age)
    return AppRecord(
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


def _record_of_gone_app(job: Job, age: int) -> AppRecord:
    assert job.admission is not None
    if job.admission.refusal:
        state = "Rejected"
    elif job.failed:
        state = "Failed"
    else:
        state = "Completed"
    return AppRecord(id=job.id, queue=job.admission.queue, user=job.spec.user, state=state, age=age)


# WAS panes.apps.pane
# The Apps tab: a table with a row for each app that has been submitted, finished ones too.
#
# `TablePane` draws the table and answers its keys. This file only says what is special about this tab.


class AppsPane(TablePane):
    NAME = "apps"  # The worker thread sends this tab's data under this name.
    TITLE = "Apps"  # It is shown in the row of tabs.
    REQUEST = AppsRequest  # It reads the rows, in the worker thread.
    COUNT = AppCount()  # The number beside the title: the apps that are in a queue.
