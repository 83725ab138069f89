"""Replays an imported history, and prints how well its waits and its bill agree with the real ones."""

from attrs import evolve

from yksched.engine.simulation import Simulation
from yksched.results.collector import Collector
from ykui.console import gauge_of, progress, say, say_prose, say_sections, say_table
from ykui.importers.history.agreement import CLOSE_SHARE, CLOSE_TIME, Agreement, Pair, measure_agreement
from ykui.importers.history.capping import capped, is_closer
from ykui.importers.history.converting import Converted
from ykui.wording.text import listing, plural, span

_MOST_QUEUES = 20
_MOST_APPS = 5
_WAIT_COLUMNS = ("start: real", "replay", "pod wait: real", "replay")


def closest_replay(converted: Converted) -> tuple[Converted, Agreement]:
    """That of the import as it is, or with upper bounds for its pools."""
    agreement = replay(converted)
    if with_bounds := capped(converted, agreement):
        second = replay(with_bounds)
        if is_closer(second, agreement):
            say_sections(with_bounds.imported.remarks[-1:])
            return with_bounds, second
    return converted, agreement


def replay(converted: Converted) -> Agreement:
    """Work that is laid over the history is left out, since it did not happen."""
    scenario = converted.imported.scenario
    real = {each.app.id for each in converted.apps}
    scenario = evolve(scenario, apps=tuple(app for app in scenario.apps if app.id in real))
    if converted.real_hours:  # What the pools used is known only until the end of the period.
        scenario = evolve(scenario, until=converted.period.end - converted.period.start)
    simulation = Simulation(scenario)
    collector = Collector(scenario)
    with progress(gauge_of(simulation)):
        while not simulation.finished:
            collector.step(simulation)
    return measure_agreement(converted, collector.result(simulation))


def say_agreement(agreement: Agreement) -> None:
    say()
    say("How well the replay agrees", "cyan")
    if pools := agreement.pools:
        doubt = "" if pools.is_close else " That is far from reality, so do not trust a diff of the cost."
        say_prose(f"Pools: {pools.text}.{doubt}", colour="yellow" if doubt else None)
    if failures := agreement.false_failures:
        say_prose(f"These apps really finished, and fail in the replay: {listing(failures)}.", colour="yellow")
    if not agreement.apps:
        say_prose("No app arrived in this time, so there is nothing to compare.")
        return
    close = sum(app.start.is_close for app in agreement.apps)
    margin = f"{span(CLOSE_TIME)} or {CLOSE_SHARE:.0%}"
    say_prose(f"{close:,} of {plural(len(agreement.apps), 'app')} start within {margin} of their real wait.")
    _say_queues(agreement)
    _say_apps(agreement)
    _say_doubts(agreement)


def _say_queues(agreement: Agreement) -> None:
    worst_first = sorted(agreement.queues, key=lambda queue: -queue.start.difference)
    shown = sorted(worst_first[:_MOST_QUEUES], key=lambda queue: queue.path)
    rows = [[queue.path, f"{queue.apps:,}", *_cells(queue.start), *_cells(queue.pod_wait)] for queue in shown]
    say()
    say_table(("queue", "apps", *_WAIT_COLUMNS), rows)
    if len(shown) < len(worst_first):
        say_prose(f"These are the {_MOST_QUEUES} queues that differ most, of {len(worst_first):,}.")
    say_prose("These are means. start is the time from an app's arrival until its first real pod runs.")


def _say_apps(agreement: Agreement) -> None:
    differing = [app for app in agreement.apps if max(app.start.difference, app.pod_wait.difference) > CLOSE_TIME]
    differing.sort(key=lambda app: -max(app.start.difference, app.pod_wait.difference))
    rows = [[app.id, app.queue, *_cells(app.start), *_cells(app.pod_wait)] for app in differing[:_MOST_APPS]]
    if rows:
        say()
        say_table(("apps that differ most", "queue", *_WAIT_COLUMNS), rows, text_columns=2)


def _say_doubts(agreement: Agreement) -> None:
    far = [queue.path for queue in agreement.queues if not queue.is_close]
    if far:
        say()
        say_prose(f"The replay is far from reality in {listing(far)}. Do not trust a diff there.", colour="yellow")
    moved = [app.id for app in agreement.apps if app.queue != (app.simulated_queue or "")]
    if moved:
        say()
        say_prose(f"The replay does not put these apps in their real queues: {listing(moved)}.", colour="yellow")


def _cells(pair: Pair) -> list[str]:
    return [span(round(pair.real)), span(round(pair.simulated))]
