"""`ykui sweep --budget`: tries only some combinations of values, and lets the library Optuna choose them.

A point is one combination. Optuna offers a batch of points, we run them, and their scores guide its next offers.
In this file, "trial" and "ask" are Optuna's words: a trial is one offer, and to ask is to get one.

A point *qualifies* if no app fails, starves or is newly rejected in its runs, and they meet --require.
The `runner` hands the runs to the `engine`, which is a set of worker processes. A `Measurement` is one run's result.
"""

import random
from collections.abc import Sequence

import optuna

from ykui.sweep.engines import Engine, Runner
from ykui.sweep.goals import Goals
from ykui.sweep.grid import Grid, Point
from ykui.sweep.measuring import Measurement
from ykui.sweep.rows import row_of, shared_horizon

# The size of a batch does not depend on the engine, so that every engine searches the same points.
_LEAST_BATCH = 4
_MOST_BATCHES = 25
_ASKS_FOR_A_NEW_POINT = 5  # After this number of offers of old points, a random point is taken.
# The scores of points that do not qualify. Optuna looks only at the order of scores, and not at their sizes.
# They are far apart, so that each kind is worse than any score of the kind before it, and than any qualifying point.
_MISSES_A_TARGET = 1e13
_WAS_STOPPED = 3e13
_IS_REFUSED = 4e13


def search(grid: Grid, budget: int, goals: Goals, runner: Runner, engine: Engine) -> None:
    """Try `budget` different points, which must be fewer than the grid has. The runner keeps the results."""
    optuna.logging.set_verbosity(optuna.logging.ERROR)
    # `constant_liar` keeps the points of one batch apart, although none of them has a score yet.
    study = optuna.create_study(sampler=optuna.samplers.TPESampler(seed=0, constant_liar=True))
    chance = random.Random(0)
    scores: dict[Point, float] = {}
    batch_size = max(_LEAST_BATCH, budget // _MOST_BATCHES)
    while len(scores) < budget:
        batch: dict[Point, optuna.Trial] = {}
        while len(batch) < min(batch_size, budget - len(scores)):
            trial, point = _new_trial(study, grid, scores, batch, chance)
            batch[point] = trial
        runner.run(batch, engine)
        finished = runner.finished()
        horizon = shared_horizon(finished.values())
        for point, trial in batch.items():
            scores[point] = _score(finished[point], goals, horizon)
            study.tell(trial, scores[point])


def _new_trial(
    study: optuna.Study, grid: Grid, scores: dict[Point, float], batch: dict[Point, optuna.Trial], chance: random.Random
) -> tuple[optuna.Trial, Point]:
    """A trial at a point that has not been tried. If Optuna keeps offering old ones, a random one is taken."""
    for _ in range(_ASKS_FOR_A_NEW_POINT):
        trial = study.ask()
        point = _point_of(trial, grid)
        if point not in scores and point not in batch:
            return trial, point
        study.tell(trial, state=optuna.trial.TrialState.FAIL)
    # Optuna needs a trial for the random point too. After `enqueue_trial`, its next offer is that point.
    while point in scores or point in batch:
        point = tuple(chance.randrange(len(values)) for values in grid.values.values())
    study.enqueue_trial(dict(zip(grid.values, point, strict=True)))
    trial = study.ask()
    return trial, _point_of(trial, grid)


def _point_of(trial: optuna.Trial, grid: Grid) -> Point:
    """Let Optuna choose a value for each setting.

    Numbers that are close together are likely to give similar results, so Optuna is told that they have an order.
    Other values have no order. A setting counts as numeric if its first value begins with a digit.
    """
    places = []
    for path, values in grid.values.items():
        if values[0][0].isdigit():
            places.append(trial.suggest_int(path, 0, len(values) - 1))
        else:
            places.append(int(trial.suggest_categorical(path, range(len(values)))))
    return tuple(places)


def _score(variants: Sequence[Measurement], goals: Goals, horizon: int) -> float:
    """The score of one point. Lower is better.

    Among points that do not qualify, a shorter wait is better. Among those that were stopped, a later stop is better.
    This leads the search towards points that qualify.

    Each of `row.figures` has its `middle` and `high` value over the variants. There are none if a run was stopped
    early as hopeless, or if the point is `refused`, because the scenario cannot be run with its values.
    """
    row = row_of({}, variants, horizon)
    if row.qualifies:
        return row.figures[goals.objective].middle
    if row.figures:
        return _MISSES_A_TARGET + min(row.figures[goals.wait_labels[0]].high, _MISSES_A_TARGET)
    if row.refused:
        return _IS_REFUSED
    return _WAS_STOPPED - min(variant.horizon_ms for variant in variants)
