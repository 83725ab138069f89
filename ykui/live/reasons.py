"""Why each pod of a live cluster waits. The simulator answers, unless what YuniKorn has done proves it wrong."""

from __future__ import annotations

import re
from collections.abc import Mapping, Set
from enum import Enum, auto
from typing import TYPE_CHECKING

from attrs import evolve, frozen

from yksched.config.model import Config
from yksched.constraints import Taint, Toleration
from yksched.engine.time_machine import TimeMachine
from yksched.explain.blockers import Blockers
from yksched.explain.findings import Finding, InLine, NoNode, PodAnswer, Reason
from yksched.explain.pods import explain_pod
from yksched.reading.items import Item
from yksched.rules.releases import DEFAULT_RULES, Rules, nearest_release
from yksched.scenario.model import AppGroup, PodGroup, Scenario
from yksched.scheduler.state.nodes import Veto
from ykui.importers.draft import Draft, Notes
from ykui.importers.dump import ShimCache, add_state
from ykui.importers.kubernetes.manifest import timestamp_ms
from ykui.importers.sources import Source
from ykui.observed.records import AppState, AskState, ClusterState
from ykui.wording.blockers import blocker, in_short

if TYPE_CHECKING:
    from ykui.observed.records import Logged


# WAS live.allocation_log
# What the messages in an ask's allocationLog mean. YuniKorn adds to that log when it fails to place the ask.
#
# ykui shows the log beside its own reason. If the simulator finds nothing that stops the ask, the log gives the reason.
# In this file an attempt is any try at placing the ask. The newest entry of `ask.log` comes first.

# Messages whose times differ by at most this number of milliseconds belong to one attempt.
_ONE_ATTEMPT = 50
_ABOUT_PREEMPTION = ("Preemption ", "Victims picked earlier", "No fit on required node")
# Kubernetes names the taint up to YuniKorn 1.7. After that it says only "untolerated taint(s)".
_NAMED_TAINT = re.compile(r"untolerated taint \{([^:}]+)")


class Blame(Enum):
    """What one message of the log blames for the wait."""

    USER_QUOTA = auto()
    QUEUE_QUOTA = auto()
    PREEMPTION = auto()  # The message says why preemption did not help, and not why the ask needed it.
    PREDICATE = auto()  # One of Kubernetes' own checks refused a node.


def blame_in(entry: Logged) -> Blame:
    if entry.message == "Not enough user quota":
        return Blame.USER_QUOTA
    if entry.message == "Not enough queue quota":
        return Blame.QUEUE_QUOTA
    if entry.message.startswith(_ABOUT_PREEMPTION):
        return Blame.PREEMPTION
    return Blame.PREDICATE


def latest_cause(ask: AskState) -> Logged | None:
    """The entry that says why the latest attempt failed. Entries about preemption do not count.

    None if there is no such entry. That happens when no node had room, because YuniKorn does not log that.
    """
    for entry in ask.log:
        is_recent = ask.log[0].at - entry.at <= _ONE_ATTEMPT
        if is_recent and blame_in(entry) is not Blame.PREEMPTION:
            return entry
    return None


def blames_a_taint(ask: AskState) -> bool:
    return any("untolerated taint" in entry.message for entry in ask.log)


def blamed_taint_keys(ask: AskState) -> set[str]:
    keys = set()
    for entry in ask.log:
        keys.update(_NAMED_TAINT.findall(entry.message))
    return keys


def on_one_line(message: str) -> str:
    """Join the lines with ": ". A predicate's message names the check on one line, and the cause on the next."""
    return ": ".join(line.strip() for line in message.splitlines() if line.strip())


def whole_log(ask: AskState) -> str:
    return "; ".join(on_one_line(entry.message) for entry in ask.log)


# WAS live.held
# The real pods of a gang, which the shim holds back until every placeholder has a node. Only a dump lists them.
#
# ykui shows them among the pending pods of a live cluster or a recording, although the core has no ask for them yet.


