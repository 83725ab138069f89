"""What `ykui import` does when its input is a recording."""

import shlex
from pathlib import Path

from yksched.files import replacing
from ykui.console.output import say, say_sections
from ykui.console.progress import progress
from ykui.importers.history.report import replay, say_agreement
from ykui.importers.options import Options
from ykui.importers.recording.importing import import_recording
from ykui.text import plural, span


def import_and_replay(path: Path, output: Path, options: Options, since: str | None, until: str | None) -> None:
    with progress(lambda: (None, f"reading {path}")):
        converted = import_recording(path, str(output), options, since, until)
        text = converted.imported.text
    with replacing(output) as stream:
        stream.write(text.encode())
    scenario = converted.imported.scenario
    nodes = plural(sum(group.size for group in scenario.all_nodes), "node")
    pods = plural(sum(len(app.works) for app in converted.apps), "pod")
    length = span(converted.history.end - converted.history.start)
    say(f"Wrote {output}: {length} with {nodes}, {plural(len(scenario.apps), 'app')} and {pods}.", "green")
    say_sections(converted.imported.remarks)
    say_agreement(replay(converted))
    say(f"\nTry a config: {shlex.join(['ykui', 'diff', str(output), '--config', 'queues.yaml'])}")
