"""The makers of candidates.

To add a kind of remedy, write a maker and list it in `MAKERS`. Then describe its change in `ykui.why`.
"""

from collections.abc import Callable, Collection, Iterable, Iterator

from attrs import frozen

from yksched.explain.findings import Reason
from yksched.explain.remedies.candidates import Candidate
from yksched.explain.remedies.makers import access, apps, nodes, order, policies, queue_limits, user_limits
from yksched.explain.remedies.situation import Situation

# Groups of the reasons for which a pod can wait.
_LACKS_A_NODE = (Reason.NO_NODE, Reason.CLUSTER_FULL)
_MAY_PREEMPT = (*_LACKS_A_NODE, Reason.QUEUE_MAX)
_AT_USER_LIMIT = (Reason.USER_LIMIT, Reason.GROUP_LIMIT)
_IS_PENDING = (*_MAY_PREEMPT, *_AT_USER_LIMIT, Reason.MAX_APPLICATIONS, Reason.IN_LINE)


@frozen
class Maker:
    """Makes candidates of one kind, the most promising first, for a pod that waits for one of the `reasons`."""

    make: Callable[[Situation], Iterable[Candidate]]
    reasons: Collection[Reason]
    # If another change removes one obstacle, and the pod then waits for one of `reasons`, this maker may add to it.
    follows_up: bool = False


# In the order in which they are tried and offered.
MAKERS = (
    Maker(access.allow_user, [Reason.REJECTED]),
    Maker(access.admit_gang, [Reason.REJECTED], follows_up=True),
    Maker(queue_limits.raise_maximum, [Reason.QUEUE_MAX], follows_up=True),
    Maker(queue_limits.allow_more_apps, [Reason.MAX_APPLICATIONS], follows_up=True),
    Maker(user_limits.raise_user_limit, _AT_USER_LIMIT, follows_up=True),
    Maker(policies.turn_off_backoff, _IS_PENDING),
    Maker(nodes.uncordon, [Reason.NO_NODE]),
    Maker(nodes.add_nodes, _LACKS_A_NODE, follows_up=True),
    Maker(nodes.mend_required_node, _LACKS_A_NODE, follows_up=True),
    Maker(policies.let_it_preempt, _MAY_PREEMPT),
    Maker(queue_limits.raise_guarantee, _MAY_PREEMPT),
    Maker(policies.pack_nodes, [Reason.NO_NODE]),
    Maker(order.go_first, _MAY_PREEMPT),
    Maker(order.go_first_and_add_room, _MAY_PREEMPT),
    Maker(apps.end_app_in_the_way, [Reason.NO_NODE, Reason.IN_LINE]),
    Maker(apps.end_app_that_holds_room, _IS_PENDING),
)


def makers_for(situation: Situation) -> list[Maker]:
    return [maker for maker in MAKERS if situation.finding.reason in maker.reasons]


def follow_ups(situation: Situation) -> Iterator[Candidate]:
    """Candidates for the obstacle that a pod meets after a first change."""
    for maker in makers_for(situation):
        if maker.follows_up:
            yield from maker.make(situation)
