"""`ykui record`: polls a running YuniKorn until the time is up or the user stops it, and sums up the file."""

import math
import time
from collections.abc import Iterable
from contextlib import ExitStack, closing, suppress
from pathlib import Path

import click

from yksched.errors import InputError
from yksched.units import SECOND
from ykui.cli import options
from ykui.cli.connection import ca_file_option, connect, interval_option
from ykui.cli.exporting import Address, RecorderMetrics, metrics_option, serving_metrics
from ykui.console import say
from ykui.observed import api
from ykui.observed.clocks import Stopwatch
from ykui.observed.events import Gap
from ykui.observed.format import APPS, GAPS, PODS
from ykui.observed.identity import OtherClusterError
from ykui.observed.pacing import LONGEST_PAUSE, pause_after
from ykui.observed.recorder import Recorder
from ykui.observed.store import LockedError, Progress, Store, StoreError, copy_recording
from ykui.wording.clock import date_and_time
from ykui.wording.text import plural, span

_POLLS_TO_RECOVER = 30  # At the usual pace, before the user is told that polls are no longer slowed.


@click.command("record")
@click.argument("url", required=False)
@click.option("-o", "--output", type=options.FILE, required=True, metavar="FILE", help="The recording, NAME.ykr.")
@click.option("--for", "duration", type=options.duration, metavar="TIME", help="Stop after this time, such as 12h.")
@interval_option
@click.option("--kubernetes", is_flag=True, help="Also watch pods and nodes, through kubectl.")
@click.option("--copy", type=options.FILE, metavar="FILE", help="Only copy this recording, even while it grows.")
@metrics_option
@ca_file_option
def command(
    url: str | None,
    output: Path,
    duration: int | None,
    interval: int,
    kubernetes: bool,
    copy: Path | None,
    metrics: Address | None,
    ca_file: Path | None,
) -> None:
    """Record the YuniKorn whose REST API is at URL, until Ctrl-C. If FILE is a recording already, it goes on with it.

    ykui only reads the cluster. A bearer token is taken from YKUI_TOKEN.

    \b
    Examples:
      ykui record http://localhost:9080 -o night.ykr --for 12h
      ykui record --copy night.ykr -o so-far.ykr
      ykui watch night.ykr
      ykui import night.ykr -o night.yaml
    """
    if copy:
        if url or duration is not None or kubernetes or metrics or ca_file:
            raise click.UsageError("--copy takes only -o")
        say(f"{output} holds {_extent(copy_recording(copy, output))}.")
        return
    if url is None:
        raise click.UsageError("give the URL of YuniKorn's REST API, such as http://localhost:9080")
    client = connect(url, ca_file)
    with ExitStack() as stack:
        watcher = None
        if kubernetes:
            from ykui.observed.watching import KubernetesWatcher  # psutil is slow to import.

            watcher = stack.enter_context(closing(KubernetesWatcher()))
        api.get_instance(client)  # So that no file is made if event tracking is off.
        exporter = stack.enter_context(serving_metrics(metrics, interval / SECOND)) if metrics else None
        store = stack.enter_context(closing(Store(output)))
        stopwatch = Stopwatch(time.monotonic)
        recorder = Recorder(client, store, stopwatch, watcher, interval / SECOND)
        served = RecorderMetrics(exporter, recorder, client.url) if exporter else None
        loop = PollingLoop(recorder, stopwatch, interval / SECOND, served)
        say(f"Recording {client.host} in {output}. Ctrl-C stops.", err=True)
        try:
            loop.run(math.inf if duration is None else duration / SECOND)
        except KeyboardInterrupt:  # This is the usual way to end, so it is no failure.
            loop.stop()
        except SystemExit:  # A signal such as SIGTERM has ended the command.
            loop.stop()
            _warn(_summary(store), colour=None)
            raise
        say(_summary(store))
        loop.require_success()


