"""Records each change of the nodes, the queues, the config and the other things that change only sometimes."""

from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import Any

from attrs import frozen

from ykui.live.reasons import Blame, blame_in, latest_cause
from ykui.observed.events import Detail, Event, Kind, Page
from ykui.observed.model import Topic
from ykui.observed.records import AppState, AskState, NodeState, QueueState
from ykui.observed.store import CHANGES, ChangeRow, Store

# WAS record.look
# What the recorder has read from YuniKorn in one poll.
#
# `recorder.py` makes a `Look`, and the modules that follow apps, pods and changes each take what they need from it.
# Times are milliseconds on the scheduler's clock.

# An event may tell of an app or a pod a moment before the list of apps has it. This is the longest such moment, in ms.
LISTING_DELAY = 5_000


@frozen(slots=False, kw_only=True)
class Look:
    """`now` is the time of this poll. `previous` is the time of the poll before, or None for the file's first poll.

    `nodes`, `queues` and `version` are not read in every poll, and are None if they were not read.
    """

    now: int
    previous: int | None
    pages: Sequence[Page]  # The new events, with any gap before them.
    apps: Sequence[AppState]
    config: str  # The text of the reply to /ws/v1/config.
    nodes: Sequence[NodeState] | None
    queues: Mapping[str, QueueState] | None
    version: str | None  # YuniKorn's version. It is empty if that is not known.

    @cached_property
    def events(self) -> list[Event]:
        events = []
        for page in self.pages:
            events += page.events
        return events

    @cached_property
    def has_lost_events(self) -> bool:
        return any(page.gap for page in self.pages)

    @cached_property
    def has_restarted(self) -> bool:
        """Whether the scheduler has restarted since the last poll. Only then is the number of lost events unknown."""
        return any(page.gap and page.gap.lost is None for page in self.pages)


# WAS record.changes
# Records each change of the nodes, the queues, the config and the other things that change only sometimes.
#
# The changes go into the recording's table `changes`. A topic is one kind of thing, such as nodes.
# A `Look` is what one poll read. An `Event` is one of the events that YuniKorn reports.

# Such events tell of the pods on a node or the apps in a queue, and not of a change to the node or the queue itself.
_ABOUT_CONTENTS = (Detail.NODE_ALLOC, Detail.NODE_RESERVATION, Detail.QUEUE_APP)


def is_change_of(kind: Kind, event: Event) -> bool:
    """Whether the event tells of a change to a node or a queue itself. `kind` says which of the two."""
    return event.kind == kind and event.detail not in _ABOUT_CONTENTS


class Changes:
    """`latest` has the present value of each thing, by topic and name. A value is saved only when it is new."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self.latest: dict[str, dict[str, Any]] = {topic: {} for topic in Topic}
        # Read all changes except the logs of asks, which are needed in memory only while the ask waits.
        but_logs = "WHERE topic IS NOT ? ORDER BY rowid"
        for change in store.rows.read(CHANGES, ChangeRow, but_logs, [store.find_text(Topic.LOG)]):
            self._remember(change)

    def follow(self, look: Look) -> None:
        """Save what is new in one poll. The recorder calls this while it saves that poll."""
        self.note(Topic.CONFIG, "", look.now, look.config)  # There is only one config, so its name is empty.
        if look.version is not None:
            self.note(Topic.VERSION, "", look.now, look.version)
        if look.nodes is not None:
            nodes = {node.name: _node_value(node) for node in look.nodes}
            self._note_all(Topic.NODE, nodes, look, Kind.NODE)
        if look.queues is not None:
            queues = {path: _queue_value(queue) for path, queue in look.queues.items()}
            self._note_all(Topic.QUEUE, queues, look, Kind.QUEUE)
        self._note_logs(look)

    def note(self, topic: Topic, name: str, at: int, value: object) -> None:
        """Save the value, unless the thing has it already. The value None says that the thing is gone."""
        if self.latest[topic].get(name) != value:
            change = ChangeRow(topic.value, name, at, value)
            self._store.write(CHANGES, change)
            self._remember(change)

    def _remember(self, change: ChangeRow) -> None:
        values = self.latest.setdefault(change.topic, {})
        if change.value is None:
            values.pop(change.name, None)
        else:
            values[change.name] = change.value

    def _note_all(self, topic: Topic, values: Mapping[str, object], look: Look, kind: Kind) -> None:
        """Save the changes of all nodes, or of all queues. A thing that is not in `values` is saved as gone.

        If an event of this `kind` reported the change, its time is used, because it is more exact than the poll's.
        """
        event_times = {event.subject: event.at for event in look.events if is_change_of(kind, event)}
        for name in [*values, *(self.latest[topic].keys() - values.keys())]:
            at = event_times.get(name, look.now)
            if look.previous is None:  # In the first poll, each thing must exist from the start of the recording.
                at = min(at, look.now)
            self.note(topic, name, at, values.get(name))

    def _note_logs(self, look: Look) -> None:
        """Save each change in YuniKorn's log of a pending ask, and forget the asks that no longer wait."""
        waiting = set()
        for app in look.apps:
            for ask in app.pending:
                waiting.add(ask.key)
                if ask.log:
                    self.note(Topic.LOG, ask.key, look.now, _log_value(ask))
        for key in self.latest[Topic.LOG].keys() - waiting:
            del self.latest[Topic.LOG][key]


def _node_value(node: NodeState) -> dict[str, Any]:
    return {"capacity": node.capacity, "occupied": node.occupied, "cordoned": node.cordoned}


def _queue_value(queue: QueueState) -> dict[str, Any]:
    fields = ("guarantee", "maximum", "max_apps", "managed", "draining", "templated")
    return {field: getattr(queue, field) for field in fields}


def _log_value(ask: AskState) -> dict[str, Any]:
    """The messages in the ask's log, and the latest of them. Counts and times would change in every poll."""
    latest = latest_cause(ask)
    # The last attempt logged only messages about preemption. Any of them will do, so the first by alphabet is used.
    if latest is None:
        about_preemption = [entry for entry in ask.log if blame_in(entry) is Blame.PREEMPTION]
        latest = min(about_preemption, key=lambda entry: entry.message)
    return {"messages": sorted(entry.message for entry in ask.log), "latest": latest.message}
