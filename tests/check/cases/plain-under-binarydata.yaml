apiVersion: v1
kind: ConfigMap
metadata: {name: yunikorn-configs}
binaryData:
  queues.yaml: cGFydGl0aW9uczogW3tuYW1lOiBkZWZhdWx0LCBxdWV1ZXM6IFt7bmFtZTogcm9vdCwgc3VibWl0YWNsOiAiKiIsIHF1ZXVlczogW3tuYW1lOiBwbGFpbn1dfV19XQo=
