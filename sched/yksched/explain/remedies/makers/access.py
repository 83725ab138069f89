"""Candidates for an app that was rejected. An app is submitted only once, so the change must come before that.

The search for remedies calls each maker, such as `allow_user`, with the situation of a waiting pod.
A trial later calls `edit` to make the change in a copy of the config.
An *ACL* is an access control list. A queue's `submitacl` says who may submit apps to it.
A `Candidate` holds a function that gives its changes for a size, such as a number of nodes. Here the size does not
matter. `FROM_THE_START` says that the changes are made at time 0.
"""

from collections.abc import Iterator

from attrs import frozen

from yksched.config.editing import ConfigEditor
from yksched.explain.findings import Rejected
from yksched.explain.remedies.candidates import Candidate, ConfigChange, Timing
from yksched.explain.remedies.makers.queue_changes import RaiseMaximum, SetProperty
from yksched.explain.remedies.makers.queue_limits import raised_limit
from yksched.explain.remedies.situation import Situation
from yksched.scheduler.admission import Refusal
from yksched.scheduler.placement import Outcome
from yksched.scheduler.state.queues import Queue


@frozen(kw_only=True)
class AllowUser(ConfigChange):
    """Adds a user to a queue's `submitacl`."""

    user: str
    queue: str

    def edit(self, editor: ConfigEditor) -> None:
        """An ACL is a list of users, then a space and a list of groups. Either list can be empty."""
        queue = editor.queue(self.queue)
        users, space, groups = str(queue.get("submitacl") or "").partition(" ")
        users = f"{users},{self.user}".removeprefix(",")
        queue["submitacl"] = users + space + groups


def allow_user(situation: Situation) -> Iterator[Candidate]:
    """For each queue that a placement rule chose and an ACL refused: let the user submit there."""
    finding = situation.finding
    assert isinstance(finding, Rejected)
    for answer in finding.admission.answers:
        if answer.outcome is not Outcome.NO_ACCESS:
            continue
        if queues := _configured_queues_on(answer.path, situation):
            yield Candidate.of_one_size(AllowUser(user=finding.user, queue=queues[0].path), Timing.FROM_THE_START)


def admit_gang(situation: Situation) -> Iterator[Candidate]:
    """YuniKorn rejects a gang in a leaf that sorts by `fair`, or whose maximum is below the gang's total."""
    finding = situation.finding
    assert isinstance(finding, Rejected)
    admission = finding.admission
    if admission.refusal is Refusal.GANG_IN_FAIR_QUEUE:
        change = SetProperty(queue=admission.queue, name="application.sort.policy", value="fifo")
        yield Candidate.of_one_size(change, Timing.FROM_THE_START)
    if admission.refusal is Refusal.GANG_ABOVE_MAXIMUM:
        changes = []
        # The last queue is root, whose maximum cannot be set in a config.
        for queue in _configured_queues_on(admission.queue, situation)[:-1]:
            maximum = queue.maximum or {}
            if raised := raised_limit(maximum, used={}, wanted=finding.gang_total or {}, at_least={}):
                changes.append(RaiseMaximum(queue=queue.path, old=maximum, new=raised))
        yield Candidate(lambda _: changes, timing=Timing.FROM_THE_START)


def _configured_queues_on(path: str, situation: Situation) -> list[Queue]:
    """The queues on this path that come from the config, from the deepest up to root. Dynamic ones are left out."""
    nearest = situation.scheduler.nearest_queue(path)
    if nearest is None:
        return []
    return [queue for queue in nearest.lineage if queue.configured]
