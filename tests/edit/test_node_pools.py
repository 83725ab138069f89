"""`ykui edit` on a file with NodePools."""

import json

import pytest
import yaml

from yksched import load_scenario
from yksched.variants.overrides import with_overrides

POOLS = """\
---
# Nothing here.
---
apiVersion: karpenter.k8s.aws/v1
kind: EC2NodeClass
metadata: {name: default}
---
apiVersion: karpenter.sh/v1
kind: NodePool
metadata:
  name: batch
spec:
  template:
    spec:
      requirements:
        - key: karpenter.k8s.aws/instance-family
          operator: In
          values: ["m6i", "c6i", "r6i"]  # Tested.
  limits:
    cpu: "1000"  # Agreed with finance.
  disruption:
    consolidateAfter: Never
    budgets:
      - nodes: "20%"
      - {nodes: "0", schedule: "0 9 * * 1-5", duration: 8h}
---
apiVersion: karpenter.sh/v1
kind: NodePool
metadata: {name: web.v2}
spec:
  template:
    spec:
      requirements:
        - {key: karpenter.k8s.aws/instance-category, operator: In, values: [c, m], minValues: 2}
        - {key: karpenter.k8s.aws/instance-generation, operator: In, values: ["5"]}
"""


def sets(*overrides):
    return [word for each in overrides for word in ("--set", f"nodes.{each}")]


@pytest.mark.parametrize("line_end", ["\n", "\r\n"])
def test_only_the_changed_values_differ(line_end, ykui, write):
    file = write("pools.yaml", POOLS.replace("\n", line_end))
    changes = "batch.types=r6i.*+m6i.*", "batch.limits.vcore=400", "batch.idle=90s", "batch.budget=5"
    assert ykui("edit", file, *sets(*changes)).code == 0
    expected = POOLS
    for old, new in (('"c6i", ', ""), ('"1000"', '"400"'), ("Never", "1m30s"), ('"20%"', '"5"')):
        expected = expected.replace(old, new)
    assert file.read_bytes().decode() == expected.replace("\n", line_end)
    assert "already has these values" in ykui("edit", file, *sets(*changes)).err


@pytest.mark.parametrize(
    "overrides",
    [
        ["batch.types=*.2xlarge+*.large", "batch.limits.vcore=none", "batch.consolidate=false"],
        ["batch.types=m6i.large+c6i.*", "batch.empty_budget=100%", "batch.limits.memory=1Ti", "batch.max=7"],
        ["web.v2.empty_budget=50%", "web.v2.budget=2", "web.v2.idle=never", "web.v2.types=c5.*+m5a.*"],
    ],
)
def test_the_edited_file_imports_as_the_variant(overrides, ykui, write, tmp_path):
    file = write("pools.yaml", POOLS)
    assert ykui("import", file, "-o", "before.yaml").code == 0
    assert ykui("edit", file, *sets(*overrides)).code == 0
    assert ykui("import", file, "-o", "after.yaml").code == 0
    variant = with_overrides(
        load_scenario(tmp_path / "before.yaml"), dict(f"nodes.{each}".split("=") for each in overrides)
    )
    assert (
        load_scenario(tmp_path / "after.yaml").pools == variant.pools != load_scenario(tmp_path / "before.yaml").pools
    )


def test_two_budgets_that_become_the_same_are_written_once(ykui, write):
    file = write("pools.yaml", POOLS.replace('- nodes: "20%"', '- nodes: "20%"\n      - nodes: "5"'))
    assert ykui("edit", file, *sets("batch.budget=20%")).code == 0
    assert file.read_text() == POOLS


def test_a_list_in_json_stays_json(ykui, write):
    items = [each for each in yaml.safe_load_all(POOLS) if each]
    file = write("pools.json", json.dumps({"apiVersion": "v1", "kind": "List", "items": items}, indent=2))
    assert ykui("edit", file, *sets("web.v2.consolidate=false")).code == 0
    items[2]["spec"]["disruption"] = {"consolidationPolicy": "WhenEmpty", "consolidateAfter": "0s"}
    assert json.loads(file.read_text())["items"] == items


@pytest.mark.parametrize(
    ("override", "words"),
    [
        ("batch.types=m7i.*", "can only narrow"),
        ("batch.boot=1m", "a NodePool has no boot"),
        ("batch.idle=1500ms", "whole seconds"),
        ("batch.budget=120%", "from 0% to 100%"),
        ("bach.idle=1m", "did you mean 'batch'"),
        ("web.v2.types=c5.*", "minValues: 2"),
    ],
)
def test_a_bad_change_writes_nothing(override, words, ykui, write):
    file = write("pools.yaml", POOLS)
    result = ykui("edit", file, *sets("batch.max=3", override))
    assert (result.code, file.read_text()) == (2, POOLS) and words in result.err


def test_the_types_of_another_cloud_are_not_written(ykui, write):
    on_azure = POOLS.replace("      requirements:", "      nodeClassRef: {kind: AKSNodeClass}\n      requirements:")
    assert "knows none of this NodePool's types" in ykui("edit", write("p.yaml", on_azure), *sets("batch.types=D*")).err


def test_a_file_without_node_pools_is_refused(ykui, write):
    assert "has no NodePool" in ykui("edit", write("q.yaml", "partitions: []"), *sets("batch.max=3")).err
