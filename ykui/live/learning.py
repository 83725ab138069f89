"""Learning what only Kubernetes knows: the labels and taints of nodes, and the selectors of pods.

YuniKorn's lists leave these out. Only its state dump has them, in the shim's cache. A dump is heavy work for the
scheduler, so one is taken only when there is something new to learn, and never often.
"""

import time
from collections.abc import Callable

from yksched.constraints import Taint
from ykui.importers.dump.records import AppState, ClusterState
from ykui.importers.dump.shim_cache import ShimCache
from ykui.importers.dump.tolerations import PASSING_TAINTS
from ykui.importers.items import Item, Source
from ykui.live.client import Client
from ykui.live.dumps import DumpTaker

_LARGEST_SHARE_FOR_DUMPS = 0.05  # Taking dumps may fill at most 5% of the real time.


def empty_cache() -> ShimCache:
    """A cache that knows no pod and no node, for the time before the first dump."""
    return ShimCache(Item(None, Source("no dump", b""), (0,)))


class Learner:
    """Keeps what has been learned from dumps. `polling.py` calls `learn` in each poll.

    `cache` is the shim's cache in the latest dump. `trouble` says why the latest dump failed, if it did.

    No reply tells a pod's tolerations. But a pod that runs on a tainted node must tolerate that taint.
    The other pods of its app usually do so too. `tolerated` keeps those taints by app, even after the pod has ended.
    """

    def __init__(self, client: Client, clock: Callable[[], float] = time.monotonic) -> None:
        self._dumps = DumpTaker(client, _LARGEST_SHARE_FOR_DUMPS, clock)
        # The names of the nodes and the keys of the pending asks that existed when the latest dump was taken.
        self._asked_about: set[str] = set()
        self.cache = empty_cache()
        self.tolerated: dict[str, frozenset[Taint]] = {}

    @property
    def trouble(self) -> str:
        return self._dumps.trouble

    def learn(self, state: ClusterState) -> None:
        """Takes in one poll, and takes a dump if that is needed and allowed. Raises InputError for a faulty dump."""
        if self._dumps.is_allowed() and self._has_news(state):
            self._take_dump(state)
        self.tolerated = {app.id: self._taints_tolerated_by(app) for app in state.apps}

    def _has_news(self, state: ClusterState) -> bool:
        """Whether a new dump could tell something new, because a node or a pending pod has appeared since the last."""
        if any(node.name not in self._asked_about for node in state.nodes):
            return True
        for app in state.apps:
            for ask in app.pending:
                if ask.key not in self._asked_about and self.cache.pod(ask) is None:
                    return True
        return False

    def _take_dump(self, state: ClusterState) -> None:
        dump = self._dumps.take()
        if dump is None:
            return
        self.cache = ShimCache(dump.cache)
        # A dump that is not older than the poll has all that can be learned about these nodes and asks.
        if dump.at >= state.now:
            self._asked_about = {node.name for node in state.nodes}
            for app in state.apps:
                self._asked_about.update(ask.key for ask in app.pending)

    def _taints_tolerated_by(self, app: AppState) -> frozenset[Taint]:
        tolerated = set(self.tolerated.get(app.id, ()))
        for node in {ask.node for ask in app.running if ask.node}:
            _, taints = self.cache.node(node)
            # Kubernetes adds the "passing" taints to a node whose pods already run, so they prove no toleration.
            tolerated.update(taint for taint in taints if not taint.key.startswith(PASSING_TAINTS))
        return frozenset(tolerated)
