"""The options that `shrink` and `fuzz` share: what to compare, and where the small case goes."""

from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import click

from yksched.errors import InputError, Problem
from yksched.files import check_replaceable
from yksched.policy import Policy
from yksched.results.conditions import Condition, parse_conditions
from yksched.rules.releases import Rules
from ykui.cli import options
from ykui.workbench.cases import CASE_FILE
from ykui.workbench.findings import Change

_OPTIONS = (
    click.option("-o", "--output", type=options.FILE, required=True, metavar="FILE", help="Write the small case here."),
    options.force_option,
    options.policy_option,
    click.option("--to", "new_rules", type=options.release, metavar="RELEASE", help="Compare with this release."),
    options.configs_option,
    options.set_option,
    click.option(
        "--fail-if",
        type=parse_conditions,
        multiple=True,
        metavar="CONDITIONS",
        help="Count only a difference in which one of these holds, such as 'starved,p95>+10%'.",
    ),
    click.option("--plain", is_flag=True, help="Compare the fast run with the plain rules, and check the invariants."),
    options.yunikorn_option,
)


def shared_options(command: Callable[..., None]) -> Callable[..., None]:
    """Adds an option for each field of `Given`."""
    for option in reversed(_OPTIONS):
        command = option(command)
    return command


class Given(NamedTuple):
    output: Path
    force: bool
    policy: Policy | None
    new_rules: Rules | None
    configs: Sequence[Path]
    overrides: Mapping[str, str]
    fail_if: Sequence[list[Condition]]
    plain: bool
    rules: Rules | None

    @classmethod
    def of(cls, values: Mapping[str, Any]) -> "Given":
        given = cls(**values)
        if given.fail_if and (given.plain or not given.has_change):
            raise click.UsageError("--fail-if needs two sides: give --policy, --to, --config or --set, and no --plain")
        if given.output == options.STANDARD_STREAM:
            raise click.UsageError("-o needs a file, and cannot write to standard output")
        options.refuse_several_values(given.overrides)
        return given

    @property
    def has_change(self) -> bool:
        return bool(self.policy or self.new_rules or self.configs or self.overrides)

    @property
    def conditions(self) -> list[Condition]:
        return [condition for conditions in self.fail_if for condition in conditions]

    def change(self, first_rules: Rules) -> Change:
        config = options.open_config(self.configs, self.new_rules or first_rules) if self.configs else None
        return Change(self.policy, self.new_rules, config, self.overrides)

    def check_writable(self, path: Path, *inputs: Path | str) -> None:
        """Call it before the long work."""
        options.refuse_to_overwrite(path, *inputs, *self.configs, self.policy.file if self.policy else None)
        check_replaceable(path, CASE_FILE, force=self.force)
        if path.is_dir() or not path.parent.is_dir():
            raise InputError(Problem(str(path), "cannot be written: it must be a file in a folder that exists"))