def held_pods(app: AppState, cache: ShimCache) -> list[AskState]:
    """The app's held pods, each as the ask that it will become. `cache` is the shim's part of a dump."""
    if not any(ask.placeholder for ask in app.pending):
        return []
    known = {ask.key for ask in (*app.pending, *app.running)}
    # `Notes` collects the remarks of an import. Nobody needs them here.
    return [_as_ask(pod, group, app) for pod, group in cache.held_back(app.id, known, Notes())]


def _as_ask(pod: Item, group: PodGroup, app: AppState) -> AskState:
    """`pod` is the pod's JSON in the dump. `group` has its request and its task group, which were read from that."""
    return AskState(
        key=pod["uid"].name(),
        name=pod["name"].name(),
        namespace=pod["namespace"].text(),
        request=group.resources,
        priority=pod["priority"].number(lowest=-(2**31)),  # A priority is a signed 32-bit number.
        created=pod["creationTimestamp"].read(timestamp_ms, app.submitted),
        node=None,
        required_node=None,
        task_group=group.task_group,
        placeholder=False,
        originator=False,
        has_preempted=False,
        leaving=False,
        log=(),
    )


# WAS live.release
# Chooses the rules with which ykui explains a real cluster, from the version that the cluster reports.


@frozen
class Release:
    """The rules that ykui uses for one cluster.

    `version` is the version that the cluster reports, and may be empty. `note` tells the user how `rules` were chosen.
    """

    version: str
    rules: Rules
    note: str


def choose_release(version: str, wanted: Rules | None = None) -> Release:
    """Choose the release that ykui models and that is nearest to `version`.

    `wanted` is the user's choice with --yunikorn. If there is one, it is used whatever the version is.
    """
    said = "The cluster does not tell its version."
    if version:
        said = f"The cluster's build information says YuniKorn {version}."
    if wanted:
        return Release(version, wanted, f"{said} ykui uses the rules of {wanted.release}, as --yunikorn asks.")
    nearest = nearest_release(version)
    if nearest is None:
        note = f"{said} ykui assumes {DEFAULT_RULES.release}; --yunikorn chooses another release."
        return Release(version, DEFAULT_RULES, note)
    if not nearest.exact:
        note = f"{said} ykui does not model that release, and uses the nearest, {nearest.rules.release}."
        return Release(version, nearest.rules, note)
    return Release(version, nearest.rules, f"{said} ykui uses the rules of {nearest.rules.release}.")


# WAS live.tolerations
# Gives waiting pods the tolerations that were learned from where pods ran, and from the pods' own logs.
#
# YuniKorn does not tell a pod's tolerations. Without them, the simulator's copy of a real cluster would blame taints
# that the pod does tolerate. `mirror.py` calls this for each app while it builds that copy.


def with_tolerations(app: AppGroup, tolerated: Set[Taint], waiting: Mapping[str, AskState]) -> AppGroup:
    """A copy of a scenario's app, in which the groups with waiting pods have the tolerations that were learned.

    `tolerated` has the taints of the nodes on which pods of this app have run.
    `waiting` has the pending asks of the real cluster, by the names of their pods.
    """
    pods = tuple(_group_with_tolerations(group, tolerated, waiting) for group in app.pods)
    if app.gang is None:
        return evolve(app, pods=pods)
    placeholders = tuple(_group_with_tolerations(group, tolerated, waiting) for group in app.gang.task_groups)
    return evolve(app, pods=pods, gang=evolve(app.gang, task_groups=placeholders))


