"""`ykui edit` changes the values that it is asked to, and nothing else."""

import difflib
import json
from pathlib import Path

import pytest
import yaml
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.edit.wrappers import WRAPPERS, configmap, helm
from yksched import InputError, parse_scenario, with_overrides
from yksched.config.loading import load_config, parse_config

QUEUES = """\
partitions:
  - name: default
    queues:
      - name: root
        submitacl: '*'
        queues:
          # Month-end close.
          - name: ml
            resources:
              guaranteed: {vcore: 2, memory: 8Gi}
              max:
                vcore: "100"   # Agreed with finance.
                memory: 400Gi

          - name: ads
            limits:
            - {limit: each, users: ['*'], maxapplications: 5}
          - {name: dev, parent: yes}
"""


def changed_lines(before, after):
    lines = difflib.unified_diff(before.split("\n"), after.split("\n"), n=0, lineterm="")
    return [line for line in list(lines)[2:] if line[0] != "@"]


@pytest.fixture
def edit(ykui, write):
    """Gives the lines that the settings change in a file with this text."""

    def run(text, *changes):
        path = write("config.yaml", text)
        result = ykui("edit", path, *(f"--set={setting}" for setting in changes))
        assert result.code == 0, result.err
        return changed_lines(text, path.read_bytes().decode())

    return run


@pytest.mark.parametrize(
    ("setting", "lines"),
    [
        (
            "queues.root.ml.max.vcore=64",
            [
                '-                vcore: "100"   # Agreed with finance.',
                '+                vcore: "64"   # Agreed with finance.',
            ],
        ),
        ("queues.root.ml.max.nvidia.com/gpu=8", ["+                nvidia.com/gpu: 8"]),
        (
            "queues.root.ml.guaranteed.pods=9",
            [
                "-              guaranteed: {vcore: 2, memory: 8Gi}",
                "+              guaranteed: {vcore: 2, memory: 8Gi, pods: 9}",
            ],
        ),
        ("queues.root.ads.max.vcore=500m", ["+            resources:", "+              max: {vcore: 500m}"]),
        ("queues.root.properties.priority.offset=3", ["+        properties: {priority.offset: '3'}"]),
        (
            "queues.root.dev.maxapplications=4",
            ["-          - {name: dev, parent: yes}", "+          - {name: dev, parent: yes, maxapplications: 4}"],
        ),
        ("nodesortpolicy=binpacking", ["+    nodesortpolicy: {type: binpacking}"]),
        ("queues.root.ml.max.memory=409600Mi", []),
    ],
)
def test_a_setting_changes_only_its_own_line(setting, lines, edit):
    assert edit(QUEUES, setting) == lines


def test_it_prints_the_diff_and_a_dry_run_writes_nothing(ykui, write):
    path = write("values.yaml", helm(QUEUES))
    result = ykui("edit", "values.yaml", "--set", "queues.root.ml.max.memory=1Ti", "--dry-run")
    assert result.code == 0
    assert "@@ -15,7 +15,7 @@" in result.out
    assert "-                    memory: 400Gi\n+                    memory: 1Ti\n" in result.out
    assert path.read_text() == helm(QUEUES)


@pytest.mark.parametrize(
    ("text", "setting", "words"),
    [
        (QUEUES, "queues.root.ml.max.vcore=1", "its guarantee is above its own maximum"),
        (QUEUES, "queues.root.mll.max.vcore=1", "did you mean 'ml'"),
        (QUEUES, "nodes.gpu.count=3", "nodes.gpu.count"),
        ("image: {repository: apache/yunikorn}\n", "nodesortpolicy=binpacking", "sets no queues"),
        ("", "nodesortpolicy=binpacking", "is empty"),
        ('{"Checksum": "A", "Partitions": [{"Queues": [{"Name": "a"}]}]}', "nodesortpolicy=fair", "by hand"),
    ],
)
def test_what_cannot_be_done_is_refused_and_the_file_stays(text, setting, words, ykui, write):
    path = write("config.yaml", text)
    result = ykui("edit", path, "--set", setting)
    assert (result.code, result.out, path.read_text()) == (2, "", text)
    assert words in result.err


def test_the_release_in_the_file_must_accept_the_result(ykui, write):
    text = helm("partitions:\n- preemption: {quotapreemptionenabled: true}\n  queues: [{name: a}]\n")
    assert ykui("edit", write("new.yaml", text), "--set", "nodesortpolicy=fair").code == 0
    result = ykui("edit", write("old.yaml", text.replace("1.9.0", "1.7.0")), "--set", "nodesortpolicy=fair")
    assert result.code == 2
    assert "needs YuniKorn 1.8" in result.err


def test_it_repairs_a_config_that_yunikorn_refuses(edit):
    assert len(edit(QUEUES.replace("vcore: 2,", "vcore: 200,"), "queues.root.ml.guaranteed.vcore=20")) == 2


