"""Finds the pools among a history's nodes, so that a replay gets the nodes that it needs and not the real ones."""

import re
from collections import Counter, defaultdict
from collections.abc import Collection, Hashable, Iterable, Iterator, Mapping, Sequence
from itertools import chain
from statistics import multimode

from attrs import evolve

from yksched.cluster.karpenter.disruption import SECOND_LOOK
from yksched.constraints import Requirement
from yksched.resources import Resource, fits, raise_to, total
from yksched.scenario.model import AutoscalerKind
from yksched.scenario.nodes import DEFAULT_BUDGET, DEFAULT_IDLE, Autoscale, NodeGroup, NodeType
from yksched.units import HOUR, duration_text, quantity_text
from ykui.importers.draft import Draft, unused
from ykui.importers.history.evictions import Evictions, with_drivers_protected
from ykui.importers.history.model import ObservedNode, ObservedPod, Period
from ykui.importers.history.scaling import (
    Boot,
    Member,
    has_consolidated,
    longest_empty_at,
    measure_boot,
    measure_budget,
    measure_idle,
    peak_of,
    quiet_times,
    sizes_between,
)
from ykui.importers.nodes.instance_types import TYPE_LABEL
from ykui.importers.nodes.karpenter import ALWAYS_OPEN, MEMBER_LABEL
from ykui.importers.nodes.plans import USUAL_MAX, PoolPlan
from ykui.importers.notes import COST, WAITS, Notes
from ykui.kubernetes.constraints import HOSTNAME
from ykui.observed.manifests import is_lasting
from ykui.wording.text import plural

# As in eks.amazonaws.com/nodegroup, cloud.google.com/gke-nodepool and alpha.eksctl.io/nodegroup-name.
_GROUP_LABEL = re.compile(r"(pool|group)(-name)?$")

NodeHours = Mapping[tuple[str, str], float]  # By pool and type. Booting counts.


class PastPools:
    def __init__(self, period: Period) -> None:
        self._period = period
        self._is_karpenter = any(MEMBER_LABEL in node.node.labels for node in period.nodes)
        self._evictions = Evictions(period.apps)
        self._pools: dict[str, _Pool] = {}
        for name, members in _autoscaled_groups(period, self._is_karpenter):
            name = unused(name, self._pools)
            self._pools[name] = _Pool(name, list(map(self._evictions.find, members)), period, self._is_karpenter)

    @property
    def names(self) -> set[str]:
        return set(self._pools)

    def add_plans(self, names: Collection[str], draft: Draft) -> None:
        """For those of the pools that have these names. The autoscaler stays the real one in any case."""
        if self._is_karpenter:
            draft.autoscaler = AutoscalerKind.KARPENTER
        daemons = _daemons_by_node(self._period) if self._pools else {}
        for name, pool in self._pools.items():
            if name in names:
                draft.pool_plans[name] = pool.plan(draft.pool_plans.get(name), daemons, draft.notes)

    def rest_of_the_period(self, notes: Notes) -> Period:
        """Without the pools' nodes, and with evicted pods as lost ones."""
        period = self._period
        if not self._pools:
            return period
        apps = self._evictions.apps(notes)
        if self._is_karpenter and not period.knows_protection:
            apps = with_drivers_protected(apps, self._evictions, notes)
        pooled = {member.node.node.name for pool in self._pools.values() for member in pool.members}
        return evolve(period, nodes=[node for node in period.nodes if node.node.name not in pooled], apps=apps)

    def peaks(self, names: Iterable[str]) -> dict[str, int]:
        """The most that these had, in what a pool's bound counts: millicores under Karpenter, and otherwise nodes."""

        def size(node: NodeGroup) -> int:
            return NodeType(capacity=node.capacity).whole_machine["vcore"] if self._is_karpenter else 1

        return {name: peak_of(self._pools[name].members, size, is_karpenter=self._is_karpenter) for name in names}

    def node_hours(self) -> NodeHours:
        """What the pools used within the period. Empty if pods ran on nodes that the history does not have."""
        known = {None, *(node.node.name for node in self._period.nodes)}
        hours: defaultdict[tuple[str, str], float] = defaultdict(float)
        if all(pod.node in known for app in self._period.apps for pod in app.pods):
            for name, pool in self._pools.items():
                for member in pool.members:
                    hours[name, _type_name(member.node.node)] += pool.billed_time(member.node) / HOUR
        return hours


