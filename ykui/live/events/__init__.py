"""YuniKorn's events: following them by id, and reading decisions out of them."""

from ykui.live.events.follower import Follower, Gap, Page, Position
from ykui.live.events.news import NewsReader
from ykui.live.events.translator import Translator
from ykui.recording.events import Event

__all__ = ["Event", "Follower", "Gap", "NewsReader", "Page", "Position", "Translator"]
