"""The life of an app or a queue so far: how long its pods waited, for what, and how they ran."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from itertools import groupby
from typing import Any

from yksched.explain.findings import Reason
from yksched.explain.waits.lives import Phase, PodLife, Span
from yksched.explain.waits.profile import Share, WaitProfile
from yksched.explain.waits.reasons import Hold
from yksched.scheduler.state.nodes import Veto
from ykui.wording.blockers import quantity
from ykui.wording.preemption import ENDINGS
from ykui.wording.text import Section, amount, clock, plural, section, span

# WAS why.wording.waits
# What pods waited for, and for how long, as text and as JSON.
#
# `ykui run --explain` and `ykui why` show it. A `WaitProfile` has the waits of all pods of the run.
# A `Share` is the waiting that one hold caused, summed over pods. It has that time in `ms`, and as a `fraction`.
# A *top list* has the shares of an app, a queue or the whole run, with the largest first. Its fractions add up to 1.
# A *cause* is the text of one row. Several holds can have the same cause.

_HOLDS_SHOWN = 8
_SIZES_SHOWN = 3
_NAMES_SHOWN = 10
# The words for a hold, by its reason. None is for the time that an imported pod had waited before the run began.
_REASONS = {
    None: "before the run began",
    Reason.NOT_ARRIVED: "the shim, which works once a second",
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
}
# The words for a hold whose reason is that no node takes the pod, by its veto.
_VETOES = {
    None: "no node exists",
    Veto.FULL: "room too scattered for {quantity}",
    Veto.TOO_SMALL: "no node large enough for {quantity}",
    Veto.RESERVED: "room reserved for other pods",
    Veto.CORDONED: "room only on cordoned nodes",
    Veto.SELECTOR: "no node that the pod selects and tolerates",
    Veto.TAINT: "no node that the pod selects and tolerates",
    Veto.MAX_PER_NODE: "max_per_node",
}


def hold_text(hold: Hold) -> str:
    """Such as "root.etl's maximum of vcore", or "room too scattered for 28 cores"."""
    if hold.reason is Reason.NO_NODE:
        return _VETOES[hold.veto].format(quantity=quantity(hold.resource or "", hold.amount or 0))
    return _REASONS[hold.reason].format(queue=hold.queue, owner=hold.owner, resource=hold.resource)


def top_rows(shares: Sequence[Share]) -> list[str]:
    """A row for each of the largest causes, and one for all the others."""
    causes = sorted(_by_cause(shares).items(), key=lambda cause: -sum(share.ms for share in cause[1]))
    rows = [_row_for(alike, text) for text, alike in causes[:_HOLDS_SHOWN]]
    others: list[Share] = []
    for _, alike in causes[_HOLDS_SHOWN:]:
        others += alike
    if others:
        rows.append(_row_for(others, plural(len(causes) - _HOLDS_SHOWN, "other cause")))
    return rows


def _by_cause(shares: Sequence[Share]) -> dict[str, list[Share]]:
    """The shares, grouped by the text of their row.

    Some holds differ only in their `amount`, which is how much of a resource the pod asks for.
    If there are many such holds, they share one row. In a row of its own, each would look unimportant.
    """
    without_size = defaultdict(list)
    for share in shares:
        without_size[share.hold._replace(amount=None)].append(share)
    causes: dict[str, list[Share]] = defaultdict(list)
    for hold, alike in without_size.items():
        if len(alike) > _SIZES_SHOWN:
            causes[_range_text(hold, [share.hold.amount or 0 for share in alike])] += alike
            continue
        for share in alike:
            causes[hold_text(share.hold)].append(share)
    return causes


def _range_text(hold: Hold, sizes: list[int]) -> str:
    """Such as "room too scattered for 8 to 28 cores"."""
    resource = hold.resource or ""
    return _VETOES[hold.veto].format(quantity=f"{amount(resource, min(sizes))} to {quantity(resource, max(sizes))}")


def _row_for(shares: Sequence[Share], text: str) -> str:
    return _row(sum(share.fraction for share in shares), sum(share.ms for share in shares), text)


def _row(fraction: float, ms: int, text: str) -> str:
    return f"  {fraction:>4.0%}  {span(ms):>9}  {text}"


def top_section(profile: WaitProfile, shares: Sequence[Share]) -> list[Section]:
    """The section that shows one top list.

    `profile.sampled` means that too many pods waited to look up their holds after every change.
    """
    rows = top_rows(shares) or ["No pod waited."]
    if profile.sampled:
        rows.append("So many pods waited that their causes were sampled. The sum of the waits is exact.")
    return section("Where the waiting went (summed over pods)", rows)


def ranking_section(heading: str, tops: dict[str, list[Share]]) -> list[Section]:
    """The apps or the queues that waited most, each with its main cause. `tops` has the top list of each, by name."""
    waited = {name: sum(share.ms for share in shares) for name, shares in tops.items() if shares}
    whole = sum(waited.values())
    rows = []
    for name in sorted(waited, key=lambda name: -waited[name])[:_NAMES_SHOWN]:
        main = tops[name][0]
        rows.append(_row(waited[name] / whole, waited[name], f"{name}: {main.fraction:.0%} {hold_text(main.hold)}"))
    if len(waited) > _NAMES_SHOWN:
        rows.append(f"  and {len(waited) - _NAMES_SHOWN:,} more")
    return section(heading, rows)


def run_sections(profile: WaitProfile) -> list[Section]:
    """What `ykui run --explain` prints."""
    by_app = profile.top_by_app()
    parts = top_section(profile, profile.added_up(by_app.values()))
    parts += ranking_section("Queues that waited most", profile.top_by_leaf(by_app))
    return parts + ranking_section("Apps that waited most", by_app)


def waits_json(profile: WaitProfile) -> dict[str, Any]:
    """The top list of the whole run, of each leaf and of each app that waited."""
    by_app = profile.top_by_app()
    return {
        "sampled": profile.sampled,
        "top": shares_json(profile.added_up(by_app.values())),
        "queues": {queue: shares_json(shares) for queue, shares in profile.top_by_leaf(by_app).items()},
        "apps": {app: shares_json(shares) for app, shares in by_app.items()},
    }


def shares_json(shares: Sequence[Share]) -> list[dict[str, Any]]:
    return [hold_json(share.hold) | {"ms": share.ms, "fraction": share.fraction} for share in shares]


def hold_json(hold: Hold) -> dict[str, Any]:
    facts = {key: value for key, value in hold._asdict().items() if value is not None}
    # The reason in `facts` replaces "before_the_run", unless the hold has none.
    return {"reason": "before_the_run"} | facts | {"cause": hold_text(hold)}


# WAS why.wording.lives
# The life of an app or a queue so far: how long its pods waited, for what, and how they ran.
#
# `ykui why` shows it for an app or a queue. A `WaitProfile` has the lives of all pods of the run.
# A pod's life is a list of `Span`s. Each is a period of time in one phase, such as waiting or running.
# Its `hold` is why the pod waited, or None if the pod ran. The function `span` is unrelated: it writes a duration.
#
# A *top list*, which `profile.top` gives, has the time that pods waited for each hold, with the longest first.

_ROWS_SHOWN = 20


def app_life_sections(profile: WaitProfile, app: str) -> list[Section]:
    """What the app's pods waited for, and the life of each. Empty for an app that was never accepted."""
    if app not in profile.records:
        return []
    parts = top_section(profile, profile.top(app=app))
    parts += _by_reason_section(profile, app=app)
    return parts + section("Its pods", _life_lines(profile.lives(app)))


