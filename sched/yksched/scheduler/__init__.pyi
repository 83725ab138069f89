from .admission import FORCE_TAG, Admission, Refusal, submit
from .configuration import configure
from .cycle import Pass
from .dynamic_queues import ImpossibleQueueError
from .passes.gates import Gate
from .placement import Answer, Outcome, Submission
from .preemption.attempts import RETRY_AFTER
from .preemption.candidates import Spared
from .preemption.obstacles import Obstacle
from .shortcuts.switches import ALL_SHORTCUTS, WITH_ALL_ATTEMPTS, Shortcuts
from .state.acl import parse_acl
from .state.apps import App
from .state.asks import Ask
from .state.nodes import Node, Veto
from .state.queues import Queue
from .state.scheduler import Crash, Enforcement, Scheduler

__all__ = [
    "ALL_SHORTCUTS",
    "FORCE_TAG",
    "RETRY_AFTER",
    "WITH_ALL_ATTEMPTS",
    "Admission",
    "Answer",
    "App",
    "Ask",
    "Crash",
    "Enforcement",
    "Gate",
    "ImpossibleQueueError",
    "Node",
    "Obstacle",
    "Outcome",
    "Pass",
    "Queue",
    "Refusal",
    "Scheduler",
    "Shortcuts",
    "Spared",
    "Submission",
    "Veto",
    "configure",
    "parse_acl",
    "submit",
]
