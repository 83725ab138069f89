"""How a config reaches YuniKorn's core: through the Helm chart, the two ConfigMaps and the shim."""

import base64
import gzip
import json
import textwrap
from pathlib import Path

import pytest

from yksched import InputError
from yksched.config.install.merging import find_install
from yksched.config.loading import DEFAULT_CONFIG, load_config, parse_config
from yksched.reading.document import parse_documents

CASES = Path(__file__).parent / "cases"


def queues(name):
    return f"partitions:\n- queues:\n  - {{name: root, submitacl: '*', queues: [{{name: {name}}}]}}\n"


def under(key, text, indent=0):
    """The text as a block under a key."""
    return textwrap.indent(f"{key}: |\n" + textwrap.indent(text, "  "), " " * indent)


def configmap(name, body):
    return f"---\napiVersion: v1\nkind: ConfigMap\nmetadata: {{name: {name}}}\n{body}"


def with_queues(name, queue):
    return configmap(name, "data:\n" + under("queues.yaml", queues(queue), 2))


def values(queue):
    return "yunikornDefaults:\n" + under("queues.yaml", queues(queue), 2)


def leaves(config):
    return [child.name for child in config.default.root.children]


def install_of(*texts):
    return find_install((f"file{number}", parse_documents(text, "file")) for number, text in enumerate(texts))


@pytest.mark.parametrize(
    ("name", "code", "line", "words"),
    [
        ("bad-setting.yaml", 1, 5, "service.schedulingInterval: '500' is not a duration"),
        ("helm-mapping.yaml", 1, 2, "write 'queues.yaml: |'"),
        ("yaml-two-merge-keys.yaml", 1, 9, "the merge key << is given twice"),
        ("gz-under-data.yaml", 0, 5, "unpacks a key only under a ConfigMap's binaryData"),
        ("plain-under-binarydata.yaml", 0, 5, "reads only keys that end in .gz"),
        ("data-and-gz.yaml", 0, 5, "queues.yaml.gz overrides it"),
        ("misplaced-queues.yaml", 0, 2, "chart ignores queues under schedulerQueues"),
        ("wrong-name.yaml", 0, 5, "ignores the ConfigMap 'yunikorn-config'"),
        ("needs-1.8.yaml", 0, 3, "YuniKorn 1.6 and 1.7 would not start: the key 'quotapreemptionenabled'"),
        ("needs-1.8.yaml", 0, 4, "YuniKorn 1.6 and 1.7 would not start: the key 'usergroupresolver'"),
        ("yaml-empty-first-document.yaml", 0, 9, "reads only the first YAML document"),
        ("install-without-queues.yaml", 0, None, "so YuniKorn uses its default config"),
    ],
)
def test_the_verdict_on_each_case(name, code, line, words, ykui):
    result = ykui("check", CASES / name, "--json")
    (verdict,) = result.json["files"]
    problems = verdict["errors"] or verdict["warnings"]
    assert result.code == code
    assert [problem["line"] for problem in problems if words in problem["cause"]] == [line]


@pytest.mark.parametrize("name", ["config-in-text.tf", "policy-group.yaml"])
def test_a_sound_case_has_no_warning(name, ykui):
    assert ykui("check", CASES / name, "--strict").code == 0


@pytest.mark.parametrize(
    ("name", "leaf"),
    [
        ("config-in-text.tf", "ingest"),
        ("policy-group.yaml", "teaching"),
        ("data-and-gz.yaml", "zipped"),
        ("misplaced-queues.yaml", "render"),
    ],
)
def test_the_queues_of_each_case(name, leaf):
    assert leaves(load_config(CASES / name)) == [leaf]


@pytest.mark.parametrize("name", ["gz-under-data.yaml", "plain-under-binarydata.yaml", "install-without-queues.yaml"])
def test_where_the_shim_finds_no_queues_a_run_has_the_default_and_says_so(name, ykui):
    assert load_config(CASES / name) == DEFAULT_CONFIG
    result = ykui("run", "default-config", "--config", CASES / name)
    assert result.code == 0
    assert "uses its default config" in result.err


def test_a_config_whose_first_document_is_empty_has_no_partitions():
    for text in ((CASES / "yaml-empty-first-document.yaml").read_text(), "---\n---\n" + queues("a")):
        with pytest.raises(InputError, match="no partition called default"):
            parse_config(text)


