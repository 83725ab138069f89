"""What the messages mean that YuniKorn adds to an ask's allocationLog when it fails to place it."""

import re
from enum import Enum, auto

from attrs import frozen

_ONE_ATTEMPT = 50  # Messages within this number of milliseconds belong to one attempt.
_ABOUT_PREEMPTION = ("Preemption ", "Victims picked earlier", "No fit on required node")
# Up to YuniKorn 1.7 the message names the taint. Later it says only "untolerated taint(s)".
_NAMED_TAINT = re.compile(r"untolerated taint \{([^:}]+)")


class Blame(Enum):
    USER_QUOTA = auto()
    QUEUE_QUOTA = auto()
    PREEMPTION = auto()  # The message says why preemption did not help, and not why the ask needed it.
    PREDICATE = auto()  # One of Kubernetes' own checks refused a node.


@frozen
class LogEntry:
    message: str
    count: int  # 0 in a recording, which keeps neither counts nor times.
    at: int  # Of the last occurrence.

    @property
    def blame(self) -> Blame:
        if self.message == "Not enough user quota":
            return Blame.USER_QUOTA
        if self.message == "Not enough queue quota":
            return Blame.QUEUE_QUOTA
        if self.message.startswith(_ABOUT_PREEMPTION):
            return Blame.PREEMPTION
        return Blame.PREDICATE

    @property
    def one_line(self) -> str:
        """A predicate's message names the check on one line, and the cause on the next."""
        return ": ".join(line.strip() for line in self.message.splitlines() if line.strip())


AllocationLog = tuple[LogEntry, ...]  # The latest entry comes first.


def latest_cause(log: AllocationLog) -> LogEntry | None:
    """Why the latest attempt failed. None if no node had room, because YuniKorn does not log that."""
    latest_attempt = (entry for entry in log if log[0].at - entry.at <= _ONE_ATTEMPT)
    return next((entry for entry in latest_attempt if entry.blame is not Blame.PREEMPTION), None)


def blames_a_taint(log: AllocationLog) -> bool:
    return any("untolerated taint" in entry.message for entry in log)


def blamed_taint_keys(log: AllocationLog) -> set[str]:
    return {key for entry in log for key in _NAMED_TAINT.findall(entry.message)}


def whole_log(log: AllocationLog) -> str:
    return "; ".join(entry.one_line for entry in log)
