yunikornDefaults:
  service.policyGroup: campus
  campus.yaml: |
    partitions:
      - name: default
        queues:
          - {name: root, submitacl: '*', queues: [{name: teaching}]}
