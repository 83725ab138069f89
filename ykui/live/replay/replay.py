"""The feed of `ykui watch night.ykr`: it plays a recording, goes back and forth in it, and forks it.

To fork is to copy one moment into the simulator, and to run on from there.
The base class `Feed` has a worker thread. That calls `_obey` for each command of the user, `_work` to move the
time on, and `_scene` to learn what to show.
"""

import re
from pathlib import Path
from time import perf_counter

from attrs import evolve

from yksched.decisions import Op
from yksched.engine import END, Goal
from yksched.results import Series
from yksched.rules import Rules
from yksched.units import SECOND
from ykui.live.feed.past import Extent, RecordingFeed
from ykui.live.feed.picture import ClusterScene, Picture
from ykui.live.feed.reasons import RecordedReasons
from ykui.live.replay.lives import Lives
from ykui.live.replay.series import series_of
from ykui.live.replay.snapshots import Snapshots
from ykui.live.replay.story import Story
from ykui.playback import commands
from ykui.playback.commands import Command
from ykui.playback.scene import Status, Subject
from ykui.playback.setup import RunSetup
from ykui.recording.model import Recording
from ykui.recording.times import date_and_time, parse_moment
from ykui.text import Explanation

_SPEEDS = (1, 10, 60, 600)  # How many seconds of the recording are played in one real second.
_SECONDS_BETWEEN_FRAMES = 0.25
_MOST_ROWS = 100_000  # The table of decisions shows only the latest rows.
_DECISION = re.compile(r"#([0-9][0-9,]{0,18})")  # A decision's number as the user types it, such as #1,200.


