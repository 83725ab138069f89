"""Faults that can be planted in the caches. Each is one small edit to the source of one function."""

import inspect
import textwrap
from typing import NamedTuple

from yksched.scheduler.caches import normal_pass
from yksched.scheduler.caches.invalidation import Caches
from yksched.scheduler.caches.searches import SearchCache
from yksched.scheduler.caches.visits import FailedVisit
from yksched.scheduler.caches.walks import WalkCache


class Bug(NamedTuple):
    function: object
    right: str
    wrong: str
    seed: int  # The first with which `ykui fuzz` finds it.

    def plant(self, monkeypatch):
        source = textwrap.dedent(inspect.getsource(self.function))
        assert source.count(self.right) == 1, "the code has changed, so plant this bug anew"
        namespace = {}
        exec(f"from __future__ import annotations\n{source.replace(self.right, self.wrong)}", namespace)
        monkeypatch.setattr(self.function, "__code__", namespace[self.function.__name__].__code__)


BUGS = {
    "a walk resumes only at nodes that have become empty": Bug(
        WalkCache._resume, "and not node_veto", "and not node.pods and not node_veto", seed=0
    ),
    "a started pod does not count against the spare pods": Bug(Caches.pod_started, "-= 1", "-= 0", seed=1),
    "a search is shared by pods of any priority": Bug(SearchCache._remembered, "ask.template.priority, ", "", seed=142),
    "a failed visit outlives a change of a limit": Bug(
        FailedVisit._rare_reasons_hold, "if self.depends_on_limits and", "if False and", seed=6
    ),
    "the ranking of nodes to reserve is never renewed": Bug(
        WalkCache.node_to_reserve, "self._by_slack_version != nodes.unreserved_version or ", "", seed=1
    ),
    "a failed visit outlives a change of the nodes": Bug(
        FailedVisit._rare_reasons_hold, "if self.nodes_version is not None and", "if False and", seed=4
    ),
    # Release 0.2.1 had this one.
    "a repeated cycle misses a node that a failed attempt has opened": Bug(
        normal_pass._repeat_failed_visit, " or scheduler.decisions", "", seed=30
    ),
}
