from .changes import AppChange, Changes, Harm, changes_between
from .collector import Collector, Listener
from .conditions import (
    AMOUNT_FIGURES,
    OPERATORS,
    WAIT_FIGURES,
    Basis,
    Condition,
    FigureCondition,
    HarmCondition,
    parse_conditions,
)
from .judging import Figure, Match, figure_of, is_within, matches, size_of
from .model import AppResult, Ending, LostWork, NodeBill, Outcome, QueueResult, Result
from .series import NOBODY_WAITS, PodWait, QueueSeries, Series, Steps, path_and_ancestors, steps_of_changes
from .series_recorder import SeriesRecorder
from .sources import app_of_pod, result_of_trace, run_until_told, simulate
from .tallies import is_gpu
from .waits import Certainty, Wait, Waits

__all__ = [
    "AMOUNT_FIGURES",
    "NOBODY_WAITS",
    "OPERATORS",
    "WAIT_FIGURES",
    "AppChange",
    "AppResult",
    "Basis",
    "Certainty",
    "Changes",
    "Collector",
    "Condition",
    "Ending",
    "Figure",
    "FigureCondition",
    "Harm",
    "HarmCondition",
    "Listener",
    "LostWork",
    "Match",
    "NodeBill",
    "Outcome",
    "PodWait",
    "QueueResult",
    "QueueSeries",
    "Result",
    "Series",
    "SeriesRecorder",
    "Steps",
    "Wait",
    "Waits",
    "app_of_pod",
    "changes_between",
    "figure_of",
    "is_gpu",
    "is_within",
    "matches",
    "parse_conditions",
    "path_and_ancestors",
    "result_of_trace",
    "run_until_told",
    "simulate",
    "size_of",
    "steps_of_changes",
]
