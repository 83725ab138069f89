"""The top of the screen: the run's name, status and clock, and how it compares with the golden or another run."""

from attrs import frozen
from rich.segment import Segment
from rich.style import Style

from ykui.live.view import ClusterFeedState, ClusterView
from ykui.playback.comparison import comparison_of, golden_comparison, update_comparison
from ykui.playback.run import RunState
from ykui.playback.state import FeedState, KeepGoing, Status
from ykui.tui.panes.compare.drawing import difference_count
from ykui.tui.panes.compare.pane import ComparePane
from ykui.tui.widgets.lines import Line, blank, cut, spread, styled, width_of
from ykui.tui.widgets.pane import Pane
from ykui.tui.widgets.request import PaneRequest
from ykui.tui.widgets.theme import BACKGROUND, COLOURS, PANEL, Tone, Toned

_STATUS_MARKS = {
    Status.PLAYING: Toned("▶", Tone.GOOD),
    Status.PAUSED: Toned("‖", Tone.WARN),
    Status.SEEKING: Toned("»", Tone.WARN),
    Status.ENDED: Toned("■"),
    Status.CONNECTING: Toned("○", Tone.WARN),
    Status.LIVE: Toned("●", Tone.GOOD),
    Status.STALE: Toned("○", Tone.BAD),
}
_BADGE = Segment(" ykui ", Style(color=BACKGROUND, bgcolor=COLOURS[Tone.ACCENT], bold=True))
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
    long_verdict: str = ""  # It takes the place of the verdict's text, if there is room.
    comparison: Toned | None = None  # A second line, when two runs are open.
    differences: str = ""  # How many there are between those.


class HeaderRequest(PaneRequest[Header]):
    def answers_while_seeking(self) -> bool:
        return True

    def from_run(self, state: RunState) -> Header:
        simulation = state.simulation
        if state.status is Status.SEEKING:
            progress = f"at {state.clock(simulation.now)}, decision {simulation.decision_count:,}. Esc cancels"
            return Header(state.title, state.status, verdict=Toned(progress, Tone.WARN), comparison=_comparison(state))
        verdict, long_verdict = _golden_verdict(state)
        comparison = comparison_of(state) if state.compared else None
        return Header(
            state.title,
            state.status,
            release=simulation.scenario.rules.release,
            pace=state.pace.label,
            clock=state.clock.running(simulation.now),
            cycle=f"cycle {simulation.cycle:,}",
            verdict=verdict,
            long_verdict=long_verdict,
            comparison=_comparison(state),
            differences=difference_count(comparison) if comparison else "",
        )

    def from_cluster(self, state: ClusterFeedState, view: ClusterView) -> Header:
        return Header(
            state.title,
            state.status,
            release=view.diagnosis.release.rules.release,
            pace=state.pace,
            clock=state.clock.running(view.diagnosis.snapshot.now),
            verdict=_connection_verdict(state),
        )

    def follow_up(self, state: FeedState, keep_going: KeepGoing) -> bool:
        """Count the differences. That would slow a run that plays, so then only the Compare view has it done."""
        if not isinstance(state, RunState) or state.status is Status.PLAYING:
            return False
        may_differ = bool(state.compared or state.cursor.index.divergence)
        return may_differ and update_comparison(state, keep_going)

    def before_first_poll(self, state: ClusterFeedState) -> Header:
        return Header(state.title, state.status, verdict=_connection_verdict(state))


def _comparison(state: RunState) -> Toned | None:
    if not state.compared:
        return None
    before, after = state.compared
    change = after.setup.tried or f"{before.setup.title} → {after.setup.title}"
    if state.run is before:
        return Toned(f"BEFORE: {change}", Tone.GOLDEN)
    return Toned(f"AFTER: {change}")


def _golden_verdict(state: RunState) -> tuple[Toned, str]:
    """Also a longer text for it."""
    cursor, setup = state.cursor, state.run.setup
    if cursor.golden is None:
        return Toned(f"decision {cursor.shown:,}", Tone.DIM), ""
    comparison = golden_comparison(state)
    count = difference_count(comparison) if comparison and comparison.differences else ""
    if cursor.divergence is None:
        same = f"golden ✓ {cursor.shown:,}"
        long_text = f"{same} of {len(cursor.golden):,}"
        if comparison and count:
            return Toned(f"{same}, ✗ {len(comparison.differences):,} ahead", Tone.WARN), f"{long_text}; {count} (D)"
        return Toned(same, Tone.GOOD), long_text

    whose, tone = "golden ✗", Tone.BAD
    if setup.golden_is_of_another_policy:
        whose, tone = "policy", Tone.WARN
    elif setup.golden_is_of_another_release:
        whose, tone = setup.golden_release, Tone.WARN
    first = f"{whose} differs at {cursor.divergence:,}"
    if not count:
        return Toned(first, tone), ""
    return Toned(f"{whose}{'' if tone is Tone.BAD else ':'} {count}", tone), f"{first}; {count} (D)"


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
        taken = width_of(badge + facts) + len(f" {data.title}{gap}{data.cycle} ")
        verdict = _verdict(data, room=width - taken if is_wide else 0)
        room = width - width_of(badge + facts + verdict) - 2  # What is left for the title.
        cycle = styled(f"{gap}{data.cycle}", Tone.DIM, PANEL)
        if room - cycle.cell_length >= min(len(data.title), _SHORTEST_TITLE):
            facts.append(cycle)
            room -= cycle.cell_length
        title = styled(f" {cut(data.title, room)}", Tone.PLAIN, PANEL, bold=True)
        line = spread([*badge, title, *facts], verdict, width, PANEL)
        lines = [[*line, blank(width, PANEL)]]
        if data.comparison:
            right = _two_runs(data, is_wide)
            change = styled(
                cut(f" {data.comparison.text}", width - width_of(right) - 1), data.comparison.tone, PANEL, bold=True
            )
            lines.append([*spread([change], right, width, PANEL), blank(width, PANEL)])
        return lines

    def click(self, x: int, y: int) -> None:
        """On the verdict, or on the line of two runs."""
        if self.data and self.data.verdict and (y or x >= self.widget.size.width * 3 // 4):
            self.open_view(ComparePane.NAME)


def _release(header: Header, is_wide: bool) -> Line:
    prefix = " on YuniKorn " if is_wide else " "
    return [styled(prefix + header.release, Tone.DIM, PANEL)] if header.release else []


def _verdict(header: Header, room: int) -> Line:
    if header.verdict is None:
        return []
    text = header.long_verdict if 0 < len(header.long_verdict) < room else header.verdict.text
    return [styled(f"{text} ", header.verdict.tone, PANEL)]


def _two_runs(header: Header, is_wide: bool) -> Line:
    keys = "D compares, x flips, w saves " if is_wide else "(D) "
    return [
        styled(f"{header.differences}{'   ' if is_wide else ' '}", Tone.GOLDEN, PANEL),
        styled(keys, Tone.DIM, PANEL),
    ]


def _facts(header: Header, gap: str) -> Line:
    mark = _STATUS_MARKS[header.status]
    return [
        styled(f"{gap}{mark.text} {header.status}", mark.tone, PANEL, bold=True),
        styled(f" {header.pace}", mark.tone, PANEL),
        styled(f"{gap}{header.clock}", Tone.PLAIN, PANEL, bold=True),
    ]
