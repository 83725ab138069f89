from .comparison import Comparison, compare, work_of
from .files import SIMULATED_TRACE, SIMULATOR, Trace, is_trace_name, read_header, read_trace, write_lines, write_trace
from .lines import Header, header_line, to_line

__all__ = [
    "SIMULATED_TRACE",
    "SIMULATOR",
    "Comparison",
    "Header",
    "Trace",
    "compare",
    "header_line",
    "is_trace_name",
    "read_header",
    "read_trace",
    "to_line",
    "work_of",
    "write_lines",
    "write_trace",
]
