"""`ykui import`: has the importers make a scenario, writes it, and says what was assumed.

The code for tables and histories is loaded only when it is needed.
"""

from __future__ import annotations

import shlex
from collections.abc import Iterable
from datetime import UTC, tzinfo
from pathlib import Path
from typing import TYPE_CHECKING

import click
from attrs import evolve

from yksched.errors import InputError, Problem
from yksched.files import replacing
from yksched.rules.releases import DEFAULT_RULES, RELEASES
from yksched.scenario.apps import MAX_APPS
from yksched.scenario.dates import Deadline, deadline_and_zone
from yksched.scenario.model import Scenario
from yksched.scenario.nodes import NodeGroup
from ykui.cli import options
from ykui.console import progress, say, say_prose, say_sections
from ykui.importers.draft import Options
from ykui.importers.finishing import Imported, finish
from ykui.importers.importing import draft_of
from ykui.importers.nodes.importer import pools_in
from ykui.importers.nodes.option import EXAMPLE, NodesOption, parse_nodes
from ykui.importers.nodes.prices import read_prices
from ykui.importers.sources import FileArgument, InputFile, file_argument, open_sources
from ykui.observed.format import is_recording
from ykui.shipped import shipped_paths
from ykui.tuning import without_collections
from ykui.wording.text import Section, plural, span

if TYPE_CHECKING:
    from ykui.importers.history.converting import Converted
    from ykui.importers.table.mapping import ColumnMap

_FOR_RECORDINGS = ("nodes", "prices", "duration", "rules", "since", "to", "replays", "copies", "every")


def _file(text: str) -> FileArgument:
    """FILE or FILE@TIME, or the name of a shipped scenario."""
    argument = file_argument(text)
    if argument.path.exists():
        return argument
    return next((FileArgument(path) for path in shipped_paths() if path.stem == text), argument)


def _column_map(text: str) -> ColumnMap:
    from ykui.importers.table.mapping import parse_map

    return parse_map(text)


def _job_and_value(text: str) -> tuple[str, str]:
    job, _, value = map(str.strip, text.partition("="))
    if not job or not value:
        raise ValueError(f"'{text}' needs a job's name on the left of = and a value on the right")
    return job, value


def _job_and_deadline(text: str) -> tuple[str, Deadline, tzinfo | None]:
    job, when = _job_and_value(text)
    return job, *deadline_and_zone(when)


def _one_zone(given: Iterable[tzinfo | None]) -> tzinfo:
    zones = list(dict.fromkeys(filter(None, given)))
    if len(zones) > 1:
        raise click.UsageError(f"a scenario has one time zone, and --deadline names {zones[0]} and {zones[1]}")
    return zones[0] if zones else UTC


