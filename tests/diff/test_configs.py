"""`diff --config`: what changed in the config, and which of the changes matter."""

import json

import pytest

from tests.results.test_figures import CASES
from tests.support.building import app, config, node, pods, scenario_text
from ykui.diff import trials


def queue(name, maximum=None, **more):
    if maximum is not None:
        more["resources"] = {"max": {"vcore": maximum}}
    return {"name": name, **more}


@pytest.fixture
def diff(ykui, write):
    """Compares two configs. The usual workload is four pods of one core in root.a."""

    def run(old, new, *more, apps=None):
        apps = apps or [app("x", pods("p", 1, count=4, duration="1m"))]
        scenario = write("s.yaml", scenario_text(config=old, nodes=[node("n", 16)], apps=apps))
        return ykui("diff", scenario, "--config", write("q.yaml", json.dumps(new)), *more)

    return run


def effects(outcome):
    return {(change["queue"], change["key"]): change["effect"] for change in outcome.json["config_changes"]}


def test_each_change_is_listed_with_whether_the_workload_reached_it(diff):
    old = config(queue("a", 4), queue("idle", 4), queue("gone"))
    limits = [{"limit": "l", "users": ["bob"], "maxresources": {"vcore": 1}}]
    new = config(
        queue("a", 2, maxapplications=5, limits=limits, properties={"priority.offset": "3"}),
        queue("idle", 8),
        queue("new", 1),
        nodesortpolicy={"type": "binpacking"},
    )
    assert diff(old, new).out.startswith(
        "Config changes that change decisions\n"
        "  root.a resources.max: vcore 4 → vcore 2\n"
        "\n"
        "Config changes that this workload never reached, so this run does not test them\n"
        "  nodesortpolicy.type: not set → 'binpacking' (no pod had a choice of nodes)\n"
        "  root.a maxapplications: not set → 5 (no pod was found waiting for it)\n"
        "  root.a limits: not set → user bob at most vcore 1 (no pod was found waiting for it)\n"
        "  root.a properties.priority.offset: not set → '3' (no pods competed for room there)\n"
        "  root.idle resources.max: vcore 4 → vcore 8 (no app is there)\n"
        "  root.gone is removed (no app is there)\n"
        "  root.new is added: max vcore 1 (no app is there)\n"
    )


@pytest.mark.parametrize(("old", "new"), [(2, 4), (4, 2)])
def test_changes_that_work_only_together_or_that_hide_each_other_are_all_found(diff, old, new):
    apps = [app("x", pods("p", 1, count=4, duration="1m"), queue="root.p.a")]
    configs = [config(queue("p", size, queues=[queue("a", size)])) for size in (old, new)]
    assert list(effects(diff(*configs, "--json", apps=apps)).values()) == ["changes decisions"] * 2


def test_a_change_that_matters_only_after_the_first_difference_is_found(diff):
    two_pods = pods("p", 1, count=2, duration="1m")
    apps = [app("early", two_pods, queue="root.a"), app("late", two_pods, queue="root.b", at="1h")]
    result = diff(config(queue("a"), queue("b")), config(queue("a", 1), queue("b", 1)), "--json", apps=apps)
    assert list(effects(result).values()) == ["changes decisions"] * 2


def test_changes_that_there_was_no_time_for_are_not_called_unreached(diff, monkeypatch):
    monkeypatch.setattr(trials, "LEAST_SECONDS", 0)
    monkeypatch.setattr(trials, "TIMES_THE_RUNS", 0)
    configs = config(queue("a", 4), queue("b", 4)), config(queue("a", 2), queue("b", 2))
    assert list(effects(diff(*configs, "--json")).values()) == ["not tried", "not tried"]
    assert list(effects(diff(*configs, "--json", "--all")).values()) == ["changes decisions", "never reached"]


def test_pinned_apps_do_not_hide_an_acl_that_locks_their_users_out(diff):
    apps = [app(user, pods("p", 1, running_on="n"), user=user, pinned=True) for user in ("ann", "bob")]
    old, new = config(queue("a")), config(queue("a", 12))
    new["partitions"][0]["queues"][0]["submitacl"] = "ann"

    result = diff(old, new, "--json", apps=apps)
    assert result.json["same"]
    assert result.json["if_resubmitted"] == [{"app": "bob", "before": "root.a", "after": None}]
    assert effects(result) == {
        ("root", "submitacl"): "only if resubmitted",
        ("root.a", "resources.max"): "never reached",
    }

    printed = diff(old, new, "--fail-if", "rejected", apps=apps)
    assert printed.code == 1
    assert printed.out.startswith("Pinned apps, if they were submitted again\n  bob: root.a → rejected\n")
    assert "No difference" not in printed.out


@pytest.mark.parametrize("text", ["", "\n", "# nothing came\n", "---\n"])
def test_an_empty_config_is_refused(text, ykui, write):
    from_file = ykui("diff", "pod-slots", "--config", write("q.yaml", text))
    from_pipe = ykui("diff", "pod-slots", "--config", "-", stdin=text)
    assert (from_file.code, from_pipe.code) == (2, 2)
    assert "q.yaml: is empty" in from_file.err and "standard input: is empty" in from_pipe.err


def test_a_config_comes_from_standard_input(ykui, write):
    scenario = write("s.yaml", scenario_text(nodes=[node("n", 2)], apps=[app("x", pods("p", 2))]))
    result = ykui("diff", scenario, "--config", "-", "--json", stdin=json.dumps(config(queue("a", 1))))
    assert result.json["starved"] == ["x"]


