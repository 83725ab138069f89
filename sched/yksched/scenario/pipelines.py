"""Which apps an app comes `after`."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from graphlib import TopologicalSorter
from typing import NamedTuple

from attrs import evolve

from yksched.scenario.apps import AppGroup
from yksched.scenario.values import numbered

MAX_LINKS = 2_000_000


class Join(NamedTuple):
    """Apps that all come after the same apps. So a thousand after a thousand others are not a million links."""

    awaited: tuple[str, ...]
    followers: list[str]


class _Entries:
    """The entries with a count. In `after`, the id of one stands for all its apps, unless the entry *recurs*.

    It does if it has `every`, or follows one that recurs and has the same count. Such entries are the steps of a
    pipeline that runs again and again, and each app follows only those with its own number.
    """

    def __init__(self, apps: Sequence[AppGroup]) -> None:
        self._counts = {app.id: app.count for app in apps if app.count is not None}
        later_steps = defaultdict(list)
        for app in apps:
            for name in app.after if app.count else ():
                if self._counts.get(name) == app.count:
                    later_steps[name].append(app.id)
        self._recurring: set[str] = set()
        steps = [app.id for app in apps if app.every and app.count]
        while steps:
            self._recurring.add(step := steps.pop())
            steps += later_steps.pop(step, ())

        # By their `after`, and by their count if each of their apps follows others.
        self.followers: dict[tuple[tuple[str, ...], int | None], list[AppGroup]] = defaultdict(list)
        for app in apps:
            if app.after and app.size:
                is_step = app.count and any(self.is_step(name, app.count) for name in app.after)
                self.followers[app.after, app.count if is_step else None].append(app)

    def is_step(self, name: str, runs: int | None) -> bool:
        return name in self._recurring and self._counts[name] == runs

    def size(self, name: str, runs: int | None) -> int:
        return 1 if self.is_step(name, runs) else self._counts.get(name, 1)

    def apps(self, name: str, runs: int | None, run: int) -> list[str]:
        return [f"{name}-{run}"] if self.is_step(name, runs) else numbered(name, self._counts.get(name))


def joins_of(apps: Sequence[AppGroup]) -> list[Join]:
    entries, joins = _Entries(apps), []
    for (names, runs), followers in entries.followers.items():
        for run in range(runs or 1):
            awaited = dict.fromkeys(app_id for name in names for app_id in entries.apps(name, runs, run))
            if runs is None:
                joins.append(Join(tuple(awaited), [app_id for app in followers for app_id in app.ids()]))
            else:
                joins.append(Join(tuple(awaited), [f"{app.id}-{run}" for app in followers]))
    return joins


def count_links(apps: Sequence[AppGroup]) -> int:
    """How many apps `joins_of` would list as awaited, without listing them."""
    entries = _Entries(apps)
    return sum((runs or 1) * entries.size(name, runs) for names, runs in entries.followers for name in names)


def in_order(joins: Sequence[Join]) -> list[Join]:
    """Each after those whose followers it waits for. Raises CycleError, with the positions of joins."""
    position = {app_id: index for index, join in enumerate(joins) for app_id in join.followers}
    earlier = {index: [position[each] for each in join.awaited if each in position] for index, join in enumerate(joins)}
    return [joins[index] for index in TopologicalSorter(earlier).static_order()]


def single_apps(apps: Sequence[AppGroup]) -> Iterator[tuple[AppGroup, AppGroup]]:
    """For each app, its entry and an entry of its own. The `after` of that names single apps only."""
    awaited = {app_id: join.awaited for join in joins_of(apps) for app_id in join.followers}
    for entry in apps:
        for number, app_id in enumerate(entry.ids()):
            at = entry.at + number * entry.every
            after = awaited.get(app_id, ())
            if after:
                yield entry, evolve(entry, id=app_id, count=None, at=at, every=0, after=after)
            else:  # Its `after` may have named only entries without apps.
                yield entry, evolve(entry, id=app_id, count=None, at=max(at, entry.delay), every=0, after=(), delay=0)
