"""The words that say why a pod, a placeholder or a reservation ended. Other modules build sentences of them."""

from yksched.cluster import Deletion
from yksched.decisions import Cause, Why

# The ways in which a pod ends. In a sentence, each text follows the name of the pod.
# A `Why` is for a pod that held a node. A `Deletion` is for one that had not started.
ENDINGS: dict[str, str] = {
    Why.FINISHED: "finished",
    Why.PREEMPTED: "was preempted",
    Why.REPLACED: "gave its place to a real pod",
    Why.EXPIRED: "expired unused",
    Why.NODE_REMOVED: "lost its node",
    Why.KILLED: "was killed with its app",
    Why.OWNER_DELETED: "was deleted with its owner",
    # The pod was to run until another group of pods was done, and that group is done already.
    Deletion.UNTIL_GROUP_DONE: "was no longer needed, and was deleted",
}

# Why a reservation ended, or a placeholder expired. In a sentence, each text follows the word "because".
_CAUSES = {
    Cause.POD_PLACED: "the pod got a node",
    Cause.RESERVATION_MOVED: "preemption cleared another node for the pod",
    Cause.NO_HEADROOM_FOR_TOO_LONG: "it was over two hours old, and the pod had no headroom",
    Cause.DISPLACED_BY_PREEMPTOR: "the pod was over two hours old, and a pod of a higher priority tried to preempt",
    Cause.DISPLACED_BY_REQUIRED_POD: "another pod can run only on this node",
    Cause.NODE_REMOVED: "the node was removed",
    Cause.POD_DELETED: "the pod was deleted",
    Cause.GANG_TIMED_OUT: "the gang did not gather in time",
    Cause.UNUSED_AT_TIMEOUT: "no real pod had taken its place when the gang's time ran out",
    Cause.APP_COMPLETING: "its app had finished, and had been Completing for 30 s",
    Cause.SMALLER_THAN_POD: "it is smaller than the real pod that should take its place",
}


def because(cause: Cause | None) -> str:
    """The end of a sentence, such as ", because the node was removed". Empty if no cause is known."""
    if cause is None:
        return ""
    return f", because {_CAUSES[cause]}"
