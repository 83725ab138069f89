"""Accepting an app into a queue, or rejecting it."""

import json
import re
from collections.abc import Iterator
from enum import StrEnum, auto

from attrs import evolve, frozen

from yksched.config.names import USER_NAME
from yksched.config.properties import Properties
from yksched.decisions import Decision, Op
from yksched.resources import Resource, least, positive, within
from yksched.scheduler.configuration import add_dynamic_queue, set_resources
from yksched.scheduler.placement import FATAL, Answer, Outcome, Submission, ask_rule
from yksched.scheduler.state.apps import App
from yksched.scheduler.state.queues import Queue
from yksched.scheduler.state.scheduler import Scheduler
from yksched.units import INT64_MAX

MAX_QUEUE_DEPTH = 64
RECOVERY = "@recovery@"
_TRUE = ("1", "t", "T", "true", "True", "TRUE")


class ImpossibleQueueError(Exception):
    """A fault of the scenario, and no rejection by YuniKorn."""


class Refusal(StrEnum):
    INVALID_USER = auto()
    NO_RULES = auto()
    NOT_PLACED = auto()
    GANG_IN_FAIR_QUEUE = auto()
    GANG_ABOVE_MAXIMUM = auto()


@frozen
class Admission:
    """Each rule that was asked with what it gave, and the verdict."""

    answers: tuple[Answer, ...] = ()
    queue: str = ""
    refusal: Refusal | None = None
    ceiling: Resource | None = None  # The maximum that a gang is above.


def submit(scheduler: Scheduler, submission: Submission) -> Admission:
    admission, leaf = _admit(scheduler, submission)
    if leaf is None or admission.refusal:
        scheduler.decisions.append(Decision(scheduler.now, Op.REJECT, app=submission.id))
    else:
        age_stamp = scheduler.now - submission.age
        app = App(submission.id, leaf, submission.user, submission.groups, age_stamp, submission.gang)
        scheduler.apps[app.id] = leaf.apps[app.id] = app
        scheduler.decisions.append(Decision(scheduler.now, Op.ACCEPT, app=app.id, queue=leaf.path))
    return admission


def _admit(scheduler: Scheduler, app: Submission) -> tuple[Admission, Queue | None]:
    if app.pinned:
        nearest = scheduler.nearest_queue(app.queue)
        if nearest is None or nearest.is_leaf != (nearest.path == app.queue.lower()):
            raise ImpossibleQueueError(f"it is pinned to {app.queue}, which the config does not allow as a leaf")
        leaf = _open_queue(scheduler, app.queue, app)
        return Admission(queue=leaf.path), leaf
    if app.given_groups and not USER_NAME.fullmatch(app.user):
        return Admission(refusal=Refusal.INVALID_USER), None
    if not scheduler.placement_rules:
        return Admission(refusal=Refusal.NO_RULES), None
    answers = []
    for answer in _answers(scheduler, app):
        answers.append(answer)
        if answer.outcome is Outcome.TAKEN:
            leaf = _open_queue(scheduler, answer.path, app)
            return _check_gang(Admission(tuple(answers), leaf.path), leaf, app), leaf
        if answer.outcome in FATAL:
            break
    return Admission(tuple(answers), refusal=Refusal.NOT_PLACED), None


def _answers(scheduler: Scheduler, app: Submission) -> Iterator[Answer]:
    for rule in scheduler.placement_rules:
        answer = ask_rule(scheduler, rule, app)
        yield evolve(answer, outcome=_vet(scheduler, answer.path, app)) if answer.outcome is Outcome.TAKEN else answer
    if app.tag("application.create.force") in _TRUE:
        yield Answer(None, Outcome.TAKEN, f"root.{RECOVERY}")
    elif scheduler.queue("root.default"):
        yield Answer(None, _vet(scheduler, "root.default", app), "root.default")


def _vet(scheduler: Scheduler, path: str, app: Submission) -> Outcome:
    nearest = scheduler.nearest_queue(path)
    if nearest is None:
        return Outcome.OUTSIDE_ROOT  # Upstream crashes.
    exists = nearest.path == path.lower()
    if exists and not nearest.is_leaf:
        return Outcome.NOT_A_LEAF
    if not _may_submit(nearest, app):
        return Outcome.NO_ACCESS
    if exists:
        return Outcome.DRAINING if nearest.draining else Outcome.TAKEN
    return Outcome.CANNOT_CREATE if nearest.is_leaf or nearest.draining else Outcome.TAKEN


def _may_submit(queue: Queue, app: Submission) -> bool:
    return not _is_recovery(queue) and any(
        acl.admits(app.user, app.groups) for each in queue.lineage for acl in each.acls
    )


def _is_recovery(queue: Queue) -> bool:
    return queue.path == f"root.{RECOVERY}"


def _open_queue(scheduler: Scheduler, path: str, app: Submission) -> Queue:
    """The queue at this path, created if need be, with the app's tags applied."""
    queue = scheduler.nearest_queue(path)
    assert queue is not None
    if path.count(".") >= MAX_QUEUE_DEPTH:
        raise ImpossibleQueueError(f"its queue would be deeper than the limit of {MAX_QUEUE_DEPTH} levels")
    missing = path.lower().split(".")[len(queue.lineage) :]
    for depth, name in enumerate(missing, 1):
        queue = add_dynamic_queue(queue, name, is_leaf=depth == len(missing))
    if _is_recovery(queue):
        if missing:
            queue.written_properties, queue.properties = {}, Properties()
    elif not queue.configured:
        _apply_tags(scheduler, queue, app)
    return queue


def _apply_tags(scheduler: Scheduler, leaf: Queue, app: Submission) -> None:
    max_apps = app.tag("namespace.resourcemaxapps")
    if re.fullmatch(r"[0-9]{1,19}", max_apps) and int(max_apps):
        leaf.max_apps = int(max_apps)
        scheduler.ledgers.restructure()
    maximum, guarantee = (_resource_tag(app.tag(f"namespace.resource{kind}")) for kind in ("quota", "guaranteed"))
    if maximum or guarantee:
        set_resources(leaf, maximum, guarantee)
        leaf.refresh()
        leaf.sort_apps_afresh()
        scheduler.failed_searches.clear()


def _resource_tag(text: str) -> Resource | None:
    try:
        amounts = {name: each.get("value", 0) for name, each in json.loads(text)["resources"].items()}
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
        return None
    whole = all(type(amount) is int and amount <= INT64_MAX for amount in amounts.values())
    return amounts if whole and positive(amounts) else None


def _check_gang(admission: Admission, leaf: Queue, app: Submission) -> Admission:
    if app.gang is None:
        return admission
    if leaf.properties.sort_policy == "fair":
        return evolve(admission, refusal=Refusal.GANG_IN_FAIR_QUEUE)
    ceiling = least(queue.maximum for queue in leaf.lineage[:-1])
    if not within(app.gang.total, ceiling):
        return evolve(admission, refusal=Refusal.GANG_ABOVE_MAXIMUM, ceiling=ceiling)
    return admission
