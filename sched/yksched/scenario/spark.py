"""The `spark` key of a pod group: its pods are executors, which run stages of tasks for as long as that takes.

All such groups of an app belong to one Spark job, with one group for each resource profile. The defaults are Spark's.
"""

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from graphlib import CycleError, TopologicalSorter
from math import ceil
from typing import Any, Final, NamedTuple

from attrs import frozen

from yksched.reading import scalars
from yksched.reading.document import Data, Value
from yksched.reading.fields import Fields
from yksched.reading.yaml_writing import OneLine
from yksched.scenario.keys import Form, irregular_key, key, keys_of, read_section, scalar
from yksched.scenario.values import FLAG, TIME, number
from yksched.units import HOUR, MILLICORES_PER_CORE, MINUTE, SECOND, duration_text, milliseconds

MAX_TASKS: Final = 10**9  # Of one stage.
MAX_WORK: Final = 10**7 * HOUR  # Of one group.

_STAGE_KEYS: Final = ("name", "tasks", "work", "reads", "after", "delay", "caches")
_task_count = scalars.whole_number(1, MAX_TASKS)


class Tasks(NamedTuple):
    """Neighbouring tasks of a stage that are equally long."""

    number: int
    length: int  # At least 1 ms.


class Stage(NamedTuple):
    """Tasks that are launched in order. A stage without any is time that the driver spends alone."""

    name: str
    tasks: tuple[Tasks, ...] = ()
    reads: tuple[str, ...] = ()  # The stages whose shuffle output it needs.
    after: tuple[str, ...] = ()  # Other stages that must have ended.
    delay: int = 0  # The driver's own time, after all of those.
    caches: bool = False  # It leaves cached blocks on its executors.

    @property
    def size(self) -> int:
        return sum(tasks.number for tasks in self.tasks)

    @property
    def work(self) -> int:
        return sum(tasks.number * tasks.length for tasks in self.tasks)

    @property
    def longest(self) -> int:
        return max((tasks.length for tasks in self.tasks), default=0)


def equal_tasks(work: int, count: int) -> Tasks:
    return Tasks(count, max(1, round(work / count)))


def one_stage(work: int, tasks: int) -> tuple[Stage, ...]:
    """The simplest job. `work` is the time of all its tasks together."""
    return (Stage("0", (equal_tasks(work, tasks),)),)


def share(text: str) -> float:
    if not re.fullmatch(r"[01](\.[0-9]{0,20})?|\.[0-9]{1,20}", text.strip()) or float(text) > 1:
        raise ValueError(f"'{text}' is not a share from 0 to 1, such as 0.8")
    return float(text)


@frozen
class Dynamic:
    """Dynamic allocation. The group's `count` is its first target."""

    min: int = key(number(0), default=0)
    max: int | None = key(number(1), default=None)
    ratio: float = key(scalar(share), default=1.0)  # Of the executors that would run all tasks at once.
    backlog_timeout: int = key(TIME, default=SECOND)
    sustained_timeout: int | None = key(TIME, default=None)  # None means `backlog_timeout`.
    idle_timeout: int = key(TIME, default=MINUTE)
    # For an idle executor with shuffle output that no stage needs any more, or with cached blocks. None is for ever.
    shuffle_timeout: int | None = key(TIME, default=None)
    cache_timeout: int | None = key(TIME, default=None)

    def executors_for(self, tasks: int, slots: int) -> int:
        needed = max(self.min, ceil(tasks * self.ratio / slots))
        return needed if self.max is None else min(needed, self.max)


def _read_dynamic(owner: Fields, name: str) -> Dynamic | None:
    if not isinstance(owner.given[name].data, dict):
        return Dynamic() if owner.read(name, scalars.flag, False) else None
    dynamic = read_section(Dynamic, owner, name)
    if dynamic.max is not None and dynamic.min > dynamic.max:
        owner.complain(f"min: {dynamic.min} is above the max of {dynamic.max}", name, "min")
    if not dynamic.ratio:
        owner.complain("ratio: with 0 it would never ask for an executor", name, "ratio")
    return dynamic


