"""One reader for each kind of workload. It gives the pods that the kind's controller would make."""
