"""`ykui watch`, and plain `ykui`."""

from pathlib import Path

import click

from yksched.engine.history import Goal
from yksched.rules import Rules
from yksched.trace.files import read_trace
from ykui.console import options
from ykui.console.output import need_terminal
from ykui.playback.breakpoints import Breakpoint, parse_breakpoint
from ykui.playback.pace import DEFAULT_PACE, PACES
from ykui.playback.places import parse_place
from ykui.playback.player import Player
from ykui.playback.setup import RunSetup, find_golden
from ykui.shipped import LIVELY, find_scenario

_SPEEDS = [pace.label.replace("×", "x") for pace in PACES]


@click.command("watch")
@click.argument("name", metavar="SCENARIO", default=LIVELY)
@click.option("--golden", type=options.FILE, metavar="FILE", help="The trace to compare with. Default: found by name.")
@click.option("--paused", is_flag=True, help="Wait at the start.")
@click.option("--break", "points", type=parse_breakpoint, multiple=True, metavar="WHEN", help="A breakpoint.")
@click.option("--at", type=parse_place, metavar="PLACE", help="Open at a time (90s), cycle (c120) or decision (#13).")
@click.option("--speed", type=click.Choice(_SPEEDS), default=_SPEEDS[DEFAULT_PACE], show_default=True)
@options.config_option
@options.until_option
@options.yunikorn_option
def command(
    name: str,
    golden: Path | None,
    paused: bool,
    points: tuple[Breakpoint, ...],
    at: Goal | None,
    speed: str,
    config: Path | None,
    until: int | None,
    rules: Rules | None,
) -> None:
    """Open SCENARIO, a file or a shipped name, in the debugger. There, ? lists the keys.

    \b
    Examples:
      ykui watch who-was-preempted --paused
      ykui watch quota-cut --yunikorn 1.8
      ykui watch spark-teams --break preempt --break 'nodes_tried>1000'
    """
    scenario = options.open_scenario(name, config, until, rules)
    expected = None
    if golden:
        expected = read_trace(golden).decisions
    elif config is None and until is None:  # The golden that has the scenario's name is of the unchanged run.
        expected = find_golden(find_scenario(name))
    setup = RunSetup(scenario, expected, paused=paused, breakpoints=points, start=at, pace=_SPEEDS.index(speed))
    need_terminal("ykui run")
    from ykui.app.app import YkuiApp, run_app  # Textual is slow to import, so errors in the input come first.

    raise click.exceptions.Exit(run_app(YkuiApp(Player(setup))))
