"""Accepting an app into a queue, or rejecting it. Upstream: PartitionContext.AddApplication.

The workload calls `submit` for each new app, and `ykui check` calls it to try a config out.
The verdict becomes a decision. The `Admission` that is returned says how it came about.
A `Submission` is what the scheduler is told of an app. An `Answer` has a rule, its `outcome`, and the `path` of the
queue that it named. An *ACL* is a queue's list of the users and groups that have access.
"""

from collections.abc import Iterator
from enum import StrEnum, auto

from attrs import evolve, frozen

from yksched.config.names import USER_NAME
from yksched.decisions import Decision, Op
from yksched.resources import Resource, least, within
from yksched.scheduler.dynamic_queues import RECOVERY, ImpossibleQueueError, is_recovery_queue, open_leaf
from yksched.scheduler.placement import REJECT_AT_ONCE, Answer, Outcome, Submission, ask_rule
from yksched.scheduler.state.apps import App
from yksched.scheduler.state.ask_list import LeakyAskList
from yksched.scheduler.state.queues import Queue
from yksched.scheduler.state.scheduler import Scheduler

FORCE_TAG = "application.create.force"  # If no rule places an app with this tag, it goes to the recovery queue.
_TRUE = ("1", "t", "T", "true", "True", "TRUE")


class Refusal(StrEnum):
    """Why an app is rejected."""

    INVALID_USER = auto()
    NO_RULES = auto()
    NOT_PLACED = auto()
    GANG_IN_FAIR_QUEUE = auto()
    GANG_ABOVE_MAXIMUM = auto()


@frozen
class Admission:
    """What each placement rule answered for an app, and the verdict. The app is accepted if there is no `refusal`."""

    answers: tuple[Answer, ...] = ()
    queue: str = ""
    refusal: Refusal | None = None
    ceiling: Resource | None = None  # The maximum that a gang is above.


def submit(scheduler: Scheduler, submission: Submission) -> Admission:
    """Find the app a queue, and add it there. Raises ImpossibleQueueError."""
    admission = _keep_in_queue(scheduler, submission) if submission.pinned else _place(scheduler, submission)
    if admission.refusal:
        scheduler.decisions.append(Decision(scheduler.now, Op.REJECT, app=submission.id))
    else:
        _add_app(scheduler, submission, admission.queue)
        scheduler.decisions.append(Decision(scheduler.now, Op.ACCEPT, app=submission.id, queue=admission.queue))
    return admission


def _add_app(scheduler: Scheduler, submission: Submission, path: str) -> None:
    leaf = scheduler.queue(path)
    assert leaf is not None
    age_stamp = scheduler.now - submission.age
    app = App(submission.id, leaf, submission.user, submission.groups, age_stamp, submission.gang)
    if scheduler.rules.forgotten_ask_stays_listed:
        app.ask_list = LeakyAskList()
    scheduler.apps[app.id] = leaf.apps[app.id] = app


def _keep_in_queue(scheduler: Scheduler, app: Submission) -> Admission:
    """A pinned app was placed before the run began, so no rule is asked."""
    nearest = scheduler.nearest_queue(app.queue)
    exists = scheduler.queue(app.queue) is not None
    if nearest is None or nearest.is_leaf != exists:  # It must be a leaf, or be missing below a parent.
        raise ImpossibleQueueError(f"it is pinned to {app.queue}, which the config does not allow as a leaf")
    return Admission(queue=open_leaf(scheduler, app.queue, app).path)


def _place(scheduler: Scheduler, app: Submission) -> Admission:
    """Ask the rules in order. Upstream: AppPlacementManager.PlaceApplication."""
    # `given_groups` is empty if the app came without groups. The user's name is then not checked.
    if app.given_groups and not USER_NAME.fullmatch(app.user):
        return Admission(refusal=Refusal.INVALID_USER)
    if not scheduler.placement_rules:
        return Admission(refusal=Refusal.NO_RULES)
    answers = []
    for answer in _answers(scheduler, app):
        answers.append(answer)
        if answer.outcome is Outcome.TAKEN:
            leaf = open_leaf(scheduler, answer.path, app)
            return _check_gang(Admission(tuple(answers), leaf.path), leaf, app)
        if answer.outcome in REJECT_AT_ONCE:
            break
    return Admission(tuple(answers), refusal=Refusal.NOT_PLACED)


def _answers(scheduler: Scheduler, app: Submission) -> Iterator[Answer]:
    """The answer of each rule, and then that of the fallback: the recovery queue, or root.default if it exists."""
    for rule in scheduler.placement_rules:
        answer = ask_rule(scheduler, rule, app)
        if answer.outcome is Outcome.TAKEN:
            answer = Answer(answer.rule, _check_queue(scheduler, answer.path, app), answer.path)
        yield answer
    if app.tag(FORCE_TAG) in _TRUE:
        yield Answer(None, Outcome.TAKEN, f"root.{RECOVERY}")
    elif scheduler.queue("root.default"):
        yield Answer(None, _check_queue(scheduler, "root.default", app), "root.default")


def _check_queue(scheduler: Scheduler, path: str, app: Submission) -> Outcome:
    """TAKEN if the app may go to the queue that a rule has named. Otherwise the reason why it may not."""
    nearest = scheduler.nearest_queue(path)
    if nearest is None:
        return Outcome.OUTSIDE_ROOT  # Upstream crashes.
    exists = nearest.path == path.lower()
    if exists and not nearest.is_leaf:
        return Outcome.NOT_A_LEAF
    if not _may_submit(nearest, app):
        return Outcome.NO_ACCESS
    if exists and nearest.draining and not scheduler.rules.draining_leaf_takes_apps:
        return Outcome.DRAINING
    if not exists and (nearest.is_leaf or nearest.draining):
        return Outcome.CANNOT_CREATE
    return Outcome.TAKEN


def _may_submit(queue: Queue, app: Submission) -> bool:
    """Any submit or admin ACL on the path will do. Upstream: Queue.CheckSubmitAccess."""
    if is_recovery_queue(queue):
        return False
    return any(acl.admits(app.user, app.groups) for each in queue.lineage for acl in each.acls)


def _check_gang(admission: Admission, leaf: Queue, app: Submission) -> Admission:
    """A gang needs a FIFO leaf whose maximum can hold all of it. The size of the cluster does not count."""
    if app.gang is None:
        return admission
    if leaf.properties.sort_policy == "fair":
        return evolve(admission, refusal=Refusal.GANG_IN_FAIR_QUEUE)
    ceiling = least(queue.maximum for queue in leaf.lineage if queue.parent)
    if not within(app.gang.total, ceiling):
        return evolve(admission, refusal=Refusal.GANG_ABOVE_MAXIMUM, ceiling=ceiling)
    return admission
