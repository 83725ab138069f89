"""Reads what the top line of the screen says, in the worker thread. `HeaderPane` draws the `Header` that results."""

from attrs import frozen

from ykui.live.feed.picture import ClusterScene, Picture
from ykui.live.wording import wall_clock
from ykui.panes.base.request import PaneRequest
from ykui.panes.base.tones import Tone, Toned
from ykui.playback.cursor import Cursor
from ykui.playback.run_scene import RunScene
from ykui.playback.scene import Status
from ykui.playback.setup import RunSetup
from ykui.text import clock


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

    def from_cluster(self, scene: ClusterScene, picture: Picture) -> Header:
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
    change = after.setup.change or f"{before.setup.title} → {after.setup.title}"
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
