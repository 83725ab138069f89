from yksched.cluster.autoscaler import NodeRequest as NodeRequest  # TEMP
