yunikornDefaults:
  queues.yaml:
    partitions:
      - name: default
        queues: [{name: root, submitacl: '*', queues: [{name: etl}]}]
