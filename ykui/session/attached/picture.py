"""Makes a frame of a live cluster as one poll found it."""

from collections import Counter
from typing import Any

from attrs import evolve, frozen

from ykui.live import wording
from ykui.live.mirror import BLIND_SPOT
from ykui.live.polling import Snapshot
from ykui.session.attached import records
from ykui.session.attached.readings import READINGS, Reading, cards
from ykui.session.frames import Frame, Overview, Page, Stats, Status, Subject
from ykui.session.overview import overview_of
from ykui.session.process import process_facts
from ykui.session.requests import STATS, Query, View
from ykui.session.tables import cluster
from ykui.session.tables.history import DECISIONS, DecisionRecord
from ykui.session.tables.paging import Pager, Records, Table
from ykui.text import Explanation, brief
from ykui.why.wording.decisions import one_line


@frozen
class Picture:
    url: str
    snapshot: Snapshot
    decisions: list[DecisionRecord]
    readings: list[Reading]
    version: int

    def frame(self, view: View, pager: Pager, subject: Subject | None) -> Frame:
        state, on_stats = self.snapshot.state, view.query.table == STATS
        return Frame(
            self.url,
            Status.LIVE,
            clock=wording.wall_clock(state.now),
            cards=cards(self.readings[-view.spark_width :]),
            counts={"apps": len(state.apps), "pending": len(self.snapshot.pending), "nodes": len(state.nodes)},
            page=None if on_stats else self._page(pager, view.query),
            stats=self._stats() if on_stats else None,
            overview=self._overview() if view.side_pane else None,
            explanation=self._explain(subject) if subject else None,
            asked=subject is not None,
        )

    def _page(self, pager: Pager, query: Query) -> Page:
        empty = self.snapshot.troubles.get("events", DECISIONS.empty)
        tables: dict[str, tuple[Table[Any], Any]] = {
            "decisions": (evolve(DECISIONS, grows=False, empty=empty), lambda _: Records.of(self.decisions)),
            "cycles": (READINGS, lambda _: Records.of(self.readings)),
            "queues": (cluster.QUEUES, records.queues),
            "apps": (cluster.APPS, records.apps),
            "pending": (cluster.LIVE_PENDING, records.pending),
            "nodes": (cluster.NODES, records.nodes),
        }
        table, fill = tables[query.table]
        return pager.page(table, fill(self.snapshot), query, self.version)

    def _overview(self) -> Overview:
        snapshot = self.snapshot
        reasons = Counter(each.reason for each in records.pending(snapshot))
        notes = tuple(snapshot.troubles.values())
        if any(reason.endswith("?") for reason in reasons):
            notes += (f"? {BLIND_SPOT}",)
        description = f"YuniKorn at {self.url}. The reasons are ykui's."
        return overview_of(description, records.queues(snapshot), records.nodes(snapshot), reasons.most_common(), notes)

    def _stats(self) -> Stats:
        outcomes = Counter(record.decision.op for record in self.decisions if record.decision)
        queues = records.queues(self.snapshot)
        rows = ((each.path, f"{each.apps:,}", f"{each.pending:,}", brief(each.usage)) for each in queues)
        facts = "YuniKorn reports no single cycles, so there is nothing to plot; a fork has them.", *process_facts()
        return Stats(tuple(outcomes.most_common()), ("queue", "apps", "pending", "usage"), tuple(rows), (), facts)

    def _explain(self, subject: Subject) -> Explanation:
        snapshot, state, name = self.snapshot, self.snapshot.state, subject.name
        found = {
            "pod": (wording.pod_explanation(snapshot, app, ask) for app, ask in snapshot.pending if ask.key == name),
            "app": (wording.app_explanation(app) for app in state.apps if app.id == name),
            "queue": (wording.queue_explanation(queue) for queue in state.queues.values() if queue.path == name),
            "node": (wording.node_explanation(snapshot, node) for node in state.nodes if node.name == name),
            "decision": (
                Explanation(
                    one_line(each.decision), "YuniKorn's events do not say why. f forks, to see why for what follows."
                )
                for each in self.decisions
                if each.decision and str(each.number) == name
            ),
        }
        return next(found[subject.kind], Explanation(name, f"This {subject.kind} is no longer in the table."))
