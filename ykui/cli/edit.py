"""`ykui edit`: changes values of a queue config or a NodePool in the file where it is kept."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import click

from yksched.config.loading import config_in_text, reload_problems, unvalidated_config
from yksched.config.rewriting import Rewritten, rewrite
from yksched.errors import InputError, Problem
from yksched.files import read_file, replacing
from yksched.reading.document import MAX_YAML_BYTES
from yksched.rules.releases import DEFAULT_RULES, Rules, nearest_release
from yksched.variants.overrides import config_with_overrides
from ykui.cli import options
from ykui.console import say

_COLOURS = {"+": "green", "-": "red", "@": "cyan"}


@click.command("edit")
@click.argument("file", type=options.FILE)
@click.option(
    "--set",
    "overrides",
    multiple=True,
    required=True,
    callback=options.paths_and_values,
    metavar="PATH=VALUE",
    help="Change a setting, such as queues.root.ml.max.vcore=64 or nodes.batch.budget=50%.",
)
@click.option("--dry-run", is_flag=True, help="Print the diff, and write nothing.")
@click.option(
    "--yunikorn",
    "rules",
    type=options.release,
    metavar="RELEASE",
    help=f"The release that must accept the result. The default is the one in FILE, or else {DEFAULT_RULES.release}.",
)
def command(file: Path, overrides: dict[str, str], dry_run: bool, rules: Rules | None) -> None:
    """Change a queue config or a NodePool where it is kept, and print the diff.

    FILE is a bare config, Helm values, a ConfigMap, an object of Argo CD or Flux, or has Karpenter's NodePools.
    Only the changed values differ: comments, order and all other keys stay. A config that YuniKorn would refuse is
    not written.

    \b
    Examples:
      ykui edit values.yaml --set queues.root.ml.max.vcore=64 --dry-run
      ykui edit queues.yaml --set queues.root.ml.guaranteed.memory=1Ti --set nodesortpolicy=binpacking
      ykui edit pools.yaml --set nodes.batch.limits.vcore=400 --set 'nodes.batch.types=m6i.*+r6i.*'
    """
    of_pools = [path for path in overrides if path.startswith("nodes.")]
    if 0 < len(of_pools) < len(overrides):
        raise click.UsageError("change NodePools and a queue config with a command each")
    content = _with_pools(file, overrides) if of_pools else _with_config(file, overrides, rules)
    if content.before == content.after:
        say(f"{file} already has these values.", err=True)
        return
    if not dry_run:
        with replacing(file) as stream:
            stream.write(content.after)
    for line in content.diff(str(file)):
        say(line, _COLOURS.get(line[0]))
    say("Nothing was written, because of --dry-run." if dry_run else f"Wrote {file}.", err=True)


def _with_pools(file: Path, overrides: dict[str, str]) -> Rewritten:
    from ykui.importers.nodes.editing import rewrite_pools

    with _leaving_unchanged(file):
        return rewrite_pools(file, overrides)


def _with_config(file: Path, overrides: dict[str, str], rules: Rules | None) -> Rewritten:
    source = config_in_text(read_file(file, MAX_YAML_BYTES), str(file))
    installed = nearest_release(source.version or "")
    rules = rules or (installed.rules if installed else DEFAULT_RULES)
    config = unvalidated_config(source, rules)
    with _leaving_unchanged(file):
        changed = config_with_overrides(config, overrides)
        if problems := reload_problems(changed):
            raise InputError(*problems)
    content = rewrite(file, changed, rules)
    for warning in source.warnings:
        say(str(warning), "yellow", err=True)
    return content


@contextmanager
def _leaving_unchanged(file: Path) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        raise InputError(*error.problems, Problem(str(file), "was not changed")) from None
