"""Runtimes and deadlines, from the figures to the verdicts. Without the shim, a pod starts the moment it has room."""

import pytest

from tests.support.building import app, config, node, pods, scenario, scenario_text
from yksched.results.conditions import parse_conditions
from yksched.results.final import simulate_to_the_end
from yksched.results.model import Certainty, Wait
from yksched.units import MINUTE
from yksched.variants.luck import with_luck
from ykui.sweep import sweep

# On two cores, Load runs from 04:00 to 04:30 and report until 04:40. On one, they end at 05:00 and 05:10.
LOAD = app("Load", pods("p", 1, count=2, duration="30m"), deadline="45m")
REPORT = app("report", pods("p", 1, duration="10m"), queue="root.b", after="Load", deadline="05:05")
SERVICE = app("web", pods("p", 1))


def night(cores, *apps, **more):
    return {
        "shim": False,
        "start": "2026-12-30 04:00 Europe/Berlin",
        "config": config({"name": "a"}, {"name": "b"}),
        "nodes": [node("n", 1, count=cores)],
        "apps": apps or [LOAD, REPORT],
        **more,
    }


@pytest.fixture
def run(ykui, write):
    return lambda keys, *more: ykui("run", write("s.yaml", scenario_text(**keys)), *more)


@pytest.fixture
def diff(ykui, write):
    def compare(before, after, conditions, *more):
        files = write("a.yaml", scenario_text(**before)), write("b.yaml", scenario_text(**after))
        return ykui("diff", *files, "--fail-if", conditions, *more)

    return compare


def words(outcome):
    return " ".join(outcome.out.split())


def test_a_runtime_counts_from_the_real_submission_and_a_deadline_by_the_clock(run):
    result = run(night(1), "--json").json
    times = {name: (each["runtime_ms"], each["deadline_ms"], each["late_ms"]) for name, each in result["apps"].items()}
    assert times == {"Load": (60 * MINUTE, 45 * MINUTE, 15 * MINUTE), "report": (10 * MINUTE, 65 * MINUTE, 5 * MINUTE)}
    assert result["late"] == ["Load", "report"]
    assert result["apps"]["report"]["deadline"] == "2026-12-30T05:05:00.000+01:00"


def test_the_summary_names_the_missed_deadlines_or_else_the_closest(run, tmp_path):
    table = "Deadlines: 2 missed. app deadline finished runtime late by Load 04:45:00 05:00:00 1h 15m report 05:05:00"
    assert table in words(run(night(1), "--report", "page.html"))
    assert "<td>Load</td><td>04:45:00</td><td>05:00:00</td>" in (tmp_path / "page.html").read_text()
    met = "Deadlines: 2 met. The closest is that of Load at 04:45:00 CET, with 15m to spare. queue"
    assert met in words(run(night(2)))
    assert "Deadlines" not in run(night(1, SERVICE)).out


def test_an_app_that_ends_on_the_dot_is_on_time(run):
    load = run(night(2, LOAD | {"deadline": "04:30"}), "--json").json["apps"]["Load"]
    assert (load["late"], load["late_ms"]) == (False, 0)


def test_at_the_horizon_an_unfinished_app_has_a_bound(run):
    apps = run(night(1, until="50m"), "--json").json["apps"]
    assert (apps["Load"]["late"], apps["Load"]["late_ms"], apps["Load"]["runtime_ms"]) == (True, 300_000, 3_000_000)
    assert apps["Load"]["lower_bounds"] == ["runtime_ms", "late_ms"]
    assert (apps["report"]["late"], apps["report"]["submitted_ms"]) == (None, None)
    text = words(run(night(1, until="50m")))
    assert "Deadlines: 1 missed, 1 not known when the run ended." in text
    assert "Load 04:45:00 running 50m+ 5m+ report 05:05:00 not yet submitted - not known" in text


@pytest.mark.parametrize(
    ("load", "events", "fate"),
    [
        (LOAD | {"queue": "root.nowhere"}, [], "rejected"),
        (LOAD | {"pods": [pods("p", 9, duration="1m")]}, [], "never started"),
        (LOAD | {"backoff_limit": 0}, [{"at": "1m", "remove_node": "n-0"}], "failed"),
        (LOAD, [{"at": "1m", "remove_node": "n-0"}], "cut short"),
        (LOAD, [{"at": "1m", "kill": "Load"}], "cut short"),
        (LOAD | {"pods": [pods("p", 1)]}, [], "running"),
    ],
)
def test_an_app_whose_work_is_never_done_is_late_and_so_are_those_after_it(load, events, fate, run, diff):
    after = night(2, load, REPORT, events=events)
    apps = run(after, "--json").json["apps"]
    assert [(each["late"], each["late_ms"]) for each in apps.values()] == [(True, None), (True, None)]
    assert f"Load 04:45:00 {fate}" in words(run(after))
    assert "report 05:05:00 never submitted - never done" in words(run(after))
    verdict = diff(night(2), after, "late,report:runtime>+10%", "--json").json
    assert [match["apps"] for match in verdict["fail_if"]] == [["Load"], ["report"], ["report"]]


