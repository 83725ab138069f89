# Every name here has "secret" in it, or is the number of an account.
version: 2
description: A secret cluster.
caveats: [{text: A secret doubt., queues: [root.secret-a], apps: [secret-job-0]}]
until: 2m
config: &config
  checksum: secret
  partitions:
    - name: default
      nodesortpolicy: {type: binpacking, resourceweights: {secret.io/fpga: 2, vcore: 1}}
      placementrules:
        - {name: provided}
        - {name: tag, value: secret.io/Team, create: true, parent: {name: fixed, value: root.secret-teams}}
        - {name: user, create: true, filter: {type: allow, users: ['secret\..*']}}
        - {name: tag, value: namespace, create: true, filter: {type: deny, groups: [secret-banned, secret-gone]}}
      queues:
        - name: root
          submitacl: secret.ann,secret-bo secret-devs
          adminacl: ' secret-admins'
          queues:
            - name: Secret-A
              properties: {secret.key: secret, preemption.delay: 5s, priority.policy: secret}
              resources: {max: {secret.io/fpga: 2, vcore: 6}}
              limits:
                - {limit: a secret limit, users: [secret-bo], maxresources: {vcore: 3}}
                - {groups: [secret-devs], maxapplications: 2}
            - {name: secret-teams, parent: true, childtemplate: {resources: {max: {secret.io/gpu: 1}}}}
    - {name: secret-partition, queues: [{name: root, queues: [{name: secret-other}]}]}
nodes:
  - name: secret-node
    count: 2
    capacity: {cpu: 8, secret.io/fpga: 2, secret.io/gpu: 2}
    labels: {secret.io/zone: secret-east, secret.io/account: '123456789012'}
  - {names: [secret-one, secret-two], capacity: {cpu: 4}, taints: ['secret-key=secret-value:NoSchedule']}
  - {name: secret-pool, count: 0, capacity: {cpu: 16}, autoscale: {max: 1, boot: 5s}}
resource_quotas: [{name: secret-quota, namespace: secret-space, requests: {pods: 1}}]
apps:
  - id: secret-job
    count: 2
    queue: root.secret-a
    user: secret-bo
    gang: {task_groups: [{name: secret-gang, members: 1, resources: {cpu: 1, secret.io/fpga: 1}}]}
    pods:
      - {name: secret-driver, task_group: secret-gang, resources: {cpu: 1, secret.io/fpga: 1}, until: secret-worker}
      - name: secret-worker
        after: secret-driver
        resources: {cpu: 1}
        duration: 9s
        node_selector: {secret.io/zone: secret-east}
  - id: secret-tagged
    user: secret-cy
    groups: [secret-devs]
    tags: {secret.io/team: secret-team, secret-note: secret}
    pods:
      - name: secret-pods
        names: [secret-pod-a, secret-pod-b]
        resources: {secret.io/gpu: 1}
        node_affinity: [[{key: secret.io/account, operator: Gt, values: ['123456']}]]
  - id: secret-own
    user: secret.ann
    pods:
      - name: secret-agent
        resources: {cpu: 1}
        required_node: secret-one
        daemon_set: {name: secret-set, nodes: {tolerations: [secret-key]}}
        tolerations: [{key: secret-key, value: secret-value}]
      - name: secret-named
        resources: {cpu: 1}
        tolerations: [secret-key]
        node_affinity: [[{key: metadata.name, operator: In, values: [secret-two]}]]
      - {name: secret-large, resources: {cpu: 12}}
      - {name: secret-old, resources: {cpu: 1}, running_on: secret-node-1}
  - id: secret-spaced
    user: secret-bo
    tags:
      namespace: secret-space
      namespace.resourcequota: '{"resources": {"secret.io/fpga": {"value": 1}}, "secret": 1}'
    pods: [{name: secret-two, count: 2, resources: {cpu: 1}}]
events:
  - {at: 30s, config: *config}
  - {at: 35s, config: {partitions: [{name: secret, secret: 1}]}}
  - {at: 40s, add_nodes: {name: secret-late, capacity: {cpu: 1}}}
  - {at: 45s, resize_node: {name: secret-late, capacity: {cpu: 2}}}
  - {at: 50s, resize_pool: {name: secret-pool, min: 0, max: 2}}
  - {at: 55s, cordon: secret-pool-0}
  - {at: 60s, kill: secret-job-1}
  - {at: 65s, remove_node: secret-node-1}
