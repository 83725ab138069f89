"""An old name, kept until the fuzz tests have moved to `yksched.results.result_of_trace`."""

from yksched.results import Result, result_of_trace
from yksched.trace.files import Trace


class Side:
    @staticmethod
    def of_trace(trace: Trace) -> Result:
        return result_of_trace(trace.decisions)