class Replay(RecordingFeed):
    """Plays one recording. `rules` are those of the release that the user chose, if any.

    The place in the recording has two parts, because several decisions may have the same time.
    `_now` is the time, in milliseconds since 1970. `_shown` is the number of rows of decisions up to that place.
    """

    def __init__(self, recording: Recording, rules: Rules | None = None) -> None:
        super().__init__()
        self._recording = recording
        self._title = Path(recording.file).name
        self._snapshots = Snapshots(recording, rules)
        self._reasons = RecordedReasons(self._snapshots.at, self._series)
        self._story = Story(recording)  # The rows of decisions and gaps, in order.
        self._lives = Lives(recording)  # It explains a pod by its whole life.
        self._extent = Extent(recording.began_at, recording.ended_at, self._story.times_of(Op.PREEMPT))
        self._now = recording.began_at
        self._shown = self._story.rows_until(self._now)
        self._speed = _SPEEDS[1]
        # The real time, by `perf_counter`, at which playing began or last moved `_now`. None while paused.
        self._played_at: float | None = None
        self._subject: Subject | None = None  # What the user has asked to have explained.

    def parse_place(self, text: str) -> Goal:
        decision = _DECISION.fullmatch(text.strip())
        if decision:
            return Goal("decision_count", int(decision[1].replace(",", "")))
        return Goal("now", parse_moment(text, self._recording))

    def fork(self) -> RunSetup:
        """Copy this moment into the simulator. Raises InputError."""
        self.send(commands.Step(0))  # A step of 0 rows pauses the recording, and does not move.
        now = self._now
        imported = self._snapshots.fork(now)
        advice = (
            "ykui rebuilt the state dump of that moment, and imported it. "
            "n steps, t tries another config, w saves, f goes back."
        )
        introduction = Explanation(f"A fork of {self._title} at {date_and_time(now)}", advice, imported.remarks)
        return RunSetup(imported.scenario, paused=True, fork_text=imported.text, introduction=introduction)

    def _begin(self) -> None:
        """A recording has nothing to start. It opens paused."""

    def _obey(self, command: Command) -> None:
        match command:
            case commands.TogglePause() if self._played_at is None:
                self._played_at = perf_counter()
            case commands.TogglePause():
                self._played_at = None
            case commands.ChangePace(by):
                index = _SPEEDS.index(self._speed) + by
                self._speed = _SPEEDS[min(max(index, 0), len(_SPEEDS) - 1)]
            case commands.Explain(subject):
                self._subject = subject
                if subject:
                    self._played_at = None
            case commands.Step() | commands.GoTo() | commands.GoToColumn():
                self._played_at = None
                self._moves += 1  # When this count changes, the table of decisions goes to its latest row.
                self._move(command)
            case _:
                self._tell(commands.NEEDS_SIMULATOR)

    def _move(self, command: Command) -> None:
        match command:
            case commands.Step(rows) if rows:
                self._go_to_row(self._shown + rows)
            # A place on the screen's line of time, which is `width` columns wide and covers the whole recording.
            case commands.GoToColumn(column, width):
                self._go_to_time(self._extent.time_at(column, width))
            case commands.GoTo(goal) if goal == END:
                self._go_to_time(self._recording.ended_at)
            case commands.GoTo(Goal("now", time)):
                self._go_to_time(time)
            case commands.GoTo(Goal("decision_count", number)) if number > 0:
                self._go_to_row(self._story.rows_through(number))
            case commands.GoTo():
                self._go_to_time(self._recording.began_at)

    def _go_to_time(self, time: int) -> None:
        self._now = min(max(time, self._recording.began_at), self._recording.ended_at)
        self._shown = self._story.rows_until(self._now)

    def _go_to_row(self, count: int) -> None:
        """Go to the place after the first `count` rows, but stay inside the recording."""
        if count > len(self._story.rows):
            self._go_to_time(self._recording.ended_at)
        elif count <= self._story.rows_until(self._recording.began_at):
            self._go_to_time(self._recording.began_at)
        else:
            self._now = self._story.times[count - 1]
            self._shown = count

    def _work(self) -> bool:
        """While the recording plays, move its time on once for each frame. Returns whether it moved."""
        if self._played_at is None or perf_counter() < self._next_frame_at:
            return False
        seconds = perf_counter() - self._played_at
        self._played_at += seconds
        self._go_to_time(self._now + round(seconds * self._speed * SECOND))
        if self._now == self._recording.ended_at:
            self._played_at = None
        return True

    def _frame_interval(self) -> float:
        return _SECONDS_BETWEEN_FRAMES

    def _idle_seconds(self) -> float | None:
        """How long the worker may sleep. None means until the next command."""
        if self._played_at is None:
            return None
        return _SECONDS_BETWEEN_FRAMES

    def _scene(self) -> ClusterScene:
        # `_memory` builds the picture again only when this has changed.
        version = (self._now, self._shown)
        return ClusterScene(
            title=self._title,
            status=self._status(),
            memory=self._memory,
            version=version,
            subject=self._subject,
            picture=self._memory.get(Picture, self._picture, version),
            pace=f"{self._speed}×",
            extent=self._extent,
        )

    def _status(self) -> Status:
        if self._played_at is not None:
            return Status.PLAYING
        if self._now == self._recording.ended_at:
            return Status.ENDED
        return Status.PAUSED

    def _picture(self) -> Picture:
        extent = f"{date_and_time(self._recording.began_at)} to {date_and_time(self._recording.ended_at)}"
        snapshot = self._memory.get(Snapshots, lambda: self._snapshots.at(self._now), self._now)
        *earlier, latest = self._story.readings(self._now)
        return Picture(
            description=f"What a real YuniKorn did from {extent}.",
            snapshot=snapshot,
            decisions=self._story.rows[max(0, self._shown - _MOST_ROWS) : self._shown],
            readings=[*earlier, evolve(latest, pending=len(snapshot.pending))],
            series=self._series,
            reasons=self._reasons,
            explain_from_past=self._explain_life,
        )

    def _series(self) -> Series:
        return self._memory.get(series_of, lambda: series_of(self._recording))

    def _explain_life(self, subject: Subject) -> Explanation | None:
        """What became of the chosen pod, or of the pod of the chosen decision. None for anything else."""
        if subject.kind == "pod":
            return self._lives.of_key(subject.name)
        if subject.kind != "decision":
            return None
        index = self._story.rows_through(int(subject.name)) - 1
        decision = self._story.rows[index].decision
        if decision is None or decision.pod is None:
            return None
        return self._lives.of_name(decision.pod, self._story.times[index])
