"""The shapes of the benchmarks, small and crowded. The shortcuts must leave every decision and every cycle as it is."""

import pytest

from yksched import RELEASES, scenario_from_data
from yksched.blame import PLAIN_BUT_FOR_IDLE_CYCLES
from yksched.scheduler.caches import batches, slacks
from ykui.bench.shapes import SHAPES, shaped
from ykui.workbench.findings import Change, FastDiffers

SIZE_AND_HASTE = {"pools": (20, 150), "tenants": (40, 100), "gpus": (40, 100), "short": (5, 20), "churn": (30, 60)}


@pytest.mark.parametrize("release", RELEASES)
@pytest.mark.parametrize("name", SHAPES)
def test_the_fast_run_is_the_plain_one(name, release, monkeypatch):
    monkeypatch.setattr(slacks, "_FEW_NODES", 1)  # Otherwise only a larger cluster would keep its rankings.
    monkeypatch.setattr(batches, "_FEW_ASKS", 1)  # And only a larger app its runs.
    size, haste = SIZE_AND_HASTE[name]
    data = shaped(name, size, seed=list(RELEASES).index(release), haste=haste) | {"yunikorn": release}
    if name == "gpus":
        for app in data["apps"][::2]:
            app["pods"][0]["age"] = "119m"  # Its reservation soon goes stale.
    assert not FastDiffers(Change(), PLAIN_BUT_FOR_IDLE_CYCLES).shows_in(scenario_from_data(data, name))


@pytest.mark.parametrize("release", RELEASES)
def test_a_large_app_whose_asks_come_and_go_at_any_place(release):
    def group(name, count, at, cores=1, priority=0):
        resources = {"vcore": cores}
        return {
            "name": name,
            "count": count,
            "delay": at,
            "resources": resources,
            "priority": priority,
            "duration": "4s",
        }

    pods = [
        group("first", 110, "0s", cores=3),
        group("second", 60, "0s", cores=2),
        group("last", 5, "3s", cores=2),
        group("urgent", 3, "7s", cores=4, priority=1),
        group("later", 4, "9s", cores=2),
    ]
    nodes = [{"name": "node", "count": 1, "capacity": {"vcore": 4}}]
    data = {"version": 2, "yunikorn": release, "until": "14s", "nodes": nodes}
    data["apps"] = [{"id": "large", "queue": "root.a", "pods": pods}]
    assert not FastDiffers(Change(), PLAIN_BUT_FOR_IDLE_CYCLES).shows_in(scenario_from_data(data, "large"))
