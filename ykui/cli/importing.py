"""`ykui import`: reads the options, has the importers make a scenario, writes it, and says what was assumed."""

import shlex
from pathlib import Path
from typing import TYPE_CHECKING

import click

from yksched.engine.simulation import Simulation
from yksched.errors import InputError, Problem
from yksched.files import replacing
from yksched.results.collector import Collector
from yksched.rules.releases import DEFAULT_RULES, RELEASES
from yksched.scenario.model import MAX_APPS
from ykui.cli import options
from ykui.console import gauge_of, progress, say, say_prose, say_sections, say_table
from ykui.importers.draft import Draft, Options
from ykui.importers.finishing import Imported, finish
from ykui.importers.history.agreement import CLOSE_SHARE, CLOSE_TIME, Agreement, Pair, measure_agreement
from ykui.importers.history.converting import Converted
from ykui.importers.importing import draft_of
from ykui.importers.nodes.option import EXAMPLE, NodesOption, parse_nodes
from ykui.importers.sources import FileArgument, file_argument, open_sources
from ykui.observed.store import is_recording
from ykui.wording.text import listing, plural, span

if TYPE_CHECKING:
    from ykui.importers.history.model import Seen
    from ykui.importers.table.mapping import ColumnMap


# WAS importers.history.report
# Replays an imported history, and prints how well that agrees with what happened.
#
# It is the last part of `ykui import` for a history. To *replay* is to run the scenario that was made.
# A `Pair` holds one wait, both real and simulated. Each app and each queue has two of them.
# `start` is the wait until an app's first pod runs, and `pod_wait` is the mean wait of all pods.

_MOST_QUEUES = 20
_MOST_APPS = 5
_WAIT_COLUMNS = ("start: real", "replay", "pod wait: real", "replay")


def replay(converted: Converted) -> Agreement:
    simulation = Simulation(converted.imported.scenario)
    collector = Collector()
    with progress(gauge_of(simulation)):
        while not simulation.finished:
            collector.step(simulation)
    return measure_agreement(converted, collector.result(simulation))


def say_agreement(agreement: Agreement) -> None:
    say()
    say("How well the replay agrees", "cyan")
    if not agreement.apps:
        say_prose("No app arrived in this time, so there is nothing to compare.")
        return
    close = sum(app.start.is_close for app in agreement.apps)
    margin = f"{span(CLOSE_TIME)} or {CLOSE_SHARE:.0%}"
    say_prose(f"{close:,} of {plural(len(agreement.apps), 'app')} start within {margin} of their real wait.")
    _say_queues(agreement)
    _say_apps(agreement)
    _say_doubts(agreement)


def _say_queues(agreement: Agreement) -> None:
    worst_first = sorted(agreement.queues, key=lambda queue: -queue.start.difference)
    shown = sorted(worst_first[:_MOST_QUEUES], key=lambda queue: queue.path)
    rows = [[queue.path, f"{queue.apps:,}", *_cells(queue.start), *_cells(queue.pod_wait)] for queue in shown]
    say()
    say_table(("queue", "apps", *_WAIT_COLUMNS), rows)
    if len(shown) < len(worst_first):
        say_prose(f"These are the {_MOST_QUEUES} queues that differ most, of {len(worst_first):,}.")
    say_prose("These are means. start is the time from an app's arrival until its first real pod runs.")


def _say_apps(agreement: Agreement) -> None:
    differing = [app for app in agreement.apps if max(app.start.difference, app.pod_wait.difference) > CLOSE_TIME]
    differing.sort(key=lambda app: -max(app.start.difference, app.pod_wait.difference))
    rows = [[app.id, app.queue, *_cells(app.start), *_cells(app.pod_wait)] for app in differing[:_MOST_APPS]]
    if rows:
        say()
        say_table(("apps that differ most", "queue", *_WAIT_COLUMNS), rows, text_columns=2)


def _say_doubts(agreement: Agreement) -> None:
    """Warns of queues whose waits are far from the real ones, and of apps that land in another queue."""
    far = [queue.path for queue in agreement.queues if not (queue.start.is_close and queue.pod_wait.is_close)]
    if far:
        say()
        say_prose(f"The replay is far from reality in {listing(far)}. Do not trust a diff there.", colour="yellow")
    moved = [app.id for app in agreement.apps if app.queue != (app.simulated_queue or "")]
    if moved:
        say()
        say_prose(f"The replay does not put these apps in their real queues: {listing(moved)}.", colour="yellow")


