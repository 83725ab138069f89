"""How a checkpoint pickles the scheduler. A class that is not named here is pickled attribute by attribute."""

from collections.abc import Callable
from operator import attrgetter
from typing import Any, Final

from yksched.scheduler.caches.headrooms import Watchers
from yksched.scheduler.caches.invalidation import AppMemo, LeafMemo
from yksched.scheduler.caches.reserved_pass import Census
from yksched.scheduler.caches.scores import ScoreCache
from yksched.scheduler.caches.searches import SearchCache
from yksched.scheduler.caches.walks import WalkCache
from yksched.scheduler.state.asks import Ask

_arguments_of: Final = attrgetter(
    "name",
    "app",
    "template",
    "created",
    "arrived",
    "order",
    "node",
    "started",
    "leaving",
    "preempted",
    "released",
    "reserved",
    "reserved_at",
    "attempted_at",
    "has_preempted",
    "considered",
    "marked",
)


def _compact_ask(ask: Ask) -> tuple[object, ...]:
    """A checkpoint holds every pod, and arguments are several times cheaper to pickle than named attributes."""
    if ask.partner is None:
        return Ask, _arguments_of(ask)
    # Two partners point at each other, so the link can be set only once both exist.
    return Ask, _arguments_of(ask), ask.partner, None, None, _set_partner


def _set_partner(ask: Ask, partner: Ask) -> None:
    ask.partner = partner


def _emptied(cache: object) -> tuple[object, ...]:
    return type(cache), ()


def _emptied_walks(walks: WalkCache) -> tuple[object, ...]:
    return WalkCache, (walks.nodes, walks.is_on)


# For a pickler's `dispatch_table`. The caches refer to each other, so a checkpoint must empty all of them.
REDUCERS: Final[dict[type, Callable[[Any], Any]]] = {
    Ask: _compact_ask,
    AppMemo: _emptied,
    LeafMemo: _emptied,
    Watchers: _emptied,
    Census: _emptied,
    ScoreCache: _emptied,
    SearchCache: _emptied,
    WalkCache: _emptied_walks,
}