@click.command("import")
@click.argument("files", metavar="FILE...", nargs=-1, required=True, type=_file)
@click.option("-o", "--output", required=True, type=options.FILE, metavar="SCENARIO", help="The file to write.")
@click.option(
    "--nodes",
    multiple=True,
    type=parse_nodes,
    metavar="SPEC",
    help=f"Add nodes; repeatable. {EXAMPLE}. Also type=m5.2xlarge and price=0.38. "
    "With max=20 they are a pool, which may have min, boot and idle. "
    "With the name of a pool in a FILE, it changes that pool. Any other replaces a recording's nodes.",
)
@click.option("--prices", type=options.FILE, metavar="FILE", help="Your own prices, as lines of m5.large: 0.107.")
@click.option("--config", type=options.FILE, metavar="FILE", help="A queue config; it may also be one of the FILEs.")
@click.option("--duration", type=options.duration, metavar="TIME", help="How long pods run. Default: for ever.")
@click.option("--until", type=options.duration, metavar="TIME", help="End the run then. Schedules repeat until then.")
@click.option("--copies", type=click.IntRange(1, MAX_APPS), default=1, metavar="N", help="Submit each new app N times.")
@click.option("--every", type=options.duration, metavar="TIME", help="The time from one copy to the next. Default: 0s.")
@click.option(
    "--yunikorn",
    "release",
    type=click.Choice(list(RELEASES)),
    help=f"YuniKorn's release. Default: the one that the files tell, or else {DEFAULT_RULES.release}.",
)
@click.option(
    "--admission-controller/--no-admission-controller",
    default=None,
    help="Whether pods that do not name yunikorn as their scheduler are given to it. "
    "Default: they are, unless the files tell of an install without it.",
)
@click.option(
    "--map",
    "maps",
    multiple=True,
    type=_column_map,
    metavar="KEY=COLUMN,...",
    help="Read a table of jobs; repeatable. The keys are app, at, started, ended, duration, pods, cpu, memory, gpu, "
    "namespace, queue, user, priority, pod, after and deadline. "
    "A hint follows a colon, as in duration=Runtime:min or cpu=Cores:total. "
    "A table of nodes has node, count, cpu, memory, gpu and price.",
)
@click.option(
    "--history", is_flag=True, help="Replay the pods that kubectl listed, finished ones too, from their start."
)
@click.option("--from", "since", metavar="TIME", help="For a history: begin at this time, such as 02:30 (UTC).")
@click.option("--to", metavar="TIME", help="For a history: end at this time.")
@click.option("--no-replay", is_flag=True, help="For a history: do not replay it to see how well that agrees.")
@click.option(
    "--spark-startup",
    type=options.duration,
    metavar="TIME",
    help="For Spark's logs: how long an executor takes to register once it has a node. Default: the least in the logs.",
)
@click.option(
    "--after",
    multiple=True,
    type=_job_and_value,
    metavar="JOB=JOB",
    help="For Spark's logs: the first job comes after the second; repeatable. A JOB is a name, with * as a wildcard.",
)
@click.option(
    "--deadline",
    "deadlines",
    multiple=True,
    type=_job_and_deadline,
    metavar="JOB=TIME",
    help="For Spark's logs: the job is due then, as in 'report=06:00 Europe/Berlin' or report=90m; repeatable. "
    "The zone becomes the scenario's. Default: UTC.",
)
@click.option("--skip-bad", is_flag=True, help="Name and leave out the files and rows that cannot be read.")
@click.option("--force", is_flag=True, help="Replace SCENARIO if it exists.")
def command(
    files: tuple[FileArgument, ...],
    output: Path,
    nodes: tuple[NodesOption, ...],
    prices: Path | None,
    config: Path | None,
    duration: int | None,
    until: int | None,
    copies: int,
    every: int | None,
    release: str | None,
    admission_controller: bool | None,
    maps: tuple[ColumnMap, ...],
    history: bool,
    since: str | None,
    to: str | None,
    no_replay: bool,
    spark_startup: int | None,
    after: tuple[tuple[str, str], ...],
    deadlines: tuple[tuple[str, Deadline, tzinfo | None], ...],
    skip_bad: bool,
    force: bool,
) -> None:
    """Write a scenario from a YuniKorn state dump, Kubernetes manifests, a history and a queue config.

    A FILE is YAML or JSON, a folder of them, a spark-submit script, or - for standard input.
    The work in FILE@10m arrives after ten minutes. If a FILE is a scenario, the others are added to it.
    A recording, which ykui record makes, may go only with NodePools and manifests. Other histories are a table in CSV
    or .xlsx (--map), the output of Slurm's sacct, a log in the Standard Workload Format, finished pods (--history),
    the output of kubectl get pods --watch -o json, and a folder of Spark's event logs.

    \b
    Examples:
      ykui import fullstatedump.json -o cluster.yaml
      ykui import night.ykr --from 01:00 --to 05:30 -o night.yaml
      ykui import jobs.csv --map app=Job,at=Submitted,duration=Runtime,cpu=Cores --nodes type=m5.2xlarge -o jobs.yaml
      ykui import sacct.txt --nodes count=40,cpu=64,memory=256Gi -o slurm.yaml
      kubectl get pods,nodes -A -o json | ykui import - --history -o today.yaml
      ykui import spark-pi.yaml queues.yaml --nodes count=3,cpu=8,memory=32Gi --duration 5m -o pi.yaml
      ykui import cluster.yaml new-job.yaml@5m --duration 20m -o with-job.yaml
      ykui import nodes.json etl.yaml report.yaml@30m --copies 12 --every 5m --duration 20m -o hour.yaml
    """
    if config:
        files += (FileArgument(config, is_config=True),)
    if every is not None and copies == 1:
        raise click.UsageError("--every is the time between copies, so it needs --copies")
    options.refuse_to_overwrite(output, *(each.path for each in files), *filter(None, [prices]))
    if output.exists() and not force:
        raise InputError(Problem(str(output), "exists; give --force to replace it"))

    chosen = Options(
        nodes=nodes,
        prices=read_prices(prices) if prices else None,
        duration=duration,
        until=until,
        copies=copies,
        every=every or 0,
        admission_controller=admission_controller,
        rules=RELEASES.get(release or ""),
        maps=maps,
        history=history,
        replays=not no_replay,
        since=since,
        to=to,
        skips_bad=skip_bad,
        spark_startup=spark_startup,
        after=after,
        deadlines=tuple((job, deadline) for job, deadline, _ in deadlines),
        zone=_one_zone(zone for _, _, zone in deadlines),
    )
    with without_collections():
        if any(is_recording(each.path) for each in files):
            _import_recording(files, output, chosen)
        else:
            _import_files(files, output, chosen)


