"""One reader for each kind of workload. It gives the pods that the kind's controller would make."""

# Remarks that several readers make.
NOT_RUNNING = "Work that is suspended or over"
RUNS_FOR_EVER = "These run for ever"
NO_AUTOSCALING = "Pods that are added later, by autoscaling or dynamic allocation"
