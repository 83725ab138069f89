# Three Spark jobs, each after the one before.
apiVersion: argoproj.io/v1alpha1
kind: Workflow
metadata: {name: layers}
spec:
  entrypoint: main
  templates:
    - name: main
      dag:
        tasks:
          - {name: raw, template: spark, arguments: {parameters: [{name: job, value: raw}]}}
          - {name: clean, template: spark, depends: raw, arguments: {parameters: [{name: job, value: clean}]}}
          - {name: marts, template: spark, depends: clean, arguments: {parameters: [{name: job, value: marts}]}}
    - name: spark
      inputs: {parameters: [{name: job}]}
      resource:
        action: create
        successCondition: status.applicationState.state == COMPLETED
        manifest: |
          apiVersion: sparkoperator.k8s.io/v1beta2
          kind: SparkApplication
          metadata: {name: "{{inputs.parameters.job}}"}
          spec: {type: Scala, driver: {cores: 1}, executor: {cores: 2, instances: 2}}
