"""An app's life: one bar for each of its pods, over the whole run. It is part of the explanation of an app.

The side pane's request calls `life_of` in the worker thread, and the pane draws the result with `life_lines`.
"""

from itertools import groupby

from attrs import frozen

from yksched.explain.waits import Phase, PodLife, Span, WaitProfile
from ykui.panes.base.lines import Line, fit, heading, ink, paragraph, spread
from ykui.panes.base.tones import Tone, Toned, reason_tone
from ykui.text import clock

_MOST_PODS = 200
_LONGEST_NAME = 14
_SYMBOLS = {Phase.GATHERING: "░", Phase.WAITING: "▒", Phase.RUNNING: "━", Phase.PREEMPTED: "▲"}
_LEGEND = "░ gathering  ▒ waiting  ━ running  ▲ preempted"


@frozen
class Life:
    """The pods of one app, without placeholders. `pod_count` counts all, and `pods` holds at most `_MOST_PODS`.

    The life of a pod is a sequence of *spans*. Each is a stretch of time in one phase, such as waiting or running.
    """

    pods: tuple[PodLife, ...]
    pod_count: int


def life_of(profile: WaitProfile, app: str) -> Life | None:
    """None if the app was never accepted, or has no pod to show."""
    if app not in profile.records:
        return None
    pods = [pod for pod in profile.lives(app) if pod.spans and not pod.placeholder]
    if not pods:
        return None
    return Life(tuple(pods[:_MOST_PODS]), len(pods))


def life_lines(life: Life, width: int) -> list[Line]:
    start = min(pod.spans[0].start for pod in life.pods)
    end = max(pod.spans[-1].end for pod in life.pods)
    names = [pod.pod.rpartition("/")[2] for pod in life.pods]
    name_width = min(_LONGEST_NAME, max(map(len, names)))
    columns = max(1, width - name_width - 1)
    lines = [[], [heading("Its pods over the whole run")]]
    for name, pod in zip(names, life.pods, strict=True):
        label = ink(fit(name, name_width, keep_end=True) + " ", Tone.DIM)
        lines.append([label, *_bar(pod, start, max(1, end - start), columns)])
    lines.append(spread([ink(clock(max(0, start)), Tone.DIM)], [ink(clock(end), Tone.DIM)], width))
    if life.pod_count > len(life.pods):
        lines.append([ink(f"and {life.pod_count - len(life.pods):,} more pods", Tone.DIM)])
    return lines + paragraph(_LEGEND, width, Tone.DIM)


def _bar(pod: PodLife, start: int, length: int, columns: int) -> Line:
    """One pod's bar. Its `columns` cover the time from `start` to `start + length`.

    A preemption is short, so it always gets a column. Any other phase gets the columns that it covers most of.
    """
    cells = [Toned(" ")] * columns
    for span in pod.spans:
        first = round((span.start - start) * columns / length)
        last = round((span.end - start) * columns / length)
        if span.phase is Phase.PREEMPTED:
            first = min(first, columns - 1)
            last = max(last, first + 1)
        cells[first:last] = [Toned(_SYMBOLS[span.phase], _tone(span))] * (last - first)
    return [ink(cell.text * len(list(run)), cell.tone) for cell, run in groupby(cells)]


def _tone(span: Span) -> Tone:
    if span.phase is Phase.RUNNING:
        return Tone.GOOD
    if span.phase is Phase.PREEMPTED:
        return Tone.BAD
    return reason_tone(span.hold.reason if span.hold else None)
