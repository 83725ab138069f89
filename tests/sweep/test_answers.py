"""What a sweep tells an operator: never a lower bound as a pass, and always how the best compares with today."""

import csv
import json
import sys

import pytest

from tests.importers.objects import container, template, thing
from tests.support.building import app, config, node, pods, scenario, scenario_text
from tests.support.recorded import dump_at
from ykui.sweep import sweep

HOUR = 3_600_000


@pytest.mark.parametrize("options", [("--require", "p95<5m"), ("--until", "10h", "--require", "starved"), ()])
def test_a_deadlock_of_drivers_is_never_best(options, ykui):
    result = ykui("sweep", "drivers-starve-executors", "--set", "nodes.node.count=1..3", *options, "--json")
    assert (result.code, result.json["best"]) == (1, None)
    assert [(run["p95_ms"], run["reason"][:14]) for run in result.json["runs"]] == [(None, "2 apps starved")] * 3


def test_a_wait_that_the_horizon_cuts_short_is_found_out():
    # With one node, the second pod has waited 4m at the horizon. It starts after 10m.
    built = scenario(nodes=[node("n", 1, count=1)], apps=[app("x", pods("p", 1, count=2, duration="10m"))], until="4m")
    one, two = sweep(built, {"nodes.n.count": "1,2"}, require="longest<5m").rows
    assert (one.qualifies, one.figures["longest"].middle, one.lower_bounds) == (False, 602_500, ())
    assert (two.qualifies, two.figures["node_hours"].middle) == (True, pytest.approx(8 / 60))


def test_a_config_event_does_not_undo_the_values():
    queues = config({"name": "a", "resources": {"max": {"vcore": 16}}})
    work = [app("b", pods("w", 2, count=8, duration="10m"), at="5m")]
    built = scenario(config=queues, nodes=[node("n", 16)], apps=work, events=[{"at": "1m", "config": queues}])
    rows = sweep(built, {"queues.root.a.max.vcore": "1,16"}).rows
    assert [row.reason for row in rows] == ["1 app starved (b)", ""]


def test_a_running_service_that_could_never_start_again_rules_a_row_out():
    built = scenario(nodes=[node("n", 8)], apps=[app("shop", pods("p", 2, count=3, running_on="n"), pinned=True)])
    result = sweep(built, {"queues.root.a.max.vcore": "1,6"}, require="p95<5m")
    assert [row.reason for row in result.rows] == ["1 app starved (shop)", ""]
    assert "no pod in root had to be scheduled" in result.notes[0]


def test_work_that_was_cut_off_is_marked_and_counted_in_every_output(ykui, write):
    # With one node, the second pod of `cut` has waited from 1m to the end at 10m, and nobody knows how much longer.
    apps = [app("done", pods("p", 1, duration="30s")), app("cut", pods("p", 1, count=2), at="1m", cut_off=True)]
    caveats = [{"text": "Sizes are guessed."}, {"text": "Grace is guessed.", "touches": ["preemptions"]}]
    write("s.yaml", scenario_text(nodes=[node("n", 1, count=2)], apps=apps, until="10m", caveats=caveats))
    arguments = "sweep", "s.yaml", "--set", "nodes.n.count=1,2", "--require"

    strict = ykui(*arguments, "longest<5m", "--json").json
    assert [(run["qualifies"], run["left_out"]) for run in strict["runs"]] == [(False, 1), (True, 0)]
    assert ["longest_ms" in run["lower_bounds"] for run in strict["runs"]] == [True, False]
    assert strict["caveats"] == ["From the import: Sizes are guessed."]

    # 9m+ is below 1h, but this size must not win by leaving out a wait that is known today.
    smaller, _ = ykui(*arguments, "longest<1h", "--json").json["runs"]
    assert smaller["reason"].startswith("not known to qualify")

    # If today has that one node, nothing more can be known, and the other pods are judged.
    write("s.yaml", scenario_text(nodes=[node("n", 1, count=1)], apps=apps, until="10m"))
    lenient = ykui(*arguments, "longest<1h").out
    assert lenient.splitlines()[1].split() == ["*", "1", "0.167", "9m+", "1", "today:", "best"]
    assert "The waits of 1 of 3 pods cannot be known" in lenient
    first, second = csv.DictReader(ykui(*arguments, "longest<1h", "--csv").out.splitlines())
    assert ("longest_ms" in first["lower_bounds"].split(), first["left_out"], second["lower_bounds"]) == (True, "1", "")


