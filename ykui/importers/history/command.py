"""What `ykui import` does with a scenario that was made of a history: write it, replay it, and report.

A `Converted` has the `history` that was read, and in `imported` the scenario with its text and its remarks.
"""

import shlex
from pathlib import Path

from yksched.files import replacing
from ykui.console.output import say, say_prose, say_sections
from ykui.importers.history.converting import Converted
from ykui.importers.options import Options
from ykui.text import plural, span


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
        from ykui.importers.history.report import replay, say_agreement  # It loads the simulator, which takes time.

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
