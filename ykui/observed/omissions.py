"""Finds the pods of which something was never learned, whatever the reason, so that each lies in a gap."""

from collections.abc import Iterator

from ykui.observed.events import Gap, GapCause
from ykui.observed.lives import Ending, PodLife
from ykui.observed.poller import LISTING_DELAY, Poll
from ykui.observed.tracking import PodTracker

_TIME_TO_LEARN = 2 * LISTING_DELAY  # An event or a manifest may still come after a poll has shown that it is missing.


class Omissions:
    def __init__(self, pods: PodTracker) -> None:
        self._pods = pods
        self._doubts: dict[str, tuple[int, int]] = {}  # By pod, the two polls between which the doubt arose.

    def follow(self, poll: Poll) -> None:
        """The tracker must have followed this poll, and still hold the pods that ended in it."""
        if poll.previous_at is None:
            return
        for pod in self._pods.pods.values():
            has_ended_unknown = pod.ended_at is not None and (pod.why == Ending.UNKNOWN or pod.spec is None)
            if has_ended_unknown or _has_guessed_start(pod, after=poll.at):
                self._doubts.setdefault(pod.key, (poll.previous_at, poll.at))

    def gaps(self, now: int, *, has_manifests: bool, is_last: bool) -> list[Gap]:
        """For the doubts that have had their time. After the last poll nothing more will be learned."""
        gaps: list[Gap] = []
        for key, (since, until) in list(self._doubts.items()):
            has_had_time = until <= now - _TIME_TO_LEARN
            pod = self._pods.find(key) if has_had_time or is_last else None
            if pod:
                del self._doubts[key]
                gaps += _missing_description(pod, now, has_manifests=has_manifests)
                # The last poll's list is often a moment ahead of its events, and that is no fault.
                gaps += _missing_event(pod, since, until) if until < now else ()
        if is_last and has_manifests:
            settled = (pod for pod in self._pods.alive() if pod.first_seen_at <= now - _TIME_TO_LEARN)
            gaps += (gap for pod in settled for gap in _missing_description(pod, now, has_manifests=True))
        return sorted(gaps, key=lambda gap: gap.start)


def _has_guessed_start(pod: PodLife, after: int) -> bool:
    return pod.started_at is not None and pod.started_at > after and not pod.start_is_exact


def _missing_description(pod: PodLife, now: int, *, has_manifests: bool) -> Iterator[Gap]:
    if pod.placeholder:  # Many are replaced at once, and the gang's real pods describe them.
        return
    if pod.name is None:
        yield Gap(pod.first_seen_at, pod.ended_at or now, GapCause.UNLISTED.value)
    elif pod.spec is None and has_manifests:
        yield Gap(pod.first_seen_at, pod.ended_at or now, GapCause.NO_MANIFESTS.value)


def _missing_event(pod: PodLife, since: int, until: int) -> Iterator[Gap]:
    if pod.why == Ending.UNKNOWN or _has_guessed_start(pod, after=since):
        yield Gap(since, until, GapCause.NO_EVENT.value)
