"""Making a scenario smaller for as long as it passes a test, by delta debugging.

It works on the scenario's plain data, so any key can go, and the reader refuses each candidate that is no longer valid.
Cheap steps with large gains come first: time, then whole entries and counts, and only then single keys.
"""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, TypeVar

from attrs import evolve

from yksched.decisions import Decision
from yksched.engine.simulation import Simulation
from yksched.errors import InputError
from yksched.reading.document import Data
from yksched.scenario.model import Scenario
from yksched.scenario.reading import scenario_from_data
from yksched.scenario.writing import scenario_to_data
from yksched.units import HOUR, SECOND, duration_text, milliseconds
from yksched.workbench.entries import PER_POD_KEYS, one_entry_each, with_pods, without_loose_ends

T = TypeVar("T")
Place = tuple[str | int, ...]  # The keys and indexes that lead to a value.
Test = Callable[[Scenario], bool]

_LONGEST_HORIZON = 1000 * HOUR
_FINEST_HORIZON = 100  # Milliseconds.
_KEPT_AT_THE_TOP = ("version", "yunikorn", "shim", "until")
_CONFIG_KEYS = ("config", "rollout")
_TIME_KEYS = ("at", "every", "delay", "duration", "linger", "grace", "timeout", "boot", "idle")
_TABLE_KEYS = ("labels", "tags", "node_selector")  # The user chooses the keys of these.


