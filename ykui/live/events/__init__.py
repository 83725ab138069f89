"""Reads the events that YuniKorn reports, in the order of their ids, and turns them into decisions."""

from ykui.live.events.follower import Follower, Gap, Page, Position
from ykui.live.events.news import NewsReader
from ykui.live.events.translator import Translator
from ykui.recording.events import Event

__all__ = ["Event", "Follower", "Gap", "NewsReader", "Page", "Position", "Translator"]
