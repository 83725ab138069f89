"""Makes a history of kubectl's output: of a list that has finished pods in it, or of kubectl get --watch."""
