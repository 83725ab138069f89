"""What the scheduler knows: queues, apps, asks, nodes and the ledgers of users and groups."""
