"""The `ykui` command, and the one place where failures become messages and exit codes."""

import atexit
import gc
import os
import sys
from importlib import import_module

import click

from yksched.errors import InputError
from ykui import __version__
from ykui.console.output import Exit, complain

# Each command's module, and its line in --help.
COMMANDS = {
    "watch": ("app", "Open a scenario in the debugger."),
    "run": ("run", "Run a scenario without the screen, and sum it up."),
    "verify": ("verify", "Compare decisions with golden traces."),
    "why": ("why", "Say why a pod waits, runs where it does, or was evicted."),
    "check": ("check", "Would YuniKorn load this queue config?"),
    "import": ("importers", "Turn a state dump or Kubernetes manifests into a scenario."),
    "diff": ("diff", "Show what changes between two scenarios, configs or traces."),
    "attach": ("live", "Watch a running YuniKorn."),
    "bench": ("bench", "Run the benchmarks."),
}


class _LazyGroup(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        return import_module(f"ykui.{COMMANDS[cmd_name][0]}.command").command if cmd_name in COMMANDS else None

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        with formatter.section("Commands"):
            formatter.write_dl([(name, summary) for name, (_, summary) in COMMANDS.items()])


@click.group(cls=_LazyGroup, invoke_without_command=True, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(__version__, prog_name="ykui")
@click.pass_context
def cli(context: click.Context) -> None:
    """A debugger for Apache YuniKorn's scheduling decisions.

    With no command it opens the debugger on a shipped scenario. Exit 0: fine; 1: a finding; 2: unusable input.

    \b
    Examples:
      ykui
      ykui why pod-slots job/worker-12
      ykui check queues.yaml
    """
    if context.invoked_subcommand is None:
        context.invoke(import_module("ykui.app.command").command)


def main() -> None:
    atexit.register(gc.freeze)  # Or leaving would wait for a large run to be taken apart.
    gc.set_threshold(50_000, 20, 100)  # A run makes many objects and few cycles of them.
    try:
        code = _run()
        sys.stdout.flush()
    except OSError as error:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())  # Or Python would try again on its way out.
        if isinstance(error, BrokenPipeError):
            sys.exit(Exit.CLOSED_PIPE)
        complain(f"{error.filename or 'standard output'}: {error.strerror}")
        code = Exit.UNUSABLE
    sys.exit(code)


def _run() -> int:
    try:
        with cli.make_context("ykui", sys.argv[1:]) as context:
            cli.invoke(context)
    except click.exceptions.Exit as end:
        return end.exit_code
    except click.ClickException as error:
        error.show()
        return Exit.UNUSABLE
    except InputError as error:
        complain(str(error))
        return Exit.UNUSABLE
    except MemoryError:
        complain("out of memory: the input is within ykui's limits, but too large for what this process may use")
        return Exit.UNUSABLE
    except KeyboardInterrupt:
        return Exit.INTERRUPTED
    return Exit.FINE