def test_the_judge_runs_a_pipeline_on_to_its_end():
    apps = simulate_to_the_end(scenario(**night(1, until="1m"))).apps
    assert [each.late for each in apps.values()] == [Wait(15 * MINUTE), Wait(5 * MINUTE)]


def test_work_that_a_recording_cut_off_meets_no_deadline(diff):
    cut_off = night(2, LOAD | {"cut_off": True, "pods": [pods("p", 1)]}, REPORT, until="10m")
    assert simulate_to_the_end(scenario(**cut_off)).apps["report"].late == Wait(0, Certainty.AT_LEAST)
    untested = diff(cut_off, cut_off, "late,late>5m,runtime>+10%,runtime>2h", "--json").json["untested"]
    assert [each["reason"] for each in untested] == ["end not known", "end not known", "no runtimes", "no runtimes"]


@pytest.mark.parametrize(
    ("condition", "apps"),
    [
        ("late", ["Load", "report"]),
        ("root.b:late", ["report"]),
        ("Load:LATE", ["Load"]),
        ("late>5m", ["Load"]),
        ("late>=5m", ["Load", "report"]),
        ("late>+15m", []),
        ("runtime>+99%", ["Load"]),
        ("runtime>+100%", []),
        ("runtime>+29m", ["Load"]),
        ("runtime>9m", ["Load", "report"]),
        ("report:runtime>+1%", []),
        ("root.b:runtime>9m", ["report"]),
    ],
)
def test_conditions_on_apps(condition, apps, diff):
    result = diff(night(2), night(1), condition, "--json")
    assert [name for match in result.json["fail_if"] for name in match["apps"]] == apps
    assert result.code == bool(apps)


def test_diff_says_who_is_late_and_by_how_much(diff):
    text = words(diff(night(2), night(1), "runtime>+10%"))
    assert "Newly late, or later Load, due 04:45:00: 04:30:00 (on time) → 05:00:00 (15m late) report," in text
    assert "Apps that lose most Load: ends 30m later; mean wait 0s → 15m report: ends 30m later The first" in text
    assert text.endswith("runtime>+10% in root.a: Load 30m → 1h")
    assert "No longer late Load, due 04:45:00: 05:00:00 (15m late) → 04:30:00 (on time)" in words(
        diff(night(1), night(2), "late")
    )


def test_a_deadline_that_was_missed_as_badly_before_passes_but_is_mentioned(diff):
    result = diff(night(1), night(1), "late")
    assert (result.code, "Even so, 2 deadlines are missed." in words(result)) == (0, True)
    slower = night(1, LOAD | {"pods": [pods("p", 1, count=2, duration="31m")]}, REPORT)
    assert diff(night(1), slower, "late").code == 1


def test_what_is_not_tested_is_no_pass(diff):
    services = night(1, SERVICE, until="1h")
    text = words(diff(services, services, "late,web:late,runtime>+10%"))
    assert text.endswith(
        "could not be tested late: no app in root has a deadline web:late: web has no deadline "
        "runtime>+10%: no runtime in root can be known"
    )
    misspelt = diff(night(2), night(1), "load:late")
    assert (misspelt.code, "did you mean 'Load'?" in misspelt.err) == (2, True)
    tomorrow = night(2, LOAD, LOAD | {"id": "next", "at": "24h"}, until="1h")
    assert "It says nothing of 1 app that would come after the end." in words(diff(tomorrow, tomorrow, "late"))


def test_a_service_has_no_runtime_and_an_entry_names_all_its_apps(diff):
    keys = night(2, SERVICE | {"id": "api"}, app("job", pods("p", 1, duration="10m"), count=2), until="1h")
    assert diff(keys, keys, "runtime>20m").code == 0
    assert diff(keys, keys, "job:runtime>15m", "--json").json["fail_if"] == [
        {"condition": "job:runtime>15m", "queue": "root.a", "apps": ["job-1"], "before": 1_200_000, "after": 1_200_000}
    ]


