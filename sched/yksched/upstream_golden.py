"""The JSON goldens of yunikorn-core's pull request 1110: a list of what the core told the resource manager.

Such a golden has each allocation with its node, and each release with its termination type, in their order.
Upstream: traceEntry in pkg/scheduler/tests/mock_rm_callback_test.go.
"""

from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from yksched.alignment import Kind, Stretch, align_by
from yksched.decisions import Decision, Op, Why
from yksched.engine.simulation import Simulation
from yksched.errors import InputError, Problem
from yksched.files import beginning_of, read_unzipped
from yksched.reading.items import Item, Source
from yksched.reading.scalars import suggestion
from yksched.scenario.model import Scenario
from yksched.trace import MAX_TRACE_BYTES

_KEYS = ("applicationID", "allocationKey", "nodeID", "terminationType", "rejected")
# The core announces these when it tells the pod to leave, and does not answer the confirmation.
_ANNOUNCED_EARLIER = (Why.PREEMPTED, Why.REPLACED, Why.EXPIRED)
_TERMINATIONS = {Op.PREEMPT: "PREEMPTED_BY_SCHEDULER", Op.EXPIRE: "TIMEOUT", Op.RELEASE: "STOPPED_BY_RM"}


class Notice(NamedTuple):
    """One entry. It has a node, or a termination type, or else the pod was rejected."""

    app: str
    pod: str
    node: str = ""
    termination: str = ""

    @property
    def is_rejection(self) -> bool:
        return not (self.node or self.termination)


class UpstreamComparison(NamedTuple):
    expected: list[Notice]
    actual: list[Notice]
    stretches: list[Stretch]

    @property
    def passed(self) -> bool:
        return all(stretch.kind is Kind.SAME for stretch in self.stretches)


def is_upstream_golden(path: Path) -> bool:
    """It is a JSON list, where a trace begins with an object."""
    return beginning_of(path).decode("utf-8-sig", "replace").lstrip().startswith("[")


def compare_with_upstream(scenario: Scenario, golden: Path) -> UpstreamComparison:
    """Raises InputError if the golden is damaged."""
    app_of = _app_finder(scenario)
    documents = Source(str(golden), read_unzipped(golden, MAX_TRACE_BYTES), by_hand=False).items()
    if len(documents) != 1:
        raise InputError(Problem(str(golden), "must hold one JSON list"))
    expected = [_read_notice(entry, app_of) for entry in documents[0]]

    positions = {notice: index for index, notice in enumerate(expected)}
    actual: list[Notice] = []
    simulation = Simulation(scenario)
    while not simulation.finished:
        notices = filter(None, (_notice_of(decision, app_of) for decision in simulation.step()))
        # We list the victims of one step by name, and upstream as it chose them. So that order is not compared.
        actual += sorted(notices, key=lambda notice: positions.get(notice, len(expected)))
    return UpstreamComparison(expected, actual, align_by(expected, actual, tuple, _topic))


def _topic(notice: Notice) -> tuple[str, bool]:
    return notice.pod, bool(notice.node)


def _app_finder(scenario: Scenario) -> Callable[[str], str]:
    """Gives the id of a pod's app."""
    listed = {
        name: app_id
        for app in scenario.apps
        for group in app.all_groups
        for name in group.names
        for app_id in app.ids()
    }
    return lambda pod: listed.get(pod) or pod.rpartition("/")[0]


def _read_notice(entry: Item, app_of: Callable[[str], str]) -> Notice:
    for key in entry.entries():
        if key not in _KEYS:
            raise entry.fault(f"unknown key '{key}'{suggestion(key, _KEYS)}")
    pod, node, termination = entry["allocationKey"].name(), entry["nodeID"].text(), entry["terminationType"].text()
    if bool(node) + bool(termination) + entry["rejected"].flag() != 1:
        raise entry.fault("needs exactly one of nodeID, terminationType and rejected")
    return Notice(entry["applicationID"].text(app_of(pod)), pod, node, termination)


def _notice_of(decision: Decision, app_of: Callable[[str], str]) -> Notice | None:
    pod = decision.placeholder or decision.pod or ""
    if decision.op is Op.ALLOCATE:
        return Notice(app_of(pod), pod, node=decision.node or "")
    if decision.op is Op.REPLACE:
        return Notice(app_of(pod), pod, termination="PLACEHOLDER_REPLACED")
    if decision.op in _TERMINATIONS and decision.why not in _ANNOUNCED_EARLIER:
        return Notice(app_of(pod), pod, termination=_TERMINATIONS[decision.op])
    return None
