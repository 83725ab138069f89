"""An old name, kept until tests/simulator/test_time_travel.py has moved to the new one."""

from ykui.playback.cursor import Cursor

__all__ = ["Cursor"]
