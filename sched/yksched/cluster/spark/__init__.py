"""What a Spark driver does: it runs stages of tasks on the executors that it gets. The scheduler sees only pods."""