class PollingLoop:
    """Polls again and again, and tells the user when something goes wrong. Times are in seconds."""

    def __init__(
        self, recorder: Recorder, stopwatch: Stopwatch, interval: float, metrics: RecorderMetrics | None = None
    ) -> None:
        self._recorder = recorder
        self._stopwatch = stopwatch
        self._interval = interval
        self._metrics = metrics
        self._failure: InputError | None = None  # Of the last poll.
        self._failures = 0
        self._told_troubles: set[str] = set()
        self._polls_since_slowed: int | None = None
        self._was_stopped = False

    def run(self, seconds: float) -> None:
        """There is always at least one poll."""
        while True:
            began = time.monotonic()
            self._poll()
            if self._recorder.latest is None and isinstance(self._failure, OtherClusterError):
                raise self._failure
            if self._metrics:
                self._metrics.update(began, failed=self._failure is not None)
            left = seconds - self._stopwatch()
            if left <= 0:
                break
            time.sleep(min(self._pause(took=time.monotonic() - began), left))
        self._recorder.wait_for_a_dump(LONGEST_PAUSE)
        self._finish()

    def stop(self) -> None:
        self._was_stopped = True
        with suppress(KeyboardInterrupt):
            _warn("Taking a last poll. Ctrl-C skips it.", colour=None)
            self._poll()
        self._finish()

    def require_success(self) -> None:
        """Raises the last poll's error if the time is up with nothing recorded, or with another cluster answering."""
        is_in_vain = self._recorder.latest is None or isinstance(self._failure, OtherClusterError)
        if self._failure and is_in_vain and not self._was_stopped:
            raise self._failure

    def _finish(self) -> None:
        with suppress(LockedError):
            _tell_gaps(self._recorder.finish())

    def _pause(self, took: float) -> float:
        if self._failure:
            pause = pause_after(self._interval, took=0, failures=self._failures)
            return max(0.0, min(pause, LONGEST_PAUSE - took))
        rest = min(self._recorder.budget.seconds_to_rest(), LONGEST_PAUSE - took)
        self._tell_pace(rest)
        return max(self._interval, rest)

    def _tell_pace(self, rest: float) -> None:
        if rest > self._interval:
            if self._polls_since_slowed is None:
                _warn(f"Polls are slowed, to spare YuniKorn. They stay at most {LONGEST_PAUSE:g}s apart.")
            self._polls_since_slowed = 0
        elif self._polls_since_slowed is not None:
            self._polls_since_slowed += 1
            if self._polls_since_slowed == _POLLS_TO_RECOVER:
                _warn("Polls are back at their usual pace.", colour=None)
                self._polls_since_slowed = None

    def _poll(self) -> None:
        try:
            gaps = self._recorder.poll()
        except StoreError:
            raise
        except InputError as error:
            self._note_failure(error)
            return
        self._failure = None
        self._failures = 0
        _tell_gaps(gaps)
        troubles = self._recorder.troubles
        for name, trouble in troubles.items():
            if name not in self._told_troubles:
                _warn(trouble)
        self._told_troubles = set(troubles)

    def _note_failure(self, error: InputError) -> None:
        is_other_cluster = isinstance(error, OtherClusterError)
        is_news = self._failure is None or (is_other_cluster and not isinstance(self._failure, OtherClusterError))
        will_retry = not self._was_stopped and not (is_other_cluster and self._recorder.latest is None)
        if is_news and will_retry:
            _warn(f"{error}\nykui keeps trying.")
        self._failure = error
        self._failures += 1


def _tell_gaps(gaps: Iterable[Gap]) -> None:
    for gap in gaps:
        _warn(gap.sentence)


def _warn(text: str, colour: str | None = "yellow") -> None:
    with suppress(OSError):  # A closed terminal or a full log must not end the recording.
        say(text, colour, err=True)


def _summary(store: Store) -> str:
    if store.progress is None:
        return f"{store.path} holds no poll yet."
    apps = plural(store.count(APPS), "app")
    pods = plural(store.count(PODS, "WHERE NOT placeholder"), "pod")
    gaps = plural(store.count(GAPS), "gap")
    return f"{store.path} holds {_extent(store.progress)}: {apps}, {pods}, {gaps}."


def _extent(progress: Progress) -> str:
    return f"{span(progress.ended_at - progress.began_at)} from {date_and_time(progress.began_at)}"
