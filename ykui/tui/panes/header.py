"""The top of the screen: the run's name, status and clock, and how it compares with the golden or another run."""

from attrs import frozen
from rich.segment import Segment
from rich.style import Style

from ykui.live.view import ClusterFeedState, ClusterView
from ykui.observed.times import wall_clock
from ykui.playback.cursor import Cursor
from ykui.playback.run import RunState
from ykui.playback.setup import RunSetup
from ykui.playback.state import Status
from ykui.tui.widgets.lines import Line, blank, cut, spread, styled, width_of
from ykui.tui.widgets.pane import Pane
from ykui.tui.widgets.request import PaneRequest
from ykui.tui.widgets.theme import BACKGROUND, COLOURS, PANEL, Tone, Toned
from ykui.wording.text import clock

_STATUS_MARKS = {
    Status.PLAYING: Toned("▶", Tone.GOOD),
    Status.PAUSED: Toned("‖", Tone.WARN),
    Status.SEEKING: Toned("»", Tone.WARN),
    Status.ENDED: Toned("■", Tone.SPECIAL),
    Status.CONNECTING: Toned("○", Tone.WARN),
    Status.LIVE: Toned("●", Tone.GOOD),
    Status.STALE: Toned("○", Tone.BAD),
}
_BADGE = Segment(" ykui ", Style(color=BACKGROUND, bgcolor=COLOURS[Tone.INFO], bold=True))
_WIDE = 110  # From this width on, there is room for the badge, wide gaps and longer texts.
_SHORTEST_TITLE = 8  # The number of the cycle is shown only if it leaves this many columns for the title.


@frozen
class Header:
    title: str
    status: Status
    release: str = ""
    pace: str = ""
    clock: str = ""
    cycle: str = ""
    # On the right: the comparison with the golden, the progress of a seek, or a lost connection.
    verdict: Toned | None = None
    verdict_detail: str = ""  # It follows the verdict, if there is room.
    comparison: Toned | None = None  # A second line, when two runs are open.


class HeaderRequest(PaneRequest[Header]):
    def answers_while_seeking(self) -> bool:
        return True

    def from_run(self, state: RunState) -> Header:
        simulation = state.simulation
        if state.status is Status.SEEKING:
            progress = f"at {clock(simulation.now)}, decision {simulation.decision_count:,}. Esc cancels"
            return Header(state.title, state.status, verdict=Toned(progress, Tone.WARN), comparison=_comparison(state))
        return Header(
            state.title,
            state.status,
            release=simulation.scenario.rules.release,
            pace=state.pace.label,
            clock=clock(simulation.now),
            cycle=f"cycle {simulation.cycle:,}",
            verdict=_golden_verdict(state.cursor, state.run.setup),
            verdict_detail=_golden_length(state.cursor),
            comparison=_comparison(state),
        )

    def from_cluster(self, state: ClusterFeedState, view: ClusterView) -> Header:
        return Header(
            state.title,
            state.status,
            release=view.diagnosis.release.rules.release,
            pace=state.pace,
            clock=wall_clock(view.diagnosis.snapshot.now),
            verdict=_connection_verdict(state),
        )

    def before_first_poll(self, state: ClusterFeedState) -> Header:
        return Header(state.title, state.status, verdict=_connection_verdict(state))


def _comparison(state: RunState) -> Toned | None:
    if not state.compared:
        return None
    before, after = state.compared
    change = after.setup.tried or f"{before.setup.title} → {after.setup.title}"
    if state.run is before:
        return Toned(f"BEFORE: {change}", Tone.COOL)
    return Toned(f"AFTER: {change}", Tone.SPECIAL)


def _golden_verdict(cursor: Cursor, setup: RunSetup) -> Toned:
    if cursor.golden is None:
        return Toned(f"decision {cursor.shown:,}", Tone.DIM)
    if cursor.divergence is not None and setup.golden_is_of_another_policy:
        return Toned(f"policy differs at {cursor.divergence:,}", Tone.WARN)
    if cursor.divergence is not None and setup.golden_is_of_another_release:
        return Toned(f"{setup.golden_release} differs at {cursor.divergence:,}", Tone.WARN)
    if cursor.divergence is not None:
        return Toned(f"golden ✗ differs at {cursor.divergence:,}", Tone.BAD)
    return Toned(f"golden ✓ {cursor.shown:,}", Tone.GOOD)


def _golden_length(cursor: Cursor) -> str:
    if cursor.golden is None or cursor.divergence is not None:
        return ""
    return f" of {len(cursor.golden):,}"


def _connection_verdict(state: ClusterFeedState) -> Toned | None:
    return Toned("no connection, retrying", Tone.BAD) if state.is_unreachable else None


class HeaderPane(Pane[Header]):
    NAME = "header"

    def request(self) -> HeaderRequest:
        return HeaderRequest()

    def show(self, data: Header | None) -> None:
        """The class "comparing" makes the stylesheet give the header a second line."""
        self.widget.set_class(data is not None and data.comparison is not None, "comparing")
        super().show(data)

    def draw_data(self, data: Header, width: int, height: int) -> list[Line]:
        is_wide = width >= _WIDE
        badge = [_BADGE] if is_wide else []
        gap = "   " if is_wide else "  "
        facts = _release(data, is_wide) + _facts(data, gap)
        verdict = _verdict(data, is_wide)
        room = width - width_of(badge + facts + verdict) - 2  # What is left for the title.
        cycle = styled(f"{gap}{data.cycle}", Tone.DIM, PANEL)
        if room - cycle.cell_length >= min(len(data.title), _SHORTEST_TITLE):
            facts.append(cycle)
            room -= cycle.cell_length
        title = styled(f" {cut(data.title, room)}", Tone.PLAIN, PANEL, bold=True)
        line = spread([*badge, title, *facts], verdict, width, PANEL)
        lines = [[*line, blank(width, PANEL)]]
        if data.comparison:
            change = styled(cut(f" {data.comparison.text}", width), data.comparison.tone, PANEL, bold=True)
            keys = styled("x flips, w saves ", Tone.DIM, PANEL)
            lines.append([*spread([change], [keys], width, PANEL), blank(width, PANEL)])
        return lines


def _release(header: Header, is_wide: bool) -> Line:
    prefix = " on YuniKorn " if is_wide else " "
    return [styled(prefix + header.release, Tone.DIM, PANEL)] if header.release else []


def _verdict(header: Header, is_wide: bool) -> Line:
    if header.verdict is None:
        return []
    detail = header.verdict_detail if is_wide else ""
    return [styled(f"{header.verdict.text}{detail} ", header.verdict.tone, PANEL)]


def _facts(header: Header, gap: str) -> Line:
    mark = _STATUS_MARKS[header.status]
    return [
        styled(f"{gap}{mark.text} {header.status}", mark.tone, PANEL, bold=True),
        styled(f" {header.pace}", mark.tone, PANEL),
        styled(f"{gap}{header.clock}", Tone.PLAIN, PANEL, bold=True),
    ]