def _cells(pair: Pair) -> list[str]:
    return [span(round(pair.real)), span(round(pair.simulated))]


# WAS importers.history.command
# What `ykui import` does with a scenario that was made of a history: write it, replay it, and report.
#
# A `Converted` has the `history` that was read, and in `imported` the scenario with its text and its remarks.


def write_and_replay(converted: Converted, output: Path, options: Options, why_no_replay: str = "") -> None:
    """Writes the scenario and prints its remarks. Then runs it, and compares its waits with the real ones.

    `why_no_replay` is a sentence that says why no comparison is possible. It is empty if a comparison is possible.
    """
    with replacing(output) as stream:
        stream.write(converted.imported.text.encode())
    _say_summary(converted, output)
    say_sections(converted.imported.remarks)
    if not converted.imported.scenario.all_nodes:
        why_no_replay = "There are no nodes."
    if why_no_replay:
        say()
        say_prose(f"No replay is compared with what happened. {why_no_replay}")
    elif options.replays:
        # It loads the simulator, which takes time.

        say()
        say_prose("The file is complete. Ctrl-C, or --no-replay, leaves out the replay that follows.")
        say_agreement(replay(converted))
    say(f"\nTry a config: {shlex.join(['ykui', 'diff', str(output), '--config', 'queues.yaml'])}")


def _say_summary(converted: Converted, output: Path) -> None:
    scenario = converted.imported.scenario
    nodes = plural(sum(group.size for group in scenario.all_nodes), "node")
    if scenario.pools:
        nodes += f", {plural(len(scenario.pools), 'pool')}"
    apps = plural(sum(app.size for app in scenario.apps), "app")
    pods = plural(sum(app.size * group.count for app in scenario.apps for group in app.pods), "pod")
    length = span(converted.history.end - converted.history.start)
    say(f"Wrote {output}: {length} with {nodes}, {apps} and {pods}.", "green")


# WAS importers.command
# `ykui import`: reads the options, has the importers make a scenario, writes it, and says what was assumed.
#
# The code for histories is loaded late, since most imports have none.


def _column_map(text: str) -> "ColumnMap":
    from ykui.importers.table.mapping import parse_map  # Loaded late, because most imports have no table.

    return parse_map(text)


@click.command("import")
@click.argument("files", metavar="FILE...", nargs=-1, required=True, type=file_argument)
@click.option("-o", "--output", required=True, type=options.FILE, metavar="SCENARIO", help="The file to write.")
@click.option(
    "--nodes",
    multiple=True,
    type=parse_nodes,
    metavar="SPEC",
    help=f"Add nodes; repeatable. {EXAMPLE}. Also type=m5.2xlarge and price=0.38. "
    "With max=20 they are a pool, which may have min, boot and idle. "
    "With the name of a pool in a FILE, it changes that pool.",
)
@click.option("--config", type=options.FILE, metavar="FILE", help="A queue config; it may also be one of the FILEs.")
@click.option("--duration", type=options.duration, metavar="TIME", help="How long pods run. Default: for ever.")
@click.option("--until", type=options.duration, metavar="TIME", help="End the run then. Schedules repeat until then.")
@click.option("--copies", type=click.IntRange(1, MAX_APPS), default=1, metavar="N", help="Submit each app N times.")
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
    "namespace, queue, user, priority and pod. A unit follows a colon, as in duration=Runtime:min. "
    "A table of nodes has node, count, cpu, memory, gpu and price.",
)
@click.option(
    "--history", is_flag=True, help="Replay the pods that kubectl listed, finished ones too, from their start."
)
@click.option("--from", "since", metavar="TIME", help="For a history: begin at this time, such as 02:30 (UTC).")
@click.option("--to", metavar="TIME", help="For a history: end at this time.")
@click.option("--no-replay", is_flag=True, help="For a history: do not replay it to see how well that agrees.")
@click.option("--force", is_flag=True, help="Replace SCENARIO if it exists.")
def command(
    files: tuple[FileArgument, ...],
    output: Path,
    nodes: tuple[NodesOption, ...],
    config: Path | None,
    duration: int | None,
    until: int | None,
    copies: int,
    every: int | None,
    release: str | None,
    admission_controller: bool | None,
    maps: tuple["ColumnMap", ...],
    history: bool,
    since: str | None,
    to: str | None,
    no_replay: bool,
    force: bool,
) -> None:
    """Write a scenario from a YuniKorn state dump, Kubernetes manifests, a history and a queue config.

    A FILE is YAML or JSON, a folder of them, a spark-submit script, or - for standard input.
    The work in FILE@10m arrives after ten minutes.
    A recording, which ykui record makes, is imported alone. Other histories are a table of jobs (--map), finished
    pods (--history), the output of kubectl get pods --watch -o json, and a folder of Spark's event logs.

    \b
    Examples:
      ykui import fullstatedump.json -o cluster.yaml
      ykui import night.ykr --from 01:00 --to 05:30 -o night.yaml
      ykui import jobs.csv --map app=Job,at=Submitted,duration=Runtime,cpu=Cores --nodes type=m5.2xlarge -o jobs.yaml
      kubectl get pods,nodes -A -o json | ykui import - --history -o today.yaml
      ykui import spark-pi.yaml queues.yaml --nodes count=3,cpu=8,memory=32Gi --duration 5m -o pi.yaml
      ykui import nodes.json etl.yaml report.yaml@30m --copies 12 --every 5m --duration 20m -o hour.yaml
    """
    if config:
        files += (FileArgument(config),)
    if every is not None and copies == 1:
        raise click.UsageError("--every is the time between copies, so it needs --copies")
    options.refuse_to_overwrite(output, *(each.path for each in files))
    if output.exists() and not force:
        raise InputError(Problem(str(output), "exists; give --force to replace it"))

    chosen = Options(
        nodes=nodes,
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
    )
    if any(is_recording(each.path) for each in files):
        _import_recording(files, output, chosen)
    else:
        _import_files(files, output, chosen)


