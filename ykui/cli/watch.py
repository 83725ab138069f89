"""`ykui watch`, and plain `ykui`: opens a scenario, a recording or two traces in the debugger."""

from collections.abc import Callable
from pathlib import Path
from typing import NoReturn

import click
from attrs import evolve

from yksched.golden import golden_path
from yksched.policy import Policy
from yksched.rules.releases import Rules
from yksched.trace import is_trace_name, read_trace
from ykui.cli import options
from ykui.console import need_terminal, progress
from ykui.observed.format import is_recording
from ykui.playback.breakpoints import Breakpoint, parse_breakpoint
from ykui.playback.commands import GoTo, parse_place
from ykui.playback.comparison import Comparison
from ykui.playback.feed import Feed
from ykui.playback.pace import DEFAULT_PACE, PACES
from ykui.playback.player import Player
from ykui.playback.setup import RunSetup, find_golden
from ykui.shipped import LIVELY, find_scenario

_SPEEDS = [pace.label.replace("×", "x") for pace in PACES]
_TWO_TRACES = (
    "give one scenario, or two traces (.jsonl or .jsonl.gz). "
    "To compare a scenario with a trace, use --golden; with another scenario, use --against"
)


@click.command("watch")
@click.argument("name", metavar="[SCENARIO|TRACE]", default=LIVELY)
@click.argument("second_trace", metavar="[TRACE]", type=options.FILE, required=False)
@click.option("--golden", type=options.FILE, metavar="FILE", help="The trace to compare with. Default: found by name.")
@click.option("--against", metavar="OTHER", help="Also open this scenario, to compare with. x flips between them.")
@click.option("--paused", is_flag=True, help="Wait at the start.")
@click.option("--break", "points", type=parse_breakpoint, multiple=True, metavar="WHEN", help="A breakpoint.")
@click.option("--at", metavar="PLACE", help="Open at a time (90s, 05:10), cycle (c120) or decision (#13).")
@click.option("--speed", type=click.Choice(_SPEEDS), default=_SPEEDS[DEFAULT_PACE], show_default=True)
@options.configs_option
@options.set_option
@options.until_option
@options.yunikorn_option
@options.policy_option
@options.plain_option
def command(
    name: str,
    second_trace: Path | None,
    golden: Path | None,
    against: str | None,
    paused: bool,
    points: tuple[Breakpoint, ...],
    at: str | None,
    speed: str,
    configs: tuple[Path, ...],
    overrides: dict[str, str],
    until: str | None,
    rules: Rules | None,
    policy: Policy | None,
    plain: bool,
) -> None:
    """Open SCENARIO, a file or a shipped name, or a recording, in the debugger. There, ? lists the keys.

    Two trace files are opened side by side. With --against, a --policy is that of the other scenario.

    \b
    Examples:
      ykui watch who-was-preempted --paused
      ykui watch night.ykr --at 02:30
      ykui watch gang-soft-timeout --against gang-hard-timeout
      ykui watch spark-teams --against spark-teams --policy mine.py
      ykui watch before.jsonl after.jsonl
      ykui watch quota-cut --yunikorn 1.8
      ykui watch spark-teams --break preempt --break 'nodes_tried>1000'
    """
    changes_scenario = configs or overrides or until is not None
    sets_up_player = golden or against or points or policy or plain or speed != _SPEEDS[DEFAULT_PACE]
    if second_trace or is_trace_name(Path(name)):
        if not (second_trace and is_trace_name(Path(name)) and is_trace_name(second_trace)):
            raise click.UsageError(_TWO_TRACES)
        if changes_scenario or sets_up_player or paused or at or rules:
            raise click.UsageError("two traces are only compared, and not played, so they take no options")
        _watch_traces(Path(name), second_trace)
    if is_recording(Path(name)):
        if changes_scenario or sets_up_player:
            raise click.UsageError("a recording takes only --at and --yunikorn. To change it, use ykui import first")
        _watch_recording(Path(name), at, rules)

    scenario = options.open_scenario(name, until=until, rules=rules, policy=None if against else policy, plain=plain)
    setup = RunSetup(scenario, paused=paused, breakpoints=points, pace=_SPEEDS.index(speed))
    if configs or overrides:
        setup = _changed(setup, configs, overrides)
    if at is not None:
        clock = options.clock_for(at, setup.scenario)
        with options.reading_option("--at"):
            setup = evolve(setup, start=parse_place(at, clock))
    if golden:
        setup = setup.with_golden(read_trace(golden))
    elif not changes_scenario:  # The golden with the scenario's name belongs to the unchanged run.
        setup = setup.with_golden(find_golden(find_scenario(name), scenario.policy_name))
    if not changes_scenario:
        setup = evolve(setup, golden_file=golden or golden_path(find_scenario(name), policy=scenario.policy_name))
    other = None
    if against:
        other = RunSetup(options.open_scenario(against, until=until, rules=rules, policy=policy, plain=plain))
    need_terminal(instead="ykui run")
    _open_debugger(Player(setup, other))


def _changed(setup: RunSetup, configs: tuple[Path, ...], overrides: dict[str, str]) -> RunSetup:
    """`--config` gives the starting point, and `--set` is a change that w can save."""
    from ykui.playback.changes import changes_by_overrides

    original, notes = options.changed(setup.scenario, configs, {})
    scenario, more_notes = options.changed(original, (), overrides)
    changes = changes_by_overrides(original, scenario, overrides) if overrides else None
    return evolve(setup, scenario=scenario, changes=changes, notes=(*notes, *more_notes))


def _watch_recording(path: Path, at: str | None, rules: Rules | None) -> NoReturn:
    from ykui.live.replay import Replay
    from ykui.observed.store import EventFilter, read_recording

    with progress(lambda: (None, f"reading {path}")):
        replay = Replay(read_recording(path, EventFilter.DECISIONS), rules)
    if at is not None:
        with options.reading_option("--at"):
            replay.send(GoTo(replay.parse_place(at)))
    need_terminal(instead="ykui import")
    _open_debugger(replay, replay.fork)


def _watch_traces(left: Path, right: Path) -> NoReturn:
    with progress(lambda: (None, f"comparing {left} with {right}")):
        actual = read_trace(left).decisions
        comparison = Comparison.of(read_trace(right).decisions, actual)
    need_terminal(instead="ykui diff")

    from ykui.tui.app import run_in_terminal
    from ykui.tui.panes.compare.drawing import Titles
    from ykui.tui.traces import TracesApp

    raise click.exceptions.Exit(run_in_terminal(TracesApp(comparison, Titles(expected=str(right), actual=str(left)))))


def _open_debugger(feed: Feed, fork: Callable[[], RunSetup] | None = None) -> NoReturn:
    from ykui.tui.app import YkuiApp, run_app  # Textual is slow to import, so the input is checked first.

    raise click.exceptions.Exit(run_app(YkuiApp(feed, fork)))
