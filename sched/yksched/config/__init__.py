"""YuniKorn's queues.yaml: finding it, reading it, and validating it as YuniKorn does."""
