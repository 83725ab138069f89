from .admission import other_queue_of, rejection_of
from .blockers import Blockers
from .decisions import DecisionStory, Divergence, NodeStanding, explain_decision, explain_divergence
from .findings import (
    Backoff,
    Ended,
    Finding,
    GangFailed,
    GangWaiting,
    InLine,
    MaxApplications,
    NearMiss,
    NoNode,
    NotArrived,
    OtherQueue,
    OverLimit,
    PodAnswer,
    Reason,
    Rejected,
    Running,
    Swapping,
)
from .gangs import Gang, TaskGroup, gang_of
from .growth import Growth, Prospect
from .moments import seek_last_change
from .names import UnknownPodError, find_pod
from .node_misses import find_node_or_count_vetoes, find_node_without_details
from .overviews import backlog_of, pending_by_reason
from .past import explain_cycle
from .pods import explain_pod
from .pool_nodes import PoolNode, pool_node
from .preemption.status import GuaranteeExcess, NotTried, Preemption, StuckHolder
from .recorder import Recorder
from .shortages import APPLICATIONS, AboveLargestNode, Excess, ScatteredRoom
from .visits import (
    AppRank,
    AppVisit,
    AskVisit,
    Choice,
    CycleStory,
    Eviction,
    LeafVisit,
    NodeVerdict,
    QueueRank,
    Victim,
    VictimSearch,
    Walk,
)

__all__ = [
    "APPLICATIONS",
    "AboveLargestNode",
    "AppRank",
    "AppVisit",
    "AskVisit",
    "Backoff",
    "Blockers",
    "Choice",
    "CycleStory",
    "DecisionStory",
    "Divergence",
    "Ended",
    "Eviction",
    "Excess",
    "Finding",
    "Gang",
    "GangFailed",
    "GangWaiting",
    "Growth",
    "GuaranteeExcess",
    "InLine",
    "LeafVisit",
    "MaxApplications",
    "NearMiss",
    "NoNode",
    "NodeStanding",
    "NodeVerdict",
    "NotArrived",
    "NotTried",
    "OtherQueue",
    "OverLimit",
    "PodAnswer",
    "PoolNode",
    "Preemption",
    "Prospect",
    "QueueRank",
    "Reason",
    "Recorder",
    "Rejected",
    "Running",
    "ScatteredRoom",
    "StuckHolder",
    "Swapping",
    "TaskGroup",
    "UnknownPodError",
    "Victim",
    "VictimSearch",
    "Walk",
    "backlog_of",
    "explain_cycle",
    "explain_decision",
    "explain_divergence",
    "explain_pod",
    "find_node_or_count_vetoes",
    "find_node_without_details",
    "find_pod",
    "gang_of",
    "other_queue_of",
    "pending_by_reason",
    "pool_node",
    "rejection_of",
    "seek_last_change",
]
