"""Kubernetes' ResourceQuotas, which keep a pod from being created. The scheduler never learns of such a pod.

A pod counts against its namespace from its creation to its end, pending or running. One that does not fit is held,
and is created at the first tick at which it fits, the oldest first. Real controllers retry after a back-off.
"""

from __future__ import annotations

from bisect import bisect_left, insort
from collections import defaultdict
from collections.abc import Iterable
from heapq import heappop, heappush
from typing import NamedTuple

from yksched.cluster.actions import Arrival
from yksched.cluster.agenda import Action, Rank
from yksched.cluster.jobs import Deletion, Group, Job
from yksched.cluster.shim import ShimWorkload, next_tick, waits_for_gang
from yksched.cluster.workload import Workload
from yksched.resources import Resource
from yksched.scenario.apps import PodGroup
from yksched.scenario.model import ResourceQuota, Scenario
from yksched.scheduler.state.asks import Ask, PodTemplate
from yksched.scheduler.state.scheduler import Scheduler
from yksched.sharing import Copyable
from yksched.units import SECOND


class Refusal(NamedTuple):
    """Why a quota does not admit a pod now."""

    quota: ResourceQuota
    lacks: tuple[str, ...] = ()  # What the quota counts, and the pod does not state. It is never admitted.
    counts_limits: bool = False  # Whether `over` is about the limits of pods, or their requests.
    over: tuple[tuple[str, int, int, int], ...] = ()  # A resource, what is used, what the pod adds, and the bound.


# All that quotas see of a pod: what it adds to each of their bounds, and what it does not state.
_Size = tuple[tuple[int, ...], tuple[str, ...]]


