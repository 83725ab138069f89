"""The feed of `ykui watch night.ykr`: it plays a recording, goes back and forth in it, and forks it."""

import re
from functools import partial
from pathlib import Path
from time import perf_counter

from attrs import evolve

from yksched.engine.time_machine import END, Goal
from yksched.results.series import Series
from yksched.rules.releases import Rules
from yksched.units import SECOND
from ykui.live.diagnosis import Diagnosis
from ykui.live.explanations import explain, explain_life
from ykui.live.recorded import DecisionLog, RecordedCluster
from ykui.live.series import RecordedReasons, recorded_series
from ykui.live.view import MOST_DECISIONS, ClusterFeedState, ClusterView, Extent, RecordingFeed, ReportedDecision
from ykui.observed.lives import PodLife
from ykui.observed.recording import Recording
from ykui.playback import commands
from ykui.playback.setup import RunSetup
from ykui.playback.state import Status, Subject
from ykui.wording.clock import date_and_time
from ykui.wording.text import Explanation

_SPEEDS = (1, 10, 60, 600)  # Seconds of the recording in one real second.
_SECONDS_BETWEEN_FRAMES = 0.25
_DECISION_NUMBER = re.compile(r"#([0-9][0-9,]{0,18})")  # Such as #1,200.


class Replay(RecordingFeed):
    """Its place is a time and a number of rows shown, because several decisions may have the same time."""

    def __init__(self, recording: Recording, rules: Rules | None = None) -> None:
        super().__init__()
        self._recording = recording
        self._title = Path(recording.file).name
        self._cluster = RecordedCluster(recording, rules)
        self._reasons = RecordedReasons(self._cluster.diagnose, self._series)
        self._log = DecisionLog(recording)
        self._extent = Extent(recording.began_at, recording.ended_at, self._log.preemptions())
        self._now = recording.began_at
        self._shown = self._log.rows_until(self._now)
        self._speed = _SPEEDS[1]
        self._played_at: float | None = None  # When playing began or last moved on, in real time. None while paused.
        self._subject: Subject | None = None

    def parse_place(self, text: str) -> Goal:
        number = _DECISION_NUMBER.fullmatch(text.strip())
        if number:
            return Goal("decision_count", int(number[1].replace(",", "")))
        return Goal("now", self._recording.parse_moment(text))

    def fork(self) -> RunSetup:
        """Copy this moment into the simulator. Raises InputError."""
        self.send(commands.Step(0))  # This only pauses.
        now = self._now
        imported = self._cluster.fork(now)
        advice = (
            "It is what an import would make of a state dump of that moment. "
            "n steps, t tries another config, w saves, f goes back."
        )
        introduction = Explanation(f"A fork of {self._title} at {date_and_time(now)}", advice, imported.remarks)
        return RunSetup(imported.scenario, paused=True, fork_text=imported.text, introduction=introduction)

    def _begin(self) -> None:
        """A recording opens paused."""

    def _obey(self, command: commands.Command) -> None:
        match command:
            case commands.TogglePause():
                self._played_at = perf_counter() if self._played_at is None else None
            case commands.ChangePace(by):
                index = _SPEEDS.index(self._speed) + by
                self._speed = _SPEEDS[min(max(index, 0), len(_SPEEDS) - 1)]
            case commands.Explain(subject):
                self._subject = subject
                if subject:
                    self._played_at = None
            case commands.Step() | commands.GoTo() | commands.GoToColumn():
                self._played_at = None
                self._moves += 1
                self._move(command)
            case _:
                self._tell(commands.NEEDS_SIMULATOR)

    def _move(self, command: commands.Command) -> None:
        match command:
            case commands.Step(rows) if rows:
                self._go_to_row(self._shown + rows)
            case commands.GoToColumn(column, width):
                self._go_to_time(self._extent.time_at(column, width))
            case commands.GoTo(goal) if goal == END:
                self._go_to_time(self._recording.ended_at)
            case commands.GoTo(Goal("now", time)):
                self._go_to_time(time)
            case commands.GoTo(Goal("decision_count", number)) if number > 0:
                self._go_to_row(self._log.rows_through(number))
            case commands.GoTo():
                self._go_to_time(self._recording.began_at)

    def _go_to_time(self, time: int) -> None:
        self._now = min(max(time, self._recording.began_at), self._recording.ended_at)
        self._shown = self._log.rows_until(self._now)

    def _go_to_row(self, count: int) -> None:
        """Go to the place after the first `count` rows, but stay inside the recording."""
        if count > len(self._log.rows):
            self._go_to_time(self._recording.ended_at)
        elif count <= self._log.rows_until(self._recording.began_at):
            self._go_to_time(self._recording.began_at)
        else:
            self._now = self._log.times[count - 1]
            self._shown = count

    def _work(self) -> bool:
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
        return None if self._played_at is None else _SECONDS_BETWEEN_FRAMES

    def _state(self) -> ClusterFeedState:
        version = (self._now, self._shown)
        return ClusterFeedState(
            title=self._title,
            status=self._status(),
            clock=self._recording.clock,
            cache=self._cache,
            version=version,
            subject=self._subject,
            view=self._cache.get(ClusterView, self._view, version),
            pace=f"{self._speed}×",
            extent=self._extent,
        )

    def _status(self) -> Status:
        if self._played_at is not None:
            return Status.PLAYING
        return Status.ENDED if self._now == self._recording.ended_at else Status.PAUSED

    def _view(self) -> ClusterView:
        extent = f"{date_and_time(self._recording.began_at)} to {date_and_time(self._recording.ended_at)}"
        diagnosis = self._cache.get(Diagnosis, lambda: self._cluster.diagnose(self._now), self._now)
        decisions = self._log.rows[max(0, self._shown - MOST_DECISIONS) : self._shown]
        *earlier, latest = self._cluster.readings(self._now)
        return ClusterView(
            description=f"What a real YuniKorn did from {extent}.",
            clock=self._recording.clock,
            diagnosis=diagnosis,
            decisions=decisions,
            readings=[*earlier, evolve(latest, pending=len(diagnosis.pending))],
            series=self._series,
            reasons=self._reasons,
            explain=partial(self._explain, diagnosis, decisions),
        )

    def _series(self) -> Series:
        return self._cache.get(recorded_series, lambda: recorded_series(self._recording))

    def _explain(self, diagnosis: Diagnosis, decisions: list[ReportedDecision], subject: Subject) -> Explanation:
        """A recording also knows the whole life of a decision's pod, and of a pod that is not waiting now."""
        pod = None
        if subject.kind == "decision":
            pod = self._pod_of_decision(int(subject.name))
        elif subject.kind == "pod" and not any(ask.key == subject.name for _, ask in diagnosis.pending):
            pod = self._recording.find_pod(subject.name)
        if pod is None:
            return explain(diagnosis, decisions, subject)
        advice = "To see why it waited, go to a moment before its start, and press Enter on it under Pending."
        return explain_life(pod, self._recording.find_pod, advice, self._recording.clock)

    def _pod_of_decision(self, number: int) -> PodLife | None:
        index = self._log.rows_through(number) - 1
        decision = self._log.rows[index].decision
        return self._cluster.pod_named(decision.pod, self._log.times[index]) if decision and decision.pod else None
