embedAdmissionController: true
schedulerQueues: |
  partitions:
    - name: default
      queues:
        - name: root
          submitacl: '*'
          queues:
            - {name: render, resources: {max: {vcore: 24}}}
