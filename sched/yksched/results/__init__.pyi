from .changes import AppChange, Changes, Harm, changes_between
from .collector import Collector, Listener
from .model import AppResult, ClusterResult, Ending, LostWork, NodeBill, Outcome, QueueResult, Result
from .sources import HistoryResults, result_of_trace, simulate
from .tallies import is_gpu
from .waits import Certainty, Wait, Waits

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
    "Listener",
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
