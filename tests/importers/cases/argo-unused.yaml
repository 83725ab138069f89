# b depends on a. Nothing calls the last template.
apiVersion: argoproj.io/v1alpha1
kind: Workflow
metadata: {name: w}
spec:
  entrypoint: main
  templates:
    - name: main
      dag:
        tasks:
          - {name: a, template: job, arguments: {parameters: [{name: n, value: a}]}}
          - {name: b, template: job, dependencies: [a], arguments: {parameters: [{name: n, value: b}]}}
    - name: job
      inputs: {parameters: [{name: n}]}
      resource:
        action: create
        manifest: |
          {apiVersion: batch/v1, kind: Job, metadata: {name: "{{inputs.parameters.n}}"}, spec: {template: {spec: {containers: [{name: m}]}}}}
    - name: unused
      resource:
        action: create
        manifest: |
          {apiVersion: batch/v1, kind: Job, metadata: {name: unused}, spec: {activeDeadlineSeconds: 5, template: {spec: {containers: [{name: m}]}}}}
