from attrs import Factory, field, frozen

from ykui.playback.state import Cache as Cache  # TEMP
from ykui.playback.state import FeedState as FeedState  # TEMP
from ykui.playback.state import Status as Status  # TEMP
from ykui.playback.state import Subject as Subject  # TEMP

Memory = Cache  # TEMP


@frozen(kw_only=True)
class _Scene(FeedState):  # TEMP
    memory: Cache
    cache: Cache = field(default=Factory(lambda self: self.memory, takes_self=True))


Scene = _Scene  # TEMP
