"""Why each pod of a live cluster waits. The simulator answers, unless what YuniKorn has done proves it wrong.

A verdict is that answer for one pod. The mirror is the simulator's copy of the cluster's state.
An ask's `log` has YuniKorn's own messages on why it could not place the ask.
"""

from attrs import frozen

from yksched.explain import Finding, InLine, NoNode, Reason
from yksched.scheduler import Veto
from ykui.importers.dump.records import AppState, AskState, ClusterState
from ykui.importers.dump.shim_cache import ShimCache
from ykui.live.allocation_log import Blame, blame_in, blames_a_taint, latest_cause, on_one_line
from ykui.live.mirror import Mirror
from ykui.why.wording.blockers import blocker, in_short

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