def queue_life_sections(profile: WaitProfile, path: str) -> list[Section]:
    """What the pods of the queue waited for, and the apps that waited most."""
    by_app = profile.top_by_app(path)
    parts = top_section(profile, profile.added_up(by_app.values()))
    parts += _by_reason_section(profile, queue=path)
    return parts + ranking_section("Apps that waited most", by_app)


def _by_reason_section(profile: WaitProfile, queue: str = "root", app: str | None = None) -> list[Section]:
    """For each reason, the time in which it stopped at least one pod or placeholder. Overlapping waits count once."""
    rows = [f"  {span(ms):>9}  {reason}" for reason, ms in profile.waited_by_reason(queue, app).items()]
    return section("Time with a pod or placeholder waiting", rows)


def _life_lines(lives: list[PodLife]) -> list[str]:
    """One line for each real pod. Pods that follow each other share a line if their text is the same."""
    lines = []
    real_pods = [life for life in lives if not life.placeholder]
    for story, alike in groupby(real_pods, _story):
        first, *others = alike
        name = first.pod
        if others:
            name += f" and {len(others):,} like it"
        lines.append(f"{name}: {story}.")
    if len(lines) > _ROWS_SHOWN:
        return [*lines[:_ROWS_SHOWN], f"And {len(lines) - _ROWS_SHOWN:,} more lines. --json has every pod."]
    return lines


def _story(life: PodLife) -> str:
    """How long the pod waited and for what, when it ran, and how it ended."""
    steps = []
    for phase, words in ((Phase.GATHERING, "its gang gathered for"), (Phase.WAITING, "waited")):
        if spans := [each for each in life.spans if each.phase is phase]:
            steps.append(f"{words} {span(_length(spans))} ({_main_cause(spans)})")
    running = [each for each in life.spans if each.hold is None]
    if running:
        # A pod that was running before the run began can have a negative start.
        steps.append(f"ran from {clock(max(0, running[0].start))} for {span(_length(running))}")
    else:
        steps.append("has not started")
    if life.ended:
        steps.append(ENDINGS[life.ended])
    return "; ".join(steps)


def _length(spans: list[Span]) -> int:
    return sum(each.end - each.start for each in spans)


def _main_cause(spans: list[Span]) -> str:
    """The hold that lasted longest in these spans, as text."""
    by_cause: Counter[str] = Counter()
    for each in spans:
        assert each.hold is not None
        by_cause[hold_text(each.hold)] += each.end - each.start
    [(cause, _)] = by_cause.most_common(1)
    if len(by_cause) == 1:
        return cause
    return f"most of all, {cause}"


def life_json(profile: WaitProfile, queue: str = "root", app: str | None = None) -> dict[str, Any]:
    """The keys that `ykui why --json` gives for an app or a queue."""
    result = {
        "waited_by_reason": profile.waited_by_reason(queue, app),
        "top": shares_json(profile.top(queue, app)),
        # True if too many pods waited to look up their holds after every change.
        "sampled": profile.sampled,
    }
    if app is not None:
        result["pods"] = [_pod_json(life) for life in profile.lives(app)]
    return result


def _pod_json(life: PodLife) -> dict[str, Any]:
    spans = []
    for each in life.spans:
        data: dict[str, Any] = {"start": each.start, "end": each.end, "phase": each.phase}
        if each.hold is not None:
            data |= hold_json(each.hold)
        spans.append(data)
    return {"pod": life.pod, "placeholder": life.placeholder, "ended": life.ended, "spans": spans}
