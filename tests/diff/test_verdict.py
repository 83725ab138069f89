"""`diff` in CI: --fail-if and --format markdown."""

import json

import pytest
from markdown_it import MarkdownIt

from tests.diff.test_apps import diff_of_case, diff_of_scenarios
from tests.support.building import app, config, node, pods, scenario_text

USUAL = "starved,failed,rejected,p95>+10%"


@pytest.mark.parametrize(
    ("case", "conditions", "code"),
    [
        ("starved", "starved", 1),
        ("starved", "p95>+10%", 1),
        ("starved", "failed,rejected", 0),
        ("gang-fails", "failed", 1),
        ("gang-fails", "p95>5m", 1),
        ("gang-fails", "starved,rejected", 0),
        ("lost-work", "lost_core_hours>36", 1),
        ("lost-work", "lost_core_hours>37,p95>5m,root.etl:preempted>0", 0),
        ("lost-work", "root.mll:p95>5m", 2),
        ("lost-work", "p95", 2),
    ],
)
def test_the_exit_code(case, conditions, code, ykui):
    assert diff_of_case(ykui, case, "--fail-if", conditions).code == code


def test_a_pure_gain_passes(ykui, write):
    apps = [app("x", pods("p", 1, count=2, duration="1m"))]
    sides = {"nodes": [node("n", 1)], "apps": apps}, {"nodes": [node("n", 2)], "apps": apps}
    assert diff_of_scenarios(ykui, write, *sides).code == 1
    judged = diff_of_scenarios(ykui, write, *sides, "--fail-if", USUAL)
    assert judged.code == 0
    assert judged.out.splitlines()[-1].startswith("Passed.")


def test_a_newly_rejected_app_fails_for_the_queue_that_it_had(ykui, write):
    scenario = write("s.yaml", scenario_text(nodes=[node("n", 1)], apps=[app("x", pods("p", 1))]))
    without_queue = write("q.yaml", json.dumps(config({"name": "b"})))
    result = ykui("diff", scenario, "--config", without_queue, "--fail-if", "failed", "--fail-if", USUAL, "--json")
    assert result.code == 1
    assert result.json["fail_if"] == [{"condition": "rejected", "queue": "root.a", "apps": ["x"]}]
    assert [loss["app"] for loss in result.json["losses"]] == ["x"]


def as_html(markdown):
    return MarkdownIt("commonmark").enable(["table", "strikethrough"]).render(markdown)


def test_markdown_has_the_verdict_first_and_real_tables(ykui):
    result = diff_of_case(ykui, "starved", "--fail-if", USUAL, "--format", "markdown")
    html = as_html(result.out)
    assert result.code == 1
    assert "<li>p95&gt;+10% in root.etl: 20m → never</li>" in html
    assert html.index("Failed, because") < html.index("Never starts") < html.index("<table>")
    assert html.count("<table>") == 3


def test_in_markdown_a_name_stays_text(ykui, write):
    names = ["<img>", "**b**", "[a](b)", "~~c~~", "x|y", "```", "@team"]
    apps = [app(name, pods("p", 2), queue="root._a_") for name in names]
    common = {"config": config({"name": "_a_"}), "apps": apps}
    sides = common | {"nodes": [node("n", 99)]}, common | {"nodes": [node("n", 1)]}
    html = as_html(diff_of_scenarios(ykui, write, *sides, "--format", "markdown").out)
    for shown in ["&lt;img&gt;:", "**b**:", "[a](b):", "~~c~~:", "x|y:", "```:", "<code>@team:</code>"]:
        assert f"<li>{shown} running → never started</li>" in html
    assert ">root._a_</td>" in html


def test_a_comment_has_no_numbers_of_decisions(ykui):
    differs = diff_of_case(ykui, "starved", "--format", "markdown").out
    assert "**The first difference**" in differs and "#" not in differs.partition("\n")[2]
    same = ykui("diff", "pod-slots", "pod-slots", "--format", "markdown").out
    assert "\nNo difference in any decision.\n" in same


@pytest.mark.parametrize("condition", ["p95>+10%", "root.a:longest>5m"])
def test_a_wait_is_not_tested_where_no_pod_is_scheduled(condition, ykui, write):
    side = {"nodes": [node("n", 1)], "apps": [app("x", pods("p", 1, running_on="n"))]}
    result = diff_of_scenarios(ykui, write, side, side, "--fail-if", f"starved,{condition}", "--json")
    assert (result.code, result.json["passed"], result.json["fail_if"]) == (1, False, [])
    assert result.json["untested"] == [{"condition": condition, "reason": "no waits"}]
    assert "Passed" not in diff_of_scenarios(ykui, write, side, side, "--fail-if", condition).out


def test_nothing_is_tested_without_apps(ykui, write):
    result = diff_of_scenarios(ykui, write, {}, {}, "--fail-if", "starved")
    assert result.code == 1 and "starved: no app is in root" in result.out


def test_a_queue_that_loses_all_its_apps_is_not_tested(ykui, write):
    before = {"nodes": [node("n", 1)], "apps": [app("x", pods("p", 1))]}
    after = before | {"config": config({"name": "default"})}
    assert diff_of_scenarios(ykui, write, before, after, "--fail-if", "root.a:p95>5m").code == 1


def test_a_trace_that_ends_with_more_pods_waiting_cannot_clear_them(ykui, write):
    for cores in (1, 2):
        text = scenario_text(nodes=[node("n", cores)], apps=[app("x", pods("p", 1, count=2))])
        ykui("run", write("s.yaml", text), "--trace", f"{cores}.jsonl")
    assert ykui("diff", "2.jsonl", "1.jsonl", "--fail-if", "starved").code == 1
    assert ykui("diff", "1.jsonl", "2.jsonl", "--fail-if", "starved").code == 0


def test_only_the_caveats_that_touch_the_answer_are_repeated(ykui, write):
    caveats = [
        {"text": "All."},
        {"text": "Here.", "queues": ["root.a"]},
        {"text": "Its app.", "apps": ["x"]},
        {"text": "Elsewhere.", "queues": ["root.b"]},
        {"text": "Prices.", "touches": ["cost"]},
        {"text": "Victims.", "touches": ["preemptions"]},
    ]
    apps = [app("x", pods("p", 1)), app("y", pods("p", 1), queue="root.b")]
    queues = config({"name": "a"}, {"name": "b"})
    path = write("s.yaml", scenario_text(config=queues, nodes=[node("n", 2, count=1)], apps=apps, caveats=caveats))

    def repeated(*arguments):
        return [
            note.removeprefix("From the import: ") for note in ykui("diff", path, *arguments, "--json").json["notes"]
        ]

    assert repeated("--set", "queues.root.a.max.vcore=9") == ["All.", "Here.", "Its app."]
    assert repeated("--set", "nodes.n.count=2", "--fail-if", "root.b:preempted>0") == [
        "All.",
        "Elsewhere.",
        "Prices.",
        "Victims.",
    ]
