version: 1
until: 100m
nodes: [{name: n, capacity: {cpu: 8, nvidia.com/gpu: 1}}]
apps: [{id: train, tags: {namespace: ml}, pods: [{name: w, resources: {cpu: 1, nvidia.com/gpu: 1}, duration: 99m}]}]
