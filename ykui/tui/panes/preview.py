"""A few lines about the selected row. They never replay the past, so they can keep up with a run that plays."""

from attrs import frozen

from yksched.engine.simulation import Simulation
from yksched.explain.blockers import Blockers, backlog_of
from yksched.results.conditions import is_within
from ykui.live.view import ClusterView
from ykui.playback.cursor import Cursor
from ykui.playback.state import Subject
from ykui.tui.widgets.room import Room, room_for, room_lacking
from ykui.tui.widgets.table_model import Page
from ykui.tui.widgets.theme import Tone, reason_tone
from ykui.wording import overviews
from ykui.wording.blockers import blocker
from ykui.wording.clock import Clock
from ykui.wording.text import Explanation, section, span
from ykui.wording.traces import one_line

_STATES = {"queue": overviews.queue_explanation, "app": overviews.app_explanation, "node": overviews.node_explanation}


@frozen
class Answer:
    """An explanation, with what is drawn around its words."""

    explanation: Explanation
    tone: Tone = Tone.PLAIN  # Of the verdict.
    room: Room | None = None


def state_in_run(simulation: Simulation, subject: Subject) -> Explanation:
    """Of a queue, an app or a node."""
    return _STATES[subject.kind](simulation, subject.name)


def room_of_backlog(simulation: Simulation, subject: Subject) -> Room | None:
    """For an app or a queue: what a pod of the largest waiting group lacks."""
    scheduler = simulation.scheduler
    if subject.kind == "app":
        apps = [scheduler.apps[subject.name]] if subject.name in scheduler.apps else []
    elif subject.kind == "queue":
        apps = [app for app in scheduler.apps.values() if is_within(app.queue.path, subject.name)]
    else:
        return None
    largest = max(backlog_of(scheduler, apps).values(), key=lambda backlog: backlog.pods, default=None)
    return room_lacking(largest.finding, largest.example) if largest else None


def preview_in_run(cursor: Cursor, page: Page, index: int) -> Answer | None:
    simulation, row = cursor.time_machine.simulation, page.row(index)
    if row is None or row.subject is None:
        return None
    if row.subject.kind == "pod":
        return _pending_pod(simulation, row.subject.name)
    if row.subject.kind in _STATES:
        return Answer(state_in_run(simulation, row.subject), room=room_of_backlog(simulation, row.subject))
    return _decision(cursor, int(row.subject.name)) if row.subject.kind == "decision" else None


def _decision(cursor: Cursor, number: int) -> Answer:
    """Its line of the trace, and how its app stands now."""
    simulation, decision = cursor.time_machine.simulation, cursor.time_machine.decisions[number - 1]
    line = Explanation(f"decision {number:,}", one_line(decision, cursor.clock))
    app_id = cursor.index.app_of(decision)
    if app_id is None or app_id not in simulation.workload.jobs:
        return Answer(line)
    app = overviews.app_explanation(simulation, app_id)
    return Answer(line._replace(sections=(*section(app.title, [app.headline]), *app.sections)))


def _pending_pod(simulation: Simulation, name: str) -> Answer | None:
    scheduler = simulation.scheduler
    app = scheduler.apps.get(name.rpartition("/")[0])
    ask = next((ask for ask in app.pending if ask.name == name), None) if app else None
    if ask is None:
        return None
    finding = Blockers(scheduler).of(ask)
    title = f"{name}: {finding.reason}, waiting for {span(simulation.now - ask.arrived)}"
    room = room_for(finding, ask.request, scheduler.nodes.by_name)
    return Answer(
        Explanation(title, blocker(finding, Clock.of(simulation.scenario))), reason_tone(finding.reason), room
    )


def answer_in_cluster(view: ClusterView, subject: Subject) -> Answer:
    """The verdict on a pending pod is ykui's reason."""
    explanation, diagnosis = view.explain(subject), view.diagnosis
    pods = (each for each in diagnosis.pending if subject.kind == "pod" and each.ask.key == subject.name)
    pod = next(pods, None)
    if pod is None:
        return Answer(explanation)
    why = diagnosis.of(pod.app, pod.ask)
    room = None
    if why.is_simulated and diagnosis.mirror:
        room = room_for(diagnosis.mirror.answer(pod.ask).finding, pod.ask.request, {})
    headline = f"{why.message} {explanation.headline}" if why.message else explanation.headline
    return Answer(explanation._replace(headline=headline), reason_tone(why.reason), room)
