"""Reads the rows of the Apps tab from a run or from a real cluster, in the worker thread.

The base class, `TableRequest`, calls one of the two `table_of_` methods, and cuts the table down to the rows in view.
"""

from attrs import evolve

from yksched.cluster import Job
from yksched.engine import Simulation
from yksched.results import AppResult, Outcome
from ykui.live.feed.picture import ClusterScene, Picture
from ykui.panes.apps.columns import AppRecord, app_table
from ykui.panes.base.request import PaneRequest
from ykui.panes.base.results import kept_result, result_so_far, update_result
from ykui.panes.table.model import Records, Table
from ykui.panes.table.request import TableRequest
from ykui.playback.run_scene import RunScene
from ykui.playback.scene import KeepGoing, Scene


class AppCount(PaneRequest[int]):
    """How many apps are in a queue."""

    def from_run(self, scene: RunScene) -> int:
        return len(scene.simulation.scheduler.apps)

    def from_cluster(self, scene: ClusterScene, picture: Picture) -> int:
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

    def table_of_cluster(self, picture: Picture) -> Table[AppRecord]:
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
