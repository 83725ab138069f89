"""What Kubernetes does around the scheduler: it creates pods, runs them and ends them."""
