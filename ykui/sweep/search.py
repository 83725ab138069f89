"""`--budget`: Optuna offers a batch of points, and their scores guide its next offers."""

import random
from collections.abc import Container, Sequence

import optuna

from ykui.sweep.engines import Engine
from ykui.sweep.goals import Goals
from ykui.sweep.grid import Grid, Point
from ykui.sweep.measuring import Measurement
from ykui.sweep.rows import row_of, shared_horizon
from ykui.sweep.runner import TODAY, Runner

# The size of a batch does not depend on the engine, so that every engine searches the same points.
_LEAST_BATCH = 4
_MOST_BATCHES = 25
_ASKS_FOR_A_NEW_POINT = 5
# The scores of points that do not qualify. Optuna looks only at their order, and each kind is worse than the last.
_MISSES_A_TARGET = 1e13
_WAS_STOPPED = 3e13
_IS_REFUSED = 4e13


def search(grid: Grid, budget: int, goals: Goals, runner: Runner, engine: Engine) -> None:
    """Run `budget` different points, which must be fewer than the grid has."""
    optuna.logging.set_verbosity(optuna.logging.ERROR)
    # `constant_liar` keeps the points of one batch apart, although none of them has a score yet.
    study = optuna.create_study(sampler=optuna.samplers.TPESampler(seed=0, constant_liar=True))
    chance = random.Random(0)
    tried: set[Point] = set()
    batch_size = max(_LEAST_BATCH, budget // _MOST_BATCHES)
    while len(tried) < budget:
        batch: dict[Point, optuna.Trial] = {}
        for _ in range(min(batch_size, budget - len(tried))):
            trial, point = _new_trial(study, grid, tried, chance)
            batch[point] = trial
            tried.add(point)
        runner.run(batch, engine)
        finished = runner.finished()
        finished.pop(TODAY, None)
        horizon = shared_horizon(finished.values())
        for point, trial in batch.items():
            study.tell(trial, _score(finished[point], goals, horizon))


def _new_trial(
    study: optuna.Study, grid: Grid, tried: Container[Point], chance: random.Random
) -> tuple[optuna.Trial, Point]:
    """A trial at a new point. If Optuna keeps offering old ones, a random one is forced on it."""
    for _ in range(_ASKS_FOR_A_NEW_POINT):
        trial = study.ask()
        point = _point_of(trial, grid)
        if point not in tried:
            return trial, point
        study.tell(trial, state=optuna.trial.TrialState.FAIL)
    while point in tried:
        point = tuple(chance.randrange(len(values)) for values in grid.values.values())
    study.enqueue_trial(dict(zip(grid.values, point, strict=True)))
    trial = study.ask()
    return trial, _point_of(trial, grid)


def _point_of(trial: optuna.Trial, grid: Grid) -> Point:
    """Neighbouring numbers are likely to give similar results, so Optuna is told that numbers have an order."""
    places = []
    for path, values in grid.values.items():
        if values[0][:1].isdigit():
            places.append(trial.suggest_int(path, 0, len(values) - 1))
        else:
            places.append(int(trial.suggest_categorical(path, range(len(values)))))
    return tuple(places)


def _score(variants: Sequence[Measurement], goals: Goals, horizon: int) -> float:
    """Lower is better. A shorter wait, or else a later stop, leads the search towards the points that qualify."""
    row = row_of({}, variants, horizon)
    if row.qualifies:
        return row.figures[goals.objective].middle
    if row.figures:
        return _MISSES_A_TARGET + min(row.figures[goals.time_labels[0]].high, _MISSES_A_TARGET)
    if row.refused:
        return _IS_REFUSED
    return _WAS_STOPPED - min(variant.horizon_ms for variant in variants)
