# A diamond of container steps.
apiVersion: argoproj.io/v1alpha1
kind: Workflow
metadata: {name: fan}
spec:
  entrypoint: main
  templates:
    - name: main
      dag:
        tasks:
          - {name: first, template: work}
          - {name: left, template: work, dependencies: [first]}
          - {name: right, template: work, dependencies: [first]}
          - {name: last, template: work, dependencies: [left, right]}
    - name: work
      container: {image: tool, resources: {requests: {cpu: 2, memory: 1Gi}}}
