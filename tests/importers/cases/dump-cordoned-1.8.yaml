timestamp: 1780000600000000000
partitions: [{name: default}]
config: {Partitions: [{Name: default, Queues: [{Name: root, SubmitACL: '*', Queues: [{Name: q}]}]}], Checksum: AB}
queues: [{queuename: root, partition: default, isManaged: true, children: [{queuename: root.q, isManaged: true}]}]
nodes:
  - partitionName: default
    nodesInfo: [{nodeID: old, capacity: {vcore: 8000, pods: 110}, schedulable: true}]
applications:
  - applicationID: web
    partition: default
    queueName: root.q
    applicationState: Running
    submissionTime: 1780000000000000000
    allocations:
      - {allocationKey: u1, nodeId: old, resource: {vcore: 1000, pods: 1}, allocationTime: 1780000000000000000, allocationTags: {kubernetes.io/meta/podName: web-1}}
    requests:
      - allocationKey: u2
        resource: {vcore: 1000, pods: 1}
        requestTime: 1780000300000000000
        allocationTags: {kubernetes.io/meta/podName: web-2}
        allocationLog: [{message: "failed plugin: 'NodeUnschedulable'\nnode(s) were unschedulable", count: 2900, lastOccurrence: 1780000599900000000}]
rmDiagnostics:
  cache:
    nodes: {old: {name: old, taints: [{key: node.kubernetes.io/unschedulable, effect: NoSchedule}]}}
    pods:
      a/web-1: {name: web-1, namespace: a, uid: u1, nodeName: old, schedulerName: yunikorn}
      a/web-2: {name: web-2, namespace: a, uid: u2, schedulerName: yunikorn}
