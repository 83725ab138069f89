"""The part of the report of `ykui diff --to` that names the quirks which make two releases decide differently."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from attrs import frozen

from yksched.config.model import LimitConfig, QueueConfig, RuleConfig, Settings
from yksched.results.changes import AppChange, Harm
from yksched.results.model import AppResult, Ending, NodeBill, Outcome, QueueResult
from yksched.rules.catalogue import CATALOGUE
from yksched.rules.quirks import Quirk
from ykui.diff.causes import Effect, TriedChange, Upgrade
from ykui.diff.comparing import Ranges, Report, Variant, ranges_of
from ykui.diff.settings import WHOLE_QUEUE, SettingChange
from ykui.wording import results as bills
from ykui.wording import results as tables
from ykui.wording.results import Column, length_text, nodes_in_use, wait_text
from ykui.wording.text import amounts, listing, plural, span, three_digits

# WAS diff.wording.parts
# The parts of the output of `ykui diff`. They hold plain text, and can be shown in a terminal or as Markdown.


@frozen
class Listing:
    """A heading with a list of rows. `page.py` leaves out a listing that has no rows."""

    heading: str
    rows: Sequence[str]
    most: int = 20  # The number of rows that are shown without --all. Further rows are only counted.
    is_alarm: bool = False  # It is bad news, so a terminal shows the heading in red.

    def shown_rows(self, show_all: bool) -> list[str]:
        if show_all or len(self.rows) <= self.most:
            return list(self.rows)
        return [*self.rows[: self.most], f"and {len(self.rows) - self.most:,} more (--all shows them)"]


@frozen
class Table:
    """The first two columns hold text, and the others hold figures."""

    header: Sequence[str]
    rows: Sequence[Sequence[str]]


@frozen
class Verbatim:
    """A heading with lines whose spaces matter, or that are meant to be copied."""

    heading: str
    lines: Sequence[str]


@frozen
class Sentence:
    text: str
    colour: str | None = None  # For a terminal, such as "green". Markdown ignores it.


Part = Listing | Table | Verbatim | Sentence


# WAS diff.wording.apps
# The lists in the report of `ykui diff` that say what a change does to single apps. `page.py` orders them.
#
# An `AppChange` has the result of one app on both sides, as `before` and `after`.
# A *loss* is an app that does worse after the change, and a *gain* is one that does better.
# A *harm* is the worst kind of loss: the app *starves* (pods of it do not start), fails or is rejected.
# *Lost work* is what pods had done when preemption, or the loss of their node, ended them. `lost` has it for one app.

_MOST_GAINS_AND_LOSSES = 5


def harm_listings(report: Report) -> list[Listing]:
    """The worst losses: the apps that starve, fail or are rejected only after the change."""
    changes = report.changes
    starved_heading = "Never starts"
    # SETTLED means that nothing more could happen. After any other ending, a waiting pod might still start.
    if report.after.result.ending is not Ending.SETTLED:
        starved_heading = f"Never starts (by the end of the run, at {span(report.after.result.horizon_ms)})"
    return [
        Listing(starved_heading, [_starved(change) for change in changes.harmed(Harm.STARVED)], is_alarm=True),
        Listing("Newly fails", [_outcomes(change) for change in changes.harmed(Harm.FAILED)], is_alarm=True),
        Listing("Newly rejected", [_move(change) for change in changes.harmed(Harm.REJECTED)], is_alarm=True),
    ]


def resubmission_listing(report: Report) -> Listing:
    """The pinned apps that the new config would place differently. Those that it would reject come first.

    `before` and `after` are the app's queue under each config. None means that it is rejected.
    """
    rows = []
    for each in sorted(report.resubmissions, key=lambda each: each.after is not None):
        rows.append(f"{each.app}: {each.before or 'rejected'} → {each.after or 'rejected'}")
    any_rejected = any(each.after is None for each in report.resubmissions)
    return Listing("Pinned apps, if they were submitted again", rows, is_alarm=any_rejected)


def other_listings(report: Report) -> list[Listing]:
    """The losses that are no harm, the gains, and the apps that are placed differently or are on only one side."""
    changes = report.changes
    measure = "mean wait of their pods"
    if report.is_of_traces:  # A trace does not say when each pod arrived.
        measure = "time to their first start"
    losses = [_gain_or_loss(change) for change in changes.losses if not change.harm]
    gains = [_gain_or_loss(change) for change in changes.gains]
    return [
        Listing(f"Apps that lose most ({measure})", losses, most=_MOST_GAINS_AND_LOSSES),
        Listing(f"Apps that gain most ({measure})", gains, most=_MOST_GAINS_AND_LOSSES),
        Listing("Newly accepted", [_move(change) for change in changes.accepted]),
        Listing("Moved to another queue", [_move(change) for change in changes.moved]),
        Listing("Submitted only before", changes.only_before, most=_MOST_GAINS_AND_LOSSES),
        Listing("Submitted only after", changes.only_after, most=_MOST_GAINS_AND_LOSSES),
    ]


def _starved(change: AppChange) -> str:
    """The row for an app that never starts, or that starts but has more pods than before that do not."""
    if change.after.outcome is Outcome.NEVER_STARTED:
        return _outcomes(change)
    return f"{change.app}: pods that do not start: {change.before.not_started:,} → {change.after.not_started:,}"


def _outcomes(change: AppChange) -> str:
    return f"{change.app}: {_outcome(change.before)} → {_outcome(change.after)}"


def _outcome(app: AppResult) -> str:
    if app.finished_ms is not None:
        return f"finished at {span(app.finished_ms)}"
    return app.outcome.value


def _move(change: AppChange) -> str:
    return f"{change.app}: {_place(change.before)} → {_place(change.after)}"


def _place(app: AppResult) -> str:
    if app.outcome is Outcome.REJECTED or app.queue is None:
        return "rejected"
    return app.queue


def _gain_or_loss(change: AppChange) -> str:
    """The row for one app. If both its wait and its lost work are shown, the more important one comes first."""
    if change.is_rescued:  # Before the change it did not start, failed or was rejected. Now it runs.
        return _outcomes(change)
    waits = f"{wait_text(change.before.wait)} → {wait_text(change.after.wait)}"
    if change.before.lost == change.after.lost:
        return f"{change.app}: {waits}"
    work = ", and ".join(_lost_work(change))
    if _is_mostly_about_work(change):
        return f"{change.app}: {work} (wait {waits})"
    return f"{change.app}: {waits}; it {work}"


def _is_mostly_about_work(change: AppChange) -> bool:
    """Whether lost work, more than waiting, makes this a loss or a gain.

    `setback_ms` is the running time that an app lost. `extra_ms` is the change in that time and its wait together.
    """
    from_lost_work = change.after.setback_ms - change.before.setback_ms
    from_waiting = change.extra_ms - from_lost_work
    loses_more_work = change.after.lost.core_hours > change.before.lost.core_hours
    # The lost work must point the same way as the whole change: more of it for a loss, and not more for a gain.
    return loses_more_work == change.is_loss and abs(from_lost_work) >= abs(from_waiting)


def _lost_work(change: AppChange) -> Iterator[str]:
    """Such as "loses 36 core-hours of work" and "ends 9h later"."""
    before, after = change.before.lost, change.after.lost
    core_hours = after.core_hours - before.core_hours
    gpu_hours = after.gpu_hours - before.gpu_hours
    lost = _hours(core_hours, gpu_hours)
    saved = _hours(-core_hours, -gpu_hours)
    if lost:
        yield f"loses {lost} of work"
    if saved:
        yield f"no longer loses {saved} of work"
    if not lost and not saved:
        yield f"loses {plural(after.pods, 'pod')} in place of {before.pods:,}"

    later = change.ends_later_ms or 0
    not_restarted = after.pods - change.after.restarts
    if not_restarted > 0:
        yield f"does not get {plural(not_restarted, 'lost pod')} back"
    elif later > 0:
        yield f"ends {span(later)} later"
    elif later < 0:
        yield f"ends {span(-later)} sooner"


def _hours(core_hours: float, gpu_hours: float) -> str:
    """Such as "36 core-hours and 2 GPU-hours". An amount that is not above zero is left out."""
    parts = []
    if core_hours > 0:
        parts.append(f"{three_digits(core_hours)} core-hours")
    if gpu_hours > 0:
        parts.append(f"{three_digits(gpu_hours)} GPU-hours")
    return listing(parts)


# WAS diff.wording.config
# The lists in the report of `ykui diff` that show each change of the config, grouped by its effect.
#
# A `SettingChange` is one setting that differs, with its `key` and its values `before` and `after`.
# Its `queue` is None for a setting of the whole partition. The key WHOLE_QUEUE means that a queue is added or removed.
# A `TriedChange` is such a change with its `Effect`, which trial runs of the scenario have shown.

_NOT_SET = "not set"
_HEADINGS = {
    Effect.CHANGES_DECISIONS: "Config changes that change decisions",
    Effect.ONLY_IF_RESUBMITTED: "Config changes that matter only when the pinned apps are submitted again",
    Effect.NEVER_REACHED: "Config changes that this workload never reached, so this run does not test them",
    Effect.NOT_TRIED: "Config changes that there was no time to try (--all tries every one)",
}


def config_listings(changes: Sequence[TriedChange]) -> list[Listing]:
    listings = []
    for effect, heading in _HEADINGS.items():
        rows = [_row(tried.change) for tried in changes if tried.effect is effect]
        listings.append(Listing(heading, rows))
    return listings


def values_of(change: SettingChange) -> tuple[str, str]:
    """The setting before and after, in words."""
    before, after = change.before, change.after
    if change.key == "limits":
        # A queue can have many limits, so only those that differ are shown.
        removed = tuple(limit for limit in before if limit not in after)
        added = tuple(limit for limit in after if limit not in before)
        if removed or added:
            before, after = removed, added
    return _value(change.key, before), _value(change.key, after)


def _row(change: SettingChange) -> str:
    before, after = values_of(change)
    if change.key == WHOLE_QUEUE and change.before is None:
        return f"{change.queue} is added: {after}"
    if change.key == WHOLE_QUEUE:
        return f"{change.queue} is removed"
    if change.queue is None:
        return f"{change.key}: {before} → {after}"
    return f"{change.queue} {change.key}: {before} → {after}"


def _value(key: str, value: Any) -> str:
    """The value of the config's `key` in words, whatever its type is."""
    if isinstance(value, bool):
        return str(value).lower()
    if not value:
        return _NOT_SET
    if key.startswith("resources."):
        return amounts(value)
    match value:
        case str():
            return f"'{value}'"  # The spaces in an ACL matter.
        case tuple():
            return "; ".join(_value(key, item) for item in value)
        case Mapping():
            return ", ".join(f"{name} {item}" for name, item in value.items())
        case RuleConfig():
            return _rule(value)
        case LimitConfig():
            return _limit(value)
        case Settings():
            return _settings(value)
        case QueueConfig():
            return _queue(value)
    return str(value)


