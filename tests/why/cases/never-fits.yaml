version: 1
nodes: [{name: n, count: 4, capacity: {cpu: 8}}]
apps:
- {id: fill, tags: {namespace: a}, pods: [{name: p, count: 28, resources: {cpu: 1}}]}
- {id: big, at: 1s, tags: {namespace: a}, pods: [{name: p, resources: {cpu: 10}}]}
