"""Reads a place in a run, as the user types it after the key g or `--at`. The result is a goal for the cursor."""

import re

from yksched.engine import Goal
from yksched.units import HOUR, MINUTE, SECOND, milliseconds

# Such as #13, d13 or "decision 1,300". The number may have commas, and at most 19 characters.
_DECISION = re.compile(r"(?:#|d|decision) ?([0-9][0-9,]{0,18})", re.IGNORECASE)
_CYCLE = re.compile(r"(?:c|cycle) ?([0-9][0-9,]{0,18})", re.IGNORECASE)
# [hours:]minutes:seconds[.fraction]
_CLOCK = re.compile(r"(?:([0-9]{1,6}):)?([0-9]{1,2}):([0-9]{2})(?:\.([0-9]{1,3}))?")


def parse_place(text: str) -> Goal:
    """Read a time such as 5m or 00:14:32.100, a cycle such as c120, or a decision such as #13. Raises ValueError."""
    text = text.strip()
    if match := _DECISION.fullmatch(text):
        return Goal("decision_count", int(match[1].replace(",", "")))
    if match := _CYCLE.fullmatch(text):
        return Goal("cycle", int(match[1].replace(",", "")))
    if match := _CLOCK.fullmatch(text):
        return Goal("now", _clock_ms(match))
    try:
        return Goal("now", milliseconds(text.replace(" ", "")))
    except ValueError:
        raise ValueError(f"'{text}' is not a time (90s, 14:32.1), a cycle (c120) or a decision (#13)") from None


def _clock_ms(match: re.Match[str]) -> int:
    hours, minutes, seconds, fraction = match.groups(default="0")
    thousandths = int(fraction.ljust(3, "0"))  # The fraction .1 is 100 milliseconds.
    return int(hours) * HOUR + int(minutes) * MINUTE + int(seconds) * SECOND + thousandths
