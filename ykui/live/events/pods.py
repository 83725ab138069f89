"""What is known of each pod that YuniKorn's events mention.

An event names a pod by its key, which is a uid in a real cluster. The pod's name is only in the list of apps, and only
while the pod is listed there. An event also gives either the pod's app or its node, and never both.
"""

from collections.abc import Iterable

from attrs import define

from ykui.importers.dump.records import AppState

# An event can come after its pod has left the list of apps. So a pod is remembered for this number of further polls.
_POLLS_TO_REMEMBER = 10


@define
class KnownPod:
    key: str
    last_poll: int  # The number of the latest poll in which the list of apps or an event had this pod.
    app: str = ""
    name: str = ""
    node: str | None = None

    @property
    def name_in_trace(self) -> str:
        """The name in the form "app/name", as a trace has it. If the pod's name is not known, its key is used."""
        name = self.name or self.key
        if "/" in name or not self.app:
            return name
        return f"{self.app}/{name}"


class KnownPods:
    def __init__(self) -> None:
        self._pods: dict[str, KnownPod] = {}
        self._poll = 0  # The number of the present poll.

    def get(self, key: str, app: str = "") -> KnownPod:
        """The pod with this key, which is added if it is new. Pass its `app` if the event tells it."""
        if key not in self._pods:
            self._pods[key] = KnownPod(key, self._poll)
        pod = self._pods[key]
        pod.last_poll = self._poll
        pod.app = app or pod.app
        return pod

    def learn(self, apps: Iterable[AppState]) -> None:
        """Note the names and nodes in one poll's list of apps, and forget the pods that are long gone."""
        self._poll += 1
        for app in apps:
            for ask in (*app.running, *app.pending):
                pod = self.get(ask.key, app.id)
                pod.name = ask.name
                pod.node = ask.node or pod.node
        oldest = self._poll - _POLLS_TO_REMEMBER
        self._pods = {key: pod for key, pod in self._pods.items() if pod.last_poll >= oldest}