SHARING = """\
partitions:
- queues:
  - name: a
    resources: &usual
      max: &most {vcore: 4}
  - name: b
    resources: {max: *most}
  - name: c
    resources:
      <<: *usual
"""


def test_a_value_that_others_share_changes_for_one_queue_only(edit):
    assert edit(SHARING, "queues.root.b.max.vcore=8") == [
        "-    resources: {max: *most}",
        "+    resources: {max: {vcore: 8}}",
    ]
    assert edit(SHARING, "queues.root.c.max.vcore=8") == ["+      max: {vcore: 8}"]
    assert edit(SHARING, "queues.root.a.max.vcore=8") == [
        "-      max: &most {vcore: 4}",
        "+      max: &most {vcore: 8}",
        "-    resources: {max: *most}",
        "+    resources: {max: {vcore: 4}}",
        "+      max: {vcore: 4}",
    ]


def test_only_the_copy_that_yunikorn_reads_is_changed(edit):
    text = helm(QUEUES) + "---\n" + configmap(QUEUES)
    assert edit(text, "queues.root.ml.max.memory=1Ti") == [f"-{' ' * 22}memory: 400Gi", f"+{' ' * 22}memory: 1Ti"]
    assert len(edit(configmap(QUEUES) + "---\n" + configmap(QUEUES), "queues.root.ml.max.memory=1Ti")) == 4


def test_json_stays_json(ykui, write):
    path = write("queues.json", json.dumps(yaml.safe_load(QUEUES), indent=2))
    assert ykui("edit", path, "--set", "queues.root.ads.max.memory=1Gi").code == 0
    ads = json.loads(path.read_text())["partitions"][0]["queues"][0]["queues"][1]
    assert ads["resources"] == {"max": {"memory": "1Gi"}}


def styles(text):
    data = yaml.safe_load(text)
    dumps = [yaml.dump(data, default_flow_style=flow, indent=4) for flow in (False, None, True)]
    return [text, *dumps, json.dumps(data, indent=1) + "\n"]


VALUES = {
    **{
        f"queues.root.{queue}.{key}.vcore": ("1", "64", "2500m")
        for queue in ("ml", "ads")
        for key in ("max", "guaranteed")
    },
    "queues.root.ml.max.memory": ("16Gi", "1T"),
    "queues.root.ads.maxapplications": ("3", "10"),
    "queues.root.ads.limits.*.maxresources.memory": ("1Gi",),
    "queues.root.ads.limits.*.maxapplications": ("2",),
    "queues.root.dev.childtemplate.max.vcore": ("4",),
    "queues.root.properties.preemption.delay": ("10s",),
    "queues.root.ml.properties.priority.offset": ("-5",),
    "nodesortpolicy": ("binpacking",),
}
OVERRIDES = st.fixed_dictionaries({}, optional={path: st.sampled_from(values) for path, values in VALUES.items()})


@pytest.mark.parametrize("wrap", WRAPPERS)
@settings(max_examples=25)
@given(text=st.sampled_from(styles(QUEUES)), overrides=OVERRIDES.filter(bool))
def test_edit_and_set_give_the_same_config_in_every_wrapper(wrap, text, overrides, ykui, write):
    arguments = [f"--set={path}={value}" for path, value in overrides.items()]
    bare, wrapped = write("bare.yaml", text), write("wrapped.yaml", wrap(text))
    codes = {ykui("edit", path, *arguments).code for path in (bare, wrapped)}
    scenario = parse_scenario("version: 2\nnodes: [{name: n, capacity: {cpu: 1}}]").with_config(parse_config(text))
    try:
        expected = with_overrides(scenario, overrides).config
    except InputError:
        assert (codes, wrapped.read_bytes().decode()) == ({2}, wrap(text))
        return
    assert codes == {0}
    assert load_config(wrapped) == load_config(bare) == expected
    assert wrapped.read_bytes().decode() == wrap(bare.read_text())

    # A line goes only if it holds a value that was set, or ends the brackets to which one was added.
    keys = {path.rpartition(".")[2] for path in overrides}
    gone = [line for line in changed_lines(text, bare.read_text()) if line[0] == "-"]
    assert len(gone) <= len(overrides)
    if text == styles(QUEUES)[1]:
        assert all(line.lstrip("- ").partition(":")[0] in keys for line in gone)
    assert bare.read_text().count("#") == text.count("#")


def test_helm_values_keep_their_comments_and_other_keys(edit):
    text = (Path(__file__).parent / "values.yaml").read_text()
    assert edit(text, "queues.root.finance.guaranteed.vcore=44") == [
        "-                  guaranteed: {vcore: 2, memory: 8Gi}",
        "+                  guaranteed: {vcore: 44, memory: 8Gi}",
    ]
