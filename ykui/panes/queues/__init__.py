"""The Queues tab."""
