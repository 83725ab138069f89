"""`ykui record`: polls a running YuniKorn until the time is up or the user stops it, and sums up the file."""

import math
import time
from contextlib import ExitStack, closing
from pathlib import Path

import click

from yksched.errors import InputError
from yksched.units import SECOND
from ykui.cli import options
from ykui.cli.connection import ca_file_option, connect, interval_option
from ykui.console import say
from ykui.observed import api
from ykui.observed.format import APPS, GAPS, PODS
from ykui.observed.pacing import Stopwatch, pause_after
from ykui.observed.recorder import Recorder
from ykui.observed.store import Store, StoreError
from ykui.observed.times import date_and_time
from ykui.wording.text import plural, span


@click.command("record")
@click.argument("url")
@click.option("-o", "--output", type=options.FILE, required=True, metavar="FILE", help="The recording, NAME.ykr.")
@click.option("--for", "duration", type=options.duration, metavar="TIME", help="Stop after this time, such as 12h.")
@interval_option
@click.option("--kubernetes", is_flag=True, help="Also watch pods and nodes through your kubeconfig.")
@ca_file_option
def command(
    url: str, output: Path, duration: int | None, interval: int, kubernetes: bool, ca_file: Path | None
) -> None:
    """Record the YuniKorn whose REST API is at URL, until Ctrl-C. If FILE is a recording already, it goes on with it.

    ykui only reads the cluster. A bearer token is taken from YKUI_TOKEN.

    \b
    Examples:
      ykui record http://localhost:9080 -o night.ykr --for 12h
      ykui watch night.ykr
      ykui import night.ykr -o night.yaml
    """
    client = connect(url, ca_file)
    with ExitStack() as stack:
        watcher = None
        if kubernetes:
            from ykui.observed.watching import KubernetesWatcher  # lightkube is slow to import.

            watcher = stack.enter_context(closing(KubernetesWatcher()))
        api.require_events(client)
        store = stack.enter_context(closing(Store(output)))
        stopwatch = Stopwatch(time.monotonic)
        recorder = Recorder(client, store, stopwatch, watcher)
        seconds = math.inf if duration is None else duration / SECOND
        say(f"Recording {client.host} in {output}. Ctrl-C stops.", err=True)
        try:
            _PollingLoop(recorder, stopwatch, interval / SECOND).run(seconds)
        except KeyboardInterrupt:  # This is the usual way to end, so it is no failure.
            pass
        except SystemExit:  # A signal such as SIGTERM has ended the command.
            say(_summary(store), err=True)
            raise
        say(_summary(store))


class _PollingLoop:
    """Polls again and again, and tells the user when something goes wrong."""

    def __init__(self, recorder: Recorder, stopwatch: Stopwatch, interval: float) -> None:
        self._recorder = recorder
        self._stopwatch = stopwatch
        self._interval = interval  # In seconds.
        self._failures = 0
        self._has_told_trouble = False

    def run(self, seconds: float) -> None:
        """There is always at least one poll."""
        while True:
            self._poll()
            left = seconds - self._stopwatch()
            if left <= 0:
                return
            time.sleep(min(self._pause(), left))

    def _pause(self) -> float:
        if self._failures:
            return pause_after(self._interval, took=0, failures=self._failures)
        return max(self._interval, self._recorder.budget.seconds_to_rest())

    def _poll(self) -> None:
        try:
            gaps = self._recorder.poll()
        except StoreError:
            raise
        except InputError as error:
            if not self._failures:
                say(f"{error}\nykui keeps trying.", "yellow", err=True)
            self._failures += 1
            return
        self._failures = 0
        for gap in gaps:
            say(gap.sentence, "yellow", err=True)
        trouble = self._recorder.trouble
        if trouble and not self._has_told_trouble:
            say(f"Labels, taints and selectors may be missed: {trouble}", "yellow", err=True)
        self._has_told_trouble = bool(trouble)


def _summary(store: Store) -> str:
    progress = store.progress
    if progress is None:
        return f"{store.path} holds no poll yet."
    apps = plural(store.count(APPS), "app")
    pods = plural(store.count(PODS, "WHERE NOT placeholder"), "pod")
    gaps = plural(store.count(GAPS), "gap")
    length = span(progress.ended_at - progress.began_at)
    return f"{store.path} holds {length} from {date_and_time(progress.began_at)}: {apps}, {pods}, {gaps}."
