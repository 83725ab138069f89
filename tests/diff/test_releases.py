"""`diff --to`, and the note on a crash of the real scheduler."""

from itertools import compress

import pytest

from tests.support.building import app, config, node, pods, scenario, scenario_text
from ykui.diff.sides import run_both
from ykui.diff.trials import Budget, Effect, Trials


def test_an_upgrade_names_the_one_behaviour_that_changes_decisions(ykui):
    arguments = "diff", "backoff-hides-a-small-pod", "--yunikorn", "1.7", "--to", "1.9"
    result = ykui(*arguments, "--json")
    assert result.code == 1
    assert [(each["name"], each["ticket"]) for each in result.json["behaviours"]] == [("no-backoff", "YUNIKORN-3115")]
    assert result.json["behaviours_not_tried"] == []
    assert "--yunikorn 1.9" in result.json["open"]
    assert "no-backoff (in 1.7, not in 1.9; YUNIKORN-3115)" in ykui(*arguments).out


def test_going_back_from_the_scenarios_own_release_names_the_same_behaviour(ykui):
    result = ykui("diff", "backoff-hides-a-small-pod", "--to", "1.6", "--json").json
    assert result["yunikorn"] == {"before": "1.9", "after": "1.6"}
    assert [each["name"] for each in result["behaviours"]] == ["no-backoff"]


def test_an_upgrade_that_changes_nothing_says_so(ykui):
    result = ykui("diff", "pod-slots", "--yunikorn", "1.6", "--to", "master")
    assert result.code == 0
    assert "From YuniKorn 1.6 to master, nothing changes for this workload." in result.out


def test_a_release_that_refuses_the_config_is_named(ykui):
    result = ykui("diff", "quota-cut", "--to", "1.7")
    assert result.code == 2
    assert "YuniKorn 1.7 would refuse its config" in result.err and "quotapreemptionenabled" in result.err


def team_with_maximum(vcore):
    delays = {"quota.preemption.delay": "10s", "preemption.quota.delay": "10s"}
    team = {"name": "team", "resources": {"max": {"vcore": vcore}}, "properties": delays, "queues": [{"name": "a"}]}
    return config(team, preemption={"quotapreemptionenabled": True})


def test_a_run_says_where_the_real_release_would_have_crashed(ykui, write):
    # The cut at 10s is enforced in the first cycle after 20s, and frees enough.
    # In the next cycle, 1.8 enforces it again with no amount.
    text = scenario_text(
        config=team_with_maximum(4),
        nodes=[node("n", 16)],
        apps=[app("x", pods("p", 1, count=5), queue="root.team.a")],
        events=[{"at": "10s", "config": team_with_maximum(2)}],
        until="1m",
    )
    path = write("s.yaml", text)
    crashes = ykui("run", path, "--yunikorn", "1.8", "--json").json["crashes"]
    assert crashes == [{"t": 20_200, "queue": "root.team", "quirk": "parent-quota-repeats"}]
    note = "A real YuniKorn 1.8 would have crashed at +00:00:20.200, as it enforced the maximum of root.team."
    assert note in ykui("run", path, "--yunikorn", "1.8").out
    assert note in ykui("run", path, "--yunikorn", "1.8", "--trace", "-").err
    assert note in ykui("diff", path, "--to", "1.8").out
    assert "crashed" not in ykui("run", path).out
    assert ykui("diff", path, "--to", "1.8", "--fail-if", "failed", "--json").json["untested"] == [
        {"condition": "failed", "reason": "crash"}
    ]


@pytest.mark.parametrize(
    ("matters", "causes"),
    [
        (lambda made: "c" in made, "c"),
        (lambda made: {"b", "f"} <= made, "bf"),
        (lambda made: bool({"b", "f"} & made), "bf"),
        (lambda made: "a" in made or {"d", "e"} <= made, "a"),
    ],
)
def test_groups_find_the_same_causes_as_single_trials(matters, causes):
    # The changes are letters, which the description holds. If they matter, the node has another name.
    def with_changes(made):
        nodes = [node("a" if matters(made) else "b", 1)]
        return scenario(nodes=nodes, apps=[app("x", pods("p", 1))], description="".join(sorted(made)) or "-")

    def switched(built, change):
        return with_changes(set(built.description.strip("-")) ^ {change})

    changes = "abcdefg"
    sides = run_both(with_changes(set()), with_changes(set(changes)), quiet=True)
    for in_groups, likely in ((False, ""), (True, ""), (True, "c"), (True, "gfa")):
        effects = Trials(*sides, switched, switched, Budget(*sides, unlimited=True), likely).effects(
            changes, in_groups=in_groups
        )
        assert "".join(compress(changes, (effect is Effect.CHANGES_DECISIONS for effect in effects))) == causes