class _Account(Copyable):
    """What the pods of one namespace count for, and which are held."""

    def __init__(self, quotas: list[ResourceQuota]) -> None:
        self.quotas = quotas
        self.requests: Resource = {}
        self.limits: Resource = {}
        # A heap by time of creation for each size of pod, so that a retry need not look at every pod.
        self.held: dict[_Size, list[tuple[int, _Held]]] = {}
        self.has_retry_planned = False
        self._bounds = [bound for quota in quotas for bound in (*quota.requests.values(), *quota.limits.values())]
        # For each bound, the held sizes by what they add to it, so that a retry need not look at every size.
        self._ladders: list[list[tuple[int, _Size]]] = [[] for _ in self._bounds]

    def hold(self, pods: PodGroup, created_at: int, held: _Held) -> None:
        size = tuple(self._against_bounds(pods.resources, _limits_of(pods))), pods.lacks
        if size not in self.held:
            self.held[size] = []
            for ladder, cost in zip(self._ladders, size[0], strict=True):
                insort(ladder, (cost, size))
        heappush(self.held[size], (created_at, held))

    def release(self, size: _Size) -> _Held:
        """The oldest pod of this size."""
        _, held = heappop(self.held[size])
        if not self.held[size]:
            del self.held[size]
            for ladder, cost in zip(self._ladders, size[0], strict=True):
                del ladder[bisect_left(ladder, (cost, size))]
        return held

    def sizes_that_may_fit(self) -> list[_Size]:
        """Those within the bound that lets the fewest through, by the age of their oldest pod."""
        used = self._against_bounds(self.requests, self.limits)
        counts = [
            bisect_left(ladder, (max(0, bound - amount) + 1,))
            for ladder, bound, amount in zip(self._ladders, self._bounds, used, strict=True)
        ]
        fewest = min(counts)
        sizes = [size for _, size in self._ladders[counts.index(fewest)][:fewest]]
        return sorted(sizes, key=lambda size: self.held[size][0])

    def _against_bounds(self, requests: Resource, limits: Resource) -> list[int]:
        """The amounts that count, in the order of the bounds."""
        amounts = []
        for quota in self.quotas:
            amounts += [requests.get(name, 0) for name in quota.requests]
            amounts += [limits.get(name, 0) for name in quota.limits]
        return amounts

    def charge(self, pods: PodGroup, count: int) -> None:
        """A negative count gives room back."""
        for used, cost in ((self.requests, pods.resources), (self.limits, _limits_of(pods))):
            for name, amount in cost.items():
                used[name] = used.get(name, 0) + amount * count

    def refusal(self, pods: PodGroup) -> Refusal | None:
        for quota in self.quotas:
            if lacks := tuple(name for name in pods.lacks if name in quota.demands):
                return Refusal(quota, lacks)
        for quota in self.quotas:
            for counts_limits in (False, True):
                terms = self._terms(quota, pods, counts_limits=counts_limits)
                over = tuple((name, used, cost, bound) for name, used, cost, bound in terms if used + cost > bound)
                if over:
                    return Refusal(quota, counts_limits=counts_limits, over=over)
        return None

    def room_for(self, pods: PodGroup, wanted: int) -> int:
        """How many of so many pods may be created."""
        if self.refusal(pods):
            return 0
        terms = [
            term
            for quota in self.quotas
            for counts_limits in (False, True)
            for term in self._terms(quota, pods, counts_limits=counts_limits)
        ]
        return min([wanted, *((bound - used) // cost for _, used, cost, bound in terms)])

    def _terms(self, quota: ResourceQuota, pods: PodGroup, *, counts_limits: bool) -> list[tuple[str, int, int, int]]:
        """As in `Refusal.over`. A resource that the pod does not use never stops it, even in a full namespace."""
        bounds, used = (quota.limits, self.limits) if counts_limits else (quota.requests, self.requests)
        cost = _limits_of(pods) if counts_limits else pods.resources
        return [(name, used.get(name, 0), cost[name], bound) for name, bound in bounds.items() if cost.get(name)]


class _Held(NamedTuple):
    app: str
    group: str  # That of the pod which must fit.
    number: int
    action: Action


class QuotaWorkload(ShimWorkload):
    """Pods are charged when they arrive. Those of a gang exist long before that, so they are charged in advance."""

    def __init__(self, scenario: Scenario, scheduler: Scheduler) -> None:
        super().__init__(scenario, scheduler)
        by_namespace = defaultdict(list)
        for quota in scenario.resource_quotas:
            by_namespace[quota.namespace].append(quota)
        self._accounts = {namespace: _Account(quotas) for namespace, quotas in by_namespace.items()}
        self._prepaid: dict[tuple[str, str], int] = {}  # By app and group, the pods that exist and have not arrived.

    @property
    def holds_pods(self) -> bool:
        held = (each for account in self._accounts.values() for heap in account.held.values() for _, each in heap)
        return any(not each.action.is_cancelled(self, self.scheduler.now) for each in held)

    def refusal(self, job: Job, group: Group, number: int) -> Refusal | None:
        """What would keep this pod, which has not arrived, from being created now."""
        account = self._account_of(job)
        if account is None:
            return None
        if group.spec.placeholder:  # They are made only for a first pod that exists.
            first = _first_group(job)
            return account.refusal(first.spec) if first and group.expected_at is None else None
        is_prepaid = 0 <= number - group.arrived < self._prepaid.get((job.id, group.spec.name), 0)
        return None if is_prepaid or _exists_already(group, number) else account.refusal(group.spec)

    def _account_of(self, job: Job) -> _Account | None:
        return self._accounts.get(job.spec.namespace)

    # Pods that are created

    def arrive(self, job: Job, group: Group, number: int) -> None:
        is_held_by_shim = job.shim is not None and job.shim.holds_pods and waits_for_gang(group, number)
        refusal = None if is_held_by_shim else self.refusal(job, group, number)
        if refusal is None:
            super().arrive(job, group, number)
        else:
            self._hold(job, group, number, refusal, Arrival(job.id, group.position, number, group.spec.name))

    def hand_over(self, job: Job, group: Group, batch: range, template: PodTemplate) -> None:
        account = self._account_of(job)
        if account is None:
            super().hand_over(job, group, batch, template)
            return
        is_new = not _exists_already(group, batch.start)
        if prepaid := self._prepaid.pop((job.id, group.spec.name), 0):
            batch = batch[:prepaid]
            self._prepay(job, group, prepaid - len(batch))
        else:
            if is_new and not group.spec.placeholder:
                batch = batch[: account.room_for(group.spec, len(batch))]
            account.charge(group.spec, len(batch))
        super().hand_over(job, group, batch, template)

    def creation_time(self, job: Job, group: Group, number: int) -> int:
        planned = super().creation_time(job, group, number)
        return planned if _exists_already(group, number) else max(planned, job.released_at)

    def _prepay(self, job: Job, group: Group, count: int) -> None:
        if count:
            self._prepaid[job.id, group.spec.name] = count

    # Gangs

    def plan_group(self, job: Job, group: Group, expected_at: int) -> None:
        if not group.spec.placeholder or self._account_of(job) is None or _has_pods_already(job):
            super().plan_group(job, group, expected_at)
        elif group.position == 0:
            self.agenda.plan(expected_at, Rank.ARRIVAL, _CreateGang(job.id))

    def create_gang(self, job: Job) -> None:
        """The app's real pods were created first. If its placeholders do not all fit beside those, it has none.

        The shim then deletes the ones that it has made, and lets the app go on. Upstream: Application.onReserving.
        """
        account, now = self._accounts[job.spec.namespace], self.scheduler.now
        first = _first_group(job)
        if first and (refusal := account.refusal(first.spec)):
            self._hold(job, first, 0, refusal, _CreateGang(job.id))
            return
        for group in sorted(job.groups.values(), key=lambda group: group is not first):
            if not group.spec.placeholder and not group.spec.delays and _is_due(group, now):
                self._create(job, group, account)
        placeholders = [group for group in job.groups.values() if group.spec.placeholder]
        if all(self._create(job, group, account) == group.size for group in placeholders):
            for group in placeholders:
                super().plan_group(job, group, now)
            return
        for group in placeholders:
            self.close(job, group, Deletion.OVER_QUOTA)
        self.gang_gathered(job)

    def _create(self, job: Job, group: Group, account: _Account) -> int:
        """Charge in advance for as many of the group's pods as fit, and return their number."""
        count = account.room_for(group.spec, group.size)
        account.charge(group.spec, count)
        self._prepay(job, group, count)
        return count

    # Room that comes free

    def delete(self, ask: Ask) -> Job:
        job = super().delete(ask)
        self._give_back(job, job.groups[ask.template.group], 1)
        return job

    def close(self, job: Job, group: Group, deletion: Deletion) -> None:
        super().close(job, group, deletion)
        self._refund(job, [group])

    def kill(self, job: Job) -> None:
        super().kill(job)
        self._refund(job, job.groups.values())

    def state_changed(self, job: Job, state: str | None) -> None:
        super().state_changed(job, state)
        if job.failed:
            self._refund(job, job.groups.values())

    def _refund(self, job: Job, groups: Iterable[Group]) -> None:
        for group in groups:
            self._give_back(job, group, self._prepaid.pop((job.id, group.spec.name), 0))

    def _give_back(self, job: Job, group: Group, count: int) -> None:
        account = self._account_of(job)
        if account is not None and count:
            account.charge(group.spec, -count)
            self._plan_retry(job.spec.namespace, next_tick(self.scheduler.now))

    # Pods that are held

    def _hold(self, job: Job, group: Group, number: int, refusal: Refusal, action: Action) -> None:
        job.held_by = refusal.quota.name
        held = _Held(job.id, group.spec.name, number, action)
        self._accounts[job.spec.namespace].hold(group.spec, group.created_at(number) or 0, held)

    def _plan_retry(self, namespace: str, time: int) -> None:
        account = self._accounts[namespace]
        if account.held and not account.has_retry_planned:
            account.has_retry_planned = True
            self.agenda.plan(time, Rank.RETRY, _Retry(namespace))

    def retry(self, namespace: str) -> None:
        """Release the oldest pod that fits. The rest of its group follows it before the next retry."""
        account, now = self._accounts[namespace], self.scheduler.now
        account.has_retry_planned = False
        size = next((size for size in account.sizes_that_may_fit() if self._fits(size, account)), None)
        if size is None:
            return
        held = account.release(size)
        if not held.action.is_cancelled(self, now):
            self.job_to_change(held.app).released_at = now // SECOND * SECOND
            held.action.perform(self)
        self._plan_retry(namespace, now)

    def _fits(self, size: _Size, account: _Account) -> bool:
        _, held = account.held[size][0]
        return account.refusal(self.jobs[held.app].groups[held.group].spec) is None


class _CreateGang(NamedTuple):
    app: str

    def is_cancelled(self, workload: Workload, time: int) -> bool:
        return workload.jobs[self.app].stopped

    def perform(self, workload: Workload) -> None:
        assert isinstance(workload, QuotaWorkload)
        workload.create_gang(workload.job_to_change(self.app))


class _Retry(NamedTuple):
    namespace: str

    def is_cancelled(self, workload: Workload, time: int) -> bool:
        return False

    def perform(self, workload: Workload) -> None:
        assert isinstance(workload, QuotaWorkload)
        workload.retry(self.namespace)


def _limits_of(pods: PodGroup) -> Resource:
    return pods.resources | dict(pods.limits)


def _exists_already(group: Group, number: int) -> bool:
    """The pod was in the cluster before it arrives, so it counts whether it fits or not."""
    spec = group.spec
    return not group.is_replacement(number) and bool(spec.ages or number < spec.running_on.pods + spec.reserved_on.pods)


def _has_pods_already(job: Job) -> bool:
    return job.spec.pinned or any(_exists_already(group, 0) for group in job.groups.values())


def _first_group(job: Job) -> Group | None:
    first_pod = job.shim.first_pod if job.shim else None
    return job.groups[first_pod.group] if first_pod else None


def _is_due(group: Group, now: int) -> bool:
    created_at = group.created_at(0)
    return created_at is not None and created_at <= now