def _rule(rule: RuleConfig) -> str:
    """A placement rule in words, such as "tag namespace (create, under fixed root.teams)".

    Its `filter` allows or denies users and groups. Its `parent` rule gives the queue under which this rule looks.
    """
    details = []
    if rule.create:
        details.append("create")
    names = [*rule.filter.users, *(f"group {group}" for group in rule.filter.groups)]
    if names or rule.filter.type:
        details.append(f"{rule.filter.type or 'allow'} {' '.join(names) or 'all'}")
    if rule.parent:
        details.append(f"under {_rule(rule.parent)}")
    text = f"{rule.name} {rule.value}".strip()
    if details:
        text += f" ({', '.join(details)})"
    return text


def _limit(limit: LimitConfig) -> str:
    """Such as "user bob at most vcore 4"."""
    names = [f"user {user}" for user in limit.users] + [f"group {group}" for group in limit.groups]
    bounds = []
    if limit.resources:
        bounds.append(amounts(limit.resources))
    if limit.max_apps:
        bounds.append(plural(limit.max_apps, "app"))
    return f"{', '.join(names)} at most {' and '.join(bounds)}"


def _settings(settings: Settings) -> str:
    """The settings of a queue, or of the template from which its dynamic children are made."""
    parts = []
    if settings.maximum:
        parts.append(f"max {amounts(settings.maximum)}")
    if settings.guarantee:
        parts.append(f"guaranteed {amounts(settings.guarantee)}")
    if settings.max_apps:
        parts.append(f"maxapplications {settings.max_apps}")
    parts += [f"{name} {value}" for name, value in settings.properties.items()]
    return "; ".join(parts) or "no maximum or guarantee"


