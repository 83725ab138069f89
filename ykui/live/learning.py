"""Learning what only Kubernetes knows: the labels and taints of nodes, and the selectors of pods.

YuniKorn's lists leave these out. Only its state dump has them, in the shim's cache. A dump is heavy work for the
scheduler, so one is taken only when there is something new to learn, and never often.
"""

import time
from collections.abc import Callable

from yksched.constraints import Taint
from yksched.errors import InputError
from ykui.importers.dump.records import AppState, ClusterState
from ykui.importers.dump.shim_cache import ShimCache
from ykui.importers.items import Item, Source
from ykui.live import api
from ykui.live.client import Client
from ykui.live.errors import LiveError
from ykui.live.pacing import rest_after

_LARGEST_SHARE_FOR_DUMPS = 0.05  # Of all the time.
_SECONDS_AFTER_A_FAILURE = 60.0
# Kubernetes puts such taints on a node that is cordoned or unwell. Pods that already run there stay, tolerant or not.
_PASSING_TAINTS = "node.kubernetes.io/"


def empty_cache() -> ShimCache:
    return ShimCache(Item(None, Source("no dump", b""), (0,)))


class Learner:
    """`cache` is the shim's cache in the latest dump. `trouble` says why the latest attempt failed, if it did.

    No reply tells a pod's tolerations. But a pod that runs on a tainted node must tolerate that taint, and so will the
    other pods of its app, as a rule. `tolerated` keeps those taints for each app, also after the pod has ended.
    """

    def __init__(self, client: Client, clock: Callable[[], float] = time.monotonic) -> None:
        self._client = client
        self._clock = clock
        self._next_dump_at = clock()
        self._asked_about: set[str] = set()
        self._has_no_shim = False
        self.cache = empty_cache()
        self.tolerated: dict[str, frozenset[Taint]] = {}
        self.trouble = ""

    def learn(self, state: ClusterState) -> None:
        """Takes in one poll, and takes a dump if that is needed and allowed."""
        if self._may_dump() and self._has_news(state):
            self._take_dump(state)
        self.tolerated = {app.id: self._taints_tolerated_by(app) for app in state.apps}

    def _may_dump(self) -> bool:
        return not self._has_no_shim and self._clock() >= self._next_dump_at

    def _has_news(self, state: ClusterState) -> bool:
        if any(node.name not in self._asked_about for node in state.nodes):
            return True
        for app in state.apps:
            for ask in app.pending:
                if ask.key not in self._asked_about and self.cache.pod(ask) is None:
                    return True
        return False

    def _take_dump(self, state: ClusterState) -> None:
        began = self._clock()
        shortest_rest = 0.0
        try:
            self.cache = self._read_cache()
        except InputError as error:
            self.trouble = str(error)
            shortest_rest = _SECONDS_AFTER_A_FAILURE
        else:
            self.trouble = ""
            self._has_no_shim = self.cache.is_empty
            # What this dump does not describe, the next one would not describe either.
            self._asked_about = {node.name for node in state.nodes}
            for app in state.apps:
                self._asked_about.update(ask.key for ask in app.pending)
        ended = self._clock()
        self._next_dump_at = ended + max(shortest_rest, rest_after(ended - began, _LARGEST_SHARE_FOR_DUMPS))

    def _read_cache(self) -> ShimCache:
        dump = api.read_dump(self._client)
        if not dump.is_json:
            raise LiveError(dump.name, "the reply is not JSON")
        return ShimCache(dump.items()[0]["rmDiagnostics"]["cache"])

    def _taints_tolerated_by(self, app: AppState) -> frozenset[Taint]:
        tolerated = set(self.tolerated.get(app.id, ()))
        for node in {ask.node for ask in app.running if ask.node}:
            _, taints = self.cache.node(node)
            tolerated.update(taint for taint in taints if not taint.key.startswith(_PASSING_TAINTS))
        return frozenset(tolerated)
