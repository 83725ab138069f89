"""The properties that say how a Spark driver asks for executors, and when it gives them back."""

from __future__ import annotations

import re
from typing import TYPE_CHECKING

from yksched.scenario.apps import MAX_PODS
from yksched.scenario.spark import Dynamic, Spark, share
from yksched.units import DAY, HOUR, MINUTE, SECOND

if TYPE_CHECKING:
    from yksched.reading.items import Item
    from ykui.importers.kubernetes.workloads.spark import SparkConf

_TIME_UNITS = {"us": 0.001, "ms": 1, "s": SECOND, "m": MINUTE, "min": MINUTE, "h": HOUR, "d": DAY}
_ENDLESS = 2**31 - 1  # Spark's largest number of executors, and of seconds.
_BATCHES = {(4, 2): 20, (4, 0): 10}  # The default from these versions on.
_DEFAULTS = Spark()
_DYNAMIC_DEFAULTS = Dynamic()


def driver_settings(conf: SparkConf, version: str = "") -> Spark:
    """All but the stages, the slots and the start-up. `version` is Spark's, if it is known."""
    release = tuple(map(int, re.findall("[0-9]{1,4}", version)[:2]))
    batch = next((size for since, size in _BATCHES.items() if release >= since), _DEFAULTS.batch)
    max_wait = _time(conf["scheduler.maxRegisteredResourcesWaitingTime"], _DEFAULTS.max_wait, bare_unit=1)
    batch_delay = _time(conf["kubernetes.allocation.batch.delay"], _DEFAULTS.batch_delay, bare_unit=1)
    return Spark(
        dynamic=_dynamic(conf) if conf.is_dynamic else None,
        batch=conf["kubernetes.allocation.batch.size"].number(batch, lowest=1, highest=_ENDLESS),
        batch_delay=batch_delay,
        max_pending=_limit(conf["kubernetes.allocation.maxPendingPods"]),
        min_registered=conf["scheduler.minRegisteredResourcesRatio"].read(share, _DEFAULTS.min_registered),
        max_wait=max_wait,
        shuffle_service=_keeps_shuffle_output(conf),
    )


def _dynamic(conf: SparkConf) -> Dynamic:
    def setting(name: str) -> Item:
        return conf[f"dynamicAllocation.{name}"]

    backlog_timeout = _time(setting("schedulerBacklogTimeout"), _DYNAMIC_DEFAULTS.backlog_timeout)
    sustained_timeout = _time(setting("sustainedSchedulerBacklogTimeout"), backlog_timeout)
    most = _limit(setting("maxExecutors"))
    return Dynamic(
        min=setting("minExecutors").number(highest=most or MAX_PODS),
        max=most,
        ratio=setting("executorAllocationRatio").read(share, 1.0) or 1.0,
        backlog_timeout=backlog_timeout,
        sustained_timeout=None if sustained_timeout == backlog_timeout else sustained_timeout,
        idle_timeout=_time(setting("executorIdleTimeout"), _DYNAMIC_DEFAULTS.idle_timeout),
        shuffle_timeout=_timeout(setting("shuffleTracking.timeout"), bare_unit=1),
        cache_timeout=_timeout(setting("cachedExecutorIdleTimeout"), bare_unit=SECOND),
    )


def _keeps_shuffle_output(conf: SparkConf) -> bool:
    """Whether a service or a plugin holds it. Without one, dynamic allocation must track shuffles or move them."""
    if conf["shuffle.service.enabled"].flag():
        return True
    return conf.is_dynamic and not conf["dynamicAllocation.shuffleTracking.enabled"].flag(default=True)


def _limit(item: Item) -> int | None:
    limit = item.number(_ENDLESS, lowest=1)
    return None if limit >= _ENDLESS else limit


def _timeout(item: Item, bare_unit: int) -> int | None:
    timeout = _time(item, _ENDLESS * SECOND, bare_unit)
    return None if timeout >= _ENDLESS * SECOND else timeout


def _time(item: Item, default: int, bare_unit: int = SECOND) -> int:
    def parse(text: str) -> int:
        match = re.fullmatch(r"([0-9]{1,19})([a-z]*)", text.strip().lower())
        if not match or (match[2] and match[2] not in _TIME_UNITS):
            raise ValueError(f"'{text}' is not a time as Spark writes it, such as 500ms, 60s or 5min")
        return min(_ENDLESS * SECOND, int(int(match[1]) * _TIME_UNITS.get(match[2], bare_unit)))

    return item.read(parse, default)
