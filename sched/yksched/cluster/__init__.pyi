from .jobs import Deletion, Job
from .shim.defaults import DEFAULT_POD_SLOTS, POD_SLOTS, with_kubernetes_defaults

__all__ = ["DEFAULT_POD_SLOTS", "POD_SLOTS", "Deletion", "Job", "with_kubernetes_defaults"]