def test_apps_are_ranked_by_their_end_and_not_by_their_mean_wait(diff):
    # With one core less, one of ten pods waits 1h: a mean of 6m. One of two waits 20m: a mean of 10m.
    def side(cores):
        nodes = [node(name, count - 1 + cores, labels={"for": name}) for name, count in (("wide", 10), ("narrow", 2))]
        groups = {"wide": {"count": 10, "duration": "1h"}, "narrow": {"count": 2, "duration": "20m"}}
        apps = [app(name, pods("p", 1, node_selector={"for": name}, **groups[name])) for name in ("narrow", "wide")]
        return night(1, *apps) | {"nodes": nodes}

    losses = diff(side(1), side(0), "late", "--json").json["losses"]
    assert [(each["app"], each["ends_later_ms"]) for each in losses] == [("wide", 60 * MINUTE), ("narrow", 20 * MINUTE)]


@pytest.mark.parametrize(
    ("require", "reason"),
    [
        ("late", "2 apps late (Load and report)"),
        ("report:late<1m", "misses report:late<1m in report"),
        ("runtime<+10%", "misses runtime<+10% in Load"),
    ],
)
def test_a_sweep_finds_the_size_that_meets_the_deadlines_in_every_variant(require, reason):
    result = sweep(scenario(**night(2)), {"nodes.n.count": "1..3"}, require=require, repeat=2, jobs=1)
    assert [row.reason for row in result.rows] == [reason, "", ""]
    assert [record["late_apps"] for record in result.records()] == [2, 0, 0]
    assert result.best.set == {"nodes.n.count": "2"}


def test_a_sweep_can_minimize_a_runtime_and_needs_a_deadline_to_test_one():
    result = sweep(scenario(**night(1)), {"nodes.n.count": "1,2"}, minimize="Load:runtime", jobs=1)
    assert [record["Load:runtime_ms"] for record in result.records()] == [60 * MINUTE, 30 * MINUTE]
    no_deadline = scenario(**night(1, app("x", pods("p", 1, duration="1m"))))
    assert sweep(no_deadline, {}, require="late", jobs=1).rows[0].reason == "no app in root has a deadline"


def test_luck_keeps_a_pipeline_and_the_day_of_its_deadline():
    # Planned for 04:00 sharp, it is due at 04:00 on the next day. A second earlier, it would be due at once.
    daily = scenario(**night(2, app("Load", pods("p", 1, duration="1m"), at="24h"), REPORT | {"deadline": "04:00"}))
    for seed in range(1, 6):
        first, second = simulate_to_the_end(with_luck(daily, seed)).apps.values()
        assert (second.submitted_ms, second.due_ms) == (first.finished_ms, 48 * 60 * MINUTE)


def test_only_the_figures_of_apps_take_an_app():
    conditions = parse_conditions("ETL:late,Root.ML:runtime>1h,ETL:p95>1m")
    assert [(each.queue, each.app) for each in conditions] == [("root", "ETL"), ("root.ml", ""), ("etl", "")]


def test_an_app_that_is_killed_while_it_waits_for_others_is_late(diff):
    kill = [{"at": "50m", "kill": "report"}]
    verdict = diff(night(2, events=kill), night(1, events=kill), "report:late", "--json").json
    assert (verdict["passed"], verdict["untested"]) == (False, [])


def test_a_sweep_does_not_take_a_killed_app_for_a_quick_one():
    # On one core, Load is killed before its end, and only the runtime of the other app is known.
    quick = app("quick", pods("p", 1, duration="1m"), at="2h")
    built = scenario(**night(2, LOAD, quick, events=[{"at": "40m", "kill": "Load"}]))
    for goal in ({"require": "runtime<45m"}, {"minimize": "runtime"}):
        rows = sweep(built, {"nodes.n.count": "1,2"}, jobs=1, **goal).rows
        assert [row.reason for row in rows] == ["it cannot be known when some apps in root finish", ""]


def test_a_missed_deadline_is_no_later_for_less_than_a_second(diff):
    slower = night(1, LOAD | {"pods": [pods("p", 1, count=2, duration="1800400ms")]}, REPORT)
    assert diff(night(1), slower, "late").code == 0


def test_notes_give_the_horizon_by_the_clock(diff):
    text = words(diff(night(1, until="10m"), night(1, until="20m"), "late"))
    assert "It was run to 04:20:00 CET" in text
    assert "had not finished by 04:20:00 CET" in text


def test_a_sweep_says_that_a_slower_row_is_billed_for_longer(ykui, write):
    # The last decision is 30s after the last pod ends.
    text = words(
        ykui("sweep", write("s.yaml", scenario_text(**night(2))), "--set", "nodes.n.count=1,2", "--require", "late")
    )
    assert "Nodes are counted for 40m 30s, and for longer in 1 row that would end later." in text
