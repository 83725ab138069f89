from .checkpoints import Checkpoint
from .clock import CYCLE_INTERVAL
from .cycle_log import OUTCOME_INDEX, CycleLog, CycleRow
from .disposal import free_when_unused
from .ending import decision_limit
from .history import END, Goal, History
from .simulation import Simulation

__all__ = [
    "CYCLE_INTERVAL",
    "END",
    "OUTCOME_INDEX",
    "Checkpoint",
    "CycleLog",
    "CycleRow",
    "Goal",
    "History",
    "Simulation",
    "decision_limit",
    "free_when_unused",
]
