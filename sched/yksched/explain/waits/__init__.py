"""Where the waiting went: every pod's wait, split by what held it at each time."""

from yksched.explain.waits.holds import Hold
from yksched.explain.waits.lives import Phase, PodLife, Span
from yksched.explain.waits.profile import Share, WaitProfile
from yksched.explain.waits.recorder import WaitRecorder, profile_waits

__all__ = ["Hold", "Phase", "PodLife", "Share", "Span", "WaitProfile", "WaitRecorder", "profile_waits"]
