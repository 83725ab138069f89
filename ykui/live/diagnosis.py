"""Why each pod of a real cluster waits. The simulator answers, unless what YuniKorn has done proves it wrong."""

from collections import Counter
from collections.abc import Callable, Iterable, Mapping
from functools import cached_property
from typing import NamedTuple

from attrs import field, frozen

from yksched.config.model import Config
from yksched.errors import InputError
from yksched.explain.findings import Finding, InLine, NoNode, Reason
from yksched.results.series import path_and_ancestors
from yksched.rules.releases import DEFAULT_RULES, Rules, nearest_release
from yksched.scheduler.predicates import Veto
from yksched.units import MINUTE
from ykui.live.mirror import Mirror, Tolerated
from ykui.observed.allocation_log import Blame, blames_a_taint, latest_cause
from ykui.observed.snapshot import AppState, AskState, Snapshot
from ykui.wording.blockers import blocker, in_short
from ykui.wording.clock import Clock

UNKNOWN_REASON = "unknown"
_CLOCK_SLACK = MINUTE  # Between Kubernetes, which dates the pods, and YuniKorn.
_WRONG_CLOCK = "Waits may be too short: the Date of YuniKorn's replies does not fit its pods and events."
_NOT_DESCRIBED = "No state dump has described this pod, so ykui does not know its selectors or its affinity."
_TOLERATIONS_INFERRED = (
    "YuniKorn does not tell tolerations. ykui assumes that the pod does not tolerate these taints, "
    "because it has seen no pod of its app run under them."
)
_SEEMS_TO_FIT = "ykui sees nothing that blocks it now, but YuniKorn has tried it and passed it over."


@frozen
class Release:
    rules: Rules
    note: str  # Tells the user how they were chosen.


def choose_release(version: str, wanted: Rules | None) -> Release:
    """The one that the user wants, or else the nearest to the cluster's version that ykui models."""
    said = (
        f"The cluster's build information says YuniKorn {version}."
        if version
        else "The cluster does not tell its version."
    )
    if wanted:
        return Release(wanted, f"{said} ykui uses the rules of {wanted.release}, as --yunikorn asks.")
    nearest = nearest_release(version)
    if nearest is None:
        return Release(
            DEFAULT_RULES, f"{said} ykui assumes {DEFAULT_RULES.release}; --yunikorn chooses another release."
        )
    name = nearest.rules.release
    if nearest.exact:
        return Release(nearest.rules, f"{said} ykui uses the rules of {name}.")
    return Release(nearest.rules, f"{said} ykui does not model that release, and uses the nearest, {name}.")


class Waiting(NamedTuple):
    app: AppState
    ask: AskState


@frozen
class PodDiagnosis:
    reason: Reason | None  # None if ykui cannot tell.
    message: str | None = None
    detail: str = ""  # The message in a few words, for a table's cell.
    caveat: str | None = None  # What ykui had to assume.
    is_simulated: bool = False  # The reason comes from the simulator, and not from what YuniKorn reports.

    @property
    def reason_text(self) -> str:
        return self.reason or UNKNOWN_REASON


