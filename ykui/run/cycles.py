"""Writes the CSV file of `ykui run --cycles`, which says what each cycle tried and what came of it.

One row may stand for several cycles in a row. The column `cycles` says how many.
`outcome` is the kind of decision that the cycle made. `running` and `pending` are the numbers of pods after it.
`simulator_ns` is the mean real time that the simulator took for one of the row's cycles, in nanoseconds.
"""

from pathlib import Path

from yksched.engine import CycleLog
from yksched.files import OutputKind, check_replaceable, replacing

_HEADER = b"cycle,cycles,t_ms,outcome,apps_tried,nodes_tried,running,pending,simulator_ns\n"

# How the command recognises a file that it wrote earlier. It replaces no other file without `--force`.
_CYCLES_FILE = OutputKind("a table of cycles from ykui", lambda beginning: beginning.startswith(_HEADER))


class CyclesFile:
    """It is made before the run, so that a wrong path is refused at once. The run then fills its `log`."""

    def __init__(self, path: Path, *, force: bool) -> None:
        check_replaceable(path, _CYCLES_FILE, force=force)
        self._path = path
        self.log = CycleLog()

    def write(self) -> None:
        """Write the rows of `log`. They hold no text from the user, so no value needs quotes or escaping."""
        with replacing(self._path) as stream:
            stream.write(_HEADER)
            for index in range(len(self.log)):
                row = self.log[index]
                stream.write(
                    f"{row.first},{row.cycles},{row.t},{row.outcome or 'none'},{row.apps_tried},{row.nodes_tried},"
                    f"{row.running},{row.pending},{row.mean_ns}\n".encode()
                )
