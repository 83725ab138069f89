"""`ykui run --explain`: adds up the time that pods waited, by the reason for which they waited."""

from typing import Any

from yksched.engine import Simulation
from yksched.explain.waits import WaitRecorder
from ykui.text import Section
from ykui.why.wording.waits import run_sections, waits_json


class WaitExplanation:
    """The command passes every step of the run to `recorder`. After the run, it calls `sections` or `json`.

    They count the waiting up to the simulated time `horizon`.
    """

    def __init__(self, simulation: Simulation) -> None:
        self._simulation = simulation
        self.recorder = WaitRecorder()

    def sections(self, horizon: int) -> list[Section]:
        return run_sections(self.recorder.profile(self._simulation, until=horizon))

    def json(self, horizon: int) -> dict[str, Any]:
        return waits_json(self.recorder.profile(self._simulation, until=horizon))
