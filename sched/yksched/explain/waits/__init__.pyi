from .holds import Hold
from .lives import Phase, PodLife, Span
from .profile import Share, WaitProfile
from .recorder import WaitRecorder

__all__ = [
    "Hold",
    "Phase",
    "PodLife",
    "Share",
    "Span",
    "WaitProfile",
    "WaitRecorder",
]
