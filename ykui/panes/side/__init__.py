"""The pane beside the table: an explanation, or else an overview of the cluster."""
