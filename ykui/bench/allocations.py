"""How much memory one operation asks for. memray counts it, in a pass that is not timed."""

from pathlib import Path
from tempfile import TemporaryDirectory

from attrs import frozen

from ykui.bench.trials.base import Trial


@frozen
class Allocations:
    """The requests to Python's allocator, and the sum of the bytes that they asked for."""

    count: int
    bytes: int


def count_allocations(trial: Trial) -> Allocations | None:
    """None where memray is not installed."""
    try:
        import memray
    except ImportError:
        return None
    frees = {memray.AllocatorType.FREE, memray.AllocatorType.PYMALLOC_FREE, memray.AllocatorType.MUNMAP}
    with TemporaryDirectory() as folder:
        capture = Path(folder, "capture.bin")
        trial.prepare()
        with memray.Tracker(capture, trace_python_allocators=True):
            trial.operate()
        trial.check()
        with memray.FileReader(capture) as reader:
            sizes = [record.size for record in reader.get_allocation_records() if record.allocator not in frees]
    return Allocations(count=len(sizes), bytes=sum(sizes))