def _autoscaled_groups(period: Period, has_karpenter: bool) -> list[tuple[str, list[Member]]]:
    """Karpenter's pools if there are any. Otherwise the node groups that grew and shrank, type by type."""
    pods_on: defaultdict[str | None, list[ObservedPod]] = defaultdict(list)
    for pod in _all_pods(period):
        if pod.started is not None and not pod.template.required_node:
            pods_on[pod.node].append(pod)
    keys = {node.node.name: _group_key(node.node, has_karpenter) for node in period.nodes}
    # The recorder may never learn the labels of a node that soon goes again.
    by_size = {_frozen(node.node.capacity): node.node for node in period.nodes if keys[node.node.name]}

    groups: defaultdict[tuple[str, str], list[Member]] = defaultdict(list)
    for node in period.nodes:
        twin = by_size.get(_frozen(node.node.capacity)) if node.joined and not node.node.labels else None
        if twin:
            node = evolve(node, node=evolve(node.node, labels=twin.labels, taints=twin.taints))
        if key := keys[(twin or node.node).name]:
            groups[key].append(Member(node, pods_on[node.node.name]))
    return [(name, members) for (name, _), members in groups.items() if has_karpenter or _is_autoscaled(members)]


def _all_pods(period: Period) -> Iterator[ObservedPod]:
    return chain(*(app.pods for app in period.apps), period.other_pods)


def _group_key(node: NodeGroup, has_karpenter: bool) -> tuple[str, str] | None:
    labels = node.labels
    if has_karpenter:
        return (labels[MEMBER_LABEL], "") if MEMBER_LABEL in labels else None
    name = next((labels[key] for key in sorted(labels) if _GROUP_LABEL.search(key)), labels.get(TYPE_LABEL))
    return (name, _type_name(node)) if name else None


def _is_autoscaled(members: Sequence[Member]) -> bool:
    """A node was chosen for removal, or one went after it had stood empty and another came for waiting pods."""
    if any(member.node.condemned for member in members):
        return True
    has_shrunk = any(time > SECOND_LOOK for time in quiet_times(members, is_karpenter=False))
    return has_shrunk and measure_boot(members, is_karpenter=False) is not None


def _type_name(node: NodeGroup) -> str:
    cores, memory = (quantity_text(name, node.capacity.get(name, 0)) for name in ("vcore", "memory"))
    return node.labels.get(TYPE_LABEL) or f"{cores}-{memory}"


def _daemons_by_node(period: Period) -> dict[str, Resource]:
    """What the pods of DaemonSets hold. One that was made again counts once."""
    requests: defaultdict[str, dict[Hashable, Resource]] = defaultdict(dict)
    for pod in _all_pods(period):
        template = pod.template
        if template.required_node:
            name = template.daemon_set.name if template.daemon_set else _frozen(template.resources)
            requests[template.required_node][pod.namespace, name] = template.resources
    return {node: total(each.values()) for node, each in requests.items()}


def _frozen(amounts: Resource) -> frozenset[tuple[str, int]]:
    return frozenset(amounts.items())


