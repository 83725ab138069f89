timestamp: 1780001200000000000
partitions: [{name: default}]
config: {Partitions: [{Name: default, Queues: [{Name: root, SubmitACL: '*', Queues: [{Name: q}]}]}], Checksum: AB}
queues: [{queuename: root, partition: default, isManaged: true, children: [{queuename: root.q, isManaged: true}]}]
nodes:
  - partitionName: default
    nodesInfo: [{nodeID: n, capacity: {vcore: 1000, pods: 110}, schedulable: true}]
applications:
  - applicationID: job
    partition: default
    queueName: root.q
    applicationState: Accepted
    submissionTime: 1780000000000000000
    allocations:
      - {allocationKey: p1, nodeId: n, placeholder: true, taskGroupName: g, resource: {vcore: 1000, pods: 1}, requestTime: 1780000000000000000, allocationTime: 1780000000000000000}
    requests:
      - {allocationKey: p2, placeholder: true, taskGroupName: g, resource: {vcore: 1000, pods: 1}, requestTime: 1780000000000000000}
rmDiagnostics:
  cache:
    nodes: {n: {name: n}}
    pods:
      a/p1: {name: p1, namespace: a, uid: p1, nodeName: n, annotations: {yunikorn.apache.org/schedulingPolicyParameters: gangSchedulingStyle=Hard}}
      a/main:
        {name: main, namespace: a, uid: m, schedulerName: yunikorn, labels: {applicationId: job}, creationTimestamp: "2026-05-28T20:26:40Z",
         annotations: {yunikorn.apache.org/task-group-name: g}, containers: [{name: c, resources: {requests: {cpu: 1}}}]}
