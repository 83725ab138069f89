"""The life of an app or a queue so far: how long its pods waited, for what, and how they ran.

`ykui why` shows it for an app or a queue. A `WaitProfile` has the lives of all pods of the run.
A pod's life is a list of `Span`s. Each is a period of time in one phase, such as waiting or running.
Its `hold` is why the pod waited, or None if the pod ran. The function `span` is unrelated: it writes a duration.

A *top list*, which `profile.top` gives, has the time that pods waited for each hold, with the longest first.
"""

from collections import Counter
from itertools import groupby
from typing import Any

from yksched.explain.waits import Phase, PodLife, Span, WaitProfile
from ykui.text import Section, clock, span
from ykui.why.wording.endings import ENDINGS
from ykui.why.wording.sections import section
from ykui.why.wording.waits import hold_json, hold_text, ranking_section, shares_json, top_section

_ROWS_SHOWN = 20


def app_life_sections(profile: WaitProfile, app: str) -> list[Section]:
    """What the app's pods waited for, and the life of each. Empty for an app that was never accepted."""
    if app not in profile.records:
        return []
    parts = top_section(profile, profile.top(app=app))
    parts += _by_reason_section(profile, app=app)
    return parts + section("Its pods", _life_lines(profile.lives(app)))


def queue_life_sections(profile: WaitProfile, path: str) -> list[Section]:
    """What the pods of the queue waited for, and the apps that waited most."""
    by_app = profile.top_by_app(path)
    parts = top_section(profile, profile.added_up(by_app.values()))
    parts += _by_reason_section(profile, queue=path)
    return parts + ranking_section("Apps that waited most", by_app)


def _by_reason_section(profile: WaitProfile, queue: str = "root", app: str | None = None) -> list[Section]:
    """For each reason, the time in which it stopped at least one pod or placeholder. Overlapping waits count once."""
    rows = [f"  {span(ms):>9}  {reason}" for reason, ms in profile.waited_by_reason(queue, app).items()]
    return section("Time with a pod or placeholder waiting", rows)


def _life_lines(lives: list[PodLife]) -> list[str]:
    """One line for each real pod. Pods that follow each other share a line if their text is the same."""
    lines = []
    real_pods = [life for life in lives if not life.placeholder]
    for story, alike in groupby(real_pods, _story):
        first, *others = alike
        name = first.pod
        if others:
            name += f" and {len(others):,} like it"
        lines.append(f"{name}: {story}.")
    if len(lines) > _ROWS_SHOWN:
        return [*lines[:_ROWS_SHOWN], f"And {len(lines) - _ROWS_SHOWN:,} more lines. --json has every pod."]
    return lines


def _story(life: PodLife) -> str:
    """How long the pod waited and for what, when it ran, and how it ended."""
    steps = []
    for phase, words in ((Phase.GATHERING, "its gang gathered for"), (Phase.WAITING, "waited")):
        if spans := [each for each in life.spans if each.phase is phase]:
            steps.append(f"{words} {span(_length(spans))} ({_main_cause(spans)})")
    running = [each for each in life.spans if each.hold is None]
    if running:
        # A pod that was running before the run began can have a negative start.
        steps.append(f"ran from {clock(max(0, running[0].start))} for {span(_length(running))}")
    else:
        steps.append("has not started")
    if life.ended:
        steps.append(ENDINGS[life.ended])
    return "; ".join(steps)


def _length(spans: list[Span]) -> int:
    return sum(each.end - each.start for each in spans)


def _main_cause(spans: list[Span]) -> str:
    """The hold that lasted longest in these spans, as text."""
    by_cause: Counter[str] = Counter()
    for each in spans:
        assert each.hold is not None
        by_cause[hold_text(each.hold)] += each.end - each.start
    [(cause, _)] = by_cause.most_common(1)
    if len(by_cause) == 1:
        return cause
    return f"most of all, {cause}"


def life_json(profile: WaitProfile, queue: str = "root", app: str | None = None) -> dict[str, Any]:
    """The keys that `ykui why --json` gives for an app or a queue."""
    result = {
        "waited_by_reason": profile.waited_by_reason(queue, app),
        "top": shares_json(profile.top(queue, app)),
        # True if too many pods waited to look up their holds after every change.
        "sampled": profile.sampled,
    }
    if app is not None:
        result["pods"] = [_pod_json(life) for life in profile.lives(app)]
    return result


def _pod_json(life: PodLife) -> dict[str, Any]:
    spans = []
    for each in life.spans:
        data: dict[str, Any] = {"start": each.start, "end": each.end, "phase": each.phase}
        if each.hold is not None:
            data |= hold_json(each.hold)
        spans.append(data)
    return {"pod": life.pod, "placeholder": life.placeholder, "ended": life.ended, "spans": spans}
