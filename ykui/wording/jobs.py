"""What an app waits for apart from the scheduler, why it failed, and how it stands against its deadline."""

from collections.abc import Iterator

from yksched.cluster.jobs import Fatal, Job
from yksched.explain.jobs import Awaited, FatalLoss, Fate, Together
from ykui.wording.clock import Clock
from ykui.wording.terms import ENDINGS
from ykui.wording.text import listing, plural, span

# Each follows the name of an app.
_FATES = {
    Fate.TO_COME: "has not been submitted yet",
    Fate.UNDER_WAY: "has not finished yet",
    Fate.STUCK: "has pods that can never start",
    Fate.RUNS_FOR_EVER: "runs for ever",
    Fate.REJECTED: "was rejected",
    Fate.KILLED: "was killed",
    Fate.GANG_FAILED: "failed, as its hard gang timed out",
    Fate.LOST_A_POD: "lost a pod that nothing replaced",
}


def awaited_text(awaited: Awaited, subject: str = "It") -> str:
    """`subject` stands for the app that waits."""
    names, held_by = listing(awaited.unfinished), awaited.held_by
    is_only_one = awaited.unfinished == (held_by,)
    loss = awaited.failure
    fate = f"failed when {loss.pod} {ENDINGS[loss.why]}" if loss else _FATES[awaited.fate]
    if awaited.fate.is_final:
        cause = f", which {fate}" if is_only_one else f", and {held_by} {fate}"
        if held_by not in awaited.unfinished:
            cause = f". Earlier in that chain, {held_by} {fate}"
        return f"{subject} is never submitted. It comes after {names}{cause}."
    when = f"{span(awaited.delay)} after" if awaited.delay else "when"
    text = f"{subject} is submitted {when} {names} {'has' if len(awaited.unfinished) == 1 else 'have'} finished."
    return text if held_by in awaited.unfinished else f"{text} Earlier in that chain, {held_by} {fate}."


def failure_text(loss: FatalLoss, clock: Clock, subject: str = "It") -> str:
    if loss.cause is Fatal.BACKOFF_LIMIT:
        cause = f"Its backoff_limit allows {plural(loss.backoff_limit or 0, 'lost pod')}"
    elif loss.cause is Fatal.RANK:
        cause = "The other pods work only together with that one, and nothing creates it again"
    else:
        cause = "That was its driver, which owns the other pods"
    return f"{subject} failed at {clock(loss.at)}, when {loss.pod} {ENDINGS[loss.why]}. {cause}."


def together_lines(ranks: Together | None, clock: Clock) -> Iterator[str]:
    if ranks is None:
        return
    if ranks.idle_since is not None:
        there = f"{ranks.running:,} of {ranks.running + ranks.missing:,}"
        yield f"Only {there} run, so they have been idle on their nodes since {clock(ranks.idle_since)}."
    needed = "" if ranks.work is None else f" of the {span(ranks.work)} that they need"
    yield f"They have worked together for {span(ranks.worked)}{needed}."
    if ranks.idle:
        before = "Earlier, some" if ranks.idle_since is not None else "Some"
        yield f"{before} held their nodes for {span(ranks.idle)} while they waited for the rest."


def idle_ranks_text(ranks: Together | None, *, is_for_ever: bool) -> str:
    if ranks is None or ranks.idle_since is None:
        return ""
    missing = plural(ranks.missing, "pod")
    if is_for_ever:
        return f"It can never finish: its pods work only together, and {missing} can never start."
    return f"It makes no progress: its pods work only together, and it waits for {missing}."


def deadline_text(job: Job, due_at: int | None, now: int, clock: Clock, *, never_finishes: bool) -> str:
    if due_at is None:
        return ""
    due = f"It {'was' if due_at < now or job.finished_at is not None else 'is'} due at {clock.in_prose(due_at)}"
    if job.finished_at is not None:
        margin = span(abs(due_at - job.finished_at))
        outcome = f"{margin} late" if job.finished_at > due_at else f"with {margin} to spare"
        return f"{due}, and finished at {clock.in_prose(job.finished_at)}, {outcome}."
    return f"{due}, and {'will never finish' if never_finishes else 'has not finished'}."
