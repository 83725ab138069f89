"""How well the replay of a history agrees with what really happened. Times are in milliseconds."""

from collections import defaultdict
from collections.abc import Sequence
from statistics import fmean

from attrs import evolve, frozen

from yksched.results.model import Outcome, Result
from yksched.scenario.model import Caveat, Topic
from yksched.units import SECOND
from ykui.importers.history.apps import ConvertedApp
from ykui.importers.history.converting import Converted
from ykui.importers.history.model import Period
from ykui.importers.history.work import Work
from ykui.wording.text import listing, span, three_digits

# A simulated wait agrees with the real one if they differ by at most this time, or this share of the real wait.
CLOSE_TIME = 5 * SECOND
CLOSE_SHARE = 0.25
CLOSE_BILL = 0.15  # Two real runs of the same night differ by up to this share.


@frozen
class Pair:
    """One figure, in reality and in the replay."""

    real: float
    simulated: float

    @property
    def difference(self) -> float:
        return abs(self.simulated - self.real)

    @property
    def is_close(self) -> bool:
        return self.difference <= max(CLOSE_TIME, CLOSE_SHARE * self.real)


@frozen
class AppAgreement:
    """The waits of one app. An app or a pod that has not started at the end counts as waiting until then."""

    id: str
    queue: str  # Its real queue, if that is known.
    simulated_queue: str | None
    pods: int
    start: Pair  # From its arrival until its first real pod started.
    pod_wait: Pair  # The mean over its pods.


@frozen
class QueueAgreement:
    """The means over the apps that really were in this queue."""

    path: str
    apps: int
    start: Pair
    pod_wait: Pair

    @property
    def is_close(self) -> bool:
        return self.start.is_close and self.pod_wait.is_close


@frozen
class PoolAgreement:
    """What all pools used until the end of the period."""

    node_hours: Pair
    cost: Pair | None  # None unless every type that was used has a price.

    @property
    def bill(self) -> Pair:
        """The cost if that is known, since two small nodes may stand for a large one."""
        return self.cost or self.node_hours

    @property
    def is_close(self) -> bool:
        return self.bill.difference <= CLOSE_BILL * self.bill.real

    @property
    def text(self) -> str:
        hours, cost = self.node_hours, self.cost
        text = f"they used {three_digits(hours.real)} node-hours, and use {three_digits(hours.simulated)} here"
        if cost:
            text += f"; they cost {three_digits(cost.real)}, and cost {three_digits(cost.simulated)} here"
        return text


@frozen
class Agreement:
    """Apps that were running at time 0 are left out, since the replay does not start them."""

    apps: Sequence[AppAgreement]
    queues: Sequence[QueueAgreement]
    pools: PoolAgreement | None
    false_failures: Sequence[str]  # The apps that fail in the replay, although all their work really finished.


def measure_agreement(converted: Converted, replay: Result) -> Agreement:
    apps = []
    by_queue = defaultdict(list)
    for each in converted.apps:
        ran_before = any(group.running_on.pods for group in each.app.pods)
        if each.app.id in replay.apps and not ran_before:
            app = _of_app(each, converted.period, replay)
            apps.append(app)
            by_queue[app.queue].append(app)
    queues = [_of_queue(path, by_queue[path]) for path in sorted(by_queue)]
    finished = {each.app.id for each in converted.apps if all(work.run_time is not None for work in each.works)}
    false_failures = [app for app in replay.apps_with(Outcome.FAILED) if app in finished]
    return Agreement(apps, queues, _of_pools(converted, replay), false_failures)


def with_agreement(converted: Converted, agreement: Agreement) -> Converted:
    """Adds a caveat for each way in which the replay is far from reality. Unchanged if there is none."""
    caveats = [_caveat(queue) for queue in agreement.queues if queue.path and not queue.is_close]
    if agreement.pools and not agreement.pools.is_close:
        caveats.append(Caveat(f"The replay is far from reality in its pools: {agreement.pools.text}.", (Topic.COST,)))
    if agreement.false_failures:
        caveats.append(
            Caveat(f"These apps really finished, and fail in the replay: {listing(agreement.false_failures)}.")
        )
    if not caveats:
        return converted
    scenario = converted.imported.scenario
    scenario = evolve(scenario, caveats=(*scenario.caveats, *caveats))
    return evolve(converted, imported=evolve(converted.imported, scenario=scenario))


def _caveat(queue: QueueAgreement) -> Caveat:
    what, wait = ("pods", queue.pod_wait) if queue.start.is_close else ("apps", queue.start)
    waits = f"its {what} waited {span(round(wait.real))} on average, and wait {span(round(wait.simulated))} here"
    return Caveat(f"The replay is far from reality in {queue.path}: {waits}.", queues=(queue.path,))


def _of_app(converted: ConvertedApp, period: Period, replay: Result) -> AppAgreement:
    simulated = replay.apps[converted.app.id]
    last_moment = min(converted.killed_at or period.end, period.end) - period.start
    real_starts = [work.first.started - period.start for work in converted.works if work.first.started is not None]
    simulated_start = last_moment if simulated.started_ms is None else simulated.started_ms
    real_wait = fmean(_real_wait(work, period, converted.held_until) for work in converted.works)
    arrival = max(period.start, converted.works[0].first.created, converted.held_until) - period.start
    simulated_arrival = simulated.submitted_ms if converted.app.after else arrival
    simulated_wait = 0 if simulated_arrival is None else max(0, simulated_start - simulated_arrival)
    return AppAgreement(
        id=converted.app.id,
        queue=converted.observed.queue or simulated.queue or "",
        simulated_queue=simulated.queue,
        pods=len(converted.works),
        start=Pair(max(0, min([last_moment, *real_starts]) - arrival), simulated_wait),
        pod_wait=Pair(real_wait, simulated.wait.ms if simulated.wait else 0),
    )


def _real_wait(work: Work, period: Period, held_until: int) -> int:
    """The waits of all attempts within the period, added up as the simulator does for a pod that restarts."""
    wait = 0
    for pod in work.attempts:
        until = min(pod.started or pod.ended or period.end, period.end)
        wait += max(0, until - max(pod.created, period.start, held_until))
    return wait


def _of_queue(path: str, apps: Sequence[AppAgreement]) -> QueueAgreement:
    pods = [app.pods for app in apps]
    return QueueAgreement(
        path=path,
        apps=len(apps),
        start=Pair(fmean(app.start.real for app in apps), fmean(app.start.simulated for app in apps)),
        pod_wait=Pair(
            fmean([app.pod_wait.real for app in apps], weights=pods),
            fmean([app.pod_wait.simulated for app in apps], weights=pods),
        ),
    )


def _of_pools(converted: Converted, replay: Result) -> PoolAgreement | None:
    real = converted.real_hours
    if not real:
        return None
    pools = converted.imported.scenario.pools
    bills = [replay.pools[pool.name] for pool in pools]
    node_hours = Pair(sum(real.values()), sum(bill.node_hours for bill in bills))
    prices = {(pool.name, each.name): each.price for pool in pools for each in pool.node_types}
    has_unpriced_nodes = any(bill.unpriced_node_hours for bill in bills)
    cost = 0.0
    for (pool, type_name), hours in real.items():
        price = prices.get((pool, type_name), prices.get((pool, "")))
        if price is None or has_unpriced_nodes:
            return PoolAgreement(node_hours, None)
        cost += price * hours
    return PoolAgreement(node_hours, Pair(cost, sum(bill.cost or 0 for bill in bills)))