def _import_recording(files: tuple[FileArgument, ...], output: Path, chosen: Options) -> None:
    """Imports a recording, which takes no other file and only a few options."""
    from ykui.importers.recording import import_recording

    allowed = Options(
        duration=chosen.duration, rules=chosen.rules, since=chosen.since, to=chosen.to, replays=chosen.replays
    )
    has_other_options = chosen != allowed
    if len(files) > 1 or files[0].arrival or has_other_options:
        raise click.UsageError(
            "a recording is imported alone, with only --from, --to, --duration, --yunikorn and --no-replay. "
            "To try another config, give it to ykui diff afterwards"
        )
    path = files[0].path
    with progress(lambda: (None, f"reading {path}")):  # None means that it is not known how far the import is.
        converted = import_recording(path, str(output), chosen, chosen.since, chosen.to)
    write_and_replay(converted, output, chosen)


def _import_files(files: tuple[FileArgument, ...], output: Path, chosen: Options) -> None:
    """Imports anything but a recording. If the files hold a history, the scenario is made of that."""
    # The progress bar shows the last of these pairs: how far the import is, from 0 to 1, and a label.
    steps: list[tuple[float | None, str]] = [(None, "")]
    with progress(lambda: steps[-1]):
        sources = open_sources(files, output, with_tables=bool(chosen.maps))
        draft = draft_of(sources, str(output), chosen, lambda share, label: steps.append((share, label)))
    if draft.history is not None:
        _finish_history(draft.history, draft, output)
        return
    if chosen.history:
        raise click.UsageError("--history needs pods, as kubectl get pods -A -o json lists them")
    if chosen.since is not None or chosen.to is not None:
        raise click.UsageError("--from and --to are for a recording or another history")
    with progress(lambda: (0.7, "checking")):
        imported = finish(draft, str(output))
        text = imported.text
    with replacing(output) as stream:
        stream.write(text.encode())
    _report(imported, output)


def _finish_history(seen: "Seen", draft: Draft, output: Path) -> None:
    """Makes the scenario of a history, writes it and replays it. `seen` holds the apps that really ran."""
    from ykui.importers.history.converting import finish_history

    with progress(lambda: (0.7, "checking")):
        converted = finish_history(seen, draft, str(output))
    write_and_replay(converted, output, draft.options, seen.why_no_replay)


def _report(imported: Imported, output: Path) -> None:
    scenario = imported.scenario
    nodes = plural(sum(group.size for group in scenario.nodes), "node")
    if scenario.pools:
        nodes += f", {plural(len(scenario.pools), 'pool')}"
    apps = plural(sum(app.size for app in scenario.apps), "app")
    say(f"Wrote {output}: {nodes}, {apps} and {plural(scenario.pod_count, 'pod')}.", "green")
    say_sections(imported.remarks)
    say(f"\nOpen it: {shlex.join(['ykui', 'watch', str(output)])}")
