"""The figures of a run up to where it stands, from the same collector as `ykui run` uses."""

from yksched.results import HistoryResults, Result
from ykui.panes.base.lagging import Lagging
from ykui.playback.run_scene import RunScene
from ykui.playback.scene import Scene, Status


def result_so_far(scene: RunScene) -> Result:
    """On a large cluster this may be of the moment before. A pane that uses it also calls `update_result`."""
    return kept_result(scene).get(scene, _collector(scene).now)


def update_result(scene: Scene) -> bool:
    """Return whether the result is new."""
    if not isinstance(scene, RunScene) or scene.status is Status.PLAYING:
        return False
    return kept_result(scene).catch_up(scene, _collector(scene).now)


def kept_result(scene: RunScene) -> Lagging[Result]:
    return scene.memory.get(Result, Lagging[Result])


def _collector(scene: RunScene) -> HistoryResults:
    return scene.memory.get(HistoryResults, lambda: HistoryResults(scene.history))