class Shrinker:
    """`smallest` passes the test at all times, so it can be used after an interruption.

    With `keep_config`, a config loses only those queues without which the scenario's own run is the same.
    With `open_ended`, the result has no `until` if it can do without. That suits a test that looks past the horizon.
    """

    def __init__(self, scenario: Scenario, test: Test, *, keep_config: bool = False, open_ended: bool = False) -> None:
        self.smallest = scenario
        self.tries = 0
        self._data = scenario_to_data(scenario)
        self._test = test
        self._keep_config = keep_config
        self._open_ended = open_ended

    def run(self) -> Scenario:
        self._repeat(self._remove_the_bulk)
        self._repeat(self._remove_details)
        if not (self._open_ended and self._try_value(("until",), None)):
            self._repeat(self._end_at_once)
        if self._keep_config:
            self._remove_idle_queues()
        return self.smallest

    def _repeat(self, step: Callable[[], None]) -> None:
        before = None
        while self._data is not before:
            before = self._data
            step()

    def _remove_the_bulk(self) -> None:
        self._shorten_the_run()
        self._thin_out_one_by_one("apps")
        for key in ("events", "nodes"):
            self._thin_out((key,))
        for place in self._entries(("nodes",)):
            self._lower_count((*place, "count"))
        self._thin_out_one_by_one("nodes")
        for app in self._entries(("apps",)):
            self._thin_out((*app, "pods"))
            for group in self._entries((*app, "pods")):
                self._thin_out_pods(group)

    def _remove_details(self) -> None:
        for key in list(self._data):
            if key not in _KEPT_AT_THE_TOP:
                self._simplify((key,))
        self._remove_the_bulk()

    # Time

    def _shorten_the_run(self) -> None:
        """Short runs are tried first, as they are cheap. Some time is left to spare, for a removal may delay things."""
        until = _LONGEST_HORIZON if self.smallest.until is None else self.smallest.until
        horizon = 4 * SECOND
        while 2 * horizon < until:
            if self._passing(_changed(self._data, ("until",), duration_text(horizon))):
                self._try_value(("until",), duration_text(2 * horizon))
                return
            horizon *= 3

    def _end_at_once(self) -> None:
        if self.smallest.until is not None:
            steps = -(-self.smallest.until // _FINEST_HORIZON)
            _lower(0, steps, lambda count: self._try_value(("until",), duration_text(count * _FINEST_HORIZON)))
        self._remove_the_bulk()

    def _lower_time(self, place: Place) -> None:
        """To one second, or else by halves. Finer steps would gain little, and could go on for many rounds."""
        seconds = milliseconds(self._value(place)) // SECOND
        if seconds <= 1 or self._try_value(place, "1s"):
            return
        while seconds > 3 and self._try_value(place, duration_text(seconds // 2 * SECOND)):
            seconds //= 2

    # Entries and counts

    def _thin_out(self, place: Place) -> None:
        base = self._data
        _thin_out(self._value(place) or [], lambda kept: self._try(_changed(base, place, kept)))

    def _lower_count(self, place: Place) -> None:
        _lower(1, self._value(place) or 0, partial(self._try_value, place))

    def _thin_out_one_by_one(self, key: str) -> None:
        """This can drop any app or node, even out of an entry with a count. A chunk of apps is a stretch of time."""
        base = self._data
        _thin_out(one_entry_each(self.smallest, key), lambda kept: self._try(base | {key: kept}))

    def _thin_out_pods(self, place: Place) -> None:
        base, group = self._data, self._value(place)
        if group is None:
            return
        if any(isinstance(group.get(key), list) for key in PER_POD_KEYS):
            numbers = range(group.get("count", 1))
            _thin_out(numbers, lambda kept: self._try(_changed(base, place, with_pods(group, kept))))
        else:
            self._lower_count((*place, "count"))

    # Single keys

    def _simplify(self, place: Place) -> None:
        """Remove the value, or else whatever it can do without."""
        key, value = place[-1], self._value(place)
        if value is None or (self._keep_config and key in _CONFIG_KEYS):
            return
        if isinstance(key, str) and self._try_value(place, None):
            return
        if key in _TABLE_KEYS:
            for name in value:
                self._try_value((*place, name), None)
        elif isinstance(value, dict):
            for name in reversed(value):  # The first keys are the usual ones, such as vcore.
                self._simplify((*place, name))
        elif isinstance(value, list) and key not in PER_POD_KEYS:
            self._thin_out(place)
            for entry in self._entries(place):
                self._simplify(entry)
        elif key == "members":
            self._lower_count(place)
        elif key in _TIME_KEYS and isinstance(value, str) and value != "never" and not set(place) & set(_CONFIG_KEYS):
            self._lower_time(place)

    def _remove_idle_queues(self) -> None:
        decisions, test = _whole_run(self.smallest), self._test
        self._test = lambda scenario: _whole_run(scenario) == decisions and test(scenario)
        places = [partition for key in _CONFIG_KEYS for partition in self._entries((key, "partitions"))]
        while places:
            queues = (*places.pop(), "queues")
            self._thin_out(queues)
            places += self._entries(queues)

    # Trying

    def _value(self, place: Place) -> Any:
        """None if it is not there, or no longer."""
        value: Any = self._data
        try:
            for step in place:
                value = value[step]
        except LookupError:
            return None
        return value

    def _entries(self, place: Place) -> list[Place]:
        return [(*place, index) for index in range(len(self._value(place) or ()))]

    def _try_value(self, place: Place, value: Any) -> bool:
        return self._value(place[:-1]) is not None and self._try(_changed(self._data, place, value))

    def _try(self, data: Data) -> bool:
        """Go on from this candidate, if it passes."""
        data = without_loose_ends(data)
        scenario = self._passing(data)
        if scenario is not None:
            self._data, self.smallest = data, scenario
        return scenario is not None

    def _passing(self, data: Data) -> Scenario | None:
        self.tries += 1
        try:
            scenario = scenario_from_data(data, self.smallest.file, self.smallest.rules)
            return scenario if self._test(scenario) else None
        except InputError:
            return None


def _whole_run(scenario: Scenario) -> list[Decision]:
    return list(Simulation(evolve(scenario, until=None)).run())


def _changed(data: Any, place: Place, value: Any) -> Any:
    """A copy with another value at this place, which shares all the rest. None removes a key."""
    step = place[0]
    copy = data.copy()
    copy[step] = _changed(data[step], place[1:], value) if place[1:] else value
    if copy[step] is None:
        del copy[step]
    return copy


def _thin_out(items: Sequence[T], is_enough: Callable[[list[T]], bool]) -> None:
    """Leave out ever smaller chunks, the last ones first, since what comes late is least likely to matter."""
    kept, size = list(items), len(items)
    while size:
        end = len(kept)
        while end > 0:
            start = max(0, end - size)
            if is_enough(kept[:start] + kept[end:]):
                del kept[start:end]
            end = start
        size = 0 if size == 1 else min((size + 1) // 2, len(kept))


def _lower(least: int, current: int, is_enough: Callable[[int], bool]) -> None:
    """Find the lowest number that is enough: by doubling from `least`, and then by halving the gap."""
    too_low = least - 1
    while current - too_low > 1:
        number = min(max(least, 2 * too_low, too_low + 1), (too_low + current) // 2)
        if is_enough(number):
            current = number
        else:
            too_low = number