def test_an_app_whose_tag_is_not_known_still_meets_the_new_acl(diff):
    rules = [{"name": "tag", "value": "namespace", "create": True}]
    apps = [app("x", pods("p", 1, running_on="n"), queue="root.team", pinned=True)]
    old, locked = config(queue("a"), placementrules=rules), config(queue("a"), placementrules=rules)
    locked["partitions"][0]["queues"][0]["submitacl"] = "ann"
    assert diff(old, locked, "--json", apps=apps).json["if_resubmitted"] == [
        {"app": "x", "before": "root.team", "after": None}
    ]
    assert "The new placement rules could not be tried for x." in diff(old, config(queue("a")), apps=apps).out


def reasons(outcome):
    return [(change["effect"], change["reason"]) for change in outcome.json["config_changes"]]


def under_a_parent(leaf, parent=None):
    return config(queue("p", parent, queues=[leaf]), queue("other"))


def user_limit(vcore):
    return [{"limit": "l", "users": ["*"], "maxresources": {"vcore": vcore}}]


WITH_MEMORY = {"name": "a", "resources": {"max": {"vcore": 4, "memory": "1Gi"}}}
ALSO_WAIT = "the pods that it holds back also wait for"


@pytest.mark.parametrize(
    ("old", "new", "parent", "effect", "reason"),
    [
        (queue("a", 40), queue("a", 50), None, "never reached", "no pod was found waiting for it"),
        (queue("a", 4), queue("a", 5), None, "no effect", "both values hold back the same pods"),
        (queue("a", 4), queue("a"), 4, "no effect", f"{ALSO_WAIT} vcore under the maximum of root.p"),
        (queue("a", 16), queue("a", 30), None, "no effect", f"{ALSO_WAIT} room on a node"),
        (
            queue("a", 4, limits=user_limit(4)),
            queue("a", 8, limits=user_limit(4)),
            None,
            "no effect",
            f"{ALSO_WAIT} room under the limit for user ann in root.p.a",
        ),
        (
            queue("a", 4, limits=user_limit(4)),
            queue("a", 4),
            None,
            "no effect",
            f"{ALSO_WAIT} vcore under the maximum of root.p.a",
        ),
        (queue("a", 4), WITH_MEMORY, None, "never reached", "no pod was found waiting for it"),
        (
            queue("a", limits=user_limit(4)),
            queue("a", limits=[{"limit": "b", "users": ["bob"], "maxapplications": 1}, *user_limit(4)]),
            None,
            "never reached",
            "no pod was found waiting for it",
        ),
        (queue("a"), queue("a", submitacl="ann"), None, "no effect", "every app is placed as before"),
    ],
)
def test_a_change_without_effect_says_why(old, new, parent, effect, reason, diff):
    apps = [app("x", pods("p", 2, count=10, duration="1m"), queue="root.p.a", user="ann")]  # Eight fit the node.
    assert reasons(diff(under_a_parent(old, parent), under_a_parent(new, parent), "--json", apps=apps)) == [
        (effect, reason)
    ]


def test_a_guarantee_is_reached_only_when_queues_compete(diff):
    old = config(queue("a"), queue("b"))
    new = config({"name": "a", "resources": {"guaranteed": {"vcore": 1}}}, queue("b"))
    for cores, effect in ((8, "never reached"), (16, "no effect")):
        first = app("first", pods("p", cores, duration="10s"), queue="root.b")
        apps = [first, app("x", pods("p", 8, duration="1m"), at="2s")]
        assert list(effects(diff(old, new, "--json", apps=apps)).values()) == [effect]


def test_a_config_event_undoes_neither_set_nor_config(ykui, write):
    scenario = CASES / "config-event.yaml"
    by_set = ykui("diff", scenario, "--set", "queues.root.q.max.vcore=1", "--fail-if", "starved", "--json")
    small = write("q.yaml", json.dumps(config(queue("q", 1))))
    by_config = ykui("diff", scenario, "--config", small, "--fail-if", "starved", "--json")
    for result in (by_set, by_config):
        assert (result.code, result.json["starved"]) == (1, ["b"])
        assert effects(result) == {("root.q", "resources.max"): "changes decisions"}

    note = "--config holds for the whole run, so it also replaces 1 config event, at 1m."
    assert by_config.json["notes"] == [note]
    run = ykui("run", scenario, "--config", small, "--json")
    assert (run.json["pending"], run.err) == (8, f"{note}\n")
    assert note in ykui("why", scenario, "b", "--config", small).err


def test_a_later_config_that_is_replaced_is_listed_as_a_change(ykui, write):
    first = config(queue("a", 1), queue("b", 1))
    events = [{"at": "10s", "config": config(queue("a", 4), queue("b", 4))}]
    apps = [app("x", pods("p", 1, count=4, duration="1m"))]
    scenario = write("s.yaml", scenario_text(config=first, nodes=[node("n", 16)], apps=apps, events=events))
    result = ykui("diff", scenario, "--config", write("q.yaml", json.dumps(first)))
    assert result.out.startswith(
        "Config changes that change decisions\n  from 10s on, root.a resources.max: vcore 4 → vcore 1\n\n"
        "Config changes that this workload never reached"
    )


def test_base_gives_the_first_side_its_config(ykui, write):
    scenario = write("s.yaml", scenario_text(config=config(queue("a", 9))))
    base, new = (write(f"{size}.yaml", json.dumps(config(queue("a", size)))).name for size in (4, 2))

    def change(*more):
        (found,) = ykui("diff", scenario, "--base", base, *more, "--json").json["config_changes"]
        return found["before"], found["after"]

    assert change("--config", new) == ("vcore 4", "vcore 2")
    assert change() == ("vcore 4", "vcore 9")
    assert change("--set", "queues.root.a.maxapplications=3") == ("not set", "3")
    assert ykui("diff", scenario, "--base", "-", "--config", "-").code == 2
