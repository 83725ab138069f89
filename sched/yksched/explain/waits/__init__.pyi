from .holds import Hold
from .lives import Phase, PodLife, Span
from .profile import Share, WaitProfile
from .recorder import WaitRecorder, profile_waits

__all__ = [
    "Hold",
    "Phase",
    "PodLife",
    "Share",
    "Span",
    "WaitProfile",
    "WaitRecorder",
    "profile_waits",
]
