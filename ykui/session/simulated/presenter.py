"""Makes a frame of where a cursor stands."""

from collections.abc import Callable, Mapping
from time import perf_counter
from typing import Any

from yksched.explain.decisions import explain_decision, explain_divergence
from yksched.explain.overviews import backlog_of
from yksched.explain.past import explain_cycle
from yksched.explain.pods import explain_pod
from ykui.session.frames import Frame, Overview, Page, Status, Subject, Tone, Toned
from ykui.session.overview import overview_of
from ykui.session.requests import STATS, Query, View
from ykui.session.simulated import records
from ykui.session.simulated.cards import cards
from ykui.session.simulated.cursor import Cursor
from ykui.session.simulated.pace import Pace
from ykui.session.simulated.stats import stats
from ykui.session.simulated.timeline import Axis
from ykui.session.tables import cluster, history
from ykui.session.tables.paging import Pager, Records, Table
from ykui.text import Explanation, clock
from ykui.why.wording import overviews
from ykui.why.wording.cycles import cycle_explanation
from ykui.why.wording.decisions import decision_explanation, divergence_explanation
from ykui.why.wording.pods import pod_explanation

_QUICK = 0.12  # Seconds. An explanation that takes longer is no longer offered unasked.

# Each table, with what fills it. A new one goes here, and in the app's TABS.
_TABLES: Mapping[str, tuple[Table[Any], Callable[[Cursor], Records[Any]]]] = {
    "decisions": (history.DECISIONS, records.decisions),
    "cycles": (history.CYCLES, lambda cursor: records.cycles(cursor.history)),
    "queues": (cluster.QUEUES, lambda cursor: records.queues(cursor.history.simulation)),
    "apps": (cluster.APPS, lambda cursor: records.apps(cursor.history.simulation)),
    "pending": (cluster.PENDING, lambda cursor: records.pending(cursor.history.simulation)),
    "nodes": (cluster.NODES, lambda cursor: records.nodes(cursor.history.simulation)),
}


class Presenter:
    def __init__(self, cursor: Cursor, title: str) -> None:
        self._cursor = cursor
        self._title = title
        self._pager = Pager()
        self._memo: dict[str, tuple[object, Any]] = {}
        self._offered_at: object = None
        self._slow_offers = 0

    @property
    def _place(self) -> tuple[int, int]:
        return self._cursor.history.simulation.tick, self._cursor.shown

    def offer(self) -> bool:
        """Explain the latest decision, for as long as the cursor stays here. Returns whether it did."""
        if not self._cursor.shown or self._slow_offers > 1:
            return False
        began = perf_counter()
        self._explanation(Subject("decision", str(self._cursor.shown)))
        self._slow_offers = self._slow_offers + 1 if perf_counter() - began > _QUICK else 0
        self._offered_at = self._place
        return True

    def withdraw_offer(self) -> None:
        self._offered_at = None

    def frame(self, view: View, status: Status, pace: Pace, subject: Subject | None) -> Frame:
        cursor, simulation = self._cursor, self._cursor.history.simulation
        offered = self._offered_at == self._place and status is not Status.PLAYING and view.query.table == "decisions"
        shown = subject or (Subject("decision", str(cursor.shown)) if offered else None)
        scheduler, on_stats = simulation.scheduler, view.query.table == STATS
        waiting = sum(len(app.pending) for app in scheduler.apps.values())
        return Frame(
            self._title,
            status,
            pace=pace.label,
            clock=clock(simulation.now),
            counter=f"cycle {simulation.cycle:,}",
            verdict=self._verdict(),
            cards=cards(cursor.history, view.spark_width, pace.rows_per_bar),
            counts={"apps": len(scheduler.apps), "pending": waiting, "nodes": len(scheduler.nodes.by_name)},
            page=None if on_stats else self._page(view.query),
            stats=self._remembered("stats", self._place, lambda: stats(cursor)) if on_stats else None,
            timeline=Axis(cursor, view.timeline_width).timeline(cursor.shown),
            overview=self._remembered("overview", self._place, self._overview) if view.side_pane else None,
            explanation=self._explanation(shown) if shown else None,
            asked=subject is not None,
            breakpoints=tuple(each.text for each in cursor.breakpoints),
        )

    def _remembered(self, name: str, key: object, make: Callable[[], Any]) -> Any:
        if name not in self._memo or self._memo[name][0] != key:
            self._memo[name] = key, make()
        return self._memo[name][1]

    def _page(self, query: Query) -> Page:
        table, fill = _TABLES[query.table]
        return self._pager.page(table, fill(self._cursor), query, self._place)

    def _verdict(self) -> Toned:
        cursor = self._cursor
        if cursor.golden is None:
            return Toned(f"decision {cursor.shown:,}", Tone.DIM)
        if cursor.divergence is not None and cursor.divergence < cursor.shown:
            return Toned(f"golden ✗ differs at {cursor.divergence + 1:,}", Tone.BAD)
        return Toned(f"golden ✓ {cursor.shown:,} of {len(cursor.golden):,}", Tone.GOOD)

    def _overview(self) -> Overview:
        simulation = self._cursor.history.simulation
        backlog = backlog_of(simulation, simulation.scheduler.apps.values())
        waiting = ((reason, each.count) for reason, each in backlog.items())
        return overview_of(
            simulation.scenario.description, records.queues(simulation), records.nodes(simulation), waiting
        )

    def _explanation(self, subject: Subject) -> Explanation:
        moment = None if subject.kind in ("decision", "cycle") else self._place
        explanation: Explanation = self._remembered("why", (subject, moment), lambda: self._explain(subject))
        return explanation

    def _explain(self, subject: Subject) -> Explanation:
        cursor, run, name = self._cursor, self._cursor.history, subject.name
        match subject.kind:
            case "decision" if cursor.golden and int(name) - 1 == cursor.divergence:
                index = int(name) - 1
                return divergence_explanation(explain_divergence(run, index, cursor.golden[index]), index + 1)
            case "decision":
                return decision_explanation(explain_decision(run, int(name) - 1), int(name))
            case "cycle":
                return cycle_explanation(explain_cycle(run, int(name)))
            case "pod":
                return pod_explanation(explain_pod(run, name))
            case "queue":
                return overviews.queue_explanation(run.simulation, name)
            case "app":
                return overviews.app_explanation(run.simulation, name)
            case "node":
                return overviews.node_explanation(run.simulation, name)