def _import_recording(files: tuple[FileArgument, ...], output: Path, chosen: Options) -> None:
    from ykui.importers.recording import import_recording

    recording, *others = sorted(files, key=lambda each: not is_recording(each.path))
    allowed = evolve(Options(), **{name: getattr(chosen, name) for name in _FOR_RECORDINGS})
    if recording.arrival or chosen != allowed or any(each.is_config or is_recording(each.path) for each in others):
        raise click.UsageError(
            "a recording is imported alone or with NodePools and manifests, and with only --from, --to, --nodes, "
            "--prices, --duration, --copies, --every, --yunikorn and --no-replay. "
            "Afterwards, give a config to ykui diff"
        )
    pool_files: list[InputFile] = []
    new_work: list[InputFile] = []
    for argument in others:
        sources = list(open_sources([argument], output))
        (pool_files if any(map(pools_in, sources)) else new_work).extend(sources)
    if chosen.copies > 1 and not new_work:
        raise click.UsageError("--copies is for manifests. For more of a recording's work, run with --set load=2")
    with progress(lambda: (None, f"reading {recording.path}")):
        for_the_past = evolve(chosen, duration=None) if new_work else chosen
        converted = import_recording(recording.path, str(output), for_the_past, pool_files)
        if new_work:
            converted = _with_new_work(converted, new_work, str(recording.path), str(output), chosen)
    _write_and_replay(converted, output, chosen, "These are other nodes." if converted.has_other_nodes else "")


def _with_new_work(
    converted: Converted, sources: list[InputFile], origin: str, name: str, chosen: Options
) -> Converted:
    """As if the recording's scenario were written, and then imported with these sources."""
    past = converted.imported
    for_manifests = Options(duration=chosen.duration, copies=chosen.copies, every=chosen.every)
    base = InputFile(origin, past.text.encode())
    both = finish(draft_of([base, *sources], name, for_manifests, lambda share, label: None), name)
    remarks = (*past.remarks, *(Section(f"{each.heading}, with the new work", each.lines) for each in both.remarks))
    has_more_nodes = _node_count(both.scenario) != _node_count(past.scenario)
    return evolve(
        converted,
        imported=Imported(both.scenario, remarks),
        has_other_nodes=converted.has_other_nodes or has_more_nodes,
    )


def _node_count(scenario: Scenario) -> int:
    return sum(group.size for group in scenario.all_nodes)


def _import_files(files: tuple[FileArgument, ...], output: Path, chosen: Options) -> None:
    steps: list[tuple[float | None, str]] = [(None, "")]
    with progress(lambda: steps[-1]):
        sources = open_sources(files, output, with_tables=bool(chosen.maps))
        draft = draft_of(sources, str(output), chosen, lambda share, label: steps.append((share, label)))
    if draft.history is not None:
        from ykui.importers.history.converting import finish_history

        with progress(lambda: (0.7, "checking")):
            converted = finish_history(draft.history, draft, str(output))
        _write_and_replay(converted, output, chosen, draft.history.why_no_replay)
        return
    if chosen.history:
        raise click.UsageError("--history needs pods, as kubectl get pods -A -o json lists them")
    if chosen.since is not None or chosen.to is not None:
        raise click.UsageError("--from and --to are for a recording or another history")

    with progress(lambda: (0.7, "checking")):
        imported = finish(draft, str(output))
        _write(imported, output)
    scenario = imported.scenario
    say(f"Wrote {output}: {_contents(scenario, scenario.nodes, scenario.pod_count)}.", "green")
    say_sections(imported.remarks)
    say(f"\nOpen it: {shlex.join(['ykui', 'watch', str(output)])}")


def _write_and_replay(converted: Converted, output: Path, chosen: Options, why_no_replay: str = "") -> None:
    _write(converted.imported, output)
    scenario = converted.imported.scenario
    length = span(converted.period.end - converted.period.start)
    real_pods = sum(app.size * group.most_pods for app in scenario.apps for group in app.pods)
    say(f"Wrote {output}: {length} with {_contents(scenario, scenario.all_nodes, real_pods)}.", "green")
    say_sections(converted.imported.remarks)

    if why_no_replay or not scenario.all_nodes:
        say()
        reason = why_no_replay if scenario.all_nodes else "There are no nodes."
        say_prose(f"No replay is compared with what happened. {reason}")
    elif chosen.replays:
        from ykui.cli.import_replay import closest_replay, say_agreement
        from ykui.importers.history.agreement import with_agreement

        say()
        say_prose("The file is written. Ctrl-C, or --no-replay, leaves out the replay that follows.")
        closest, agreement = closest_replay(converted)
        with_caveats = with_agreement(closest, agreement)
        if with_caveats is not converted:
            _write(with_caveats.imported, output)
        say_agreement(agreement)
    say(f"\nTry a config: {shlex.join(['ykui', 'diff', str(output), '--config', 'queues.yaml'])}")


def _write(imported: Imported, output: Path) -> None:
    with replacing(output) as stream:
        stream.write(imported.text.encode())


def _contents(scenario: Scenario, nodes: Iterable[NodeGroup], pods: int) -> str:
    pools = f", {plural(len(scenario.pools), 'pool')}" if scenario.pools else ""
    apps = plural(sum(app.size for app in scenario.apps), "app")
    return f"{plural(sum(group.size for group in nodes), 'node')}{pools}, {apps} and {plural(pods, 'pod')}"
