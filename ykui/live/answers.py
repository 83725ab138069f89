"""What `ykui why` says about a pod, app, queue or node of a running or recorded cluster, given its name."""

from collections.abc import Sequence
from datetime import UTC, datetime
from typing import Any, NamedTuple

from attrs import asdict

from yksched.errors import InputError, Problem
from yksched.explain.findings import Reason
from yksched.reading.scalars import suggestion
from yksched.results.conditions import is_within
from yksched.units import SECOND
from ykui.live.diagnosis import Diagnosis, Waiting
from ykui.live.explanations import explain, explain_life
from ykui.live.waiting import pending_json, waiting_groups, waiting_headline
from ykui.observed.lives import PodLife
from ykui.observed.recording import Recording
from ykui.observed.snapshot import AppState, AskState
from ykui.observed.times import whole_seconds
from ykui.playback.state import Subject
from ykui.wording.clock import date_and_time
from ykui.wording.text import Explanation, listing, plural, sections, span

_MOST_GROUPS = 20


class Answer(NamedTuple):
    explanation: Explanation
    facts: dict[str, Any]  # For JSON.


def answer(diagnosis: Diagnosis, name: str, source: str, recording: Recording | None = None) -> Answer:
    """Pods are looked for last, since they have other names too. Raises InputError, which blames the `source`."""
    snapshot = diagnosis.snapshot
    if any(app.id == name for app in snapshot.apps):
        return _about_waits(diagnosis, Subject("app", name), [pod for pod in diagnosis.pending if pod.app.id == name])
    if (path := name.lower()) in snapshot.queues:
        within = [pod for pod in diagnosis.pending if is_within(pod.app.queue, path)]
        return _about_waits(diagnosis, Subject("queue", path), within)
    if any(node.name == name for node in snapshot.nodes):
        explanation = explain(diagnosis, (), Subject("node", name))
        return Answer(explanation, {"node": name, "message": explanation.headline})
    if pod := _find_pod(diagnosis, name, source):
        app, ask = pod
        if ask.node is None:
            return Answer(explain(diagnosis, (), Subject("pod", ask.key)), pending_json(diagnosis, app, ask))
        life = recording.find_pod(ask.key) if recording else None
        return _about_life(life, recording, snapshot.now) if recording and life else _about_running(app, ask)
    if recording and (life := _find_life(recording, name, snapshot.now, source)):
        return _about_life(life, recording, snapshot.now)
    raise InputError(Problem(source, _why_unknown(diagnosis, name, recording)))


def _names_of(pod: AskState | PodLife, app: str | None) -> tuple[str | None, ...]:
    return pod.key, pod.name, f"{pod.namespace}/{pod.name}", f"{app}/{pod.name}"


def _find_pod(diagnosis: Diagnosis, name: str, source: str) -> tuple[AppState, AskState] | None:
    pods = [(app, ask) for app in diagnosis.snapshot.apps for ask in app.asks + app.held]
    found = [(app, ask) for app, ask in pods if name in _names_of(ask, app.id)]
    _require_one_namespace([ask for _, ask in found], source)
    return max(found, key=lambda pod: pod[1].created, default=None)


def _find_life(recording: Recording, name: str, now: int, source: str) -> PodLife | None:
    """The latest pod that has had this name, or else the first that will. A StatefulSet uses its names again."""
    found = [pod for pod in recording.pods if name in _names_of(pod, pod.app)]
    _require_one_namespace(found, source)
    return min(found, key=lambda pod: (pod.first_seen_at > now, abs(pod.first_seen_at - now)), default=None)


def _require_one_namespace(pods: Sequence[AskState | PodLife], source: str) -> None:
    names = sorted({f"{pod.namespace}/{pod.name}" for pod in pods})
    if len(names) > 1:
        raise InputError(Problem(source, f"several pods have that name; give one of {listing(names)}"))


def _why_unknown(diagnosis: Diagnosis, name: str, recording: Recording | None) -> str:
    snapshot = diagnosis.snapshot
    moment = date_and_time(snapshot.now)
    if recording and (app := next((app for app in recording.apps if app.id == name), None)):
        since = date_and_time(max(app.submitted_at, recording.began_at))
        until = date_and_time(app.ended_at or recording.ended_at)
        return f"{name} is not there at {moment}. Give --at a time from {since} to {until}"
    known = [*(ask.name for _, ask in diagnosis.pending), *(app.id for app in snapshot.apps), *snapshot.queues]
    return f"at {moment}, YuniKorn lists no pod, app, queue or node called '{name}'{suggestion(name, known)}"


def _about_waits(diagnosis: Diagnosis, subject: Subject, pending: Sequence[Waiting]) -> Answer:
    state = explain(diagnosis, (), subject)
    groups = waiting_groups(diagnosis, pending)
    lines = [
        f"{plural(group.pods, 'pod')} in {group.queue}, for up to {span(group.longest_ms)}: {group.reason}. "
        f"{group.oldest_pod}: {group.message or 'ykui cannot tell why.'}"
        for group in groups[:_MOST_GROUPS]
    ]
    if rest := groups[_MOST_GROUPS:]:
        lines.append(f"And {plural(sum(group.pods for group in rest), 'more pod')}.")
    headline = f"{state.headline} {waiting_headline(groups)}"
    explanation = Explanation(state.title, headline, (*sections(("Why pods wait", lines)), *state.sections))
    return Answer(explanation, {subject.kind: subject.name, "message": headline, "waiting": list(map(asdict, groups))})


def _about_running(app: AppState, ask: AskState) -> Answer:
    message = f"It runs on {ask.node}, in {app.queue}." + (" It has been preempted." if ask.leaving else "")
    facts = {"pod": ask.name, "app": app.id, "reason": Reason.RUNNING, "message": message, "node": ask.node}
    return Answer(Explanation(f"{ask.name}, as YuniKorn reports it", message), facts)


def _about_life(pod: PodLife, recording: Recording, now: int) -> Answer:
    """For a pod that is not waiting now."""
    since = max(pod.first_seen_at, recording.began_at)
    middle = whole_seconds((since + (pod.started_at or pod.ended_at or recording.ended_at)) // 2)
    moment = datetime.fromtimestamp(middle // SECOND, UTC).strftime("%Y-%m-%dT%H:%M:%SZ")
    advice = f"To see why it waited, ask --at {moment}, halfway through its wait." if middle > since else ""
    explanation = explain_life(pod, recording.find_pod, advice, recording.clock)
    facts = {"pod": pod.name or pod.key, "app": pod.app, "reason": _stage(pod, now), "message": explanation.headline}
    times = {key: getattr(pod, key) for key in ("created_at", "asked_at", "started_at", "ended_at")}
    return Answer(explanation, facts | {"node": pod.node, "why": pod.why} | times)


def _stage(pod: PodLife, now: int) -> Reason:
    if pod.ended_at is not None and pod.ended_at <= now:
        return Reason.ENDED
    return Reason.RUNNING if pod.started_at is not None and pod.started_at <= now else Reason.NOT_ARRIVED
