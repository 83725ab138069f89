from .candidates import Change
from .makers.access import AllowUser
from .makers.apps import EndApp
from .makers.nodes import AddNodes, EnlargeNode, Uncordon
from .makers.policies import PackNodes, TurnOnPreemption
from .makers.queue_changes import AllowMoreApps, QueueChange, RaiseGuarantee, RaiseMaximum, SetProperty
from .makers.user_limits import RaiseUserLimit
from .results import LaterFix, Loss, Remedies, Remedy
from .search import DEFAULT_BUDGET, RemedySearch, find_remedies

__all__ = [
    "DEFAULT_BUDGET",
    "AddNodes",
    "AllowMoreApps",
    "AllowUser",
    "Change",
    "EndApp",
    "EnlargeNode",
    "LaterFix",
    "Loss",
    "PackNodes",
    "QueueChange",
    "RaiseGuarantee",
    "RaiseMaximum",
    "RaiseUserLimit",
    "Remedies",
    "Remedy",
    "RemedySearch",
    "SetProperty",
    "TurnOnPreemption",
    "Uncordon",
    "find_remedies",
]
