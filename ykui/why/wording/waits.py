"""What pods waited for, and for how long, as text and as JSON.

`ykui run --explain` and `ykui why` show it. A `WaitProfile` has the waits of all pods of the run.
A `Share` is the waiting that one hold caused, summed over pods. It has that time in `ms`, and as a `fraction`.
A *top list* has the shares of an app, a queue or the whole run, with the largest first. Its fractions add up to 1.
A *cause* is the text of one row. Several holds can have the same cause.
"""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any

from yksched.explain import Reason
from yksched.explain.waits import Hold, Share, WaitProfile
from yksched.scheduler import Veto
from ykui.text import Section, amount, plural, span
from ykui.why.wording.quantities import quantity
from ykui.why.wording.sections import section

_HOLDS_SHOWN = 8
_SIZES_SHOWN = 3
_ROWS_SHOWN = 10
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
    for name in sorted(waited, key=lambda name: -waited[name])[:_ROWS_SHOWN]:
        main = tops[name][0]
        rows.append(_row(waited[name] / whole, waited[name], f"{name}: {main.fraction:.0%} {hold_text(main.hold)}"))
    if len(waited) > _ROWS_SHOWN:
        rows.append(f"  and {len(waited) - _ROWS_SHOWN:,} more")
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
