"""A snapshot of a live cluster as the records of the tables."""

from collections import Counter
from itertools import accumulate

from yksched.resources import least, total
from ykui.live.mirror import is_uncertain
from ykui.live.polling import Snapshot
from ykui.live.wording import UNKNOWN, waited
from ykui.session.tables.cluster import AppRecord, NodeRecord, PendingRecord, QueueRecord
from ykui.session.tables.paging import Records
from ykui.text import those_that_hold
from ykui.why.wording.blockers import in_short


def _lineage(path: str) -> list[str]:
    return list(accumulate(path.split("."), "{}.{}".format))


def queues(snapshot: Snapshot) -> Records[QueueRecord]:
    known = snapshot.state.queues
    apps: Counter[str] = Counter()
    pending: Counter[str] = Counter()
    for app in snapshot.state.apps:
        for path in _lineage(app.queue):
            apps[path] += 1
            pending[path] += len(app.pending)
    records = []
    for path, queue in known.items():
        ceiling = least(known[each].maximum for each in _lineage(path) if each in known) or {}
        notes = {"draining": queue.draining, "dynamic": not queue.managed, f"≤{queue.max_apps} apps": queue.max_apps}
        records.append(
            QueueRecord(
                path,
                queue.usage,
                queue.guarantee,
                queue.maximum,
                ceiling,
                apps[path],
                pending[path],
                " ".join(those_that_hold(notes)),
            )
        )
    return Records.of(records)


def apps(snapshot: Snapshot) -> Records[AppRecord]:
    def at(index: int) -> AppRecord:
        app = snapshot.state.apps[index]
        held = sum(ask.placeholder for ask in app.running)
        pods = len(app.running) - held, len(app.pending), held
        return AppRecord(app.id, app.queue, app.user, app.state, *pods, app.usage, snapshot.state.now - app.submitted)

    return Records(len(snapshot.state.apps), at)


def pending(snapshot: Snapshot) -> Records[PendingRecord]:
    def at(index: int) -> PendingRecord:
        app, ask = snapshot.pending[index]
        finding = snapshot.mirror.finding(ask) if snapshot.mirror else None
        ours = (finding.reason + "?" * is_uncertain(finding), in_short(finding)) if finding else (UNKNOWN, "")
        logged = "; ".join(entry.message for entry in ask.log)
        return PendingRecord(
            ask.name, app.queue, waited(snapshot, ask), ask.priority, ask.request, *ours, logged, ask.key
        )

    return Records(len(snapshot.pending), at)


def nodes(snapshot: Snapshot) -> Records[NodeRecord]:
    names = {ask.key: ask.name for _, ask in snapshot.pending}

    def at(index: int) -> NodeRecord:
        node = snapshot.state.nodes[index]
        holders = tuple(names.get(key, key) for key in node.reserved_for)
        return NodeRecord(
            node.name, node.capacity, total((node.allocated, node.occupied)), node.pods, holders, node.cordoned
        )

    return Records(len(snapshot.state.nodes), at)