@frozen(slots=False, kw_only=True)
class Diagnosis:
    """A snapshot, with the reason for each wait in it."""

    snapshot: Snapshot
    release: Release
    mirror: Mirror | None  # None if no pod waits, or if the snapshot does not load.
    troubles: Mapping[str, str]  # A sentence for each part that is missing.
    _by_key: dict[str, PodDiagnosis] = field(factory=dict, init=False, eq=False)  # Those worked out so far.

    @property
    def notes(self) -> list[str]:
        return [self.release.note, *self.troubles.values()]

    @property
    def clock(self) -> Clock:
        return Clock.real(self.snapshot.now, self.snapshot.now)

    @property
    def knows_the_time(self) -> bool:
        return "clock" not in self.troubles

    @cached_property
    def pending(self) -> list[Waiting]:
        """By app, with each app's oldest pod first. Those that a gang holds back are included."""
        return [
            Waiting(app, ask) for app in self.snapshot.apps for ask in sorted(app.pending + app.held, key=_oldest_first)
        ]

    @cached_property
    def pending_by_reason(self) -> Counter[tuple[str, Reason | None]]:
        """Here and below, a queue's count includes the queues under it."""
        counts: Counter[tuple[str, Reason | None]] = Counter()
        for app, ask in self.pending:
            reason = self.reason_of(app, ask)
            counts.update((path, reason) for path in path_and_ancestors(app.queue))
        return counts

    def pending_by_queue(self) -> Counter[str]:
        return _count_by_queue(app.queue for app, _ in self.pending)

    def apps_by_queue(self) -> Counter[str]:
        return _count_by_queue(app.queue for app in self.snapshot.apps)

    def close(self) -> None:
        if self.mirror:
            self.mirror.close()

    def waited(self, ask: AskState) -> int:
        return max(0, self.snapshot.now - ask.created)

    def reason_of(self, app: AppState, ask: AskState) -> Reason | None:
        """As `of` gives it. On a large cluster this is much quicker."""
        if ask.key in self._held_keys:
            return Reason.GANG_WAITING
        if self.mirror and self.mirror.reason(ask) is Reason.NO_NODE:
            return Reason.NO_NODE
        return self.of(app, ask).reason

    def of(self, app: AppState, ask: AskState) -> PodDiagnosis:
        if ask.key not in self._by_key:
            if ask.key in self._held_keys:
                self._by_key.update(dict.fromkeys((each.key for each in app.held), self._of_held(app)))
            else:
                self._by_key[ask.key] = self._of_pending(app, ask)
        return self._by_key[ask.key]

    def _of_pending(self, app: AppState, ask: AskState) -> PodDiagnosis:
        finding = self.mirror.finding(ask) if self.mirror else None
        if self.mirror is None or finding is None:
            return PodDiagnosis(reason=None)
        if isinstance(finding, InLine):  # Nothing stops it in the simulator, but YuniKorn may know better.
            if app.backed_off:
                message = "YuniKorn has backed its app off, so none of its pods is tried for now."
                return PodDiagnosis(Reason.BACKOFF, message)
            if ask.log or ask.tried:
                return self._from_log(app, ask)
        caveat, clock = self._caveat(ask, finding), self.mirror.clock
        return PodDiagnosis(
            finding.reason, blocker(finding, clock), in_short(finding, clock), caveat, is_simulated=True
        )

    @cached_property
    def _held_keys(self) -> set[str]:
        return {ask.key for app in self.snapshot.apps for ask in app.held}

    def _of_held(self, app: AppState) -> PodDiagnosis:
        missing = [ask for ask in app.pending if ask.placeholder]
        first = min(missing, key=_oldest_first)
        cause = self.of(app, first)
        message = f"It is held until every placeholder of its gang has a node. {first.name} has none."
        if cause.message:
            message += f" {cause.message}"
        return PodDiagnosis(Reason.GANG_WAITING, message, f"placeholders with no node: {len(missing):,}", cause.caveat)

    def _caveat(self, ask: AskState, finding: Finding) -> str | None:
        if not isinstance(finding, InLine | NoNode):
            return None
        if self.snapshot.manifest_of(ask) is None:
            return _NOT_DESCRIBED
        if isinstance(finding, NoNode) and finding.nodes.get(Veto.TAINT) and not blames_a_taint(ask.log):
            return _TOLERATIONS_INFERRED
        return None

    def _from_log(self, app: AppState, ask: AskState) -> PodDiagnosis:
        """Either a check that ykui does not know stops the ask, or room has come free since its last attempt."""
        cause = latest_cause(ask.log)
        if cause is None:
            return PodDiagnosis(
                Reason.NO_NODE, f"{_SEEMS_TO_FIT} No node had room then.", "no room at the last attempt"
            )
        if cause.blame is Blame.PREDICATE:
            message = f"A node has room for it, but Kubernetes' checks refuse it there: {cause.one_line}."
            return PodDiagnosis(Reason.NO_NODE, message, "refused by Kubernetes' checks")
        reason = Reason.USER_LIMIT if cause.blame is Blame.USER_QUOTA else self._quota_reason(app)
        return PodDiagnosis(reason, f'{_SEEMS_TO_FIT} It last logged "{cause.one_line}".', "at the last attempt")

    def _quota_reason(self, app: AppState) -> Reason:
        """The maximum of root is the size of the cluster."""
        queues = self.snapshot.queues
        below_root = path_and_ancestors(app.queue)[1:]
        is_under_a_maximum = any(path in queues and queues[path].maximum for path in below_root)
        return Reason.QUEUE_MAX if is_under_a_maximum else Reason.CLUSTER_FULL


def mirror_of(
    snapshot: Snapshot, config: Callable[[], Config], rules: Rules, tolerated: Tolerated, troubles: dict[str, str]
) -> Mirror | None:
    """Reads the config only if a pod waits. A failure is added to `troubles`."""
    if not any(app.pending for app in snapshot.apps):
        return None
    try:
        return Mirror(snapshot, config(), rules, tolerated)
    except InputError as error:
        troubles["why"] = f"ykui cannot say why pods wait: {error}"
        return None


def clock_troubles(snapshot: Snapshot, *, is_date_believed: bool) -> dict[str, str]:
    newest = max((ask.created for app in snapshot.apps for ask in app.asks), default=0)
    return {"clock": _WRONG_CLOCK} if newest > snapshot.now + _CLOCK_SLACK or not is_date_believed else {}


def _oldest_first(ask: AskState) -> tuple[int, str]:
    return ask.created, ask.name


def _count_by_queue(leaves: Iterable[str]) -> Counter[str]:
    counts: Counter[str] = Counter()
    for leaf, count in Counter(leaves).items():
        for path in path_and_ancestors(leaf):
            counts[path] += count
    return counts
