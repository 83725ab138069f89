version: 1
nodes: [{name: core, capacity: {cpu: 2}}]
apps: [{id: spark, tags: {namespace: a}, gang: {style: hard, timeout: 60s, task_groups: [{name: e, members: 4, resources: {cpu: 4}}]}, pods: [{name: e, count: 4, task_group: e, resources: {cpu: 4}, duration: 5m}]}]
events: [{at: 1m, resize_node: {name: core, capacity: {cpu: 4}}}]
