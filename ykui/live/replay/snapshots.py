"""A moment of a recording, as the snapshot that `ykui attach` would have had, or as a fork.

A fork is a scenario that begins at that moment. Both are made from a state dump that `past_dump.py` rebuilds.
"""

import json
from collections import defaultdict
from functools import lru_cache

from yksched.config import Config, config_to_data, parse_config
from yksched.constraints import Taint
from yksched.errors import InputError
from yksched.rules import Rules
from ykui.importers.dump.records import AppState, ClusterState, NodeState, QueueState, queue_states
from ykui.importers.dump.shim_cache import ShimCache
from ykui.importers.importing import Imported, import_sources
from ykui.importers.items import Item, Source
from ykui.importers.recording.taints import taints_run_under
from ykui.live.held import held_pods
from ykui.live.metrics import Counters, Rates
from ykui.live.mirror import Mirror
from ykui.live.release import choose_release
from ykui.live.replay.past_dump import past_dump
from ykui.live.snapshot import Snapshot
from ykui.live.verdicts import Judge
from ykui.recording.model import Recording
from ykui.recording.moment import Moment, Past
from ykui.recording.times import gap_sentence


class Snapshots:
    """Gives the moments of one recording. The methods raise InputError if it is damaged.

    `rules` are those of the release that the user chose. With None, the recorded version decides.
    """

    def __init__(self, recording: Recording, rules: Rules | None) -> None:
        self._recording = recording
        self._past = Past(recording)
        self._wanted_rules = rules
        self._parse_config = lru_cache(4)(parse_config)  # Many moments have the same config.
        # By app, the taints of the nodes on which its pods ran. Its other pods are assumed to tolerate those too.
        self._tolerated: defaultdict[str, set[Taint]] = defaultdict(set)
        for pod, taints in taints_run_under(recording):
            self._tolerated[pod.app or ""].update(taints)

    def at(self, time: int) -> Snapshot:
        """The cluster at this time, in milliseconds since 1970. A recording has no metrics, so those are empty."""
        # Dumps are read as an `Item`: JSON data with its source and its place there. (0,) is the first document.
        dump = Item(past_dump(Moment(self._past, time)), Source(self._recording.file, b"", by_hand=False), (0,))
        state = _state(dump, time)
        cache = ShimCache(dump["rmDiagnostics"]["cache"])
        release = choose_release(self._recording.version_at(time), self._wanted_rules)
        troubles = {gap.cause: gap_sentence(gap) for gap in self._recording.gaps if gap.start < time < gap.end}
        mirror = None
        if any(app.pending for app in state.apps):
            try:
                mirror = Mirror(state, self._config(time, release.rules), release.rules, cache, self._tolerated)
            except InputError as error:
                troubles["why"] = f"ykui cannot say why pods wait: {error}"
        return Snapshot(
            state=state,
            release=release,
            counters=Counters(time),
            rates=Rates(),
            news=(),
            held={app.id: held_pods(app, cache) for app in state.apps},
            judge=Judge(state, mirror, cache),
            troubles=troubles,
        )

    def fork(self, time: int) -> Imported:
        """The scenario that `ykui import` would make of a dump that was taken at this time."""
        dump = past_dump(Moment(self._past, time))
        rules = choose_release(self._recording.version_at(time), self._wanted_rules).rules
        dump["config"] = config_to_data(self._config(time, rules))
        source = Source(self._recording.file, json.dumps(dump).encode(), by_hand=False)
        return import_sources([source], "fork.yaml", rules=self._wanted_rules)

    def _config(self, time: int, rules: Rules) -> Config:
        return self._parse_config(self._recording.config_at(time), f"{self._recording.file}, its config", rules)


def _state(dump: Item, time: int) -> ClusterState:
    queues: dict[str, QueueState] = {}
    for root in dump["queues"]:
        queues = {queue.path: queue for queue in queue_states(root)}
    (partition,) = dump["nodes"]
    nodes = [NodeState.of(node) for node in partition["nodesInfo"]]
    return ClusterState(
        now=time,
        config=None,
        queues=queues,
        apps=tuple(AppState.of(app) for app in dump["applications"]),
        nodes=tuple(sorted(nodes, key=lambda node: node.name)),
    )
