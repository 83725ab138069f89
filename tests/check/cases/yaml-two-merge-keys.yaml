partitions:
  - name: default
    queues:
      - name: root
        submitacl: '*'
        queues:
          - name: a
            <<: {maxapplications: 5}
            <<: {adminacl: ann}
