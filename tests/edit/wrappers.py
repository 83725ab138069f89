"""The files in which people keep a queue config. Each function wraps the text of one."""

import base64
import gzip
import json
from textwrap import indent


def helm(text):
    before = '# Owned by platform.\nimage: {tag: scheduler-1.9.0}\nyunikornDefaults:\n  log.level: "INFO"   # noisy\n'
    return f"{before}  queues.yaml: |   # the queues\n{indent(text, '    ')}\nresources:\n    limits: {{cpu: 1}}\n"


def older_helm(text):
    return f"configuration: |-\n{indent(text, '  ')}"


def configmap(text):
    start = "kind: Namespace\nmetadata: {name: yunikorn}\n---\nkind: ConfigMap\nmetadata:\n  name: yunikorn-configs\n"
    return f"{start}data:\n  queues.yaml: |\n{indent(text, '      ')}"


def argo_text(text):
    start = "kind: Application\nspec:\n  source:\n    chart: yunikorn\n    helm:\n      values: |\n"
    return f"{start}{indent(helm(text), ' ' * 8)}  destination: {{namespace: yunikorn}}\n"


def argo_object(text):
    start = "kind: Application\nspec:\n  sources:\n  - chart: yunikorn\n    helm:\n      valuesObject:\n"
    return start + indent(helm(text), " " * 8)


def flux(text):
    return f"kind: HelmRelease\nspec:\n  chart: {{spec: {{chart: yunikorn}}}}\n  values:\n{indent(helm(text), '    ')}"


def terraform(text):
    start = 'resource "helm_release" "yunikorn" {\n  chart = "yunikorn"\n  values = [<<-EOT\n'
    return f"{start}{indent(helm(text), '    ')}  EOT\n  ]\n}}\n"


def windows(text):
    return "\ufeff# Größe\r\n" + helm(text).replace("\n", "\r\n")


def json_configmap(text):
    content = {"kind": "ConfigMap", "metadata": {"name": "yunikorn-configs"}, "data": {"queues.yaml": text}}
    return json.dumps(content, indent=2)


def compressed(text):
    encoded = base64.b64encode(gzip.compress(text.encode(), mtime=0)).decode()
    return f"kind: ConfigMap\nmetadata: {{name: yunikorn-configs}}\nbinaryData:\n  queues.yaml.gz: {encoded}\n"


WRAPPERS = [helm, older_helm, configmap, argo_text, argo_object, flux, terraform, windows, json_configmap, compressed]