def _queue(queue: QueueConfig) -> str:
    text = _settings(queue.settings)
    if queue.children:
        text += f"; {plural(len(queue.children), 'child queue')}"
    return text


# WAS diff.wording.luck
# The table of `ykui diff --repeat`: the range of each queue's waits over the variants, before and after.

# The figures of a queue's waits, each with its name in the table. p95 is the 95th percentile.
_FIGURES = {"median": "median wait", "p95": "95th"}


def range_parts(variants: Sequence[Variant], paths: Sequence[str]) -> list[Part]:
    """The table for the queues with these paths, and a sentence that says how to read it."""
    rows = []
    for path in paths:
        for figure, name in _FIGURES.items():
            ranges = ranges_of(variants, path, figure)
            if ranges is not None:  # None if some run lacks this figure.
                before, after = ranges.before.text(length_text), ranges.after.text(length_text)
                rows.append((path, name, before, after, _difference(ranges)))
    return [
        Table(("queue", f"over {len(variants)} variants", "before", "after", "difference"), rows),
        Sentence("A difference is noise if the two ranges overlap. All other figures are of the first variant."),
    ]


def _difference(ranges: Ranges) -> str:
    """One word for how the waits after the change compare with those before.

    Each range has the lowest, the middle and the highest value over the variants. "noise" means that they overlap.
    """
    if ranges.before == ranges.after:
        return "none"
    if ranges.is_noise:
        return "noise"
    if ranges.after.middle > ranges.before.middle:
        return "longer"
    return "shorter"


