"""Builds the series of a live cluster for the debugger's charts: each queue's figures over time.

It has only what the polls have seen since `ykui attach` began, and keeps about the last day.
"""

from collections import Counter

from yksched.decisions import Decision, Op
from yksched.resources import least
from yksched.results import PodWait, Series, path_and_ancestors
from yksched.units import HOUR
from ykui.live.feed.reasons import PolledReasons
from ykui.live.snapshot import Snapshot

_TIME_KEPT = 24 * HOUR


class PolledSeries:
    """`series` has the figures over time, and `reasons` says why pods waited at those times."""

    def __init__(self) -> None:
        self.series = Series()
        self.reasons = PolledReasons()
        # The leaf of each app in the previous poll. A victim's app may be gone when its preemption is reported.
        self._leaf_of_app: dict[str, str] = {}

    def add(self, snapshot: Snapshot) -> None:
        """Add the figures of one poll. The feed calls this for each snapshot."""
        state, series = snapshot.state, self.series
        now = series.end = max(state.now, series.end)
        if not series.queues:
            series.start = now
        if now - series.start > _TIME_KEPT + HOUR:  # The extra hour makes this happen only once an hour.
            series.forget_before(now - _TIME_KEPT)
            self.reasons.forget_before(series.start)
        self._add_queues(snapshot, now)
        self.reasons.add(snapshot.pending_by_reason, now)
        series.nodes.set(now, len(state.nodes))
        # A pod with a required node, such as a DaemonSet's, does not make its node count as in use.
        in_use = {ask.node for app in state.apps for ask in app.running if not ask.required_node}
        series.nodes_in_use.set(now, len(in_use))
        for app, ask in snapshot.pending:
            series.note_if_longest(PodWait(ask.name, app.id, app.queue, ask.created, now))
        leaf_of_app = {app.id: app.queue for app in state.apps}
        self._add_preemptions(snapshot, self._leaf_of_app | leaf_of_app, now)
        self._leaf_of_app = leaf_of_app

    def _add_queues(self, snapshot: Snapshot, now: int) -> None:
        queues = snapshot.state.queues
        pending = snapshot.pending_by_queue()
        running: Counter[str] = Counter()
        for app in snapshot.state.apps:
            running.update(dict.fromkeys(path_and_ancestors(app.queue), len(app.running)))
        for path in {*queues, *self.series.queues}:
            series = self.series.queues[path]
            series.running.set(now, running[path])
            series.pending.set(now, pending[path])
            if path not in queues:
                series.usage.set(now, {})
                continue
            maxima = [queues[above].maximum for above in path_and_ancestors(path) if above in queues]
            series.usage.set(now, queues[path].usage)
            series.guarantee.set(now, queues[path].guarantee)
            series.ceiling.set(now, least(maxima) or {})

    def _add_preemptions(self, snapshot: Snapshot, leaf_of_app: dict[str, str], now: int) -> None:
        for news in snapshot.news:
            # The first poll also brings old events, from before the series begins.
            if isinstance(news, Decision) and news.op is Op.PREEMPT and (news.t or 0) >= self.series.start:
                app = news.subject.rpartition("/")[0]  # The subject is the victim, as "app/pod".
                self.series.add_preemption(now, leaf_of_app.get(app, "root"))