def test_queues_in_the_wrong_place_are_still_validated(ykui, write):
    text = configmap("yunikorn-configs", "data:\n" + under("queues.yml", queues("a b"), 2))
    result = ykui("check", write("map.yaml", text))
    assert result.code == 1
    assert "ignores queues under the key queues.yml" in result.out
    assert "but YuniKorn does not read it from there" in ykui("check", CASES / "wrong-name.yaml").out


def test_yunikorn_configs_overrides_the_chart_key_by_key_in_any_order():
    overriding = with_queues("yunikorn-configs", "new")
    chart = with_queues("yunikorn-defaults", "old")
    assert leaves(parse_config(overriding + chart)) == leaves(parse_config(chart + overriding)) == ["new"]
    only_settings = configmap("yunikorn-configs", "data: {log.level: INFO}\n")
    assert leaves(parse_config(only_settings + chart)) == ["old"]


def test_the_policy_group_of_one_configmap_chooses_the_key_of_the_other():
    group = configmap("yunikorn-defaults", "data: {service.policyGroup: campus}\n")
    config = parse_config(group + with_queues("yunikorn-configs", "unread"))
    assert config == DEFAULT_CONFIG
    assert any("it reads campus.yaml" in warning.cause for warning in config.warnings)


def test_the_anchor_of_the_queues_is_not_in_the_wrong_place():
    text = under("shared", queues("a")).replace("|", "&queues |") + "yunikornDefaults: {queues.yaml: *queues}"
    config = parse_config(text)
    assert (leaves(config), config.warnings) == (["a"], ())


def test_texts_inside_texts_cannot_lead_the_search_too_deep():
    text = values("a")
    for _ in range(4):
        text = "{a: " * 95 + json.dumps(text) + "}" * 95
    with pytest.raises(InputError, match="holds no queues"):
        parse_config(text)


def test_two_different_configs_are_ambiguous():
    with pytest.raises(InputError, match="second, different queue config"):
        parse_config(with_queues("yunikorn-configs", "a") + with_queues("yunikorn-configs", "b"))


def test_the_older_copy_that_kubectl_keeps_is_no_config():
    older = json.dumps({"kind": "ConfigMap", "data": {"queues.yaml": queues("old")}, "name": "yunikorn-configs"})
    metadata = {"name": "yunikorn-configs", "annotations": {"last-applied-configuration": older}}
    live = {"kind": "ConfigMap", "metadata": metadata, "data": {"queues.yaml": queues("new")}}
    assert leaves(parse_config(json.dumps({"kind": "List", "items": [live]}))) == ["new"]


ARGO = "kind: Application\nspec:\n  source:\n    chart: yunikorn\n    targetRevision: 1.7.0\n    helm:\n"


@pytest.mark.parametrize(
    "wrap",
    [
        lambda text: ARGO + under("values", text, 6),
        lambda text: ARGO + "      valuesObject:\n" + textwrap.indent(text, " " * 8),
        lambda text: configmap("flux-values", "data:\n" + under("values.yaml", text, 2)),
        lambda text: 'resource "helm_release" "x" {\n  values = [<<EOT\n' + text + "EOT\n  ]\n}\n",
    ],
    ids=["argo text", "argo object", "flux", "terraform"],
)
def test_values_inside_another_tools_file_keep_their_lines(wrap, ykui, write):
    assert ykui("check", write("f", wrap(values("a"))), "--strict").code == 0
    faulty = wrap(values("a b"))
    line = faulty[: faulty.index("a b")].count("\n") + 1
    result = ykui("check", write("f", faulty))
    assert result.code == 1
    assert f"f:{line}: queue root.a b" in result.out


@pytest.mark.parametrize(
    ("setting", "words"),
    [
        ("service.eventChannelCapacity: 1048576", "'1.048576e+06' is not a whole number; Helm writes"),
        ("service.eventChannelCapacity: '1048576'", None),
        ("kubernetes.qps: 1000.0", None),
        ("service.disableGangScheduling: yes", None),
        ("service.disableGangScheduling: 'yes'", "'yes' is not true or false"),
        ("service.dispatchTimeout: 1d", "has days"),
        ("service.dispatchTimeout:", "'' is not a duration"),
    ],
)
def test_a_setting_is_judged_as_the_chart_writes_it(setting, words, ykui, write):
    result = ykui("check", write("values.yaml", f"{values('a')}  {setting}\n"), "--strict")
    assert result.code == bool(words)
    assert (words or "valid config") in result.out


