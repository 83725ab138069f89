"""What made a Spark job slow, and its stages, as text and as JSON."""

from typing import Any

from yksched.explain.spark import Brake, Pace, StageLife
from ykui.wording.clock import Clock
from ykui.wording.text import Section, listing, plural, section, span

_STAGES_SHOWN = 12
_WAIT_WORTH_SAYING = 0.05  # Of a stage's time.
_ROUGH = (
    "This is rough: its tasks are not known, so its work is shared evenly among its executors. "
    "A real job may gain less from more of them, which its event log would tell."
)


def pace_sections(pace: Pace | None, clock: Clock) -> list[Section]:
    if pace is None:
        return []
    whole = sum(pace.parts.values())
    rows = [
        f"  {time / whole:>4.0%}  {span(time):>9}  {_brake_text(brake, pace)}" for brake, time in pace.parts.items()
    ]
    lines = [_verdict(pace) if pace.is_done else _progress(pace), *rows]
    if Brake.LOST_WORK not in pace.parts and (losses := _losses(pace)):
        lines.append(f"It lost {losses}.")
    if pace.is_rough:
        lines.append(_ROUGH)
    return section("What its time is due to", lines) + section("Its stages", _stage_rows(pace.stages, clock))


def _verdict(pace: Pace) -> str:
    if pace.took == pace.alone:
        sentence = f"It took {span(pace.took)}, and more room would not shorten that."
    else:
        sentence = f"It took {span(pace.took)}. With all the room that it asks for, it takes {span(pace.alone)}."
    if next(iter(pace.parts), None) is Brake.CHAIN:
        sentence += " The largest part is its own longest chain, which more executors would not shorten."
    return sentence


def _progress(pace: Pace) -> str:
    ended = f"{sum(life.has_ended for life in pace.stages):,} of its {plural(len(pace.stages), 'stage')}"
    so_far = f"In {span(pace.took)} it has {'not finished' if pace.is_rough else f'ended {ended}'}"
    whole = f"With all the room that it asks for, the whole job takes {span(pace.alone)}"
    if pace.took <= pace.alone:
        return f"{so_far}. {whole}:"
    return f"{so_far}. {whole}, so it has lost at least {span(pace.took - pace.alone)}."


def _brake_text(brake: Brake, pace: Pace) -> str:
    match brake:
        case Brake.ROOM:
            return "waiting for room"
        case Brake.LOST_WORK:
            return f"work lost, by estimate: {_losses(pace)}"
        case Brake.CHAIN:
            return f"its own longest chain: {_chain_text(pace)}"
        case Brake.OWN_SETTINGS if pace.is_rough and pace.most_executors is not None:
            return f"its work, on the {plural(pace.most_executors, 'executor')} that it asks for"
        case Brake.OWN_SETTINGS if pace.most_executors is not None:
            return f"its own settings: it asks for at most {plural(pace.most_executors, 'executor')}"
        case Brake.OWN_SETTINGS:
            return "its own settings: it asks for executors step by step"
        case Brake.STARTUP:
            return "starting its pods"


def _chain_text(pace: Pace) -> str:
    names = [stage.name for stage in pace.chain if stage.tasks]
    parts = []
    if names:
        longest = max(pace.chain, key=lambda stage: stage.longest)
        parts.append(f"a task of {span(longest.longest)} in stage {longest.name}")
    if len(names) > 1:
        parts[0] = f"stages {listing(names)}, with {parts[0]}"
    delay = sum(stage.delay for stage in pace.chain)
    if delay >= pace.parts[Brake.CHAIN] / 20:
        parts.append(f"{span(delay)} in the driver")
    return ", and ".join(parts)


def _losses(pace: Pace) -> str:
    losses = []
    if pace.started_over:
        losses.append(f"its driver (a setback of {span(pace.started_over)})")
    if pace.lost_executors:
        losses.append(plural(pace.lost_executors, "executor"))
    if pace.lost_tasks:
        losses.append(f"{span(pace.lost_work)} of work in {plural(pace.lost_tasks, 'task')}")
    return listing(losses) if losses else ""


def longest_stages(stages: tuple[StageLife, ...], most: int) -> list[StageLife]:
    """Those that ran longest, in their own order."""
    longest = sorted(stages, key=lambda life: -sum(run.end - run.start for run in life.runs))[:most]
    names = {life.stage.name for life in longest}
    return [life for life in stages if life.stage.name in names]


def _stage_rows(stages: tuple[StageLife, ...], clock: Clock) -> list[str]:
    shown = longest_stages(stages, _STAGES_SHOWN)
    width = max((len(life.stage.name) for life in shown), default=0)
    rows = [f"  {life.stage.name:<{width}}  {_stage_text(life, clock)}" for life in shown]
    if len(stages) > len(shown):
        rows.append(f"  and {plural(len(stages) - len(shown), 'stage')} that ran for less")
    return rows


def _stage_text(life: StageLife, clock: Clock) -> str:
    tasks = f"{plural(life.stage.size, 'task')}, {span(life.stage.work)} in all"
    if not life.runs:
        return f"{tasks}: not begun"
    first, *again = life.runs
    start, wait = clock.short(first.start), first.launch - first.start
    when = f"{start} to {clock.short(first.end)}" if life.has_ended else f"from {start}, not ended"
    if wait >= _WAIT_WORTH_SAYING * (first.end - first.start) and wait:
        when += f", of which {span(wait)} without a free slot"
    if again:
        when += f", and {span(sum(run.end - run.start for run in again))} again for lost output"
    return f"{tasks}: {when}"


def pace_json(pace: Pace | None) -> dict[str, Any]:
    if pace is None:
        return {}
    stages = [
        {"name": life.stage.name, "tasks": life.stage.size, "work_ms": life.stage.work, "ended": life.has_ended}
        | {"runs": [{"start": run.start, "launch": run.launch, "end": run.end} for run in life.runs]}
        for life in pace.stages
    ]
    facts = {
        "took_ms": pace.took,
        "done": pace.is_done,
        "alone_ms": pace.alone,
        "rough": pace.is_rough,
        "due_to": pace.parts,
        "chain": [stage.name for stage in pace.chain],
        "lost_executors": pace.lost_executors,
        "lost_tasks": pace.lost_tasks,
        "lost_work_ms": pace.lost_work,
        "stages": stages,
    }
    return {"spark": facts}
