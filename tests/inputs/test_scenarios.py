"""Reading scenarios: what people type, and what they get wrong."""

import pytest

from tests.support.building import app, config, happenings, node, pods, scenario, trace
from yksched import InputError, load_scenario, parse_scenario
from yksched.reading.document import parse_documents

CLEAN = """\
version: 1
until: 10s
nodes:
  - {name: n, count: 2, capacity: {vcore: 2, memory: 3Gi}}
apps:
  - id: job
    tags: {namespace: dev}
    pods:
      - {name: first, count: 3, resources: {vcore: 500m, memory: 1536Mi}, duration: 2s}
      - {name: second, count: 2, resources: {vcore: 500m, memory: 1536Mi}, after: first}
"""
ANCHORED = CLEAN.replace("3, resources: ", "3, resources: &size ").replace(
    "2, resources: {vcore: 500m, memory: 1536Mi}", "2, resources: *size"
)


@pytest.mark.parametrize(
    "data",
    [
        CLEAN.replace("\n", "\r\n").encode(),
        CLEAN.encode("utf-8-sig"),
        CLEAN.encode("utf-16"),
        ("---\n# a comment\n" + CLEAN.replace("\n", "  # more\n") + "...\n").encode(),
        ANCHORED.encode(),
        (CLEAN + "description: joined emoji 👩\u200d🔬\n").encode(),
        CLEAN.replace("vcore: 500m", "cpu: 0.5").replace("1536Mi", "1.5Gi").encode(),
        CLEAN.replace("count: 3", "count: '3'").encode(),
    ],
)
def test_a_file_as_people_save_it_gives_the_clean_result(data, write):
    assert trace(load_scenario(write("s.yaml", data))) == trace(parse_scenario(CLEAN))


@pytest.mark.parametrize("name", ["no", "007", "1e3", "0x10", "2026-01-01", "1:30", "=1+1", "pod[/x]"])
def test_a_name_stays_the_text_that_was_written(name):
    assert happenings(parse_scenario(CLEAN.replace("id: job", f"id: {name}")), "accept")[0][2] == name


@pytest.mark.parametrize(
    ("old", "new", "line", "cause"),
    [
        ("duration:", "durration:", 9, "unknown key 'durration'; did you mean 'duration'?"),
        ("3Gi", "3GB", 4, "unknown unit 'GB'"),
        ("3Gi", "1e99", 4, "does not fit in 64 bits"),
        ("10s", "10", 2, "not a duration"),
        ("name: second", "name: first", 10, "two groups are called 'first'"),
        ("after: first", "after: frist", 10, "did you mean 'first'?"),
        ("duration: 2s", "after: second", 9, "groups wait for each other"),
        ("after: first", "required_node: m", 10, "no node called 'm'"),
        ("until: 10s", "events: [{at: 1s, kill: jbo}]", 2, "no app called 'jbo'"),
        ("version: 1", "version: 3", 1, "is there a newer one?"),
        ("until: 10s", "shim: true", 2, "needs 'version: 2'"),
        ("duration: 2s", "duration: [2s, 3s]", 9, "duration: lists 2 times for 3 pods"),
        ("duration: 2s", "delay: [2s, 3s, soon]", 9, "delay: 'soon' is not a duration"),
        ("until: 10s", "until: 10s\nuntil: 20s", 3, "given twice"),
        ("id: job", 'id: "job\\e[31m"', 6, "control or invisible character"),
        ("count: 2, capacity", "count: 100001, capacity", 4, "limit of 100,000"),
        (
            "id: job",
            "id: job\n    count: 200000\n    gang: {task_groups: [{name: g, members: 9, resources: {pods: 1}}]}",
            8,
            "limit of 2,000,000",
        ),
        ("until: 10s", "config: nowhere.yaml", 2, "there is no file"),
        ("version: 1", "version:\N{NO-BREAK SPACE}1", 2, "line 1 has a no-break space"),
        (CLEAN, "", 1, "is empty"),
        (CLEAN, CLEAN[:-20], 11, "not valid YAML"),
        (CLEAN, "version: 1\n\0\1", 2, "not UTF-8 text"),
        ("until: 10s", "description: " + "[" * 500 + "]" * 500, 2, "nested deeper than the limit"),
    ],
    ids=lambda value: str(value)[:30],
)
def test_a_fault_gets_its_file_line_and_cause(old, new, line, cause, ykui, write):
    write("s.yaml", CLEAN.replace(old, new))
    result = ykui("run", "s.yaml")
    assert (result.code, result.out) == (2, "")
    assert f"s.yaml:{line}:" in result.err and cause in result.err