@pytest.mark.parametrize(
    ("setting", "words"),
    [
        ("service.policygroup: x", "did you mean 'service.policyGroup'"),
        ("service: {policyGroup: x}", "takes flat keys"),
        ("admissionController.filtering.bypassNamespaces: '^a$,(b'", "the default is used"),
    ],
)
def test_a_setting_with_no_effect_is_a_warning(setting, words):
    (warning,) = parse_config(f"{values('a')}  {setting}\n").warnings
    assert words in warning.cause


@pytest.mark.parametrize(
    "body",
    ["data: {service.disableGangScheduling: true}", "data: {queues.yaml: {partitions: []}}", "binaryData: {a.gz: '!'}"],
)
def test_what_kubernetes_refuses_is_invalid(body, ykui, write):
    result = ykui("check", write("map.yaml", configmap("yunikorn-configs", body)))
    assert result.code == 1
    assert "Kubernetes refuses this ConfigMap" in result.out


def test_the_kind_of_a_configmap_must_be_spelt_exactly():
    with pytest.raises(InputError, match="Kubernetes has no kind 'Configmap'"):
        parse_config(with_queues("yunikorn-configs", "a").replace("ConfigMap", "Configmap"))


def test_terraform_gives_the_version_of_yunikorns_chart_and_of_no_other():
    other = 'resource "helm_release" "spark" {\n  chart = "spark-operator"\n  version = "2.1.0"\n}\n'
    own = (CASES / "config-in-text.tf").read_text().replace("  values", '  version = "1.7.0"\n  values')
    assert parse_config(other + own).source.version == "1.7.0"


def test_broken_gzip_leaves_the_plain_queues_in_force():
    cut = base64.b64encode(gzip.compress(queues("zipped").encode())[:-9]).decode()
    config = parse_config(with_queues("yunikorn-configs", "plain") + f"binaryData: {{queues.yaml.gz: {cut}}}")
    assert leaves(config) == ["plain"]
    assert "not whole gzip data" in config.warnings[0].cause


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("# Queues\n\n```yaml\n" + queues("a") + "```\n", "not valid YAML"),
        (values("a").replace("yunikornDefaults", "\tyunikornDefaults"), "not valid YAML"),
        (values("'${team}'"), "is a template; fill in ${team}"),
        (queues("{{ .Values.team }}"), "is a template; fill in {{ .Values.team }}"),
        (ARGO + "      valueFiles: [values.yaml]\n", "takes Helm values from elsewhere"),
        ('resource "helm_release" "x" {\n  values = [file("values.yaml")]\n}\n', "reads only heredocs"),
        ("kind: KafkaTopic\nspec: {partitions: 3}\n", "holds no queues"),
    ],
)
def test_a_file_that_cannot_be_read_is_never_called_invalid(text, words, ykui, write):
    result = ykui("check", write("f", text))
    assert result.code == 2
    assert words in result.err


def test_an_install_is_gathered_from_all_files():
    chart = values("a") + "  service.clusterId: one\nadmissionController: {bypassNamespaces: ^infra$}\n"
    install = install_of(chart, configmap("yunikorn-configs", "data: {service.clusterId: two}"))
    assert install.settings == {"service.clusterId": "two", "admissionController.filtering.bypassNamespaces": "^infra$"}
    assert install.config.file == "file0"
    assert install_of("kind: Job").config is None


DEPLOYMENT = "---\nkind: Deployment\nmetadata: {name: yunikorn-%s}\n"


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (values("a"), None),
        ("embedAdmissionController: false", False),
        ("embedAdmissionController: 'false'", True),
        (DEPLOYMENT % "scheduler", False),
        (DEPLOYMENT % "scheduler" + DEPLOYMENT % "admission-controller", True),
    ],
)
def test_whether_the_admission_controller_is_installed(text, expected):
    assert install_of(text).admission_controller is expected


@pytest.mark.parametrize(
    ("text", "version"),
    [
        (ARGO, "1.7.0"),
        (ARGO + "      values: |\n        image: {tag: scheduler-1.8.0}\n", "1.8.0"),
        ("spec: {chart: {spec: {chart: yunikorn, version: 1.6.3}}}", "1.6.3"),
        ("containers: [{image: 'apache/yunikorn:scheduler-plugin-1.6.3'}]", "1.6.3"),
        ("kind: Service\nmetadata: {labels: {chart: yunikorn-1.8.0}}", "1.8.0"),
        ('resource: {chart: spark-operator, version: "2.1.0"}', None),
        ("image: {repository: apache/yunikorn, tag: scheduler-latest}", None),
    ],
)
def test_the_version_is_the_images_or_else_the_charts(text, version):
    assert install_of(text).version == version
