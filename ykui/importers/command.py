"""`ykui import`."""

import shlex
import sys
from collections.abc import Iterator
from pathlib import Path

import click

from yksched.errors import InputError, Problem
from yksched.files import read_stream, read_unzipped, replacing
from yksched.scenario.model import NodeGroup
from ykui.console import options
from ykui.console.output import say, say_sections
from ykui.console.progress import progress
from ykui.importers.importing import import_sources
from ykui.importers.items import MAX_JSON_BYTES, Source
from ykui.importers.node_flags import EXAMPLE, parse_nodes
from ykui.text import plural

_SUFFIXES = (".yaml", ".yml", ".json")


@click.command("import")
@click.argument("paths", metavar="FILE...", nargs=-1, required=True, type=options.FILE)
@click.option("-o", "--output", required=True, type=options.FILE, metavar="SCENARIO", help="The file to write.")
@click.option("--nodes", multiple=True, type=parse_nodes, metavar="SPEC", help=f"Add nodes; repeatable. {EXAMPLE}")
@click.option("--duration", type=options.duration, metavar="TIME", help="How long pods run. Default: for ever.")
@click.option("--config", type=options.FILE, metavar="FILE", help="A queue config; it may also be one of the FILEs.")
@click.option(
    "--admission-controller/--no-admission-controller",
    default=True,
    help="Whether manifests that do not name yunikorn as their scheduler are given to it. Default: they are.",
)
@click.option("--force", is_flag=True, help="Replace SCENARIO if it exists.")
def command(
    paths: tuple[Path, ...],
    output: Path,
    nodes: tuple[NodeGroup, ...],
    duration: int | None,
    config: Path | None,
    admission_controller: bool,
    force: bool,
) -> None:
    """Write a scenario from a YuniKorn state dump, Kubernetes manifests and a queue config, in any mix.

    A FILE is YAML or JSON, a folder of them, or - for standard input.

    \b
    Examples:
      ykui import fullstatedump.json -o cluster.yaml
      ykui import spark-pi.yaml queues.yaml --nodes count=3,cpu=8,memory=32Gi --duration 5m -o pi.yaml
    """
    paths += (config,) if config else ()
    options.refuse_to_overwrite(output, *paths)
    if output.exists() and not force:
        raise InputError(Problem(str(output), "exists; give --force to replace it"))
    state: list[tuple[float | None, str]] = [(None, "")]
    with progress(lambda: state[-1]):
        sources = _sources(paths, output)
        imported = import_sources(
            sources, str(output), nodes, duration, admission_controller, lambda *now: state.append(now)
        )
    with replacing(output) as stream:
        stream.write(imported.text.encode())
    scenario = imported.scenario
    counts = plural(sum(group.size for group in scenario.nodes), "node"), plural(len(scenario.apps), "app")
    say(f"Wrote {output}: {counts[0]}, {counts[1]} and {plural(scenario.pod_count, 'pod')}.", "green")
    say_sections(imported.remarks)
    say(f"\nOpen it: {shlex.join(['ykui', 'watch', str(output)])}")


def _sources(paths: tuple[Path, ...], output: Path) -> Iterator[Source]:
    for path in paths:
        if str(path) == "-":
            yield Source("standard input", read_stream(sys.stdin.buffer, "standard input", MAX_JSON_BYTES))
        elif path.is_dir():
            files = [each for each in sorted(path.rglob("*")) if each.suffix.lower() in _SUFFIXES and each.is_file()]
            visible = [each for each in files if not any(part[0] == "." for part in each.relative_to(path).parts)]
            if not visible:
                raise InputError(Problem(str(path), "holds no YAML or JSON file"))
            yield from (_source(each, in_folder=True) for each in visible if each.resolve() != output.resolve())
        else:
            yield _source(path, in_folder=False)


def _source(path: Path, *, in_folder: bool) -> Source:
    return Source(str(path), read_unzipped(path, MAX_JSON_BYTES), in_folder=in_folder)
