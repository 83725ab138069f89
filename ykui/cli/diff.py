"""`ykui diff`: checks the arguments, compares the two sides, and prints the report in the chosen format.

A `Report` here is the result of the comparison, and a `Question` holds the arguments that say what to compare.
`Exit.FINDING` is the exit code 1.
"""

from pathlib import Path

import click

from yksched.files import check_replaceable
from yksched.reading.fields import suggestion
from yksched.results.conditions import Condition, FigureCondition, is_within, parse_conditions
from yksched.rules.releases import Rules
from yksched.trace import is_trace_name
from ykui.cli import options
from ykui.console import Exit, leave, say, say_json
from ykui.diff.as_json import report_json
from ykui.diff.comparing import Question, Report, compare_scenarios, compare_traces
from ykui.diff.output import report_markdown, say_report
from ykui.diff.sections import config_listings
from ykui.report.kind import REPORT_FILE


@click.command("diff")
@click.argument("name", metavar="SCENARIO")
@click.argument("other", required=False)
@options.config_option
@options.set_option
@options.yunikorn_option
@click.option("--to", "new_rules", type=options.release, metavar="RELEASE", help="Compare with a run on this release.")
@click.option(
    "--fail-if",
    type=parse_conditions,
    multiple=True,
    metavar="CONDITIONS",
    help="Exit 1 only if one of these holds for some queue, such as 'starved,failed,rejected,p95>+10%'.",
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
    config: Path | None,
    overrides: dict[str, str],
    rules: Rules | None,
    new_rules: Rules | None,
    fail_if: tuple[list[Condition], ...],
    repeat: int,
    output_format: str | None,
    page: Path | None,
    force: bool,
    show_all: bool,
    as_json: bool,
) -> None:
    """Show what changes from SCENARIO to OTHER, or when SCENARIO gets another config, setting or release.

    SCENARIO and OTHER may also be two traces (*.jsonl, *.jsonl.gz), whoever recorded them.
    Without --fail-if, the exit code is 1 if any decision differs.

    \b
    Examples:
      ykui diff cluster.yaml --config new-queues.yaml
      ykui diff cluster.yaml --config new-queues.yaml --fail-if 'starved,failed,rejected,p95>+10%'
      ykui diff cluster.yaml --yunikorn 1.7 --to 1.9
      ykui diff cluster.yaml --set nodes.gpu.count=8 --repeat 5
      ykui diff gang-soft-timeout gang-hard-timeout
      ykui diff before.jsonl after.jsonl
    """
    if as_json and output_format not in (None, "json"):
        raise click.UsageError("give either --json or --format")
    conditions = [condition for given in fail_if for condition in given]

    if page is not None:
        _check_page(page, name, other, config, force=force)
    report = _compare(Question(name, rules, other, config, overrides, new_rules), repeat, try_all=show_all)
    _check_conditions_apply(conditions, report)
    report.judge(conditions)
    if page is not None:
        _write_page(page, report)

    if as_json or output_format == "json":
        say_json(report_json(report))
    elif output_format == "markdown":
        say(report_markdown(report, show_all))
    else:
        say_report(report, show_all)
    if report.is_finding:
        leave(Exit.FINDING)


def _compare(question: Question, repeat: int, *, try_all: bool) -> Report:
    """Refuse arguments that do not go together, and compare. `try_all` removes the time limit on finding causes."""
    changes_something = bool(question.config or question.overrides or question.new_rules)
    if (question.other is not None) == changes_something:
        raise click.UsageError("give either a second scenario, or what to change: --config, --set or --to")
    is_trace = is_trace_name(Path(question.name))
    if is_trace != is_trace_name(Path(question.other or "")):
        raise click.UsageError("a trace can only be compared with another trace")
    if not is_trace or question.other is None:
        return compare_scenarios(question, repeat=repeat, try_all=try_all)
    if question.rules is not None or repeat > 1:
        raise click.UsageError("--yunikorn and --repeat need scenarios, because a trace cannot be run again")
    return compare_traces(question.name, question.other)


def _check_page(page: Path, name: str, other: str | None, config: Path | None, *, force: bool) -> None:
    """Refuse a --report file that cannot or must not be written. This is done before the two runs."""
    if is_trace_name(Path(name)):
        raise click.UsageError("--report needs scenarios, as a trace holds no waits or requests")
    if page == options.STANDARD_STREAM:
        raise click.UsageError("--report needs a file, and cannot write to standard output")
    options.refuse_to_overwrite(page, name, other, config)
    check_replaceable(page, REPORT_FILE, force=force)


def _write_page(page: Path, report: Report) -> None:
    from ykui.report.writing import write_comparison  # It is imported here, so that only --report loads it.

    assert report.before.scenario is not None and report.after.scenario is not None
    changes = [row for listing in config_listings(report.config_changes or []) for row in listing.rows]
    write_comparison(page, report.before.scenario, report.after.scenario, [*changes, *report.notes])


def _check_conditions_apply(conditions: list[Condition], report: Report) -> None:
    """Refuse a condition of --fail-if that can never hold, because it would let every change pass."""
    paths = report.queue_paths
    for condition in conditions:
        needs_a_run = isinstance(condition, FigureCondition) and condition.figure != "preempted"
        if report.is_of_traces and needs_a_run:
            raise click.UsageError(f"'{condition.text}' needs two scenarios, as a trace holds no waits or requests")
        if condition.queue != "root" and not any(is_within(path, condition.queue) for path in paths):
            hint = suggestion(condition.queue, paths)
            raise click.UsageError(f"'{condition.text}' names a queue in which this workload has no app{hint}")
