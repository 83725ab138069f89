"""Draws an explanation, and the chart of an app's pods that goes with one."""

import re
from collections.abc import Mapping

from attrs import frozen
from rich.segment import Segment

from yksched.decisions import Why
from yksched.explain.spark import StageLife, stage_lives
from yksched.explain.waits.lives import Phase, PodLife, Span
from yksched.explain.waits.profile import WaitProfile
from ykui.playback.state import Subject
from ykui.tui.widgets.lines import Line, fit, heading, linked, paragraph, runs_of, spread, styled, underlined
from ykui.tui.widgets.room import Room, room_lines
from ykui.tui.widgets.theme import Tone, Toned, reason_tone
from ykui.wording.clock import Clock
from ykui.wording.spark import longest_stages
from ykui.wording.text import Explanation, SectionKind

_ROW_PREFIX = "  "  # In an explanation, this begins a row of a list or of a tree.
_TREE_BRANCH = "│"
_HIGHLIGHT = "▸"
_HEADING_TONES = {SectionKind.REMEDY: Tone.GOOD, SectionKind.GOLDEN: Tone.GOLDEN}
_WORD = re.compile(r"(\w(?:[\w./-]*\w)?)")
_NUMBERED = re.compile(r"(?P<change>[0-9]+\. .+?\.) (?P<outcome>.+)")

_MOST_PODS = 200
_MOST_STAGES = 20
_LONGEST_NAME = 14
_SYMBOLS = {Phase.GATHERING: "░", Phase.WAITING: "▒", Phase.RUNNING: "━", Phase.PREEMPTED: "▲"}
_LEGEND = "░ gathering  ▒ waiting  ━ running  ▲ preempted"
_STAGE_LEGEND = "· no slot  ■ running  □ again, for lost output"


def headline_lines(
    explanation: Explanation, width: int, tone: Tone = Tone.PLAIN, room: Room | None = None
) -> list[Line]:
    """What it is about, the verdict, which is the headline's first sentence, the bars, and the other sentences."""
    verdict, stop, rest = explanation.headline.partition(". ")
    lines = paragraph(explanation.title, width, Tone.DIM) + paragraph(verdict + stop, width, tone, bold=True)
    if room:
        lines += [[], *room_lines(room, width)]
    if room and rest:
        lines.append([])
    return lines + paragraph(rest, width)


def section_lines(explanation: Explanation, width: int) -> list[Line]:
    lines: list[Line] = []
    for section in explanation.sections:
        if section.heading:
            lines += [[], *paragraph(section.heading, width, _HEADING_TONES.get(section.kind, Tone.PLAIN), bold=True)]
        for text in section.lines:
            remedy = _NUMBERED.fullmatch(text) if section.kind is SectionKind.REMEDY else None
            lines += _remedy_lines(remedy["change"], remedy["outcome"], width) if remedy else _text_lines(text, width)
    return lines


def names_in(text: str) -> set[str]:
    """The words that may be names. One of only letters or only digits is taken for prose, even if an app has it."""
    return {word for word in _WORD.findall(text) if not word.isalpha() and not word.isdigit()}


def with_links(line: Line, links: Mapping[str, Subject]) -> Line:
    """The names in it are underlined, and a click explains them."""
    result = []
    for segment in line:
        parts = _WORD.split(segment.text)
        if links.keys().isdisjoint(parts):
            result.append(segment)
            continue
        for part in parts:
            plain = Segment(part, segment.style)
            result.append(linked(underlined(plain), links[part]) if part in links else plain)
    return result


def _remedy_lines(change: str, outcome: str, width: int) -> list[Line]:
    """The change stands out from what comes of it."""
    indent = " " * len("1. ")
    return paragraph(change, width, bold=True, indent=indent) + paragraph(indent + outcome, width, indent=indent)


def _text_lines(text: str, width: int) -> list[Line]:
    """A row of a list or of a tree keeps its indent when it wraps."""
    if not text.startswith(_ROW_PREFIX):
        return paragraph(text, width)
    row = text.removeprefix(_ROW_PREFIX)
    if row.startswith(_TREE_BRANCH):
        return paragraph(row, width, indent=f"{_TREE_BRANCH}     ")
    if row.startswith(_HIGHLIGHT):
        return paragraph(row, width, Tone.GOOD, indent="    ")
    return paragraph(row, width, indent="    ")


