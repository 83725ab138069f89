"""Counts how much memory one operation of a benchmark asks for, for the table of `ykui bench`.

Here an allocation is one of memory, and not of a pod. The library memray counts them, in an extra untimed run.
An `Operation` does its work in `operate`. `prepare` sets that work up, and `check` makes sure that it was done right.
"""

from pathlib import Path
from tempfile import TemporaryDirectory

from attrs import frozen

from ykui.bench.operations.base import Operation


@frozen
class Allocations:
    """`count` is the number of requests for memory, and `bytes` is the sum of their sizes."""

    count: int
    bytes: int


def count_allocations(operation: Operation) -> Allocations | None:
    """Run the operation once, and count. Returns None if memray is not installed."""
    try:
        import memray
    except ImportError:
        return None
    # memray also records each time that memory is freed. Those records are not counted.
    frees = {memray.AllocatorType.FREE, memray.AllocatorType.PYMALLOC_FREE, memray.AllocatorType.MUNMAP}
    with TemporaryDirectory() as folder:
        capture = Path(folder, "capture.bin")
        operation.prepare()
        with memray.Tracker(capture, trace_python_allocators=True):
            operation.operate()
        operation.check()
        with memray.FileReader(capture) as reader:
            sizes = [record.size for record in reader.get_allocation_records() if record.allocator not in frees]
    return Allocations(count=len(sizes), bytes=sum(sizes))
