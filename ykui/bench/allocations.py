"""Bytes and allocations per operation, counted by memray in a pass of its own."""

from pathlib import Path
from tempfile import TemporaryDirectory

from ykui.bench.trials.base import Trial


def count_allocations(trial: Trial) -> tuple[int, int] | None:
    """Requests to the allocator and the bytes asked for, or None where memray is not installed."""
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
    return len(sizes), sum(sizes)
