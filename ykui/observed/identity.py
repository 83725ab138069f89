"""Tells a restart from another cluster. YuniKorn's API has no id for a cluster, so this goes by pods and nodes."""

from collections.abc import Callable, Mapping

from yksched.errors import InputError, Problem
from yksched.units import MINUTE
from ykui.observed import api
from ykui.observed.client import LIST, Client
from ykui.observed.events import FindPod, Kind
from ykui.observed.manifests import Manifests
from ykui.observed.poller import LISTING_DELAY, Poll

_LONGEST_OVERLAP = 2 * MINUTE  # Of the old and the new scheduler, in a rolling update.
_SECONDS_BETWEEN_DUMPS = 300


class OtherClusterError(InputError):
    def __init__(self, url: str, evidence: str) -> None:
        super().__init__(Problem(url, f"seems to be another cluster than the one in the recording: {evidence}"))


class ClusterCheck:
    def __init__(self, client: Client, find_pod: FindPod, clock: Callable[[], float]) -> None:
        self._client = client
        self._find_pod = find_pod
        self._clock = clock  # In seconds.
        self._creation_times: dict[str, int] = {}  # Of the nodes in the latest dump.
        self._dumped_instance: str | None = None
        self._dumped_at = 0.0

    def require_the_same(self, poll: Poll, recorded_nodes: Mapping[str, int | None]) -> None:
        """For a poll of a new scheduler. `recorded_nodes` has the time at which each was created, if that is known."""
        evidence = self._evidence_of_another(poll, recorded_nodes)
        if evidence:
            raise OtherClusterError(self._client.url, evidence)

    def _evidence_of_another(self, poll: Poll, recorded_nodes: Mapping[str, int | None]) -> str | None:
        last_poll_at = poll.previous_at or 0
        listed = [ask for app in poll.snapshot.apps for ask in app.asks]
        keys = {ask.key for ask in listed} | {event.reference for event in poll.events if event.kind == Kind.APP}
        if any(self._find_pod(key) for key in keys):
            return None
        if recorded_nodes and poll.snapshot.nodes:
            namesakes = [node.name for node in poll.snapshot.nodes if node.name in recorded_nodes]
            created = self._nodes_created_at(poll) if namesakes else {}
            if any(name in created and created[name] == recorded_nodes[name] for name in namesakes):
                return None
            if all(_is_another_node(created.get(name), recorded_nodes[name], last_poll_at) for name in namesakes):
                return "the two have no pod and no node in common"
        if any(0 < ask.created < last_poll_at - LISTING_DELAY for ask in listed):
            return "it has pods from before the last poll, and none of them is in the recording"
        if poll.events and poll.events[0].at < last_poll_at - _LONGEST_OVERLAP:
            return "its scheduler ran at the same time as the recorded one"
        return None

    def _nodes_created_at(self, poll: Poll) -> dict[str, int]:
        is_old = self._clock() > self._dumped_at + _SECONDS_BETWEEN_DUMPS
        if is_old or self._dumped_instance != poll.position.instance:
            try:
                nodes = Manifests.of_dump(api.get_dump(self._client, LIST)).nodes
            except InputError:  # The other evidence must do.
                nodes = {}
            self._creation_times = {name: node.created_at for name, node in nodes.items() if node.created_at}
            self._dumped_instance = poll.position.instance
            self._dumped_at = self._clock()
        return self._creation_times


def _is_another_node(created_at: int | None, recorded_as_created_at: int | None, last_poll_at: int) -> bool:
    if created_at is None:
        return False
    return created_at > last_poll_at or recorded_as_created_at not in (None, created_at)
