version: 2
nodes: [{name: box, count: 2, capacity: {cpu: 2, memory: 16Gi}}]
apps:
  - id: load
    count: 4
    pods:
      - {name: driver, originator: true, until: executor, resources: {cpu: 1, memory: 1Gi}}
      - {name: executor, count: 2, after: driver, duration: 5m, resources: {cpu: 1, memory: 1Gi}}
