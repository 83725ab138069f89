"""`ykui watch`, and plain `ykui`: it checks the options, and opens a scenario or a recording in the debugger."""

from collections.abc import Callable
from pathlib import Path
from typing import NoReturn

import click
from attrs import evolve

from yksched.engine.time_machine import Goal
from yksched.rules.releases import Rules
from yksched.trace import read_trace
from ykui.cli import options
from ykui.console import need_terminal, progress
from ykui.observed.store import is_recording
from ykui.playback.breakpoints import Breakpoint, parse_breakpoint
from ykui.playback.commands import GoTo, parse_place
from ykui.playback.pace import DEFAULT_PACE, PACES
from ykui.playback.player import Player
from ykui.playback.setup import RunSetup, find_golden
from ykui.shipped import LIVELY, find_scenario

_SPEEDS = [pace.label.replace("×", "x") for pace in PACES]  # The user types the letter x for the multiplication sign.


@click.command("watch")
@click.argument("name", metavar="SCENARIO", default=LIVELY)
@click.option("--golden", type=options.FILE, metavar="FILE", help="The trace to compare with. Default: found by name.")
@click.option("--against", metavar="OTHER", help="Also open this scenario, to compare with. x flips between them.")
@click.option("--paused", is_flag=True, help="Wait at the start.")
@click.option("--break", "points", type=parse_breakpoint, multiple=True, metavar="WHEN", help="A breakpoint.")
@click.option("--at", metavar="PLACE", help="Open at a time (90s), cycle (c120) or decision (#13).")
@click.option("--speed", type=click.Choice(_SPEEDS), default=_SPEEDS[DEFAULT_PACE], show_default=True)
@options.config_option
@options.set_option
@options.until_option
@options.yunikorn_option
def command(
    name: str,
    golden: Path | None,
    against: str | None,
    paused: bool,
    points: tuple[Breakpoint, ...],
    at: str | None,
    speed: str,
    config: Path | None,
    overrides: dict[str, str],
    until: int | None,
    rules: Rules | None,
) -> None:
    """Open SCENARIO, a file or a shipped name, or a recording, in the debugger. There, ? lists the keys.

    \b
    Examples:
      ykui watch who-was-preempted --paused
      ykui watch night.ykr --at 02:30
      ykui watch gang-soft-timeout --against gang-hard-timeout
      ykui watch quota-cut --yunikorn 1.8
      ykui watch spark-teams --break preempt --break 'nodes_tried>1000'
    """
    if is_recording(Path(name)):
        changes_scenario = config or overrides or until is not None
        sets_up_player = golden or against or points or speed != _SPEEDS[DEFAULT_PACE]
        if changes_scenario or sets_up_player:
            raise click.UsageError("a recording takes only --at and --yunikorn. To change it, use ykui import first")
        _watch_recording(Path(name), at, rules)
    start = _place(at, parse_place)
    original = options.open_scenario(name, config, until, rules)
    scenario = options.changed(original, None, overrides)
    expected = None
    if golden:
        expected = read_trace(golden)
    elif config is None and until is None and not overrides:
        # The golden that has the scenario's name belongs to the unchanged run, so use it only if nothing is changed.
        expected = find_golden(find_scenario(name))
    setup = RunSetup(scenario, paused=paused, breakpoints=points, start=start, pace=_SPEEDS.index(speed))
    setup = setup.with_golden(expected)
    if overrides:
        from ykui.playback.changes import changes_by_overrides

        setup = evolve(setup, changes=changes_by_overrides(original, scenario, overrides))
    other = None
    if against:
        other = RunSetup(options.open_scenario(against, until=until, rules=rules))
    need_terminal(instead="ykui run")
    from ykui.tui.app import (
        YkuiApp,
        run_app,  # Textual is slow to import, so the input is checked first.
    )

    raise click.exceptions.Exit(run_app(YkuiApp(Player(setup, other))))


def _watch_recording(path: Path, at: str | None, rules: Rules | None) -> NoReturn:
    """Open a recording in the debugger, and exit when the user quits."""
    from ykui.live.replay import Replay  # The feed of a recording.
    from ykui.observed.store import Events, read_recording

    # The progress has only a label. None means that the share which is done is not known.
    with progress(lambda: (None, f"reading {path}")):
        replay = Replay(read_recording(path, Events.DECISIONS), rules)
    start = _place(at, replay.parse_place)
    if start:
        replay.send(GoTo(start))
    need_terminal(instead="ykui import")
    from ykui.tui.app import YkuiApp, run_app

    raise click.exceptions.Exit(run_app(YkuiApp(replay, replay.fork)))


def _place(text: str | None, parse: Callable[[str], Goal]) -> Goal | None:
    """The place that `--at` names. None if the option was not given."""
    if text is None:
        return None
    try:
        return parse(text)
    except ValueError as error:
        raise click.BadParameter(str(error), param_hint="'--at'") from None
