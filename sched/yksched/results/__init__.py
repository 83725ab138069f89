"""What came of a run: waits, usage, outcomes and lost work."""

from yksched.results.changes import AppChange, Changes, Harm, changes_between
from yksched.results.collector import Collector
from yksched.results.model import AppResult, ClusterResult, Ending, LostWork, NodeBill, Outcome, QueueResult, Result
from yksched.results.sources import HistoryResults, result_of_trace, simulate
from yksched.results.tallies import is_gpu
from yksched.results.waits import Certainty, Wait, Waits

__all__ = [
    "AppChange",
    "AppResult",
    "Certainty",
    "Changes",
    "ClusterResult",
    "Collector",
    "Ending",
    "Harm",
    "HistoryResults",
    "LostWork",
    "NodeBill",
    "Outcome",
    "QueueResult",
    "Result",
    "Wait",
    "Waits",
    "changes_between",
    "is_gpu",
    "result_of_trace",
    "simulate",
]