# WAS diff.wording.queues
# The tables in the report of `ykui diff`: the figures of each queue, and the cost of the nodes, before and after.
#
# A `Report` here is all that the comparison found. Its `before` and `after` are the two sides.
# A `Part` is a piece of the output, such as a `Table` or a `Sentence`. The functions here only build them.

_UNUSED = QueueResult()  # The empty figures that are shown for a queue on a side where it has no app.


def queue_parts(report: Report, show_all: bool) -> list[Part]:
    """The tables, and the sentences below them. `show_all` is the option --all, which leaves out no row."""
    all_paths = report.queue_paths
    if not all_paths:
        return []
    paths = all_paths
    if len(paths) > tables.MOST_QUEUES and not show_all:
        paths = _worst_queues(report)

    parts: list[Part]
    if report.is_of_traces:  # Two trace files are compared. They hold no requests, so usage and cost are unknown.
        parts = [_table(report, paths, tables.TRACE_COLUMNS)]
    else:
        parts = [_table(report, paths, tables.WAIT_COLUMNS), _table(report, paths, tables.USAGE_COLUMNS)]
    if report.variants:  # Only with --repeat. This adds the range of each figure over the variants.
        parts += range_parts(report.variants, paths)
    if len(paths) < len(all_paths):
        parts.append(Sentence(f"These are the worst {len(paths)} of {len(all_paths):,} queues. --all shows every one."))
    if not report.is_of_traces:
        parts.append(_bill_table(report, show_all))
    parts.append(_nodes_in_use(report))
    return parts


def _table(report: Report, paths: Sequence[str], columns: Sequence[Column]) -> Table:
    rows = []
    for path in paths:
        before = tables.cells(report.before.result.queues.get(path, _UNUSED), columns)
        after = tables.cells(report.after.result.queues.get(path, _UNUSED), columns)
        rows += before_and_after(path, before, after)
    return Table(("queue", "", *tables.headings(columns)), rows)


