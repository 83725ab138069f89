"""Where the waiting went, for a run, a queue or an app, as text and as JSON."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from itertools import groupby
from typing import Any, NamedTuple

from yksched.decisions import Why
from yksched.explain.autoscaler import ScaleUpStatus
from yksched.explain.chains import Link
from yksched.explain.findings import Reason
from yksched.explain.spark import pace_of
from yksched.explain.waits.causes import WaitCause, WaitKind
from yksched.explain.waits.holders import HeldRoom, Holder
from yksched.explain.waits.lives import Phase, PodLife, Span
from yksched.explain.waits.profile import Share, WaitProfile
from yksched.scheduler.predicates import Veto
from yksched.variants.protection import DO_NOT_DISRUPT, Role, role_of
from ykui.wording.clock import Clock
from ykui.wording.spark import pace_json, pace_sections
from ykui.wording.terms import ENDINGS, and_others, quantity
from ykui.wording.text import Section, amount, brief, listing, plural, rounded, section, span

_CAUSES_SHOWN = 8
_SIZES_SHOWN = 3
_NAMES_SHOWN = 10
_PODS_SHOWN = 20

_KINDS: dict[WaitKind, str] = {
    None: "before the run began",
    Reason.NOT_ARRIVED: "the shim, which works once a second",
    Reason.RESOURCE_QUOTA: "the ResourceQuota {owner}",
    Reason.QUEUE_MAX: "{queue}'s maximum of {resource}",
    Reason.CLUSTER_FULL: "the cluster out of {resource}",
    Reason.USER_LIMIT: "user {owner}'s limit of {resource} in {queue}",
    Reason.GROUP_LIMIT: "group {owner}'s limit of {resource} in {queue}",
    Reason.MAX_APPLICATIONS: "{queue}'s maxapplications",
    Reason.BACKOFF: "back-off in {queue}",
    Reason.GANG_WAITING: "waiting for placeholders to come or go",
    Reason.GANG_FAILED: "an interrupted swap",
    Reason.SWAPPING: "placeholders leaving",
    Reason.IN_LINE: "other pods going first",
    ScaleUpStatus.NODE_IS_BOOTING: "waiting for a node to boot",
    ScaleUpStatus.POOL_AT_MAX: "the pool {pool} at its maximum",
}
_NO_NODE = {
    None: "no node exists",
    Veto.FULL: "room too scattered for {quantity}",
    Veto.TOO_SMALL: "no node large enough for {quantity}",
    Veto.RESERVED: "room reserved for other pods",
    Veto.CORDONED: "room only on cordoned nodes",
    Veto.SELECTOR: "no node that the pod selects and tolerates",
    Veto.TAINT: "no node that the pod selects and tolerates",
    Veto.MAX_PER_NODE: "max_per_node",
}


class CauseRow(NamedTuple):
    text: str
    kind: WaitKind
    ms: int
    fraction: float


def cause_text(cause: WaitCause) -> str:
    """Such as "root.etl's maximum of vcore", or "room too scattered for 28 cores"."""
    if cause.after_eviction:
        return f"evicted by consolidation, then {cause_text(cause._replace(after_eviction=None))}"
    if cause.kind is Reason.NO_NODE:
        return _NO_NODE[cause.veto].format(quantity=quantity(cause.resource or "", cause.amount or 0))
    if cause.pool and cause.resource:
        return f"the pool {cause.pool} at its limit of {cause.resource}"
    return _KINDS[cause.kind].format(queue=cause.queue, owner=cause.owner, resource=cause.resource, pool=cause.pool)


def merged_causes(shares: Iterable[Share]) -> list[CauseRow]:
    """One row for each sentence, the largest first.

    Many causes that differ only in the size of the pod share a row, since each alone would look unimportant.
    """
    without_size = defaultdict(list)
    for share in shares:
        without_size[share.cause._replace(amount=None)].append(share)
    by_text: dict[str, list[Share]] = defaultdict(list)
    for cause, similar in without_size.items():
        if len(similar) > _SIZES_SHOWN and not cause.after_eviction:
            by_text[_range_text(cause, [share.cause.amount or 0 for share in similar])] += similar
        else:
            for share in similar:
                by_text[cause_text(share.cause)].append(share)
    rows = [
        CauseRow(text, same[0].cause.kind, sum(each.ms for each in same), sum(each.fraction for each in same))
        for text, same in by_text.items()
    ]
    return sorted(rows, key=lambda row: -row.ms)


def _range_text(cause: WaitCause, sizes: list[int]) -> str:
    resource = cause.resource or ""
    return _NO_NODE[cause.veto].format(quantity=f"{amount(resource, min(sizes))} to {quantity(resource, max(sizes))}")


def run_sections(profile: WaitProfile, clock: Clock) -> list[Section]:
    parts = _top_section(profile, clock)
    parts += _ranking_section("Queues that waited most", profile.top_by_leaf())
    return parts + _ranking_section("Apps that waited most", profile.top_by_app())


def queue_life_sections(profile: WaitProfile, path: str, clock: Clock) -> list[Section]:
    parts = _top_section(profile, clock, path) + _by_kind_section(profile, path)
    return parts + _ranking_section("Apps that waited most", profile.top_by_app(path))


def app_life_sections(profile: WaitProfile, app: str, clock: Clock, room: HeldRoom | None = None) -> list[Section]:
    if app not in profile.records:
        return []
    parts = pace_sections(pace_of(profile, app), clock)
    parts += _top_section(profile, clock, app=app) + _holders_section(room, app) + _by_kind_section(profile, app=app)
    return parts + section("Its pods", _life_lines(profile.lives(app), clock))


def protection_section(profile: WaitProfile, app: str, chain: Sequence[Link]) -> list[Section]:
    """How to keep the pods that consolidation evicted from an app, or along its chain."""
    apps = [each for each in [link.app for link in chain] or [app] if each in profile.records]
    evicted: Counter[Role] = Counter()
    victims = []
    for each in apps:
        record = profile.records[each]
        groups = {pods.name: pods for pods in record.spec.all_groups}
        lost = Counter(pod.template.group for pod in record.pods if pod.why_ended == Why.EVICTED)
        if lost:
            victims.append(each)
        for name, count in lost.items():
            evicted[role_of(groups[name], record.spec)] += count
    if not evicted:
        return []
    roles = "+".join(role for role in Role if role in evicted)
    advice = (
        f"Consolidation evicted {plural(evicted.total(), 'pod')} of {listing(victims)}. It spares those with the "
        f"annotation karpenter.sh/do-not-disrupt. To see what that saves and costs: "
        f"ykui diff SCENARIO --set {DO_NOT_DISRUPT}={roles}"
    )
    return section("Evictions", [advice])


def _top_section(profile: WaitProfile, clock: Clock, queue: str = "root", app: str | None = None) -> list[Section]:
    causes = merged_causes(profile.top(queue, app))
    rows = [_row(each.fraction, each.ms, each.text) for each in causes[:_CAUSES_SHOWN]] or ["No pod waited."]
    if others := causes[_CAUSES_SHOWN:]:
        fraction, ms = sum(each.fraction for each in others), sum(each.ms for each in others)
        rows.append(_row(fraction, ms, plural(len(others), "other cause")))
    if stuck := profile.never_start(queue, app):
        rows.append(f"{plural(stuck, 'pod')} can never start. That wait is counted up to {clock(profile.until)}.")
    if profile.sampled:
        rows.append("So many pods waited that their causes were sampled. The sum of the waits is exact.")
    return section("Where the waiting went (summed over pods)", rows)


def _ranking_section(heading: str, tops: Mapping[str, list[Share]]) -> list[Section]:
    """The apps or the queues that waited most, each with its main cause."""
    waited = Counter({name: sum(share.ms for share in shares) for name, shares in tops.items()})
    rows = []
    for name, ms in waited.most_common(_NAMES_SHOWN):
        main = merged_causes(tops[name])[0]
        rows.append(_row(ms / waited.total(), ms, f"{name}: {main.fraction:.0%} {main.text}"))
    return section(heading, rows + _more_rows(len(waited)))


def _row(fraction: float, ms: int, text: str) -> str:
    return f"  {fraction:>4.0%}  {span(ms):>9}  {text}"


def _more_rows(count: int) -> list[str]:
    return [f"  and {count - _NAMES_SHOWN:,} more"] if count > _NAMES_SHOWN else []


def _by_kind_section(profile: WaitProfile, queue: str = "root", app: str | None = None) -> list[Section]:
    rows = [f"  {span(ms):>9}  {kind}" for kind, ms in profile.waited_by_kind(queue, app).items()]
    return section("Time with a pod or placeholder waiting", rows)


def _holders_section(room: HeldRoom | None, waiting_app: str) -> list[Section]:
    """A row for each queue, with its largest apps."""
    if room is None:
        return []
    by_queue: dict[str, list[Holder]] = defaultdict(list)
    for holder in room.holders:
        by_queue[holder.queue].append(holder)
    held = {queue: sum(each.amount for each in holders) for queue, holders in by_queue.items()}
    rows = [f"On average, while the cause was {cause_text(room.cause)}:"]
    for queue in sorted(held, key=lambda queue: -held[queue])[:_NAMES_SHOWN]:
        apps = [
            f"{'this app' if each.app == waiting_app else each.app} ({rounded(room.resource, each.amount)})"
            for each in by_queue[queue]
        ]
        rows.append(f"  {brief({room.resource: held[queue]})} in {queue}: {listing(apps)}")
    return section("Who held the room", rows + _more_rows(len(held)))


def _life_lines(lives: list[PodLife], clock: Clock) -> list[str]:
    """Real pods that follow each other share a line if their story is the same."""
    lines = []
    for story, same in groupby((life for life in lives if not life.placeholder), lambda life: _story(life, clock)):
        first, *others = same
        lines.append(f"{and_others(first.pod, len(others))}: {story}.")
    if len(lines) > _PODS_SHOWN:
        return [*lines[:_PODS_SHOWN], f"And {len(lines) - _PODS_SHOWN:,} more lines. --json has every pod."]
    return lines


def _story(life: PodLife, clock: Clock) -> str:
    steps = []
    for phase, words in ((Phase.GATHERING, "its gang gathered for"), (Phase.WAITING, "waited")):
        if spans := [each for each in life.spans if each.phase is phase]:
            steps.append(f"{words} {_length(spans)} ({_main_cause(spans)})")
    if running := [each for each in life.spans if each.cause is None]:
        steps.append(f"ran from {clock(max(0, running[0].start))} for {_length(running)}")  # It can predate the run.
    else:
        steps.append("has not started")
    if life.ended:
        steps.append(ENDINGS[life.ended])
    return "; ".join(steps)


def _length(spans: list[Span]) -> str:
    return span(sum(each.length for each in spans))


def _main_cause(spans: list[Span]) -> str:
    by_text: Counter[str] = Counter()
    for each in spans:
        assert each.cause is not None
        by_text[cause_text(each.cause)] += each.length
    [(text, _)] = by_text.most_common(1)
    return text if len(by_text) == 1 else f"most of all, {text}"


def waits_json(profile: WaitProfile) -> dict[str, Any]:
    """The top list of the whole run, of each leaf and of each app that waited."""
    return {
        "sampled": profile.sampled,
        "top": _shares_json(profile.top()),
        "queues": {queue: _shares_json(shares) for queue, shares in profile.top_by_leaf().items()},
        "apps": {app: _shares_json(shares) for app, shares in profile.top_by_app().items()},
    }


def life_json(profile: WaitProfile, queue: str = "root", app: str | None = None) -> dict[str, Any]:
    result = {
        "waited_by_reason": profile.waited_by_reason(queue, app),
        "top": _shares_json(profile.top(queue, app)),
        "sampled": profile.sampled,
        "never_start": profile.never_start(queue, app),
    }
    if app is not None:
        result["pods"] = [_life_of_pod_json(life) for life in profile.lives(app)]
        result |= pace_json(pace_of(profile, app))
    return result


def holders_json(room: HeldRoom | None) -> list[dict[str, Any]]:
    if room is None:
        return []
    return [
        {"app": each.app, "queue": each.queue, "resource": room.resource, "amount": each.amount}
        for each in room.holders
    ]


def _life_of_pod_json(life: PodLife) -> dict[str, Any]:
    spans = [
        {"start": each.start, "end": each.end, "phase": each.phase} | _cause_json(each.cause) for each in life.spans
    ]
    return {"pod": life.pod, "placeholder": life.placeholder, "ended": life.ended, "spans": spans}


def _shares_json(shares: Sequence[Share]) -> list[dict[str, Any]]:
    return [_cause_json(share.cause) | {"ms": share.ms, "fraction": share.fraction} for share in shares]


def _cause_json(cause: WaitCause | None) -> dict[str, Any]:
    if cause is None:
        return {}
    facts = {key: value for key, value in cause._asdict().items() if value is not None}
    return {"reason": cause.reason or "before_the_run"} | facts | {"cause": cause_text(cause)}