def manifests():
    """A DaemonSet of 2 cores, and a job of 14 pods of 2 cores."""
    size = template(containers=[container("2")])
    job = thing("Job", "crunch", {"namespace": "data"}, spec={"parallelism": 14, "completions": 14, "template": size})
    agent = thing("DaemonSet", "agent", {"namespace": "ops"}, spec={"template": size})
    return json.dumps({"apiVersion": "v1", "kind": "List", "items": [agent, job]})


def test_each_size_of_an_import_waits_as_a_fresh_import_of_that_size_does(ykui, write):
    def imported(count):
        nodes = f"name=w,count={count},cpu=8,memory=32Gi"
        ykui("import", write("m.yaml", manifests()), "--nodes", nodes, "--duration", "30m", "-o", f"{count}.yaml")
        return f"{count}.yaml"

    result = ykui("sweep", imported(2), "--set", "nodes.w.count=1..5", "--require", "p95<5m", "--json").json
    # Each node has room for 3 of the 14 pods, so they run in 5, 3, 2, 2 and 1 rounds of 30m.
    assert [run["longest_ms"] // 1_800_000 for run in result["runs"]] == [4, 2, 1, 1, 0]
    assert result["best"]["set"] == {"nodes.w.count": 5}
    for count in (1, 5):
        fresh = ykui("run", imported(count), "--json").json
        assert ykui("run", "2.yaml", "--set", f"nodes.w.count={count}", "--json").json["queues"] == fresh["queues"]
    doubled = ykui("run", "2.yaml", "--set", "load=2", "--json").json["queues"]
    assert (doubled["root.ops"]["started"], doubled["root.data"]["started"]) == (2, 28)


def test_a_dump_can_be_sized_and_its_best_run_saved(ykui):
    ykui("import", dump_at(50), "--duration", "2m", "-o", "dump.yaml")
    arguments = "sweep", "dump.yaml", "--set", "nodes.worker.count=0..5", "--require", "p95<3m", "-o", "best.yaml"
    result = ykui(*arguments, "--json").json
    assert not any(run["refused"] for run in result["runs"])
    assert [run["today"] for run in result["runs"]] == [count == 4 for count in range(6)]
    saved = ykui("run", "best.yaml", "--json").json
    assert saved["peak_nodes"] == result["best"]["set"]["nodes.worker.count"] < 4
    assert max(queue["wait_ms"]["p95"] for queue in saved["queues"].values() if queue["wait_ms"]) < 180_000


def four_pods(count, **more):
    return scenario_text(
        nodes=[node("n", 1, count=count)], apps=[app("x", pods("p", 1, count=4, duration="1h"))], **more
    )


def test_the_saving_against_today(ykui, write):
    write("s.yaml", four_pods(6, until="2h"))
    arguments = "sweep", "s.yaml", "--set", "nodes.n.price=3", "--require", "p95<1m", "--set"
    result = ykui(*arguments, "nodes.n.count=2..6", "--json").json
    assert (result["today"]["set"], result["today"]["cost"]) == ({"nodes.n.count": 6, "nodes.n.price": 3}, 36)
    assert result["saving"] == {"node_hours": 4, "cost": 12, "t": 2 * HOUR}
    lines = ykui(*arguments, "nodes.n.count=2..6").out.splitlines()
    assert lines[5].split() == ["3", "6", "12", "36.00", "2.5s", "today:", "qualifies"]
    saving = "over 2h, it saves 4 node-hours (33%) and costs 12.00 less (33%)."
    assert f"Against today, {saving}" in lines
    assert f"Against today's nodes.n.price=3, nodes.n.count=6, {saving}" in ykui(*arguments, "nodes.n.count=4").out


def test_more_nodes_that_finish_sooner_are_no_saving(ykui, write):
    write("s.yaml", four_pods(1))
    out = ykui("sweep", "s.yaml", "--set", "nodes.n.count=1,4", "--require", "p95<1m").out
    assert (
        "The table counts its nodes for 1h, but today's run takes 4h. Kept that long, they come to 16 node-hours.\n"
        "Against today, over 4h, it adds 12 node-hours (300%)."
    ) in out


def test_a_row_that_finishes_early_is_not_billed_for_a_node_that_an_event_removes_later():
    nodes = [node("n", 1, count=1), node("old", 1, taints=["other:NoSchedule"])]
    work = [app("x", pods("p", 1, count=4, duration="1h"))]
    built = scenario(nodes=nodes, apps=work, events=[{"at": "2h", "remove_node": "old"}])
    rows = sweep(built, {"nodes.n.count": "1,4"}).records()
    assert [row["node_hours"] for row in rows] == pytest.approx([4 + 2, 4 * 4 + 2], abs=0.05)


@pytest.mark.parametrize(
    ("values", "harm"),
    [({"queues.root.childtemplate.max.vcore": "1,2"}, "starved"), ({"queues.root.submitacl": "bob,ann"}, "rejected")],
)
def test_a_config_under_which_a_pinned_app_could_not_come_back_rules_a_row_out(values, harm):
    dynamic = config(placementrules=[{"name": "provided", "create": True}])
    shop = app("shop", pods("p", 2, running_on="n"), pinned=True, user="ann")
    rows = sweep(scenario(config=dynamic, nodes=[node("n", 8)], apps=[shop]), values).rows
    assert [row.reason for row in rows] == [f"1 app {harm} (shop) if submitted again", ""]


def test_the_copy_of_an_app_that_is_rejected_anyway_rules_out_no_variant():
    apps = [app("x", pods("p", 1, duration="1m")), app("lost", pods("p", 1, duration="1m"), queue="root.nowhere")]
    assert sweep(scenario(nodes=[node("n", 8)], apps=apps), {"load": "2"}, repeat=3).best


@pytest.mark.parametrize(
    ("counts", "beginning"),
    [("1,2", ""), ("1,4", "For nodes.n.count=1: "), ("1..4", "For nodes.n.count=1 and 2 other rows: ")],
)
def test_a_note_names_rows_only_if_it_does_not_hold_for_all(counts, beginning, ykui, write):
    out = ykui("sweep", write("s.yaml", four_pods(1, until="90m")), "--set", f"nodes.n.count={counts}").out
    assert out.splitlines()[-1].startswith(
        f"{beginning}To learn what becomes of the apps that had not finished after 1h 30m"
    )


def test_with_a_pool_today_is_run_for_its_bill_even_if_it_is_not_among_the_values():
    # The pool has nothing to do. Its two nodes stay for the whole hour today, and for 10m with the new value.
    pool = node("spot", 1, count=2, autoscale={"max": 2, "idle": "2h"})
    result = sweep(scenario(nodes=[pool], until="1h"), {"nodes.spot.idle": "10m"})
    assert (len(result.rows), result.today.set) == (1, {"nodes.spot.idle": "2h"})
    assert result.saving.node_hours == pytest.approx(2 * 50 / 60, abs=0.01)


def test_preemptions_are_shown_and_the_best_change_of_the_config_is_offered(ykui, write):
    queues = config({"name": "a", "resources": {"guaranteed": {"vcore": 2}}}, {"name": "b"})
    write("queues.yaml", json.dumps(queues, indent=1))
    apps = [
        app("hog", pods("p", 1, count=4, duration="2h"), queue="root.b"),
        app("owner", pods("p", 1, count=3, duration="1h"), at="30m"),
    ]
    write("s.yaml", scenario_text(config="queues.yaml", nodes=[node("n", 4)], apps=apps))
    values = "--set", "queues.root.a.guaranteed.vcore=2,3", "--set", "nodesortpolicy=fair"
    arguments = "sweep", "s.yaml", *values, "--require", "root.a:longest<5m"
    result = ykui(*arguments, "--json").json
    # Each victim has run on one core for half an hour, the preemption delay of 30s, and at most 30s more.
    assert [run["preempted"] for run in result["runs"]] == [2, 3]
    assert 3 * 30.5 / 60 <= result["best"]["lost_core_hours"] <= 3 * 31 / 60
    assert result["edit"] == "ykui edit queues.yaml --set queues.root.a.guaranteed.vcore=3"
    out = ykui(*arguments).out
    assert out.splitlines()[0].endswith("preempted  lost core-h") and result["edit"] in out
    assert ykui(*result["edit"].split()[1:]).code == 0
    again = ykui(*arguments, "--json").json
    assert (again["best"]["today"], again["edit"]) == (True, None)


def test_a_budget_without_optuna_gives_the_install_command(ykui, write, monkeypatch):
    monkeypatch.setitem(sys.modules, "optuna", None)
    monkeypatch.delitem(sys.modules, "ykui.sweep.search", raising=False)
    result = ykui("sweep", write("s.yaml", four_pods(1)), "--set", "nodes.n.count=1..9", "--budget", "2")
    assert result.code == 2 and "pip install '.[search]'" in result.err


def test_nodes_that_finish_early_cost_their_price_until_the_slowest_row_ends():
    nodes = [node("n", 1, count=1, price=3), node("unpriced", "1m")]
    built = scenario(nodes=nodes, apps=[app("x", pods("p", 1, count=4, duration="1h"))])
    rows = sweep(built, {"nodes.n.count": "1,4"}).records()
    assert [row["cost"] for row in rows] == pytest.approx([1 * 4 * 3, 4 * 4 * 3], abs=0.2)


@pytest.mark.parametrize("repeat", [1, 2])
def test_a_tie_goes_to_today_and_records_have_ranges_only_with_variants(repeat):
    built = scenario(nodes=[node("n", 1)], apps=[app("x", pods("p", 1))], until="1h", shim=False)
    other, today = sweep(built, {"nodesortpolicy": "binpacking,fair"}, repeat=repeat).records()
    assert (other["best"], other["today"], today["best"], today["today"]) == (False, False, True, True)
    assert ("node_hours_high" in today) is (repeat > 1)


def test_a_load_is_a_number_in_the_records_and_a_release_is_not():
    built = scenario(nodes=[node("n", 1)])
    (record,) = sweep(built, {"load": "1.5", "yunikorn": "1.8"}).records()
    assert (record["load"], record["yunikorn"]) == (1.5, "1.8")


@pytest.mark.parametrize(
    ("require", "reasons"),
    [
        ("longest<-40%", ["misses longest<-40% in root.a", ""]),  # Today it is 3h, and with two nodes 1h.
        ("rejected", ["", ""]),
        ("root.aa:p95<9h", ["no app is in root.aa; did you mean 'root.a'?"] * 2),
    ],
)
def test_each_kind_of_requirement(require, reasons, write):
    rows = sweep(write("s.yaml", four_pods(1)), {"nodes.n.count": "1,2"}, require=require).rows
    assert [row.reason for row in rows] == reasons


def test_more_load_may_leave_out_more_waits_than_today_but_no_larger_share():
    # Today 1 of 2 pods still waits at the end. With twice the load it is 2 of 4 on two nodes, and 3 of 4 on one.
    built = scenario(nodes=[node("n", 1, count=1)], apps=[app("x", pods("p", 1, count=2), cut_off=True)], until="10m")
    rows = sweep(built, {"nodes.n.count": "1,2", "load": "2"}, require="longest<1h").rows
    assert [(row.left_out, row.qualifies) for row in rows] == [(3, False), (2, True)]


def test_waits_that_are_left_out_in_another_queue_do_not_rule_a_row_out():
    apps = [
        app("x", pods("p", 1, duration="1m")),
        app("y", pods("p", 1, count=2), queue="root.b", at="2m", cut_off=True),
    ]
    queues = config({"name": "a"}, {"name": "b"})
    built = scenario(config=queues, nodes=[node("n", 1, count=2)], apps=apps, until="10m")
    (row,) = sweep(built, {"nodes.n.count": "1"}, require="root.a:longest<1m").rows
    assert (row.left_out, row.qualifies) == (1, True)
