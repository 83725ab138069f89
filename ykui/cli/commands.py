"""Runs the command that the command line names. This is the one place where failures become messages and exit codes."""

import os
import sys
from importlib import import_module
from typing import NamedTuple

import click

from yksched.compiling import BUILD
from yksched.errors import InputError
from ykui import __version__
from ykui.console import Exit, complain


class Entry(NamedTuple):
    module: str  # In `ykui.cli`.
    summary: str  # Its line in `ykui --help`. It is kept here, so that the help need not import every command.


COMMANDS = {
    "watch": Entry("watch", "Open a scenario in the debugger."),
    "run": Entry("run", "Run a scenario without the screen, and sum it up."),
    "verify": Entry("verify", "Compare decisions with golden traces."),
    "why": Entry("why", "Say why a pod waits, runs where it does, or was evicted."),
    "check": Entry("check", "Would YuniKorn load this queue config?"),
    "edit": Entry("edit", "Change a queue config in the file where it is kept."),
    "import": Entry("importing", "Turn a state dump, manifests or a history into a scenario."),
    "diff": Entry("diff", "Show what changes between two scenarios, configs, releases or traces."),
    "sweep": Entry("sweep", "Try many sizes and settings, and find the best that meets a target."),
    "shrink": Entry("shrink", "Make a scenario as small as it can be, and keep a difference."),
    "fuzz": Entry("fuzz", "Hunt for a difference, or a fault, in generated scenarios."),
    "attach": Entry("attach", "Watch a running YuniKorn."),
    "record": Entry("record", "Record a running YuniKorn, to watch or replay it later."),
    "bench": Entry("bench", "Run the benchmarks."),
}


_DEFAULT_COMMAND = "watch"


def _load(name: str) -> click.Command:
    command: click.Command = import_module(f"ykui.cli.{COMMANDS[name].module}").command
    return command


class _LazyGroup(click.Group):
    """Imports a command only when it is asked for."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        return _load(cmd_name) if cmd_name in COMMANDS else None

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        with formatter.section("Commands"):
            formatter.write_dl([(name, entry.summary) for name, entry in COMMANDS.items()])


@click.group(cls=_LazyGroup, invoke_without_command=True, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(f"{__version__} ({BUILD})", prog_name="ykui")
@click.pass_context
def cli(context: click.Context) -> None:
    """A debugger for Apache YuniKorn's scheduling decisions.

    With no command, it opens the debugger on a shipped scenario.

    The exit code is 0 if all is fine, 1 for a finding, and 2 if the input cannot be used.

    \b
    Examples:
      ykui
      ykui why pod-slots job/worker-12
      ykui check queues.yaml
    """
    if context.invoked_subcommand is None:
        context.invoke(_load(_DEFAULT_COMMAND))


def run_command_line() -> int:
    """Run the command in `sys.argv`, write out all of its output, and return its exit code."""
    try:
        code = _run()
        sys.stdout.flush()
    except OSError as error:
        return _report_failed_output(error)
    return code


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


def _report_failed_output(error: OSError) -> Exit:
    """Report a failed write, such as to a full disk, and return the exit code. A closed pipe gets no message."""
    # Send standard output to the null device. Otherwise Python would write the rest as it exits, and fail again.
    os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    if isinstance(error, BrokenPipeError):
        return Exit.CLOSED_PIPE
    complain(f"{error.filename or 'standard output'}: {error.strerror}")
    return Exit.UNUSABLE
