resource "helm_release" "scheduler" {
  name  = "yunikorn"
  chart = "yunikorn"
  values = [<<-YAML
    yunikornDefaults:
      queues.yaml: |
        partitions:
          - name: default
            queues:
              - name: root
                submitacl: '*'
                queues:
                  - {name: ingest, resources: {guaranteed: {vcore: 4}, max: {vcore: 8}}}
  YAML
  ]
}
