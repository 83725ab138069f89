"""Apps that are created only when others have finished."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from yksched.cluster.jobs import Job
from yksched.scenario.apps import AppGroup
from yksched.scenario.pipelines import Join, in_order, joins_of
from yksched.scheduler.state.asks import NEVER
from yksched.sharing import Copyable, Shared


class Links(NamedTuple):
    joins: list[Join]  # Each after those whose followers it waits for.
    waiting_for: dict[str, list[int]]  # By app, the positions of the joins that wait for it.
    awaited_by: dict[str, tuple[str, ...]]  # By app, those that it comes after.
    positions: dict[str, int]  # Among all apps of the scenario.


class Followers(Copyable):
    """Counts the apps that finish, until all that some others wait for have."""

    def __init__(self, apps: Sequence[AppGroup], jobs: dict[str, Job]) -> None:
        """The jobs that come after others lose their time of submission."""
        links = Links(in_order(joins_of(apps)), {}, {}, {})
        for position, join in enumerate(links.joins):
            for app_id in join.awaited:
                links.waiting_for.setdefault(app_id, []).append(position)
            planned_at = max((jobs[app_id].planned_at for app_id in join.awaited), default=0)
            for app_id in join.followers:
                links.awaited_by[app_id] = join.awaited
                job = jobs[app_id]
                job.planned_at = max(job.planned_at, planned_at)
                job.submit_at = NEVER if join.awaited else max(job.submit_at, job.spec.delay)
        if links.joins:
            links.positions.update((app_id, position) for position, app_id in enumerate(jobs))
        self.links = Shared(links)
        self._finished: dict[int, int] = {}  # By the position of a join that is partly met.

    def released_by(self, app_id: str) -> list[str]:
        """This app has finished. Returns those that waited for no other any more."""
        links, released = self.links.value, []
        for position in links.waiting_for.get(app_id, ()):
            finished = self._finished.pop(position, 0) + 1
            if finished == len(links.joins[position].awaited):
                released += links.joins[position].followers
            else:
                self._finished[position] = finished
        return released

    def awaited_by(self, app_id: str) -> tuple[str, ...]:
        return self.links.value.awaited_by.get(app_id, ())

    def called_off(self, jobs: dict[str, Job]) -> dict[str, str]:
        """The apps that will never be submitted, each with one along its chain that will never finish."""
        culprits: dict[str, str] = {}
        for join in self.links.value.joins:
            for app_id in join.awaited:
                if app_id in culprits or jobs[app_id].is_given_up:
                    culprits |= dict.fromkeys(join.followers, culprits.get(app_id, app_id))
                    break
        return culprits
