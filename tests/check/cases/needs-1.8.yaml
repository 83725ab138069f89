partitions:
  - name: default
    preemption: {quotapreemptionenabled: true}
    usergroupresolver: {type: ""}
    queues: [{name: root, submitacl: '*'}]
