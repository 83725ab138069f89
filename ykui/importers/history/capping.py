"""Finds out whether a history's pools were held back by an upper bound that no input tells.

A pod that waited for such a bound looks like one that waited for its queue. Only a replay tells them apart: without the
bound it gets more nodes than the real cluster had, and its pods wait less.
"""

from statistics import fmean

from attrs import evolve

from yksched.scenario.model import AutoscalerKind, Caveat, Topic
from yksched.scenario.nodes import NodeGroup
from ykui.importers.finishing import Imported
from ykui.importers.history.agreement import CLOSE_BILL, Agreement
from ykui.importers.history.converting import Converted
from ykui.wording.text import Section, amounts, listing, plural


def capped(converted: Converted, agreement: Agreement) -> Converted | None:
    """With the real peaks as the pools' bounds. None unless the replay uses far more, and some pool has no bound."""
    pools = agreement.pools
    scenario = converted.imported.scenario
    if pools is None or not agreement.apps:
        return None
    if all(each.simulated <= (1 + CLOSE_BILL) * each.real for each in (pools.node_hours, pools.bill)):
        return None
    nodes, bounds = [], []
    for group in scenario.nodes:
        if group.autoscale and group.name in converted.peaks:
            group, bound = _with_bound(group, converted.peaks[group.name], scenario.autoscaler)
            bounds.append(f"{bound} in {group.name}")
        nodes.append(group)
    if not bounds:
        return None
    remark = f"The real peak is taken for a limit, since the replay agrees better with it: {listing(bounds)}."
    caveats = (*scenario.caveats, Caveat(remark, (Topic.WAITS, Topic.COST)))
    remarks = (*converted.imported.remarks, Section("Found by the replay", (remark,)))
    return evolve(converted, imported=Imported(evolve(scenario, nodes=tuple(nodes), caveats=caveats), remarks))


def _with_bound(pool: NodeGroup, peak: int, autoscaler: AutoscalerKind) -> tuple[NodeGroup, str]:
    """The pool, and its bound in words."""
    assert pool.autoscale is not None
    if autoscaler is AutoscalerKind.KARPENTER:
        limits = {"vcore": peak}
        return evolve(pool, autoscale=evolve(pool.autoscale, limits=limits)), amounts(limits)
    most = max(peak, pool.size, pool.autoscale.min)
    return evolve(pool, autoscale=evolve(pool.autoscale, max=most)), plural(most, "node")


def is_closer(agreement: Agreement, other: Agreement) -> bool:
    """In both the bill and the waits. A bound that only trims the bill explains nothing."""
    assert agreement.pools and other.pools
    has_closer_bill = agreement.pools.bill.difference < other.pools.bill.difference
    return has_closer_bill and _error_of_waits(agreement) < _error_of_waits(other)


def _error_of_waits(agreement: Agreement) -> float:
    return fmean(app.start.difference + app.pod_wait.difference for app in agreement.apps)