class _Pool:
    def __init__(self, name: str, members: Sequence[Member], period: Period, is_karpenter: bool) -> None:
        self.name = name
        self.members = members
        self._nodes = [member.node.node for member in members]
        self._period = period
        self._is_karpenter = is_karpenter
        self._boot: Boot | None = measure_boot(members, is_karpenter=is_karpenter)

    def billed_time(self, node: ObservedNode) -> int:
        requested = (node.joined or 0) - (self._boot.unseen if self._boot else 0)
        return max(0, min(node.left or self._period.end, self._period.end) - max(requested, self._period.start))

    def plan(self, given: PoolPlan | None, daemons: Mapping[str, Resource], notes: Notes) -> PoolPlan:
        """`given` is the same pool in a manifest, which knows its settings better than any measurement."""
        seen = self._plan_of_the_nodes()
        if given is None:
            plan = evolve(seen, autoscale=self._measured_autoscale(notes))
        else:
            types = tuple(self._types_under(given, seen.types, notes))
            plan = evolve(given, name=self.name, types=types, labels={**seen.labels, **given.labels})
        if self._boot:
            remark = f"A node of {self.name} takes {duration_text(self._boot.time)} to boot"
            notes.assume(f"{remark}, as measured on {plural(self._boot.nodes, 'node')}")
            plan = evolve(plan, autoscale=evolve(plan.autoscale, boot=self._boot.time), knows_boot=True)
        if plan.autoscale.consolidate and not self._period.knows_budgets:
            notes.omit("PodDisruptionBudgets, which may keep consolidation from evicting pods")
        for member in self.members:
            if member.has_failed:
                notes.omit("The loss of nodes of pools that went with pods on them", member.node.node.name)

        used = frozenset(each.name for each in seen.types).intersection(each.name for each in plan.types)
        first = (each.node.node for each in self.members if self._is_first(each))
        first_nodes = {node.name: _type_name(node) for node in first if _type_name(node) in used}
        return evolve(
            plan,
            count=len(first_nodes),
            first_nodes=first_nodes,
            used_types=used,
            occupied=self._occupied(daemons, notes),
        )

    def _occupied(self, daemons: Mapping[str, Resource], notes: Notes) -> Resource:
        """What DaemonSets hold on every node. Other schedulers' pods add to that on some, so the least of ties."""
        held = {node.name: total([node.occupied, daemons.get(node.name, {})]) for node in self._nodes}
        commonest = multimode(map(_frozen, held.values()))
        usual = min((dict(sorted(each)) for each in commonest), key=lambda each: each.get("vcore", 0))
        for name, amounts in held.items():
            if not fits(amounts, usual):
                notes.omit("What other schedulers' pods held on a pool's nodes beyond the usual amount", name)
        return usual

    def _types_under(self, given: PoolPlan, seen: Iterable[NodeType], notes: Notes) -> Iterator[NodeType]:
        """Those that a manifest allows. One that was seen has its real capacity, and may be unknown to ykui."""
        listed = {each.name: each for each in given.types}
        requirements = [each for key, rules in given.open_labels.items() if key not in ALWAYS_OPEN for each in rules]
        for each in seen:
            if other := listed.pop(each.name, None):
                yield evolve(other, capacity=each.capacity, labels={**other.labels, **each.labels})
            elif all(rule.holds("", each.labels) for rule in requirements if rule.key in each.labels):
                yield each
            else:
                notes.omit(f"Types that {self.name} really used, and that its NodePool does not allow", each.name)
        if self._is_karpenter:
            yield from listed.values()

    def _is_first(self, member: Member) -> bool:
        node, start = member.node, self._period.start
        return (node.joined or 0) <= start and (node.left is None or node.left > start)

    def _plan_of_the_nodes(self) -> PoolPlan:
        """A label belongs to the pool if all its nodes agree on it, else to the types if theirs do, else it is open."""
        by_type = defaultdict(list)
        for node in self._nodes:
            by_type[_type_name(node)].append(node)
        values: defaultdict[str, Counter[str]] = defaultdict(Counter)
        for node in self._nodes:
            for key, value in node.labels.items():
                values[key][value] += 1
        shared = _agreed_labels(self._nodes)
        of_type = {name: _agreed_labels(nodes) for name, nodes in by_type.items()}
        varying = {
            key for name, nodes in by_type.items() for node in nodes for key in node.labels.keys() - of_type[name]
        }
        open_keys = (varying | (values.keys() & ALWAYS_OPEN)) - shared.keys() - {HOSTNAME}

        def node_type(name: str) -> NodeType:
            capacity: Resource = {}
            for node in by_type[name]:  # Nodes of one type differ by a few MiB.
                raise_to(capacity, node.capacity)
            return NodeType(name, capacity, labels={k: v for k, v in of_type[name].items() if k not in open_keys})

        def any_seen(key: str) -> tuple[Requirement, ...]:
            return (Requirement(key, "In", tuple(value for value, _ in values[key].most_common())),)

        taints = Counter(tuple(filter(is_lasting, node.taints)) for node in self._nodes)
        return PoolPlan(
            name=self.name,
            types=tuple(map(node_type, by_type)),
            is_karpenters=self._is_karpenter,
            labels={key: value for key, value in shared.items() if key in ALWAYS_OPEN or key == MEMBER_LABEL},
            open_labels={key: any_seen(key) for key in sorted(open_keys)},
            taints=taints.most_common(1)[0][0],
        )

    def _measured_autoscale(self, notes: Notes) -> Autoscale:
        name, members, period = self.name, self.members, self._period
        idle = measure_idle(members, is_karpenter=self._is_karpenter)
        if idle is None:
            idle = max(0 if self._is_karpenter else DEFAULT_IDLE, longest_empty_at(period.end, members))
            notes.assume(
                f"No node of {name} was seen to go, so its idle time is a guess: {duration_text(idle)}", touches=COST
            )
        else:
            notes.assume(f"A node of {name} may go after {duration_text(idle)}, as measured on those that went")
        if not self._is_karpenter:
            least = min(sizes_between(period.start, period.end, members))
            if least:
                notes.assume(f"{name} keeps {plural(least, 'node')}, which is the fewest that it had", touches=COST)
            return Autoscale(min=least, max=max(USUAL_MAX, len(members)), idle=idle)

        consolidates = has_consolidated(members)
        budget = measure_budget(members)
        policy = "consolidates, since it evicted pods" if consolidates else "removes only empty nodes"
        source = "Karpenter's default" if budget == DEFAULT_BUDGET else "the most that went at once"
        notes.assume(
            f"{name} has the types that were seen, and a budget of {budget}, which is {source}. "
            f"It {policy}. Import its NodePool too for the real settings and limits",
            touches=WAITS + COST,
        )
        return Autoscale(idle=idle, consolidate=consolidates, budget=(budget,))


def _agreed_labels(nodes: Sequence[NodeGroup]) -> dict[str, str]:
    first = nodes[0].labels.items()
    return {key: value for key, value in first if key != HOSTNAME and all(n.labels.get(key) == value for n in nodes)}
