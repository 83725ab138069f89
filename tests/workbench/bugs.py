"""Faults that can be planted in the caches. Each is one small edit to the source of one function."""

import inspect
import textwrap
from typing import NamedTuple

from tests.support.patching import skip_if_compiled
from yksched.scheduler.caches.invalidation import Caches
from yksched.scheduler.caches.searches import SearchCache
from yksched.scheduler.caches.tallies import Tally
from yksched.scheduler.caches.territories import Territory
from yksched.scheduler.caches.walks import WalkCache


class Bug(NamedTuple):
    function: object
    right: str
    wrong: str
    seed: int  # The first with which `ykui fuzz` finds it.

    def plant(self, monkeypatch):
        skip_if_compiled()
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
    "a search is shared by pods of any priority": Bug(SearchCache._remembered, "ask.template.priority, ", "", seed=664),
    "a refusal outlives a change of the user's usage": Bug(
        Caches.limited_record_changed, "if record in watchers.of_usage", "if False", seed=6
    ),
    "a tally outlives a change of the headroom": Bug(Tally.holds, "if self.above and", "if False and", seed=1),
    "a node that opens is not noticed": Bug(Territory.update, "entered.append(node)", "pass", seed=1),
    "a pod's start does not outdate the census": Bug(Caches.pod_started, "if leaf.reserving", "if False", seed=34),
}
