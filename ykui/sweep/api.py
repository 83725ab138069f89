"""The function `sweep`, for Python programs and for the command."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, nullcontext
from itertools import chain
from pathlib import Path

from yksched.errors import InputError, Problem
from yksched.results.fleet import billed_groups
from yksched.scenario.model import Scenario
from yksched.scenario.reading import load_scenario
from yksched.variants.overrides import check_override, current_value
from ykui.console import progress
from ykui.shipped import find_scenario
from ykui.sweep.engines import Engine, dask_engine, local_engine, missing_extra
from ykui.sweep.goals import COST, NODE_HOURS, Goals, read_goals
from ykui.sweep.grid import MAX_RUNS, Grid
from ykui.sweep.measuring import Measurement, SharedInput, bill_without_pools
from ykui.sweep.rows import Row, Saving, Sweep, row_of, saving_of, shared_horizon, without_hidden_costs
from ykui.sweep.runner import TODAY, Runner
from ykui.sweep.text import values_text
from ykui.wording.text import listing, plural
from ykui.workers import usable_cores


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
    """Run a scenario for each combination of `values`, such as {"nodes.gpu.count": "6..12"}.

    The keywords are the options of `ykui sweep`. Raises InputError if an argument cannot be used.
    After Ctrl-C it returns the rows that it has.
    """
    if not isinstance(scenario, Scenario):
        scenario = load_scenario(find_scenario(str(scenario)))
    grid = Grid(values)
    points = _points_to_try(grid, repeat, budget)
    for path, texts in grid.values.items():
        check_override(scenario, path, texts)
    goals = read_goals(require, minimize)
    if goals.objective == COST and len(_unpriced(scenario, grid)) == len(billed_groups(scenario)):
        raise InputError(Problem("--minimize", "cost needs a price on the scenario's nodes, or --set nodes.NAME.price"))
    search = _load_search() if points < grid.size else None

    shared = SharedInput(scenario, goals, _todays_values(scenario, grid))
    will_try_today = search is None and grid.has(shared.today)
    extra_points = [TODAY] if scenario.pools and not will_try_today else []  # For the saving.
    runner = Runner(shared, grid, repeat, points + len(extra_points))
    display = progress(runner.gauge) if show_progress else nullcontext()
    try:
        with _engine(shared, (points + len(extra_points)) * repeat, jobs, dask) as engine, display:
            runner.start(extra_points, engine)
            if search is None:
                runner.run(grid.points(), engine)
            else:
                search(grid, points, goals, runner, engine)
        runner.journal.delete()
    except KeyboardInterrupt:
        return _summed_up(runner, shared, grid, repeat, interrupted=True)
    return _summed_up(runner, shared, grid, repeat, interrupted=False)


def _points_to_try(grid: Grid, repeat: int, budget: int | None) -> int:
    if repeat < 1 or (budget is not None and budget < 1):
        raise InputError(Problem("sweep", "--repeat and --budget must be at least 1"))
    points = min(grid.size, budget or grid.size)
    if points * repeat > MAX_RUNS:
        cause = f"{points * repeat:,} runs are more than the limit of {MAX_RUNS:,}. Give fewer values, or use --budget"
        raise InputError(Problem("sweep", cause))
    return points


def _unpriced(scenario: Scenario, grid: Grid) -> list[str]:
    names = [group.name for group in billed_groups(scenario) if any(kind.price is None for kind in group.node_types)]
    prices = [path for path in grid.values if path.endswith(".price")]
    return [name for name in names if not any(path.startswith(f"nodes.{name}.") for path in prices)]


def _load_search() -> Callable[[Grid, int, Goals, Runner, Engine], None]:
    try:
        from ykui.sweep.search import search
    except ImportError:
        raise missing_extra("--budget", "Optuna", "search") from None
    return search


def _todays_values(scenario: Scenario, grid: Grid) -> dict[str, str]:
    """The scenario's own value for each setting that has one, spelt as in the grid.

    A single price only says what the nodes cost, so it holds today too.
    """
    today = {}
    for path, texts in grid.values.items():
        is_given_price = path.startswith("nodes.") and path.endswith(".price") and len(texts) == 1
        value = texts[0] if is_given_price else current_value(scenario, path, texts)
        if value is not None:
            today[path] = value
    return today


def _engine(shared: SharedInput, runs: int, jobs: int | None, dask: str | None) -> AbstractContextManager[Engine]:
    if dask is not None:
        return dask_engine(shared, dask)
    return local_engine(shared, min(runs, jobs or usable_cores()))


def _summed_up(runner: Runner, shared: SharedInput, grid: Grid, repeat: int, *, interrupted: bool) -> Sweep:
    finished = runner.finished()
    all_runs = list(chain(*finished.values()))
    todays_runs = finished.pop(TODAY, None) if grid.values else None  # Without settings, TODAY is the whole grid.
    horizon = shared_horizon(finished.values())
    rows = [row_of(grid.overrides_at(point), runs, horizon) for point, runs in finished.items()]
    if shared.goals.objective == COST:
        rows = without_hidden_costs(rows)
    tried = list(zip(rows, finished.values(), strict=True))

    outside = row_of(shared.today, todays_runs, horizon) if todays_runs else None
    today, todays_runs = next((each for each in tried if each[0].set == shared.today), (outside, todays_runs))
    result = Sweep(rows, shared.goals, grid.size, repeat, horizon, interrupted, todays_values=shared.today, today=today)
    best = result.best
    best_runs = next((runs for row, runs in tried if row is best), None)
    saving = _saving(shared, best_runs, todays_runs or [], horizon) if best_runs else None
    of_runs = dict.fromkeys(note for run in all_runs for note in run.notes)
    caveats = [*_price_notes(shared.scenario, grid), *of_runs, *_notes_on_rows(result)]
    return result._replace(saving=saving, caveats=caveats, notes=[*caveats, *_notes_on_resuming(runner, interrupted)])


def _saving(shared: SharedInput, best: list[Measurement], today: list[Measurement], horizon: int) -> Saving | None:
    """Both are billed until the slower has ended, even if that is today's run and it does not qualify."""
    horizon = max([horizon, *(run.horizon_ms for run in today if run.nodes)])
    if not shared.scenario.pools:
        today = [bill_without_pools(shared, horizon)]
    return saving_of(best, today, horizon) if today else None