@frozen
class PodBars:
    """The first pods of one app, without placeholders, over the whole run. A Spark job has its longest stages too."""

    pods: tuple[PodLife, ...]
    pod_count: int
    clock: Clock
    stages: tuple[StageLife, ...] = ()
    stage_count: int = 0


def pod_bars_of(profile: WaitProfile, app: str, clock: Clock) -> PodBars | None:
    if app not in profile.records:
        return None
    pods = [pod for pod in profile.lives(app) if pod.spans and not pod.placeholder]
    if not pods:
        return None
    stages = tuple(life for life in stage_lives(profile, app) if life.runs)
    return PodBars(tuple(pods[:_MOST_PODS]), len(pods), clock, tuple(longest_stages(stages, _MOST_STAGES)), len(stages))


def pod_bar_lines(bars: PodBars, width: int) -> list[Line]:
    start = min(pod.spans[0].start for pod in bars.pods)
    end = max([*(pod.spans[-1].end for pod in bars.pods), *(life.runs[-1].end for life in bars.stages)])
    names = [pod.pod.rpartition("/")[2] for pod in bars.pods]
    stage_names = [f"stage {life.stage.name}" for life in bars.stages]
    name_width = min(_LONGEST_NAME, max(map(len, names + stage_names)))
    columns = max(1, width - name_width - 1)
    lines = [[], [heading(f"Its {'stages and ' if bars.stages else ''}pods over the whole run")]]
    for name, life in zip(stage_names, bars.stages, strict=True):
        label = styled(fit(name, name_width, keep_end=True) + " ", Tone.DIM)
        lines.append([label, *_stage_bar(life, start, max(1, end - start), columns)])
    if bars.stage_count > len(bars.stages):
        lines.append([styled(f"and {bars.stage_count - len(bars.stages):,} shorter stages", Tone.DIM)])
    for name, pod in zip(names, bars.pods, strict=True):
        label = styled(fit(name, name_width, keep_end=True) + " ", Tone.DIM)
        lines.append([label, *_bar(pod, start, max(1, end - start), columns)])
    first, last = (styled(bars.clock.short(at), Tone.DIM) for at in (max(0, start), end))
    lines.append(spread([first], [last], width))
    if bars.pod_count > len(bars.pods):
        lines.append([styled(f"and {bars.pod_count - len(bars.pods):,} more pods", Tone.DIM)])
    evicted = "  ▼ evicted" if any(pod.ended == Why.EVICTED for pod in bars.pods) else ""
    lines += paragraph(_LEGEND + evicted, width, Tone.DIM)
    return lines + paragraph(_STAGE_LEGEND, width, Tone.DIM) if bars.stages else lines


def _stage_bar(life: StageLife, start: int, length: int, columns: int) -> Line:
    """Each run that has launched a task gets at least one column for that."""
    cells = [Toned(" ")] * columns
    for index, run in enumerate(life.runs):
        first, launch, last = (round((time - start) * columns / length) for time in (run.start, run.launch, run.end))
        cells[first:launch] = [Toned("·", Tone.DIM)] * (launch - first)
        if run.launch < run.end:
            launch = min(launch, columns - 1)
            last = max(last, launch + 1)
            cells[launch:last] = [Toned("□", Tone.BAD) if index else Toned("■", Tone.ACCENT)] * (last - launch)
    return runs_of(cells)


def _bar(pod: PodLife, start: int, length: int, columns: int) -> Line:
    """A preemption is short, so it always gets a column. Any other phase gets the columns that it covers most of."""
    cells = [Toned(" ")] * columns
    for span in pod.spans:
        first = round((span.start - start) * columns / length)
        last = round((span.end - start) * columns / length)
        if span.phase is Phase.PREEMPTED:
            first = min(first, columns - 1)
            last = max(last, first + 1)
        cells[first:last] = [Toned(_SYMBOLS[span.phase], _tone(span))] * (last - first)
    if pod.ended == Why.EVICTED:
        cells[min(last, columns - 1)] = Toned("▼", Tone.BAD)
    return runs_of(cells)


def _tone(span: Span) -> Tone:
    if span.phase is Phase.RUNNING:
        return Tone.GOOD
    if span.phase is Phase.PREEMPTED:
        return Tone.BAD
    return reason_tone(span.cause.reason if span.cause else None)
