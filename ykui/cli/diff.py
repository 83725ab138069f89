"""`ykui diff`: checks the arguments, opens the two sides, and prints their comparison in the chosen format."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

import click

from yksched.errors import InputError, Problem
from yksched.files import check_replaceable
from yksched.policy import Policy
from yksched.reading.scalars import suggestion
from yksched.results.conditions import Condition, figure_named_by, is_within, parse_conditions
from yksched.results.judge import Untested
from yksched.rules.releases import Rules
from yksched.scenario.model import Scenario
from yksched.trace import is_trace_name, read_trace
from yksched.units import duration_text
from ykui.cli import options
from ykui.console import Exit, leave, say, say_json
from ykui.diff.as_json import report_json
from ykui.diff.comparing import Report, Subject, compare_scenarios, compare_traces
from ykui.diff.output import markdown, say_parts
from ykui.diff.sections import for_a_comment, for_a_page, for_a_terminal
from ykui.diff.sides import Analysis, Run
from ykui.report.kind import REPORT_FILE
from ykui.wording.text import set_arguments
from ykui.wording.verdicts import name_hint


class _Question(NamedTuple):
    """What the user asks to compare."""

    name: str
    rules: Rules | None  # --yunikorn
    plain: bool
    bases: Sequence[Path]
    # These say how the second side differs from the first.
    other: str | None
    configs: Sequence[Path]
    overrides: Mapping[str, str]
    new_rules: Rules | None  # --to
    policy: Policy | None

    @property
    def has_changes(self) -> bool:
        return bool(self.configs or self.overrides or self.new_rules)

    @property
    def subject(self) -> Subject:
        if self.other is not None or self.policy:  # With a policy, no difference can be put down to a setting.
            return Subject.SCENARIOS
        only_the_release = self.has_changes and not self.configs and set(self.overrides) <= {"yunikorn"}
        return Subject.RELEASE if only_the_release else Subject.SETTINGS


@click.command("diff")
@click.argument("name", metavar="SCENARIO")
@click.argument("other", required=False)
@options.configs_option
@click.option(
    "--base",
    "bases",
    type=options.FILE,
    multiple=True,
    metavar="FILE|-",
    help="Use this queue config for the first side, such as that of the main branch. Repeat it to layer files.",
)
@options.set_option
@options.yunikorn_option
@click.option("--to", "new_rules", type=options.release, metavar="RELEASE", help="Compare with a run on this release.")
@options.policy_option
@options.plain_option
@click.option(
    "--fail-if",
    type=parse_conditions,
    multiple=True,
    metavar="CONDITIONS",
    help="Exit 1 only if one of these holds, or cannot be tested, such as 'starved,failed,late,p95>+10%'.",
)
@options.repeat_option
@click.option(
    "--format",
    "output_format",
    type=click.Choice(["text", "markdown", "json"]),
    help="Markdown is for a comment on a pull request. The default is text.",
)
@click.option("--report", "page", type=options.FILE, metavar="FILE", help="Also write a page of charts, as HTML.")
@options.force_option
@click.option("--all", "show_all", is_flag=True, help="Show every row, and try every change however long it takes.")
@options.json_option
def command(
    name: str,
    other: str | None,
    configs: tuple[Path, ...],
    bases: tuple[Path, ...],
    overrides: dict[str, str],
    rules: Rules | None,
    new_rules: Rules | None,
    policy: Policy | None,
    plain: bool,
    fail_if: tuple[list[Condition], ...],
    repeat: int,
    output_format: str | None,
    page: Path | None,
    force: bool,
    show_all: bool,
    as_json: bool,
) -> None:
    """Show what changes from SCENARIO to OTHER, or when SCENARIO gets another config, setting, release or policy.

    SCENARIO and OTHER may also be two traces (*.jsonl, *.jsonl.gz), whoever recorded them.
    Without --fail-if, the exit code is 1 if any decision differs.

    \b
    Examples:
      ykui diff cluster.yaml --config new-queues.yaml
      ykui diff cluster.yaml --base main.yaml --config new.yaml --fail-if 'starved,failed,rejected,p95>+10%'
      ykui diff cluster.yaml --yunikorn 1.7 --to 1.9
      ykui diff cluster.yaml --set nodes.gpu.count=8 --repeat 5
      ykui diff gpus-are-scattered --policy pack-gpus
      ykui diff gang-soft-timeout gang-hard-timeout
      ykui diff before.jsonl after.jsonl
    """
    if as_json and output_format not in (None, "json"):
        raise click.UsageError("give either --json or --format")
    question = _Question(name, rules, plain, bases, other, configs, overrides, new_rules, policy)
    conditions = [condition for given in fail_if for condition in given]
    _check_question(question)
    if page is not None:
        _check_page(page, question, force=force)

    if other is not None and is_trace_name(Path(name)):
        _check_traces_can_tell(question, conditions, repeat)
        report = compare_traces(read_trace(name), read_trace(other), conditions)
    else:
        report = _compare_scenarios(question, conditions, repeat, try_all=show_all, for_page=page is not None)
    _check_subjects_exist(report)
    if page is not None:
        _write_page(page, report)

    if as_json or output_format == "json":
        say_json(report_json(report))
    elif output_format == "markdown":
        say(markdown(for_a_comment(report, show_all), show_all))
    else:
        say_parts(for_a_terminal(report, show_all), show_all)
    if report.is_finding:
        leave(Exit.FINDING)


def _check_question(question: _Question) -> None:
    has_two_sides = question.other is not None or question.has_changes or question.bases or question.policy
    if not has_two_sides or (question.other is not None and question.has_changes):
        raise click.UsageError("give either a second scenario, or what to change: --config, --set, --to or --policy")
    if is_trace_name(Path(question.name)) != is_trace_name(Path(question.other or "")):
        raise click.UsageError("a trace can only be compared with another trace")
    if [*question.bases, *question.configs].count(options.STANDARD_STREAM) > 1:
        raise click.UsageError("only one of the configs can come from standard input")


def _check_traces_can_tell(question: _Question, conditions: list[Condition], repeat: int) -> None:
    if question.rules is not None or question.bases or repeat > 1:
        raise click.UsageError("--yunikorn, --base and --repeat need scenarios, because a trace cannot be run again")
    if question.policy or question.plain:
        raise click.UsageError("--policy and --plain need scenarios, because a trace cannot be run again")
    for condition in conditions:
        if figure_named_by(condition) not in ("", "preempted", "evicted"):
            raise click.UsageError(
                f"'{condition.text}' needs two scenarios, as a trace holds no waits, requests, deadlines or idle cycles"
            )


def _check_subjects_exist(report: Report) -> None:
    paths = sorted({*report.before.final.queues, *report.after.final.queues})
    for condition, _, _, untested in report.judgements:
        if condition.app and untested is Untested.NO_APPS:
            hint = name_hint(condition, report.after.final)
            raise click.UsageError(
                f"'{condition.text}' names no app of this run, nor a queue, which begins with root{hint}"
            )
        if condition.queue != "root" and not any(is_within(path, condition.queue) for path in paths):
            hint = suggestion(condition.queue, paths)
            raise click.UsageError(f"'{condition.text}' names a queue in which this workload has no app{hint}")


def _compare_scenarios(
    question: _Question, conditions: list[Condition], repeat: int, *, try_all: bool, for_page: bool
) -> Report:
    own = options.open_scenario(question.name, rules=question.rules, plain=question.plain)
    before, base_notes = options.changed(own, question.bases, {}, option="--base")
    after, notes = options.changed(_second_scenario(question, own, before), question.configs, question.overrides)
    after = after.with_policy(question.policy)
    report = compare_scenarios(
        before,
        after,
        question.subject,
        conditions,
        repeat=repeat,
        try_all=try_all,
        new_analysis=_analysis_for_page if for_page else None,
    )
    report.notes += base_notes + notes
    report.watch_words = _watch_words(question, after, report)
    return report


def _second_scenario(question: _Question, own: Scenario, before: Scenario) -> Scenario:
    """The second side, without --config and --set. If only --base is given, it is the scenario with its own config."""
    if question.other is not None:
        return options.open_scenario(question.other, rules=question.rules, plain=question.plain)
    scenario = before if _builds_on_the_base(question) else own
    if question.new_rules is None:
        return scenario
    try:
        return scenario.with_rules(question.new_rules)
    except InputError as error:
        refusal = Problem(question.name, f"YuniKorn {question.new_rules.release} would refuse its config")
        raise InputError(refusal, *error.problems) from None


def _builds_on_the_base(question: _Question) -> bool:
    changes_the_first = question.has_changes or (question.policy is not None and question.other is None)
    return changes_the_first and not question.configs


def _watch_words(question: _Question, after: Scenario, report: Report) -> list[str]:
    configs = question.bases if _builds_on_the_base(question) else question.configs
    if options.STANDARD_STREAM in configs:  # The debugger needs standard input for its keys.
        return []
    words = ["ykui", "watch", question.other or question.name, *options.config_arguments(configs)]
    if rules := question.new_rules or question.rules:
        words += ["--yunikorn", rules.release]
    words += set_arguments(question.overrides) + options.policy_arguments(after)
    if (
        isinstance(report.after, Run) and report.after.scenario.until != after.until
    ):  # It was made as long as the first.
        words += ["--until", duration_text(report.after.result.horizon_ms)]
    return words


def _check_page(page: Path, question: _Question, *, force: bool) -> None:
    """Refuse a --report file that cannot or must not be written, before the two runs."""
    if is_trace_name(Path(question.name)):
        raise click.UsageError("--report needs scenarios, as a trace holds no waits or requests")
    if page == options.STANDARD_STREAM:
        raise click.UsageError("--report needs a file, and cannot write to standard output")
    policy_file = question.policy.file if question.policy else None
    options.refuse_to_overwrite(page, question.name, question.other, policy_file, *question.bases, *question.configs)
    check_replaceable(page, REPORT_FILE, force=force)


def _analysis_for_page() -> Analysis:
    from ykui.report.writing import new_analysis  # It loads `explain`, which only --report needs.

    return new_analysis()


def _write_page(page: Path, report: Report) -> None:
    from ykui.report.writing import write_comparison

    assert isinstance(report.before, Run) and isinstance(report.after, Run)
    write_comparison(page, report.before, report.after, for_a_page(report))
