"""The pods of a recording. Those that have not ended are kept in memory, and the others only in the file.

During a poll, the recorder finds and changes pods here. At the end of the poll, it calls `save`.
"""

from typing import Any

from attrs import evolve

from ykui.record.store import Store
from ykui.recording.format import PODS
from ykui.recording.model import RecordedPod


class Pods:
    """`alive` has the pods that have not ended. `_changed` has those that `save` must write. Both are by uid."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self.alive = {pod.key: pod for pod in store.rows.read(PODS, RecordedPod, "WHERE ended_at IS NULL")}
        self._changed: dict[str, RecordedPod] = {}

    def find(self, key: str) -> RecordedPod | None:
        """The pod with this uid, even if it has ended. None if it has never been seen."""
        pod = self.alive.get(key) or self._changed.get(key)
        if pod:
            return pod
        key_id = self._store.find_text(key)  # The table holds the id of the text, and not the uid itself.
        stored = list(self._store.rows.read(PODS, RecordedPod, "WHERE key = ?", [key_id]))
        return next(iter(stored), None)

    def get(self, key: str) -> RecordedPod:
        """Like `find`, but for an unknown uid it gives a new pod that has only that key."""
        return self.find(key) or RecordedPod(key)

    def change(self, pod: RecordedPod, **fields: Any) -> RecordedPod:
        """Return a copy of the pod with these fields changed. The copy takes the pod's place from now on."""
        changed = evolve(pod, **fields)
        if changed == pod:
            return pod
        self._changed[pod.key] = changed
        if changed.ended_at is None:
            self.alive[pod.key] = changed
        else:
            self.alive.pop(pod.key, None)
        return changed

    def save(self) -> None:
        """Write the pods that have changed since the last call."""
        for pod in self._changed.values():
            self._store.write(PODS, pod)
        self._changed = {}
