"""`ykui watch`, and plain `ykui`."""

from pathlib import Path

import click
from attrs import evolve

from yksched.engine.history import Goal
from ykui.console import options
from ykui.console.output import need_terminal
from ykui.session.breakpoints import Breakpoint, parse_breakpoint, parse_place
from ykui.session.simulated.opening import open_programme
from ykui.session.simulated.pace import DEFAULT_PACE, PACES
from ykui.session.simulated.player import Player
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
def command(
    name: str,
    golden: Path | None,
    paused: bool,
    points: tuple[Breakpoint, ...],
    at: Goal | None,
    speed: str,
    config: Path | None,
    until: int | None,
) -> None:
    """Open SCENARIO, a file or a shipped name, in the debugger. There, ? lists the keys.

    \b
    Examples:
      ykui watch who-was-preempted --paused
      ykui watch spark-teams --break preempt --break 'nodes_tried>1000'
    """
    programme = open_programme(find_scenario(name), golden, find_golden=config is None and until is None)
    scenario = options.overridden(programme.scenario, config, until)
    need_terminal("ykui run")
    from ykui.app.app import YkuiApp, run_app

    pace = _SPEEDS.index(speed)
    programme = evolve(programme, scenario=scenario, paused=paused, breakpoints=points, start=at, pace=pace)
    raise click.exceptions.Exit(run_app(YkuiApp(Player(programme))))
