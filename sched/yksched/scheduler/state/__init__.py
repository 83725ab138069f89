"""What the scheduler knows: queues, apps, asks and nodes. It is plain data, so it can be copied."""
