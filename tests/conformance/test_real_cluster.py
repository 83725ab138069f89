"""With the shim, ykui must do what the whole of YuniKorn did on a real Kubernetes API server."""

import json
from collections import Counter, defaultdict
from pathlib import Path

import pytest
from attrs import evolve

from tests.support.recorded import CLUSTER, FOLDER
from yksched import Op, Simulation, load_scenario
from yksched.rules.releases import RELEASES

CASES = Path(__file__).parents[1] / "simulator/shim_cases"
STORIES = sorted((CLUSTER / "stories").glob("*.jsonl"))
NIGHTS = ("1.6", "1.7", "1.8", "1.9")
CLOSE_ENOUGH = 2000


def real_pods(path):
    """What became of each real pod on the cluster. Placeholders have no name there."""
    return [pod for pod in map(json.loads, path.read_text().splitlines()) if pod["pod"] and pod["app"]]


def is_placeholder(name):
    return name.rpartition("/")[2].startswith("tg-")


def real_starts(path):
    return [(pod["pod"], pod["started"]) for pod in real_pods(path) if "started" in pod]


def simulated_starts(decisions):
    return [(each.pod, each.t) for each in decisions if each.op is Op.ALLOCATE and not is_placeholder(each.pod)]


def times_by(separator, starts):
    """The times of the starts, in order, for each group (before the last "-") or each app (before the "/")."""
    times = defaultdict(list)
    for pod, time in sorted(starts, key=lambda start: start[1]):
        times[pod.rpartition(separator)[0]].append(time)
    return times


def as_played(name):
    """A play lasts `until` and 3 s more. That is at least 10 s, and 150 s for a scenario without `until`."""
    path = CASES / f"{name}.yaml"
    if not path.exists():
        path = FOLDER / f"reference/stories/{name}.yaml"
    scenario = load_scenario(path, RELEASES["1.9"])
    until = 150_000 if scenario.until is None else max(10_000, scenario.until)
    return evolve(scenario, shim=True, until=until + 3000)


@pytest.mark.parametrize("path", STORIES, ids=lambda path: path.stem)
def test_a_story_starts_the_pods_that_the_real_cluster_did(path):
    decisions = Simulation(as_played(path.stem)).run()
    real, simulated = times_by("-", real_starts(path)), times_by("-", simulated_starts(decisions))
    assert simulated.keys() == real.keys()
    for group, times in real.items():
        assert simulated[group] == pytest.approx(times, abs=CLOSE_ENOUGH), group


@pytest.mark.parametrize("path", STORIES, ids=lambda path: path.stem)
def test_a_story_evicts_as_many_pods_from_each_app(path):
    decisions = Simulation(as_played(path.stem)).run()
    evicted = [each.pod for each in decisions if each.why == "preempted" and not is_placeholder(each.pod)]
    really_evicted = [pod["app"] for pod in real_pods(path) if pod.get("why") == "preempted"]
    if path.stem == "default-config":
        # The real scheduler races for the third victim: in 16 plays, dev-0, dev-1 and dev-2 lost it 4, 7 and 5 times.
        assert len(evicted) == len(really_evicted)
    else:
        assert Counter(pod.rpartition("/")[0] for pod in evicted) == Counter(really_evicted)


def apps_that_start_alike(one, other):
    """How many apps start their first real pod within 2 s in the two lists of starts."""
    one, other = times_by("/", one), times_by("/", other)
    return sum(app in other and abs(other[app][0] - times[0]) <= CLOSE_ENOUGH for app, times in one.items())


def agreement_on_night(release):
    scenario = load_scenario(CLUSTER / f"night-{release}/scenario.yaml", RELEASES[release])
    decisions = Simulation(evolve(scenario, until=scenario.until + 3000)).run()
    return apps_that_start_alike(real_starts(CLUSTER / f"night-{release}/pods.jsonl"), simulated_starts(decisions))


def test_at_least_75_of_the_100_apps_of_four_nights_start_within_2_seconds_of_the_real_run():
    assert sum(map(agreement_on_night, NIGHTS)) >= 75
