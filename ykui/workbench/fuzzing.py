"""Trying one generated scenario after another, until one shows something."""

from collections import deque
from collections.abc import Generator, Sequence
from contextlib import closing
from itertools import islice
from typing import NamedTuple

from yksched.blame import PLAIN_BUT_FOR_IDLE_CYCLES
from yksched.config.model import Config
from yksched.errors import InputError, Problem
from yksched.policy import PolicyError
from yksched.results.conditions import Condition
from yksched.rules.releases import DEFAULT_RULES, Rules
from yksched.scenario.model import Scenario
from yksched.scenario.reading import scenario_from_data
from yksched.scheduler.caches.switches import PLAIN
from yksched.workbench.generator import SMALL, generate
from ykui.workbench.cases import Case
from ykui.workbench.findings import Change, difference_in, fault_in
from ykui.workers import worker_pool

_SEEDS_AHEAD_PER_WORKER = 20  # One long scenario must not keep the other workers idle.
_SEEDS_PER_RUN_OF_EVERY_CYCLE = 4  # It takes five times as long, and tests only one more shortcut.


class Hunt(NamedTuple):
    """What to look for. With `against_plain`, the change is made to both the fast run and the plain one."""

    change: Change = Change()
    against_plain: bool = True
    conditions: Sequence[Condition] = ()
    rules: Rules | None = None  # Of the first side.
    base: Config | None = None

    def scenario(self, seed: int) -> Scenario:
        any_release_will_do = self.against_plain and not self.base
        rules = self.rules or (None if any_release_will_do else DEFAULT_RULES)
        releases = [each for each in (rules, self.change.rules) if each]
        return scenario_from_data(generate(seed, releases=releases, config=self.base), f"seed {seed}")

    def case(self, seed: int) -> Case | None:
        """Raises InputError if the change does not fit this seed's scenario."""
        scenario = self.scenario(seed)
        if self.against_plain:
            runs_every_cycle = scenario.until == SMALL.until and seed % _SEEDS_PER_RUN_OF_EVERY_CYCLE == 0
            finding = fault_in(scenario, self.change, [PLAIN if runs_every_cycle else PLAIN_BUT_FOR_IDLE_CYCLES])
        else:
            finding = fault_in(scenario, self.change) or difference_in(scenario, self.change, self.conditions)
        return Case(scenario, finding) if finding else None


class Fuzzer:
    """Goes through the seeds in their order, so the first finding is the same with any number of processes."""

    def __init__(self, hunt: Hunt, seeds: range, processes: int) -> None:
        self.done = 0
        self.skipped = 0  # Scenarios that the change does not fit, such as those without the pool that --set names.
        self._hunt = hunt
        self._seeds = seeds
        self._processes = min(processes, len(seeds))

    def first_seed_with_a_finding(self) -> int | None:
        """Raises InputError if a policy fails, or if the change fits no scenario at all."""
        with closing(self._outcomes()) as outcomes:
            for seed, outcome in zip(self._seeds, outcomes, strict=True):
                self.done += 1
                if isinstance(outcome, PolicyError):
                    raise InputError(*outcome.problems, Problem("fuzz", f"that was in the scenario of --seed {seed}"))
                if isinstance(outcome, InputError):
                    self.skipped += 1
                    if self.skipped == len(self._seeds):
                        raise InputError(Problem("fuzz", "the options fit none of the scenarios"), *outcome.problems)
                elif outcome:
                    return seed
        return None

    def gauge(self) -> tuple[float, str]:
        return self.done / len(self._seeds), f"{self.done:,} of {len(self._seeds):,} scenarios"

    def _outcomes(self) -> Generator[bool | InputError, None, None]:
        seeds = iter(self._seeds)
        if self._processes == 1:
            yield from (_has_finding(self._hunt, seed) for seed in seeds)
            return
        killed = Problem("fuzz", "a worker process was killed. If memory ran out, use fewer with --jobs")
        with worker_pool(_has_finding, self._hunt, self._processes, killed) as submit:
            under_way = deque(map(submit, islice(seeds, _SEEDS_AHEAD_PER_WORKER * self._processes)))
            while under_way:
                yield under_way.popleft().result()
                under_way.extend(map(submit, islice(seeds, 1)))


def _has_finding(hunt: Hunt, seed: int) -> bool | InputError:
    try:
        return hunt.case(seed) is not None
    except InputError as error:
        return error
