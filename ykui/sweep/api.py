"""The function `sweep`, which Python programs and `ykui sweep` both call.

It checks the arguments, runs each combination of values in worker processes, and returns a row for each.
A point is one such combination, and the grid is all of them.
The *goals* are the conditions that a run must meet, and the figure to minimize.
"""

from collections.abc import Iterable, Mapping
from contextlib import AbstractContextManager, nullcontext
from pathlib import Path

from yksched.errors import InputError, Problem
from yksched.scenario.model import Scenario
from yksched.scenario.reading import load_scenario
from yksched.variants.overrides import check_override
from ykui.console import progress
from ykui.shipped import find_scenario
from ykui.sweep.engines import Engine, Journal, Runner, dask_engine, local_engine, usable_cores
from ykui.sweep.goals import COST, NODE_HOURS, Goals, read_goals
from ykui.sweep.grid import MAX_RUNS, Grid
from ykui.sweep.measuring import SharedInput
from ykui.sweep.rows import Sweep, row_of, shared_horizon
from ykui.wording.text import listing, plural


def sweep(
    scenario: Scenario | Path | str,
    values: Mapping[str, str | Iterable[object]],
    *,
    require: str | Iterable[str] = (),
    minimize: str = NODE_HOURS,
    repeat: int = 1,
    budget: int | None = None,
    jobs: int | None = None,
    dask: str | None = None,
    show_progress: bool = False,
) -> Sweep:
    """Run a scenario for each combination of `values`. The keywords are the options of `ykui sweep`.

    `values` has the values to try for each setting, such as {"nodes.gpu.count": "6..12"}.
    `require` has the conditions that a run must meet, such as "p95<5m".
    `minimize` names the figure that chooses the best run.
    `repeat` is the number of variants of each combination, and `budget` limits the number of combinations.
    `jobs` is the number of local processes. `dask` is the address of a Dask cluster to use in their place.

    Raises InputError if an argument cannot be used. After Ctrl-C it returns the rows that it has.
    """
    if not isinstance(scenario, Scenario):
        scenario = load_scenario(find_scenario(str(scenario)))
    grid = Grid(values)
    points = _points_to_try(grid, repeat, budget)
    for path, texts in grid.values.items():
        check_override(scenario, path, texts)
    goals = read_goals(require, minimize)
    notes = _price_notes(scenario, grid, goals)

    shared = SharedInput(scenario, goals)
    journal = Journal(shared)  # It keeps finished runs on disk, so that an interrupted sweep can go on.
    runner = Runner(grid, repeat, points, journal)
    display: AbstractContextManager[None] = nullcontext()
    if show_progress:
        display = progress(runner.gauge)
    interrupted = False
    try:
        with _engine(shared, points * repeat, jobs, dask) as engine, display:
            _try_points(grid, points, goals, runner, engine)
        journal.delete()
    except KeyboardInterrupt:
        interrupted = True

    if runner.resumed:
        notes.append(f"{plural(runner.resumed, 'run')} came from an earlier sweep that was interrupted.")
    if interrupted and journal.failure:
        notes.append(f"The finished runs could not be kept, so the sweep will begin anew ({journal.failure}).")
    finished = runner.finished()
    horizon = shared_horizon(finished.values())
    rows = [row_of(grid.overrides_at(point), variants, horizon) for point, variants in finished.items()]
    return Sweep(rows, goals, grid.size, repeat, horizon, interrupted, notes)


def _points_to_try(grid: Grid, repeat: int, budget: int | None) -> int:
    """How many combinations to try: all, or at most `budget`. Raises InputError if that makes too many runs."""
    if repeat < 1 or (budget is not None and budget < 1):
        raise InputError(Problem("sweep", "--repeat and --budget must be at least 1"))
    points = min(grid.size, budget or grid.size)
    if points * repeat > MAX_RUNS:
        cause = f"{points * repeat:,} runs are more than the limit of {MAX_RUNS:,}. Give fewer values, or use --budget"
        raise InputError(Problem("sweep", cause))
    return points


def _price_notes(scenario: Scenario, grid: Grid, goals: Goals) -> list[str]:
    """A note if only some nodes have a price. Raises InputError if cost is to be minimized, and no node has one."""
    groups = scenario.all_nodes
    unpriced = [group.name for group in groups if group.price is None]
    unpriced = [name for name in unpriced if f"nodes.{name}.price" not in grid.values]
    if len(unpriced) == len(groups) and goals.objective == COST:
        raise InputError(Problem("--minimize", "cost needs a price on the scenario's nodes, or --set nodes.NAME.price"))
    if 0 < len(unpriced) < len(groups):
        return [f"The cost leaves out the nodes that have no price: {listing(unpriced)}."]
    return []


def _engine(shared: SharedInput, runs: int, jobs: int | None, dask: str | None) -> AbstractContextManager[Engine]:
    if dask is not None:
        return dask_engine(shared, dask)
    return local_engine(shared, min(runs, jobs or usable_cores()))


def _try_points(grid: Grid, points: int, goals: Goals, runner: Runner, engine: Engine) -> None:
    """Try the whole grid, or search it if the number `points` is less than its size. The runner keeps the results."""
    if points == grid.size:
        runner.run(grid.points(), engine)
        return
    from ykui.sweep.search import search  # Optuna is slow to import.

    search(grid, points, goals, runner, engine)
