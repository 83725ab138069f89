from .holds import Hold, pending_by_reason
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
    "pending_by_reason",
    "profile_waits",
]
