"""An old name, kept until tests/simulator/test_time_travel.py has moved to the new one."""

from ykui.playback.scene import Status, Subject

__all__ = ["Status", "Subject"]
