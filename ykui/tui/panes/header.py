"""Draws the top of the screen: the run's name, status and clock, and how it compares with the golden."""

from attrs import frozen
from rich.segment import Segment
from rich.style import Style

from ykui.live.scene import ClusterScene, ClusterView
from ykui.live.wording import wall_clock
from ykui.playback.cursor import Cursor
from ykui.playback.run import RunScene
from ykui.playback.scene import Status
from ykui.playback.setup import RunSetup
from ykui.tui.drawing import BACKGROUND, COLOURS, PANEL, Line, Tone, Toned, blank, cut, ink, spread, width_of
from ykui.tui.panes.base import Pane, PaneRequest
from ykui.wording.text import clock

# WAS panes.header.request
# Reads what the top line of the screen says, in the worker thread. `HeaderPane` draws the `Header` that results.


@frozen
class Header:
    """The texts of the top line. An empty text is not shown."""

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

    def from_run(self, scene: RunScene) -> Header:
        simulation = scene.simulation
        if scene.status is Status.SEEKING:
            progress = f"at {clock(simulation.now)}, decision {simulation.decision_count:,}. Esc cancels"
            return Header(scene.title, scene.status, verdict=Toned(progress, Tone.WARN), comparison=_comparison(scene))
        return Header(
            scene.title,
            scene.status,
            release=simulation.scenario.rules.release,
            pace=scene.pace.label,
            clock=clock(simulation.now),
            cycle=f"cycle {simulation.cycle:,}",
            verdict=_golden_verdict(scene.cursor, scene.run.setup),
            verdict_detail=_golden_length(scene.cursor),
            comparison=_comparison(scene),
        )

    def from_cluster(self, scene: ClusterScene, picture: ClusterView) -> Header:
        return Header(
            scene.title,
            scene.status,
            release=picture.snapshot.release.rules.release,
            pace=scene.pace,
            clock=wall_clock(picture.snapshot.state.now),
            verdict=_connection_verdict(scene),
        )

    def before_first_poll(self, scene: ClusterScene) -> Header:
        return Header(scene.title, scene.status, verdict=_connection_verdict(scene))


def _comparison(scene: RunScene) -> Toned | None:
    """Which of two runs is shown, and how they differ. None if there is only one run."""
    if not scene.compared:
        return None
    before, after = scene.compared
    change = after.setup.tried or f"{before.setup.title} → {after.setup.title}"
    if scene.run is before:
        return Toned(f"BEFORE: {change}", Tone.COOL)
    return Toned(f"AFTER: {change}", Tone.SPECIAL)


def _golden_verdict(cursor: Cursor, setup: RunSetup) -> Toned:
    """Whether the decisions so far match the golden. With no golden, only their number."""
    if cursor.golden is None:
        return Toned(f"decision {cursor.shown:,}", Tone.DIM)
    if cursor.divergence is not None and setup.golden_is_of_another_release:
        return Toned(f"{setup.golden_release} differs at {cursor.divergence:,}", Tone.WARN)
    if cursor.divergence is not None:
        return Toned(f"golden ✗ differs at {cursor.divergence:,}", Tone.BAD)
    return Toned(f"golden ✓ {cursor.shown:,}", Tone.GOOD)


def _golden_length(cursor: Cursor) -> str:
    if cursor.golden is None or cursor.divergence is not None:
        return ""
    return f" of {len(cursor.golden):,}"


def _connection_verdict(scene: ClusterScene) -> Toned | None:
    if scene.is_unreachable:
        return Toned("no connection, retrying", Tone.BAD)
    return None


# WAS panes.header.pane
# Draws the top of the screen: the run's name, status and clock, and how it compares with the golden.
#
# When two runs are open, a second line has their `comparison`. The key x then flips from one run to the other.
# A `Line` is a list of pieces that `ink` has coloured. `spread` puts one part at each end of a line.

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
        badge, gap = [], "  "
        if is_wide:
            badge, gap = [_BADGE], "   "
        facts = _release(data, is_wide) + _facts(data, gap)
        verdict = _verdict(data, is_wide)
        room = width - width_of(badge + facts + verdict) - 2  # What is left for the title.
        cycle = ink(f"{gap}{data.cycle}", Tone.DIM, PANEL)
        if room - cycle.cell_length >= min(len(data.title), _SHORTEST_TITLE):
            facts.append(cycle)
            room -= cycle.cell_length
        title = ink(f" {cut(data.title, room)}", Tone.PLAIN, PANEL, bold=True)
        line = spread([*badge, title, *facts], verdict, width, PANEL)
        lines = [[*line, blank(width, PANEL)]]
        if data.comparison:
            change = ink(cut(f" {data.comparison.text}", width), data.comparison.tone, PANEL, bold=True)
            keys = ink("x flips, w saves ", Tone.DIM, PANEL)
            lines.append([*spread([change], [keys], width, PANEL), blank(width, PANEL)])
        return lines


def _release(header: Header, is_wide: bool) -> Line:
    if not header.release:
        return []
    if is_wide:
        return [ink(f" on YuniKorn {header.release}", Tone.DIM, PANEL)]
    return [ink(f" {header.release}", Tone.DIM, PANEL)]


def _verdict(header: Header, is_wide: bool) -> Line:
    """The right end of the line: the comparison with the golden, the progress of a seek, or a lost connection."""
    if header.verdict is None:
        return []
    text = header.verdict.text
    if is_wide:
        text += header.verdict_detail
    return [ink(f"{text} ", header.verdict.tone, PANEL)]


def _facts(header: Header, gap: str) -> Line:
    """The status, the pace and the clock."""
    mark = _STATUS_MARKS[header.status]
    return [
        ink(f"{gap}{mark.text} {header.status}", mark.tone, PANEL, bold=True),
        ink(f" {header.pace}", mark.tone, PANEL),
        ink(f"{gap}{header.clock}", Tone.PLAIN, PANEL, bold=True),
    ]
