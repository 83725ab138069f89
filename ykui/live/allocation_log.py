"""What the messages in an ask's allocationLog mean. YuniKorn adds to that log when it fails to place the ask.

ykui shows the log beside its own reason. If the simulator finds nothing that stops the ask, the log gives the reason.
In this file an attempt is any try at placing the ask. The newest entry of `ask.log` comes first.
"""

from __future__ import annotations

import re
from enum import Enum, auto
from typing import TYPE_CHECKING

if TYPE_CHECKING:  # The screen imports this module at every start, and only a real cluster needs these.
    from ykui.importers.dump.records import AskState, Logged


# Messages whose times differ by at most this number of milliseconds belong to one attempt.
_ONE_ATTEMPT = 50
_ABOUT_PREEMPTION = ("Preemption ", "Victims picked earlier", "No fit on required node")
# Kubernetes names the taint up to YuniKorn 1.7. After that it says only "untolerated taint(s)".
_NAMED_TAINT = re.compile(r"untolerated taint \{([^:}]+)")


class Blame(Enum):
    """What one message of the log blames for the wait."""

    USER_QUOTA = auto()
    QUEUE_QUOTA = auto()
    PREEMPTION = auto()  # The message says why preemption did not help, and not why the ask needed it.
    PREDICATE = auto()  # One of Kubernetes' own checks refused a node.


def blame_in(entry: Logged) -> Blame:
    if entry.message == "Not enough user quota":
        return Blame.USER_QUOTA
    if entry.message == "Not enough queue quota":
        return Blame.QUEUE_QUOTA
    if entry.message.startswith(_ABOUT_PREEMPTION):
        return Blame.PREEMPTION
    return Blame.PREDICATE


def latest_cause(ask: AskState) -> Logged | None:
    """The entry that says why the latest attempt failed. Entries about preemption do not count.

    None if there is no such entry. That happens when no node had room, because YuniKorn does not log that.
    """
    for entry in ask.log:
        is_recent = ask.log[0].at - entry.at <= _ONE_ATTEMPT
        if is_recent and blame_in(entry) is not Blame.PREEMPTION:
            return entry
    return None


def blames_a_taint(ask: AskState) -> bool:
    return any("untolerated taint" in entry.message for entry in ask.log)


def blamed_taint_keys(ask: AskState) -> set[str]:
    keys = set()
    for entry in ask.log:
        keys.update(_NAMED_TAINT.findall(entry.message))
    return keys


def on_one_line(message: str) -> str:
    """Join the lines with ": ". A predicate's message names the check on one line, and the cause on the next."""
    return ": ".join(line.strip() for line in message.splitlines() if line.strip())


def whole_log(ask: AskState) -> str:
    return "; ".join(on_one_line(entry.message) for entry in ask.log)
