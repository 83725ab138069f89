"""The fixtures `yk_golden` and `yk_benchmark`."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any
from urllib.parse import quote

import pytest

from yksched.errors import InputError
from yksched.golden import golden_path, verify
from yksched.scenario.model import Scenario
from yksched.scenario.reading import load_scenario
from yksched.upstream_golden import compare_with_upstream, is_upstream_golden
from ykui import shipped
from ykui.bench.measuring import count_allocations
from ykui.bench.operations import Facts, Operation, RepeatedRun, WrongOutcomeError
from ykui.bench.wording import facts_sentence
from ykui.goldens import difference_from_golden, update_golden
from ykui.wording.blame import blame_sentence
from ykui.wording.clock import Clock
from ykui.wording.text import harmless
from ykui.wording.traces import upstream_difference, upstream_note, work_change

Source = Scenario | Path | str

_UPDATE = "run pytest with --yk-update"


class _Fixture:
    def __init__(self, request: pytest.FixtureRequest) -> None:
        self._request = request

    def _find(self, name: Path | str, otherwise: Callable[[str], Path]) -> Path:
        """A file beside the test comes first, so that a test does not depend on where pytest is started."""
        beside = self._request.path.parent / name
        return beside if beside.is_file() else otherwise(str(name))

    def _open(self, source: Source, policy: object) -> Scenario:
        if not isinstance(source, Scenario):
            source = load_scenario(self._find(source, shipped.find_scenario))
        if isinstance(policy, Path | str):
            policy = self._find(policy, shipped.find_policy)
        return source if policy is None else source.with_policy(policy)

    def _remark(self, text: str) -> None:
        self._request.node.user_properties.append(("ykui", harmless(text)))


@contextmanager
def _failing_the_test() -> Iterator[None]:
    """These errors say all in their message, and a traceback through the simulator would bury it."""
    try:
        yield
    except (InputError, WrongOutcomeError) as error:
        raise pytest.fail.Exception(harmless(str(error)), pytrace=False) from None


class GoldenFixture(_Fixture):
    _unnamed = 0  # How many goldens have been named after the test so far.

    def __call__(
        self, scenario: Source, policy: object = None, *, golden: Path | str | None = None, strict: bool = False
    ) -> None:
        """With `strict`, the counts of apps and nodes tried must match too."""
        with _failing_the_test():
            run = self._open(scenario, policy)
            if golden is None:
                path = self._golden_of(run, is_a_file=not isinstance(scenario, Scenario))
            else:
                beside = self._request.path.parent / golden
                path = Path(golden) if Path(golden).is_file() and not beside.is_file() else beside
            complaint = self._compare(run, path, strict)
        if complaint:
            pytest.fail(harmless("\n".join(complaint)), pytrace=False)

    def _golden_of(self, run: Scenario, is_a_file: bool) -> Path:
        """Where `ykui verify` looks, if it could make this run and the folder is the user's."""
        file, test = Path(run.file), self._request.path
        own_folder = test.parent / "golden" / test.stem
        if is_a_file and (run.policy is None or run.policy.file):
            is_new_to_ykui = run.policy is not None and file.parent == shipped.FOLDER
            return golden_path(file, own_folder if is_new_to_ykui else None, run.policy_name)
        self._unnamed += 1
        owner = f"{self._request.cls.__name__}." if self._request.cls else ""
        number = f".{self._unnamed}" if self._unnamed > 1 else ""
        return own_folder / f"{quote(owner + self._request.node.name, safe='[]')}{number}.jsonl"

    def _compare(self, run: Scenario, golden: Path, strict: bool) -> list[str]:
        """What is wrong. Empty if nothing is."""
        if is_upstream_golden(golden):
            comparison = compare_with_upstream(run, golden)
            self._remark(f"{golden}: {upstream_note(comparison)}")
            return [] if comparison.passed else [f"The run differs from {golden}", *upstream_difference(comparison)]
        if self._request.config.getoption("--yk-update"):
            update = update_golden(run, golden)
            lines = list(filter(None, (update.outcome, update.note)))
            if update.is_written:
                self._remark(". ".join(lines))
            if update.is_refused:
                return lines
        if not golden.exists():
            return [f"The golden {golden} is missing. To record it, {_UPDATE}."]

        verification = verify(run, golden)
        if verification.lacks_policy:
            return [f"{golden} was made under the policy {verification.golden_policy}, and this run had none."]
        if verification.passed(strict=strict):
            if not verification.comparison.identical:
                self._remark(f"{golden}: {work_change(verification.comparison)}")
            return []
        lines = [f"The run differs from {golden}", *difference_from_golden(verification), ""]
        if verification.is_of_another_release:
            lines.append(f"The golden is of YuniKorn {verification.golden_release}, not {run.rules.release}.")
        return [*lines, blame_sentence(verification.blame(), Clock.of(run)), f"If the change is meant, {_UPDATE}."]


class BenchmarkFixture(_Fixture):
    def __init__(self, request: pytest.FixtureRequest, benchmark: Any) -> None:
        super().__init__(request)
        self._benchmark = benchmark

    def __call__(
        self, scenario: Source | Operation, policy: object = None, *, rounds: int = 10, allocations: bool = True
    ) -> Facts:
        """Returns the figures, which are also in pytest-benchmark's `extra_info`."""
        with _failing_the_test():
            if isinstance(scenario, Operation):
                operation = scenario
            elif isinstance(scenario, Scenario):
                operation = RepeatedRun(self._open(scenario, policy))
            else:
                operation = RepeatedRun.of_file(self._open(scenario, policy))
            return self._measure(operation, rounds, allocations)

    def _measure(self, operation: Operation, rounds: int, allocations: bool) -> Facts:
        benchmark = self._benchmark
        facts: Facts = benchmark.extra_info

        def check() -> None:
            facts.update(operation.check())

        benchmark.pedantic(operation.operate, setup=operation.prepare, teardown=check, rounds=rounds, warmup_rounds=1)
        if not benchmark.enabled:  # Then pytest-benchmark runs it once, untimed, and calls no teardown.
            check()
            return facts
        if "pods" in facts:
            facts["pods_per_second"] = facts["pods"] / benchmark.stats["mean"]
        if allocations and (counted := count_allocations(operation)):
            facts.update(allocations=counted.count, bytes=counted.bytes)
        self._remark(f"{self._request.node.name}: {facts_sentence(facts)}")
        return facts