def _group_with_tolerations(group: PodGroup, tolerated: Set[Taint], waiting: Mapping[str, AskState]) -> PodGroup:
    asks = [waiting[name] for name in group.names if name in waiting]
    if not asks:
        return group
    # The pods of one app can differ. If a pod's log names a taint as a cause, its group does not tolerate that taint,
    # even if other pods of the app run on nodes that have it.
    blamed: set[str] = set()
    for ask in asks:
        blamed |= blamed_taint_keys(ask)
    learned = [Toleration(key) for key in sorted({taint.key for taint in tolerated})]
    candidates = dict.fromkeys([*group.constraints.tolerations, *learned])  # This drops repeats, and keeps order.
    tolerations = tuple(toleration for toleration in candidates if toleration.key not in blamed)
    return evolve(group, constraints=evolve(group.constraints, tolerations=tolerations))


# WAS live.mirror
# A live cluster's state, loaded into the simulator so that it can be asked why pods wait.

_NAME = "the cluster's state"  # Error messages show this in place of a file's name.


class Mirror:
    """A simulation that stands still at the state of one poll. It runs no cycle, and only answers questions.

    `cache` is the shim's part of a dump, with labels, taints and selectors.
    `tolerated` has, by app, the taints that its pods are known to tolerate.
    `history` holds the simulation.
    Raises InputError if the state cannot be loaded into the simulator.
    """

    def __init__(
        self, state: ClusterState, config: Config, rules: Rules, cache: ShimCache, tolerated: Mapping[str, Set[Taint]]
    ) -> None:
        draft = Draft()
        # This fills the draft, and gives each pod's name in the simulator, by the key of its ask.
        # That is the pod's real name, unless two namespaces use that name. `origin` only names the place of an error.
        self._names = add_state(draft, state, cache, origin=Item(None, Source(_NAME, b""), (0,)))
        waiting = self._waiting_by_name(state)
        apps = [with_tolerations(app, tolerated.get(app.id, set()), waiting) for app in draft.apps.values()]
        scenario = Scenario(config, tuple(draft.nodes.values()), tuple(apps), file=_NAME, rules=rules)
        self.history = TimeMachine(scenario, checkpoints=False)
        self.history.run_due_actions()  # This adds the nodes and the pods.
        self._blockers = Blockers(self.history.simulation.scheduler)  # It finds what stops each ask.

    def _waiting_by_name(self, state: ClusterState) -> dict[str, AskState]:
        """The pending asks, by the names that their pods have in the simulator."""
        waiting = {}
        for app in state.apps:
            for ask in app.pending:
                if ask.key in self._names:
                    waiting[self._names[ask.key]] = ask
        return waiting

    def finding(self, ask: AskState) -> Finding | None:
        """The first check that stops the ask. None if it does not wait in the simulator."""
        simulated = self.history.simulation.workload.pods.get(self._names.get(ask.key, ""))
        if simulated is None or simulated.node:
            return None
        return self._blockers.of(simulated)

    def answer(self, ask: AskState) -> PodAnswer | None:
        """The full explanation of the ask, which takes longer than `finding`.

        None if it does not wait in the simulator.
        """
        if self.finding(ask) is None:
            return None
        return explain_pod(self.history, self._names[ask.key])


# WAS live.verdicts
# Why each pod of a live cluster waits. The simulator answers, unless what YuniKorn has done proves it wrong.
#
# A verdict is that answer for one pod. The mirror is the simulator's copy of the cluster's state.
# An ask's `log` has YuniKorn's own messages on why it could not place the ask.

UNKNOWN = "unknown"
NOT_DESCRIBED = "No state dump has described this pod, so ykui does not know its selectors or its affinity."
TOLERATIONS_INFERRED = (
    "YuniKorn does not tell tolerations. ykui assumes that the pod does not tolerate these taints, "
    "because it has seen no pod of its app run under them."
)
_SEEMS_TO_FIT = "ykui sees nothing that blocks it now, but YuniKorn has tried it and passed it over."