def _bill_table(report: Report, show_all: bool) -> Table:
    """The node-hours and the cost of each group of nodes. A total follows, unless exactly one group is shown.

    A result's `pools` has every entry of the scenario's nodes, even one that the autoscaler does not change.
    """
    before, after = report.before.result, report.after.result
    names = bills.pools_to_show(before, show_all) + bills.pools_to_show(after, show_all)
    rows = []
    for name in dict.fromkeys(names):
        old, new = before.pools.get(name, NodeBill()), after.pools.get(name, NodeBill())
        rows += before_and_after(name, bills.bill_cells(old), bills.bill_cells(new))
    if len(set(names)) != 1:
        rows += before_and_after(bills.IN_ALL, bills.bill_cells(before.nodes), bills.bill_cells(after.nodes))
    return Table(("nodes", "", *bills.HEADINGS), rows)


def before_and_after(name: str, before: Sequence[str], after: Sequence[str]) -> list[tuple[str, ...]]:
    """Two rows, or one if they are the same."""
    if before == after:
        return [(name, "both", *before)]
    return [(name, "before", *before), ("", "after", *after)]


def _worst_queues(report: Report) -> list[str]:
    """The queues to show if there are too many to show all.

    First come those with the most harmed apps. An app is *harmed* if it newly fails, is rejected, or has pods that do
    not start. Then come the queues whose apps lose most time, and then any whose figures change.
    """
    harmed: Counter[str | None] = Counter()
    time_lost: Counter[str | None] = Counter()
    for change in report.changes.losses:
        for queue in {change.before.queue, change.after.queue}:  # An app that has moved counts in both.
            time_lost[queue] += change.extra_ms
            if change.harm:
                harmed[queue] += 1

    def badness(path: str) -> tuple[int, int, bool]:
        changed = report.before.result.queues.get(path) != report.after.result.queues.get(path)
        return harmed[path], time_lost[path], changed

    return sorted(report.queue_paths, key=badness, reverse=True)[: tables.MOST_QUEUES]


def _nodes_in_use(report: Report) -> Sentence:
    before, after = nodes_in_use(report.before.result), nodes_in_use(report.after.result)
    if before == after:
        return Sentence(f"Nodes in use: {before}.")
    return Sentence(f"Nodes in use: {before} → {after}.")


# WAS diff.wording.releases
# The part of the report of `ykui diff --to` that names the quirks which make two releases decide differently.
#
# A `Listing` is a heading with rows under it. The `CATALOGUE` describes each quirk in a sentence.


def upgrade_parts(upgrade: Upgrade, same_decisions: bool) -> list[Part]:
    """`upgrade` has the rules of both releases, and the `Effect` of each quirk that only one of them has.

    Trial runs have shown those effects. NOT_TRIED means that the time allowed for trials ran out first.
    """
    move = f"From YuniKorn {upgrade.before.release} to {upgrade.after.release}"
    if same_decisions:
        return [Sentence(f"{move}, nothing changes for this workload.")]
    causes = [_cause(quirk, upgrade) for quirk in upgrade.quirks_with(Effect.CHANGES_DECISIONS)]
    not_tried = [quirk.label for quirk in upgrade.quirks_with(Effect.NOT_TRIED)]
    if not causes and not not_tried:
        return [Sentence(f"{move}, decisions change. No behaviour causes that alone; it takes several together.")]
    return [
        Listing(f"{move}, these behaviours change decisions", causes),
        Listing("Behaviours that there was no time to try (--all tries every one)", not_tried, most=5),
    ]


def _cause(quirk: Quirk, upgrade: Upgrade) -> str:
    """Such as "no-backoff (in 1.7, not in 1.9; YUNIKORN-3121): ..."."""
    entry = CATALOGUE[quirk]
    having, lacking = upgrade.before, upgrade.after
    if not having.has(quirk):
        having, lacking = lacking, having
    where = f"in {having.release}, not in {lacking.release}"
    if entry.ticket:
        where += f"; {entry.ticket}"
    return f"{quirk.label} ({where}): {entry.sentence}"