def test_version_1_opens_as_version_2_without_the_shim():
    version_2 = CLEAN.replace("version: 1", "version: 2")
    assert parse_scenario(version_2).shim
    assert not parse_scenario(CLEAN).shim
    assert parse_scenario(CLEAN) == parse_scenario(version_2 + "shim: false\n")


def test_each_pod_may_have_its_own_duration_and_delay():
    listed = pods("p", 1, count=3, duration=["1s", None, "1m"], delay=["0s", "2s", "5s"])
    own, alike = scenario(apps=[app("x", listed, pods("q", 1, count=3, duration="4s", delay="1s"))]).apps[0].pods
    assert [(own.duration_of(number), own.delay_of(number)) for number in range(3)] == [
        (1000, 0),
        (None, 2000),
        (60_000, 5000),
    ]
    assert (alike.duration_of(2), alike.delay_of(2)) == (4000, 1000)


def test_a_time_may_have_days():
    assert scenario(until="1d12h").until == scenario(until="1.5d").until == 36 * 3600 * 1000


def test_a_merge_key_overrides_earlier_keys_only_for_kubectl():
    text = "{a: own, <<: {a: merged, b: merged}, b: own}"
    assert parse_documents(text, "f")[0].bare() == {"a": "own", "b": "own"}
    assert parse_documents(text, "f", as_kubectl=True)[0].bare() == {"a": "merged", "b": "own"}


def test_an_alias_cannot_nest_deeper_than_the_limit():
    deep = "[" * 60 + "%s" + "]" * 60
    with pytest.raises(InputError, match="nested deeper than the limit of 100"):
        parse_documents(f"a: &a {deep % 'x'}\nb: {deep % '*a '}", "f")


def test_aliases_are_counted_before_anything_expands():
    laughs = "".join(f"a{n + 1}: &a{n + 1} [{f'*a{n}, ' * 9}]\n" for n in range(12))
    with pytest.raises(InputError, match="more than the limit of 6,000,000 values"):
        parse_scenario(f"version: 1\na0: &a0 [x]\n{laughs}")


def test_all_faults_are_reported_at_once():
    with pytest.raises(InputError) as caught:
        parse_scenario(CLEAN.replace("3Gi", "3GB").replace("2s", "soon"))
    assert [problem.line for problem in caught.value.problems] == [4, 9]


def test_node_affinity_and_full_tolerations():
    nodes = [node("a", 9, labels={"cores": "4"}), node("b", 9, labels={"cores": "16"}, taints=["team=ml:NoSchedule"])]
    large = [[{"key": "cores", "operator": "Gt", "values": [8]}]]
    groups = [
        pods(team, 1, node_affinity=large, tolerations=[{"key": "team", "value": team}]) for team in ("etl", "ml")
    ]
    assert happenings(scenario(nodes=nodes, apps=[app("x", *groups)]), "allocate") == [
        (2500, "allocate", "x/ml-0", "b")
    ]


def test_an_age_counts_towards_the_preemption_delay():
    queues = config({"name": "a", "resources": {"guaranteed": {"vcore": 1}}}, {"name": "b"})
    apps = [
        app("old", pods("p", 1, running_on="n"), queue="root.b"),
        app("x", pods("p", 1, names=["real-name"], age="25s")),
    ]
    assert happenings(scenario(config=queues, nodes=[node("n", 1)], apps=apps), "preempt") == [
        (5000, "preempt", "old/p-0", "n")
    ]


def test_an_app_pinned_to_a_parent_queue_is_refused():
    built = scenario(config=config({"name": "a", "queues": [{"name": "b"}]}), apps=[app("x", pinned=True)])
    with pytest.raises(InputError, match="does not allow as a leaf"):
        trace(built)


def test_a_filter_has_gos_syntax_and_does_not_backtrack():
    rules = [{"name": "provided", "filter": {"users": [r"^(\pL+)+$"]}}]
    apps = [app("letters", user="a" * 60), app("digit", user="a" * 60 + "1")]
    verdicts = happenings(scenario(config=config({"name": "a"}, placementrules=rules), apps=apps), "accept", "reject")
    assert [op for _, op, _, _ in verdicts] == ["accept", "reject"]
