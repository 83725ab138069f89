"""How a checkpoint pickles the scheduler. A class that is not named here is pickled attribute by attribute."""

from collections.abc import Callable
from operator import attrgetter
from typing import Any

from attrs import fields

from yksched.scheduler.state.asks import Ask

_arguments_of = attrgetter(*(each.name for each in fields(Ask) if each.name != "partner"))


def _compact_ask(ask: Ask) -> tuple[object, ...]:
    """A checkpoint holds every pod, and arguments are several times cheaper to pickle than named attributes."""
    if ask.partner is None:
        return Ask, _arguments_of(ask)
    # Two partners point at each other, so the link can be set only once both exist.
    return Ask, _arguments_of(ask), (None, {"partner": ask.partner})


# For a pickler's `dispatch_table`.
REDUCERS: dict[type, Callable[[Any], Any]] = {Ask: _compact_ask}
