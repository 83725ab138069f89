"""Finds the executors of a past Spark job that can share their work, and still replay as they ran."""

from collections.abc import Sequence
from math import ceil
from typing import NamedTuple

from yksched.scenario.spark import Spark
from yksched.units import SECOND
from ykui.importers.history.model import Fate
from ykui.importers.history.work import Work, template_key
from ykui.importers.notes import COST, WAITS, Notes
from ykui.importers.shared_work import shared_work

_SHUTDOWN_SLACK = 5 * SECOND  # Executors that end so close together end with their job.


class Sharing(NamedTuple):
    executors: frozenset[Work]
    spark: Spark


def sharing_among(executors: Sequence[Work], start: int, app_id: str, notes: Notes) -> Sharing | None:
    """Those that stayed, or waited, to the end of the job. Nothing tells why the others left when they did."""
    last = max(executors, key=lambda each: (each.last.fate is Fate.FINISHED, each.last.ended or 0))
    is_over = last.last.fate is Fate.FINISHED and all(each.last.ended for each in executors)
    sharers = [each for each in executors if _ends_with(each, last)] if is_over else []
    if len(sharers) < len(executors):
        if len(sharers) < 2 or any(len(each.attempts) > 1 for each in sharers):
            sharers = []  # They outlasted the others because they came late, so they had work of their own.
        remark = "Executors that left before their job's end, or that the history cuts off, keep their own run times"
        notes.assume(remark, app_id, touches=WAITS + COST)
    if not sharers:
        return None
    run_time = max(1, ceil(sum(each.time_on_nodes(since=start) for each in sharers) / len(sharers)))
    spark = Spark(slots=1, min_registered=0, rough=True, stages=shared_work(len(sharers), run_time, notes, app_id))
    return Sharing(frozenset(sharers), spark)


def _ends_with(work: Work, last: Work) -> bool:
    is_identical = template_key(work.first.template) == template_key(last.first.template)
    has_stayed = work.was_withdrawn or (work.last.ended or 0) >= (last.last.ended or 0) - _SHUTDOWN_SLACK
    return is_identical and has_stayed