@frozen
class Verdict:
    """Why one pod waits. `reason` is None if ykui cannot tell.

    `message` explains the reason in a sentence or two, and `detail` in a few words for a table's cell.
    `caveat` says what ykui had to assume.
    """

    reason: Reason | None
    message: str | None = None
    detail: str = ""
    caveat: str | None = None
    is_simulated: bool = False  # The reason comes from the simulator, and not from what YuniKorn reports.

    @property
    def reason_text(self) -> str:
        return self.reason or UNKNOWN


@frozen
class Judge:
    """Gives the verdicts for one poll.

    `mirror` is None if no pod waits, or if the simulator could not load the state.
    `cache` is the shim's part of the latest state dump, with the selectors of pods.
    """

    state: ClusterState
    mirror: Mirror | None
    cache: ShimCache

    def verdict(self, app: AppState, ask: AskState) -> Verdict:
        """Why a pending ask waits. The verdict has no reason if the simulator cannot tell."""
        finding = None
        if self.mirror:
            finding = self.mirror.finding(ask)
        if finding is None:
            return Verdict(reason=None)
        # `InLine` means that nothing stops the pod in the simulator. YuniKorn may know of something that does.
        if isinstance(finding, InLine):
            if app.backed_off:
                return Verdict(Reason.BACKOFF, "YuniKorn has backed its app off, so none of its pods is tried for now.")
            if ask.log or ask.tried:
                return self._from_log(app, ask)
        caveat = self._caveat(ask, finding)
        return Verdict(finding.reason, blocker(finding), in_short(finding), caveat, is_simulated=True)

    def verdict_on_held(self, app: AppState) -> Verdict:
        """The verdict on a real pod that the shim holds back, because placeholders of its app have no node."""
        missing = [ask for ask in app.pending if ask.placeholder]
        first = min(missing, key=lambda ask: (ask.created, ask.name))
        cause = self.verdict(app, first)
        message = f"It is held until every placeholder of its gang has a node. {first.name} has none."
        if cause.message:
            message += f" {cause.message}"
        return Verdict(Reason.GANG_WAITING, message, f"placeholders with no node: {len(missing):,}", cause.caveat)

    def _caveat(self, ask: AskState, finding: Finding) -> str | None:
        """What ykui had to assume about the pod's choice of nodes. None if it assumed nothing that matters here."""
        if not isinstance(finding, InLine | NoNode):
            return None
        if self.cache.pod(ask) is None:
            return NOT_DESCRIBED
        if isinstance(finding, NoNode) and finding.nodes.get(Veto.TAINT) and not blames_a_taint(ask):
            return TOLERATIONS_INFERRED
        return None

    def _from_log(self, app: AppState, ask: AskState) -> Verdict:
        """The verdict on an ask that fits in the simulator, although YuniKorn has tried it and not placed it.

        Either a check that ykui does not know stops the ask, or room has come free since its last attempt.
        """
        cause = latest_cause(ask)
        if cause is None:
            return Verdict(Reason.NO_NODE, f"{_SEEMS_TO_FIT} No node had room then.", "no room at the last attempt")
        said = on_one_line(cause.message)
        blame = blame_in(cause)
        if blame is Blame.PREDICATE:
            message = f"A node has room for it, but Kubernetes' checks refuse it there: {said}."
            return Verdict(Reason.NO_NODE, message, "refused by Kubernetes' checks")
        if blame is Blame.USER_QUOTA:
            reason = Reason.USER_LIMIT
        elif self._is_under_a_maximum(app):
            reason = Reason.QUEUE_MAX
        else:
            reason = Reason.CLUSTER_FULL
        return Verdict(reason, f'{_SEEMS_TO_FIT} It last logged "{said}".', "at the last attempt")

    def _is_under_a_maximum(self, app: AppState) -> bool:
        """Whether the app's leaf, or a queue above it, has a maximum.

        The maximum of root does not count, because it is the size of the cluster.
        """
        path = app.queue
        while "." in path:
            if path in self.state.queues and self.state.queues[path].maximum:
                return True
            path = path.rpartition(".")[0]
        return False