def _price_notes(scenario: Scenario, grid: Grid) -> Iterator[str]:
    unpriced = _unpriced(scenario, grid)
    if 0 < len(unpriced) < len(billed_groups(scenario)):
        yield f"The cost leaves out the nodes that have no price: {listing(unpriced)}."


def _notes_on_rows(result: Sweep) -> Iterator[str]:
    row = result.best or max(result.rows, key=lambda each: (each.left_out, bool(each.remarks)), default=None)
    if row:
        yield from (_naming_its_rows(remark, row, result.rows) for remark in row.remarks)
    if crashes := sum(each.crashed for each in result.rows):
        yield f"In {plural(crashes, 'row')} the real scheduler would have crashed. ykui run with --set says where."


def _naming_its_rows(remark: str, row: Row, rows: Sequence[Row]) -> str:
    """A remark of `row`. It names no row if it holds for all that have figures."""
    others = [each for each in rows if each.figures and each is not row]
    alike = sum(remark in each.remarks for each in others)
    if alike == len(others):
        return remark
    more = f" and {plural(alike, 'other row')}" if alike else ""
    return f"For {values_text(row.set)}{more}: {remark}"


def _notes_on_resuming(runner: Runner, interrupted: bool) -> Iterator[str]:
    if runner.resumed:
        yield f"{plural(runner.resumed, 'run')} came from an earlier sweep that was interrupted."
    if interrupted and runner.journal.failure:
        yield f"The sweep was interrupted, and its finished runs could not be kept ({runner.journal.failure})."
    elif interrupted:
        yield "The sweep was interrupted. The same command resumes from here."