_DYNAMIC: Final = Form(_read_dynamic, lambda dynamic: keys_of(Dynamic).write(dynamic, {}) or True)


@frozen
class Spark:
    """The work of one group of executors, and how the driver asks for them."""

    dynamic: Dynamic | None = key(_DYNAMIC, default=None)  # With None, it wants the group's `count` all the time.
    slots: int | None = key(number(1), default=None)  # The tasks that an executor runs at once.
    startup: int = key(TIME, default=0)  # From getting its node until it registers with the driver.
    batch: int = key(number(1), default=5)
    batch_delay: int = key(TIME, default=SECOND)
    max_pending: int | None = key(number(1), default=None)
    # Work begins when this share of the first executors has registered, or after `max_wait`.
    min_registered: float = key(scalar(share), default=0.8)
    max_wait: int = key(TIME, default=30 * SECOND)
    shuffle_service: bool = key(FLAG, default=False)  # Shuffle output outlives its executor.
    rough: bool = key(FLAG, default=False)  # Its real tasks are not known. These only share the work out evenly.
    stages: tuple[Stage, ...] = irregular_key("work", "tasks", "stages", default=())

    def slots_of(self, request: Mapping[str, int]) -> int:
        """By default an executor has a slot for each whole core that it asks for."""
        return self.slots or max(1, request.get("vcore", 0) // MILLICORES_PER_CORE)

    def most_executors(self, count: int, request: Mapping[str, int]) -> int:
        """About how many it wants at once, for a group of this `count` and `request`."""
        if self.dynamic is None:
            return count
        return max(count, self.dynamic.executors_for(_widest(self.stages), self.slots_of(request)))


def _widest(stages: Sequence[Stage]) -> int:
    """The most tasks that wait at once, if stages that are equally far from the start run together."""
    depths: dict[str, int] = {}
    tasks: Counter[int] = Counter()
    for stage in stages:
        depth = depths[stage.name] = 1 + max((depths.get(name, 0) for name in stage.reads + stage.after), default=0)
        tasks[depth] += stage.size
    return max(tasks.values(), default=0)


# Reading


def _read_spark(pods: Fields, name: str) -> Spark:
    keys = keys_of(Spark)
    fields = pods.section(name, keys.names)
    stages: list[Stage] = []
    if "stages" not in fields:
        fields.require("tasks")
        stages.append(Stage("0", _read_tasks(fields)))
    elif "work" in fields or "tasks" in fields:
        fields.complain("give stages, or else work and tasks", "stages")
    for value in fields.items("stages"):
        stages.append(_read_stage(fields, value, stages))
    if sum(stage.work for stage in stages) > MAX_WORK:
        pods.complain(f"{name}: its tasks together take longer than the limit of {MAX_WORK // HOUR:,} hours", name)
    return Spark(**keys.read(fields), stages=tuple(stages))


def _read_stage(owner: Fields, value: Value, earlier: Sequence[Stage]) -> Stage:
    """A mapping, or only its tasks. Unless it says otherwise, a stage reads the one before it."""
    name, reads = str(len(earlier)), _last_name(earlier)
    if not isinstance(value.data, dict):
        return Stage(name, owner.scalar("stages", value, _parse_tasks, ()), reads)
    fields = owner.nested(value, _STAGE_KEYS)
    if "reads" in fields or "after" in fields:
        reads = fields.one_or_each("reads", scalars.name)
    if "delay" not in fields:
        fields.require("tasks")
    return Stage(
        name=fields.read("name", scalars.name, name),
        tasks=_read_tasks(fields),
        reads=reads,
        after=fields.one_or_each("after", scalars.name),
        delay=fields.read("delay", milliseconds, 0),
        caches=fields.read("caches", scalars.flag, False),
    )


def _last_name(stages: Sequence[Stage]) -> tuple[str, ...]:
    return (stages[-1].name,) if stages else ()


def _read_tasks(fields: Fields) -> tuple[Tasks, ...]:
    if "work" not in fields:
        return fields.read("tasks", _parse_tasks, ())
    fields.require("tasks")
    work, count = fields.read("work", milliseconds, None), fields.read("tasks", _task_count, 1)
    if work is not None and work < count:
        fields.complain("work: it is the time of all tasks together, and leaves less than 1ms for each", "work")
    return (equal_tasks(work or 0, count),)


def _parse_tasks(text: str) -> tuple[Tasks, ...]:
    """Such as "200x30s 5m": 200 tasks of 30 seconds, and then one of 5 minutes."""
    tasks = []
    for part in re.sub(r" ?[x×] ?", "x", " ".join(text.replace(", ", " ").split())).split(" "):
        count, has_count, length = part.rpartition("x")
        if not length or length.isdecimal():
            raise ValueError(f"'{text}' does not say how long the tasks are; write 200x30s, or give work too")
        tasks.append(Tasks(_task_count(count) if has_count else 1, max(1, milliseconds(length))))
    if sum(each.number for each in tasks) > MAX_TASKS:
        raise ValueError(f"a stage has more tasks than the limit of {MAX_TASKS:,}")
    return tuple(tasks)


def stage_fault(stages: Sequence[Stage]) -> str | None:
    """What is wrong with the way in which all stages of one app name each other."""
    if not stages:
        return "stages: its executors have no stage to run"
    waits_for: dict[str, tuple[str, ...]] = {}
    is_in_order = True
    for stage in stages:
        if stage.name in waits_for:
            return f"two stages are called '{stage.name}'; one without a name is called by its position, from 0"
        is_in_order = is_in_order and all(name in waits_for for name in stage.reads + stage.after)
        waits_for[stage.name] = stage.reads + stage.after
    if is_in_order:
        return None
    for names in waits_for.values():
        for name in names:
            if name not in waits_for:
                return f"there is no stage called '{name}'{scalars.suggestion(name, sorted(waits_for))}"
    try:
        TopologicalSorter(waits_for).prepare()
    except CycleError as error:
        return f"stages wait for each other: {' after '.join(error.args[1][::-1])}"
    return None


# Writing


def _spark_to_data(spark: Spark) -> Data:
    stages = spark.stages
    if len(stages) == 1 and len(stages[0].tasks) == 1 and stages[0] == Stage("0", stages[0].tasks):
        return keys_of(Spark).write(spark, {"work": duration_text(stages[0].work), "tasks": stages[0].size})
    written = [_stage_to_data(stage, index, stages[index - 1 : index]) for index, stage in enumerate(stages)]
    return keys_of(Spark).write(spark, {}) | {"stages": written}


def _stage_to_data(stage: Stage, index: int, previous: Sequence[Stage]) -> str | Data:
    data: dict[str, Any] = {}
    if stage.name != str(index):
        data["name"] = stage.name
    if stage.tasks:
        data["tasks"] = " ".join(map(_tasks_text, stage.tasks))
    if stage.after or stage.reads != _last_name(previous):
        if stage.reads:
            data["reads"] = _one_or_list(stage.reads)
        if stage.after or not stage.reads:
            data["after"] = _one_or_list(stage.after)
    if stage.delay or not stage.tasks:
        data["delay"] = duration_text(stage.delay)
    if stage.caches:
        data["caches"] = True
    return data["tasks"] if data.keys() == {"tasks"} else OneLine(data)


def _one_or_list(names: tuple[str, ...]) -> str | list[str]:
    return names[0] if len(names) == 1 else list(names)


def _tasks_text(tasks: Tasks) -> str:
    length = f"{tasks.length / SECOND:g}s" if SECOND <= tasks.length < MINUTE else duration_text(tasks.length)
    return length if tasks.number == 1 else f"{tasks.number}x{length}"


SPARK: Final = Form(_read_spark, _spark_to_data)
