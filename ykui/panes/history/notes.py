"""The sentences under the History tab's chart, about the chosen queue.

The tab's request calls these functions. Each *note* is one line, as a list of texts with their tones.
`Steps` is a number that changes over time, and `at(time)` gives its value. It is not about the steps of a run.
"""

from collections.abc import Mapping, Sequence

from attrs import field, frozen

from yksched.explain import Reason
from yksched.explain.waits import Share
from yksched.results import QueueSeries, Series, Steps
from ykui.panes.base.tones import Tone, Toned, reason_tone
from ykui.panes.base.usage import resource_label
from ykui.text import plural, rounded, span
from ykui.why.wording.waits import hold_text

# A share is the part of a queue's waiting that one hold caused. Only the largest ones get a note.
MOST_SHARES = 3
_SMALLEST_SHARE = 0.005


@frozen
class Source:
    """The data for the chart from one run, or from one cluster."""

    label: str  # Empty unless two runs are compared.
    series: Series
    known_until: int  # The run has been worked out up to this time.
    # For each queue and reason, how many pods wait over time.
    waiting_for: Mapping[str, Mapping[Reason | None, Steps]] = field(factory=dict)
    reasons_version: int = 0  # It changes whenever `waiting_for` does.

    def queue(self, path: str) -> QueueSeries:
        """The series of a queue. They are empty if this run does not have the queue."""
        return self.series.queues.get(path) or QueueSeries()


def _labelled(source: Source, parts: list[Toned]) -> list[Toned]:
    if source.label:
        return [Toned(f"{source.label:<7}", Tone.INFO), *parts]
    return parts


def state_note(source: Source, path: str, resource: str, time: int) -> list[Toned]:
    """Such as "96 cpu in use (guarantee 192, max 320), 6 pods pending: no_node"."""
    queue = source.queue(path)
    if time > source.known_until:
        return _labelled(source, [Toned("This moment has not been worked out.", Tone.DIM)])
    limits = []
    for name, steps in (("guarantee", queue.guarantee), ("max", queue.ceiling)):
        amount = steps.of(resource).at(time)
        if amount:
            limits.append(f"{name} {rounded(resource, amount)}")
    parts = [Toned(f"{rounded(resource, queue.usage.of(resource).at(time))} {resource_label(resource)} in use")]
    if limits:
        parts.append(Toned(f" ({', '.join(limits)})", Tone.DIM))
    parts.append(Toned(f", {plural(queue.pending.at(time), 'pod')} pending"))
    counts = {reason: steps.at(time) for reason, steps in source.waiting_for.get(path, {}).items() if reason}
    commonest = max(counts, key=counts.__getitem__, default=None)
    if commonest and counts[commonest]:
        text = f": {commonest}"
        if not queue.pending.at(time):  # These pods wait, but are not pending in the scheduler yet.
            text = f", {counts[commonest]:,} {commonest}"
        parts.append(Toned(text, reason_tone(commonest)))
    return _labelled(source, parts)


def longest_wait_note(source: Source, path: str) -> list[Toned]:
    wait = source.queue(path).longest_wait
    if wait is None:
        return _labelled(source, [Toned("No pod waited.", Tone.GOOD)])
    length = span(wait.length)
    if wait.until >= source.series.end:  # The pod still waits at the end.
        length += "+"
    return _labelled(source, [Toned("Longest wait: "), Toned(length, Tone.WARN), Toned(f", {wait.pod}", Tone.DIM)])


def share_notes(shares: Sequence[Share]) -> list[list[Toned]]:
    """A note for each of the main causes of waiting. `shares` has the largest first."""
    notes = []
    for share in shares[:MOST_SHARES]:
        if share.fraction < _SMALLEST_SHARE:
            break
        tone = reason_tone(share.hold.reason)
        notes.append([Toned(f"{share.fraction:>4.0%} of the waiting: ", tone), Toned(hold_text(share.hold))])
    return notes
